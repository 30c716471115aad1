"""Tells what kind of recording a file is, and opens it."""

import lzma
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import RffError, one_line
from .arrays import open_array
from .containers import is_meta_header, open_coco, open_meta_file, open_sdriq, open_wav
from .conversions import at_one_rate, with_iq_swapped
from .names import stated_by_name
from .recording import Recording, Stated, component_of, open_file, single_capture
from .samples import block_format
from .sigmf import is_sigmf, open_sigmf

Reader = Callable[[Path, Stated], Recording]
_BY_SUFFIX: dict[str, Reader] = {
    ".sdriq": open_sdriq, ".coco": open_coco, ".npz": open_array, ".mat": open_array,
}  # fmt: skip
_BY_MAGIC: dict[bytes, Reader] = {
    rb"(RIFF|RF64)....WAVE": open_wav,
    rb"\x93NUMPY|\x89HDF|MATLAB \d": open_array,
}
_UNREAD = {
    rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n": "it is a packet capture, which has no I/Q",
    rb"\x1f\x8b\x08|\xfd7zXZ|PK\x03\x04|BZh\d1AY|\x28\xb5\x2f\xfd": "it is compressed; unpack it",
    rb"([^\n]{0,80}\n)?([-+.\deE]+ *[,;\t] *[-+.\deE]+\r?\n){4}": (
        "it is I/Q as CSV text, which is not read; save it in a binary format"
    ),
}


def _open_raw(path: Path, stated: Stated) -> Recording:
    facts, from_stdin = stated.or_else(stated_by_name(path)), str(path) == "-"
    if not facts.sample_format:
        options = ("--format", "--sample-rate", "--center-freq")
        missing = [option for option, fact in zip(options, facts, strict=True) if not fact]
        raise RffError(f"it has no header that is known here; give {', '.join(missing)}")
    opener = partial(open_file, 0 if from_stdin else path)
    recording = single_capture(path, opener, component_of(facts.sample_format), facts)
    return replace(recording, name="standard input") if from_stdin else recording


def is_pipe(path: Path) -> bool:
    return str(path) == "-" or path.is_fifo()


def _reader(path: Path) -> Reader:
    if is_pipe(path):
        return _open_raw
    if is_sigmf(path):
        return open_sigmf
    with path.open("rb") as file:
        head = file.read(512)
    if is_meta_header(head) and path.suffix == ".hdr":
        raise RffError(f"it holds only headers; name {path.stem}")
    if is_meta_header(head):
        return open_meta_file
    if (detached := Path(f"{path}.hdr")).is_file():
        with detached.open("rb") as file:
            if is_meta_header(file.read(512)):
                return partial(open_meta_file, detached=detached)
    for pattern, reader in _BY_MAGIC.items():
        if re.match(pattern, head, re.S):
            return reader
    if path.suffix.lower() in _BY_SUFFIX:
        return _BY_SUFFIX[path.suffix.lower()]
    for pattern, cause in _UNREAD.items():
        if re.match(pattern, head):
            raise RffError(cause)
    return _open_raw


def open_recording(
    path: str | Path,
    sample_format: str | None = None,
    sample_rate_hz: float | None = None,
    center_hz: float | None = None,
    swap_iq: bool = False,
) -> Recording:
    """Arguments that are given overrule the metadata. "-" is standard input."""
    path = Path(path)
    try:
        stated = Stated(sample_format, sample_rate_hz, center_hz)
        recording = at_one_rate(_reader(path)(path, stated))
    except RffError as error:
        raise RffError(f"{path}: {error}") from error
    except OSError as error:
        raise RffError(("" if error.filename else f"{path}: ") + one_line(error)) from error
    except KeyError as error:
        raise RffError(f"{path}: the metadata lacks {error}") from error
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise RffError(f"{path}: not a sound archive: {one_line(error)}") from error
    except (
        ValueError, TypeError, AttributeError, IndexError, OverflowError, RuntimeError, struct.error
    ) as error:  # fmt: skip
        raise RffError(f"{path}: the metadata cannot be read: {one_line(error)}") from error
    return with_iq_swapped(recording) if swap_iq else recording


def open_as(
    path: str, sample_format: str | None, rate_hz: float | None, center_hz: float | None
) -> Recording:
    """Opens a raw file with these settings, or checks them against a recording's metadata."""
    try:
        recording = open_recording(path)
    except RffError:
        recording = open_recording(path, sample_format, rate_hz, center_hz)
    if recording.narrow_hz > 0:  # a stream has no way to mark its bursts as narrow
        raise RffError(f"{path} is under 4 MS/s, which only the commands and Monitor take")
    found = block_format(recording), recording.sample_rate_hz, recording.center_hz
    for stated, actual in zip((sample_format, rate_hz, center_hz), found, strict=True):
        if stated and stated != actual:
            raise RffError(
                f"{path} is {found[0]} at {found[1]:g} S/s and {found[2]:g} Hz, not {stated}"
            )
    return recording
