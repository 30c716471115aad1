"""The files of SDR programs that have a header: WAV, SDRangel, GNU Radio's meta files and URH."""

import re
import struct
import zlib
from collections.abc import Generator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import RffError
from .names import stated_by_name
from .recording import (
    Capture,
    Pieces,
    Recording,
    Stated,
    component_of,
    open_file,
    required_center_hz,
    required_rate_hz,
    single_capture,
)
from .sigmf import tar_members

_PIECE_SAMPLES = 1 << 17
_WAV_COMPONENTS = {"PCM_U8": "int16", "PCM_16": "int16", "DOUBLE": "float64"}
_AUXI = struct.Struct("<4s4x32xI")
_SDRIQ = struct.Struct("<IQQI4xI")
_META_FIXED_BYTES, _MOST_META_EXTRA_BYTES = 149, 1 << 20
_META_COMPONENTS = {0: "i1", 1: "<i2", 2: "<i4", 5: "<f4", 6: "<f8"}


def _auxi_center_hz(path: Path) -> float | None:
    """libsndfile does not give SpectraVue's chunk, which SDR Console fills with XML."""
    with path.open("rb") as file:
        head = file.read(1 << 14)
    if (at := head.find(b"auxi", 0, head.find(b"data"))) < 0:
        return None
    if match := re.search(rb'RadioCenterFreq="(\d+)"', head[at:].replace(b"\0", b"")):
        return float(match[1])
    return _AUXI.unpack_from(head, at)[1] or None


def open_wav(path: Path, stated: Stated) -> Recording:
    import soundfile

    info = soundfile.info(path)
    if info.channels != 2:
        raise RffError(f"I and Q need a WAV file of two channels, and this has {info.channels}")
    component = _WAV_COMPONENTS.get(info.subtype, "float32")

    def pieces() -> Generator[np.ndarray, None, None]:
        with soundfile.SoundFile(path) as file:
            while len(piece := file.read(_PIECE_SAMPLES, component)):
                yield piece

    header = Stated(None, info.samplerate, _auxi_center_hz(path))
    facts = stated.or_else(header).or_else(stated_by_name(path))
    return single_capture(path, lambda: Pieces(pieces()), component, facts)


def open_sdriq(path: Path, stated: Stated) -> Recording:
    with path.open("rb") as file:
        head = file.read(_SDRIQ.size)
    rate_hz, center_hz, stamp, bits, crc = _SDRIQ.unpack(head)
    if zlib.crc32(head[:-4]) != crc:
        raise RffError("its SDRangel header fails its CRC")
    time_s = Fraction(stamp, 1000 if stamp > 1e11 else 1)  # seconds, before SDRangel 6.16.2
    facts = stated.or_else(Stated(None, rate_hz, center_hz))
    component = "<i2" if bits == 16 else "<i4"
    return single_capture(path, partial(open_file, path), component, facts, time_s, _SDRIQ.size)


def is_meta_header(head: bytes) -> bool:
    fixed = head[:_META_FIXED_BYTES]
    return all(key in fixed for key in (b"\x02\0\x04strt", b"\x02\0\x07rx_rate"))


def _meta_headers(path: Path, is_detached: bool) -> Generator[dict[str, Any], None, None]:
    import pmt

    with path.open("rb") as file:
        while is_meta_header(fixed := file.read(_META_FIXED_BYTES)):
            fields = pmt.to_python(pmt.deserialize_str(fixed))
            if not 0 <= (extra_bytes := fields["strt"] - len(fixed)) <= _MOST_META_EXTRA_BYTES:
                raise RffError("a header of its has an impossible length")
            extra = pmt.deserialize_str(file.read(extra_bytes)) if extra_bytes else pmt.PMT_NIL
            yield (pmt.to_python(extra) or {}) | fields
            file.seek(0 if is_detached else fields["bytes"], 1)


def open_meta_file(path: Path, stated: Stated, detached: Path | None = None) -> Recording:
    """From GNU Radio's File Meta Sink."""
    headers = list(_meta_headers(detached or path, bool(detached)))
    first, captures, count, frequency = headers[0], [], 0, stated_by_name(path).center_hz
    component = np.dtype(_META_COMPONENTS[first["type"]])
    if not first["cplx"] and first["size"] != 2 * component.itemsize:
        raise RffError("its samples are real; complex samples are needed")
    for fields in headers:
        frequency = fields.get("rx_freq", frequency)
        captures.append(
            Capture(
                count,
                required_center_hz(stated.center_hz or frequency),
                fields["rx_time"][0] + Fraction(fields["rx_time"][1]),
                0 if detached else fields["strt"],
                required_rate_hz(stated.sample_rate_hz or fields["rx_rate"]),
            )
        )
        count += fields["bytes"] // (2 * component.itemsize)
    rate_hz = required_rate_hz(captures[0].sample_rate_hz)
    return Recording(str(path), partial(open_file, path), component, rate_hz, captures)


def open_coco(path: Path, stated: Stated) -> Recording:
    """URH's compressed complex file: a tar of one."""
    sizes, opener = tar_members(path)
    if len(sizes) != 1:
        raise RffError(f"the archive holds {len(sizes)} files; unpack it and name one")
    facts = stated.or_else(stated_by_name(path))
    component = component_of(facts.sample_format or "cf32")
    return single_capture(path, partial(opener, *sizes), component, facts)
