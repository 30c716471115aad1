"""SigMF recordings, archives and raw sample files: what they hold, and where."""

import json
import math
import re
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from .. import __version__
from ..errors import RffError, one_line

SIGMF_DATATYPES = {"cf32": "cf32_le", "ci16": "ci16_le", "ci8": "ci8", "cu8": "cu8"}
_META, _DATA = ".sigmf-meta", ".sigmf-data"
_ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
_MOST_META_BYTES = 1 << 30


@dataclass(frozen=True)
class Capture:
    first_sample: int
    center_hz: float
    time_s: Fraction
    header_bytes: int = 0


@dataclass(frozen=True)
class Recording:
    name: str
    open: Callable[[], IO[bytes]]
    component: np.dtype
    """The type of I and of Q."""
    sample_rate_hz: float
    captures: list[Capture]
    sample_count: int | None = None
    """Given only where other bytes, or samples not wanted, follow."""
    simulated: bool = False

    @property
    def center_hz(self) -> float:
        """The first tuning that is in the 2.4 GHz band, if any is."""
        reach_hz = self.sample_rate_hz / 2
        tunings = [capture.center_hz for capture in self.captures]
        return next(
            (hz for hz in tunings if 2405e6 - reach_hz < hz < 2480e6 + reach_hz), tunings[0]
        )

    def first(self, duration_s: float | None) -> "Recording":
        """So much of the signal, or all of it."""
        if not duration_s:
            return self
        count = round(duration_s * self.sample_rate_hz)
        count = count if self.sample_count is None else min(count, self.sample_count)
        captures = [capture for capture in self.captures[1:] if capture.first_sample < count]
        return replace(self, captures=[self.captures[0], *captures], sample_count=count)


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


def _component(datatype: str) -> np.dtype:
    match = re.fullmatch(r"([cr])([fiu])(8|16|32|64)(?:_([lb]e))?", datatype)
    if not match or (match[2] == "f" and int(match[3]) < 32):
        raise RffError(f"unknown datatype {datatype!r}")
    if match[1] == "r":
        raise RffError(f"datatype {datatype} is real; complex samples are needed")
    return np.dtype(f"{'>' if match[4] == 'be' else '<'}{match[2]}{int(match[3]) // 8}")


def _utc_seconds(text: str) -> Fraction:
    """RFC 3339 with all its digits, which a datetime would cut to microseconds."""
    match = re.fullmatch(r"(.{19})(\.\d+)?(?:Z|([+-]\d\d:\d\d))?", text.strip().upper())
    if not match:
        raise RffError(f"core:datetime {text!r} is not like 2024-07-30T12:00:00Z")
    whole = datetime.fromisoformat(match[1] + (match[3] or ""))
    seconds = int(whole.replace(tzinfo=whole.tzinfo or timezone.utc).timestamp())
    return max(seconds, 0) + Fraction(match[2] or 0)


def _required(value: Any, what: str, option: str) -> float:
    if value is None:
        raise RffError(f"the {what} is not known; give {option}")
    if not 0 < float(value) < math.inf:
        raise RffError(f"the {what} must be a positive number of Hz, not {value}")
    return float(value)


def _captures(meta: dict[str, Any], rate_hz: float, center_hz: float | None) -> list[Capture]:
    listed = sorted(meta.get("captures") or [{}], key=lambda c: c.get("core:sample_start", 0))
    offset = int(meta["global"].get("core:offset", 0))
    if listed[0].get("core:sample_start", 0) < offset:
        offset = 0  # many recorders count from the file's start regardless
    captures: list[Capture] = []
    frequency, origin_s, lost = None, Fraction(0), 0
    for fields in listed:
        start = int(fields.get("core:sample_start", 0)) - offset
        frequency = center_hz or fields.get("core:frequency", frequency)
        lost = int(fields.get("core:global_index", start + lost)) - start
        elapsed_s = (start + lost) / Fraction(rate_hz)
        if "core:datetime" in fields:
            origin_s = _utc_seconds(fields["core:datetime"]) - elapsed_s
        if not captures:
            start, elapsed_s = 0, lost / Fraction(rate_hz)
        captures.append(
            Capture(
                start,
                _required(frequency, "centre frequency", "--center-freq"),
                max(origin_s + elapsed_s, Fraction(0)),
                max(int(fields.get("core:header_bytes", 0)), 0),
            )
        )
    return captures


_Locator = Callable[[str | None], tuple[Callable[[], IO[bytes]], int]]
"""From `core:dataset` to an opener of the data file, and its size."""


def _archive(path: Path) -> tuple[bytes, _Locator]:
    opener: Any
    if path.suffix == ".zip":
        zipped = zipfile.ZipFile(path)
        sizes, opener = {i.filename: i.file_size for i in zipped.infolist()}, zipped.open
    else:
        tar = tarfile.open(path)  # noqa: SIM115 - the recording reads from it later
        sizes, opener = {i.name: i.size for i in tar if i.isfile()}, tar.extractfile
    metas = [name for name in sizes if name.endswith(_META) and "/._" not in f"/{name}"]
    if len(metas) != 1:
        raise RffError(f"the archive holds {len(metas)} recordings; unpack it and name one")

    def locate(dataset: str | None) -> tuple[Callable[[], IO[bytes]], int]:
        name = metas[0].removesuffix(_META) + _DATA
        if dataset:
            name = name[: name.rfind("/") + 1] + dataset
        if name not in sizes:
            raise RffError(f"the archive lacks {name}")
        return partial(opener, name), sizes[name]

    return opener(metas[0]).read(_MOST_META_BYTES), locate


def _open_file(file: Path | int) -> IO[bytes]:
    return open(file, "rb", buffering=0, closefd=isinstance(file, Path))


def _pair(path: Path) -> tuple[bytes, _Locator]:
    meta_path, data_path = sigmf_paths(path)

    def locate(dataset: str | None) -> tuple[Callable[[], IO[bytes]], int]:
        if dataset and Path(dataset).name != dataset:
            raise RffError("core:dataset must name a file beside the metadata")
        found = meta_path.with_name(dataset) if dataset else data_path
        return partial(_open_file, found), found.stat().st_size

    with meta_path.open("rb") as meta:
        return meta.read(_MOST_META_BYTES), locate


def _sigmf(
    path: Path, sample_format: str | None, rate_hz: float | None, center_hz: float | None
) -> Recording:
    text, locate = _archive(path) if path.name.endswith(_ARCHIVES) else _pair(path)
    meta = json.loads(text)
    header = meta["global"]
    if header.get("core:num_channels", 1) != 1:
        raise RffError("it interleaves several inputs; one is needed")
    component = _component(
        SIGMF_DATATYPES[sample_format] if sample_format else header["core:datatype"]
    )
    rate_hz = _required(rate_hz or header.get("core:sample_rate"), "sample rate", "--sample-rate")
    captures = _captures(meta, rate_hz, center_hz)
    opener, size = locate(header.get("core:dataset"))
    sample_count = None
    if trailing_bytes := int(header.get("core:trailing_bytes", 0)):
        size -= trailing_bytes + sum(capture.header_bytes for capture in captures)
        sample_count = max(size, 0) // (2 * component.itemsize)
    simulated = header.get("rff:simulated") is True
    return Recording(str(path), opener, component, rate_hz, captures, sample_count, simulated)


def _raw(
    path: Path, sample_format: str | None, rate_hz: float | None, center_hz: float | None
) -> Recording:
    from_stdin = str(path) == "-"
    opener = partial(_open_file, 0 if from_stdin else path)
    if not from_stdin and not path.is_fifo():
        opener().close()
    if sample_format is None:
        raise RffError("it has no SigMF metadata; give --format, --sample-rate and --center-freq")
    return Recording(
        "standard input" if from_stdin else str(path),
        opener,
        _component(SIGMF_DATATYPES[sample_format]),
        _required(rate_hz, "sample rate", "--sample-rate"),
        [Capture(0, _required(center_hz, "centre frequency", "--center-freq"), Fraction(0))],
    )


def open_recording(
    path: str | Path,
    sample_format: str | None = None,
    sample_rate_hz: float | None = None,
    center_hz: float | None = None,
) -> Recording:
    """Arguments that are given overrule the metadata. "-" is standard input."""
    path = Path(path)
    described = path.name.endswith((_META, *_ARCHIVES)) or (
        (path.name.endswith(_DATA) or not path.exists()) and sigmf_paths(path)[0].exists()
    )
    try:
        return (_sigmf if described else _raw)(path, sample_format, sample_rate_hz, center_hz)
    except OSError as error:
        raise RffError(one_line(error)) from error
    except RffError as error:
        raise RffError(f"{path}: {error}") from error
    except KeyError as error:
        raise RffError(f"{path}: the metadata lacks {error}") from error
    except (
        ValueError,
        TypeError,
        AttributeError,
        OverflowError,
        EOFError,
        RecursionError,
    ) as error:
        raise RffError(f"{path}: the metadata cannot be read: {one_line(error)}") from error
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise RffError(f"{path}: not a SigMF archive") from error
