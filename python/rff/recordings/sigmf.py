"""SigMF pairs and archives, with the liberties that published datasets take."""

import hashlib
import json
import re
import tarfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import RffError
from .recording import (
    Capture,
    Opener,
    Recording,
    Stated,
    component_of,
    open_file,
    required_center_hz,
    required_rate_hz,
)

SIGMF_DATATYPES = {"cf32": "cf32_le", "ci16": "ci16_le", "ci8": "ci8", "cu8": "cu8"}
_META, _DATA = ".sigmf-meta", ".sigmf-data"
_ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
_MOST_META_BYTES = 1 << 30
_PIECE_BYTES = 1 << 20
_ISO_TIME = re.compile(r"(.{19})(?:[.,](\d+))?(?:Z|([+-]\d\d):?(\d\d))?")


def sigmf_paths(path: Path) -> tuple[Path, Path]:
    """The metadata and data files of the pair that `path` names, with or without a suffix."""
    stem = re.sub(r"\.sigmf(-meta|-data)?$", "", str(path))
    return Path(stem + _META), Path(stem + _DATA)


def sigmf_global(datatype: str, sample_rate_hz: float, simulated: bool) -> dict[str, Any]:
    return {
        "core:version": "1.2.5",
        "core:datatype": datatype,
        "core:sample_rate": sample_rate_hz,
        "core:recorder": f"gr-rff {__version__}",
        "core:extensions": [{"name": "rff", "version": "1.0.0", "optional": True}],
        "rff:simulated": simulated,
    }


def is_sigmf(path: Path) -> bool:
    return path.name.endswith((_META, *_ARCHIVES)) or (
        (path.name.endswith(_DATA) or not path.exists()) and sigmf_paths(path)[0].exists()
    )


def _utc_seconds(text: object) -> Fraction | None:
    """ISO 8601 with all its digits, which a datetime would cut to microseconds."""
    if match := _ISO_TIME.fullmatch(str(text).strip().upper()):
        with suppress(ValueError):
            whole = datetime.fromisoformat(match[1] + f"{match[3]}:{match[4]}" * bool(match[3]))
            seconds = int(whole.replace(tzinfo=whole.tzinfo or timezone.utc).timestamp())
            scale = 10 ** len(digits := match[2] or "0")
            return Fraction(max(seconds, 0) * scale + int(digits), scale)
    return None


def _captures(meta: dict[str, Any], rate_hz: float, stated: Stated) -> list[Capture]:
    given = meta.get("captures") or {}
    listed = [given] if isinstance(given, dict) else given
    starts = [int(fields.get("core:sample_start", 0)) for fields in listed]
    offset = int(meta["global"].get("core:offset", 0))
    if min(starts) < offset:
        offset = 0  # many recorders count from the file's start regardless
    captures: list[Capture] = []
    frequency, time_s, index, lost = None, Fraction(0), 0, 0
    for start, fields in sorted(zip(starts, listed, strict=True), key=lambda pair: pair[0]):
        start -= offset
        frequency = fields.get("core:frequency", fields.get("core:center_frequency", frequency))
        lost = int(fields.get("core:global_index", start + lost)) - start
        dated_s = _utc_seconds(fields.get("core:datetime"))
        time_s = time_s + (start + lost - index) / Fraction(rate_hz) if dated_s is None else dated_s
        index = start + lost
        if "sdrangel:sample_rate" in fields and not stated.sample_rate_hz:
            rate_hz = required_rate_hz(fields["sdrangel:sample_rate"])
        first = start if captures else 0
        captures.append(
            Capture(
                first,
                required_center_hz(stated.center_hz or frequency),
                time_s if captures else max(time_s - start / Fraction(rate_hz), Fraction(0)),
                max(int(fields.get("core:header_bytes", 0)), 0),
                rate_hz,
            )
        )
    return captures


_Locator = Callable[[str | None], tuple[Opener, int]]
"""From `core:dataset` to an opener of the data file, and its size."""


def tar_members(path: Path) -> tuple[dict[str, int], Callable[[str], Any]]:
    """Their sizes, and their opener."""
    tar = tarfile.open(path)  # noqa: SIM115 - the recording reads from it later
    sizes = {member.name: member.size for member in tar if member.isfile()}
    while tar.fileobj.read(_PIECE_BYTES):  # a compressed stream's checksum is at its end
        pass
    return sizes, tar.extractfile


def _archive(path: Path) -> tuple[bytes, _Locator]:
    opener: Any
    if path.suffix == ".zip":
        zipped = zipfile.ZipFile(path)
        if damaged := zipped.testzip():
            raise zipfile.BadZipFile(f"{damaged} fails its CRC")
        sizes, opener = {i.filename: i.file_size for i in zipped.infolist()}, zipped.open
    else:
        sizes, opener = tar_members(path)
    metas = [name for name in sizes if name.endswith(_META) and "/._" not in f"/{name}"]
    if len(metas) != 1:
        raise RffError(f"the archive holds {len(metas)} recordings; unpack it and name one")

    def locate(dataset: str | None) -> tuple[Opener, int]:
        name = metas[0].removesuffix(_META) + _DATA
        if dataset:
            name = name[: name.rfind("/") + 1] + dataset
        if name not in sizes:
            raise RffError(f"the archive lacks {name}")
        return partial(opener, name), sizes[name]

    return opener(metas[0]).read(_MOST_META_BYTES), locate


def _pair(path: Path) -> tuple[bytes, _Locator]:
    meta_path, data_path = sigmf_paths(path)

    def locate(dataset: str | None) -> tuple[Opener, int]:
        if dataset and Path(dataset).name != dataset:
            raise RffError("core:dataset must name a file beside the metadata")
        found = meta_path.with_name(dataset) if dataset else data_path
        return partial(open_file, found), found.stat().st_size

    with meta_path.open("rb") as meta:
        return meta.read(_MOST_META_BYTES), locate


def _verify(opener: Opener, sha512: str | None) -> None:
    if not sha512:
        return
    digest = hashlib.sha512()
    with opener() as file:
        while piece := file.read(_PIECE_BYTES):
            digest.update(piece)
    if digest.hexdigest() != str(sha512).lower():
        raise RffError("its samples do not match core:sha512; if you edited them, remove that key")


def _datatype(header: dict[str, Any], stated: str | None) -> str:
    inputs, datatype = int(header.get("core:num_channels", 1)), header.get("core:datatype", "")
    is_pair = inputs == 2 and datatype.startswith("r")
    if is_pair and not stated:
        raise RffError(
            f"it has two real inputs; if they are I and Q, give --format c{datatype[1:]}"
        )
    if inputs != 1 and not is_pair:
        raise RffError("it interleaves several inputs; one is needed")
    return stated or header["core:datatype"]


def open_sigmf(path: Path, stated: Stated) -> Recording:
    text, locate = _archive(path) if path.name.endswith(_ARCHIVES) else _pair(path)
    meta = json.loads(text)
    meta = meta.get("_metadata", meta)
    header = meta["global"]
    component = component_of(_datatype(header, stated.sample_format))
    rate_hz = required_rate_hz(stated.sample_rate_hz or header.get("core:sample_rate"))
    captures = _captures(meta, rate_hz, stated)
    opener, size = locate(header.get("core:dataset"))
    sample_count = None
    if trailing_bytes := int(header.get("core:trailing_bytes", 0)):
        size -= trailing_bytes + sum(capture.header_bytes for capture in captures)
        sample_count = max(size, 0) // (2 * component.itemsize)
    return Recording(
        str(path), opener, component, rate_hz, captures, sample_count,
        simulated=header.get("rff:simulated") is True,
        annotations=meta.get("annotations") or (),
        verify=partial(_verify, opener, header.get("core:sha512")),
    )  # fmt: skip
