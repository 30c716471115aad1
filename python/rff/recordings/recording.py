"""What a recording holds, and where."""

import math
import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from io import RawIOBase
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import RffError

FORMATS = ("cf32", "cf64", "ci32", "ci16", "ci8", "cu8")
_SPELLINGS = {"fc": "cf", "sc": "ci", "cs": "ci"}  # UHD's and SoapySDR's

Opener = Callable[[], Any]
"""Of a binary file."""


@dataclass(frozen=True)
class Capture:
    first_sample: int
    center_hz: float
    time_s: Fraction
    header_bytes: int = 0
    sample_rate_hz: float | None = None
    """Where it differs from the recording's."""


@dataclass(frozen=True)
class Recording:
    name: str
    open: Opener
    component: np.dtype
    """The type of I and of Q."""
    sample_rate_hz: float
    captures: list[Capture]
    sample_count: int | None = None
    """Given only where other bytes, or samples not wanted, follow."""
    simulated: bool = False
    narrow_hz: float = math.nan
    """The rate that it was saved at, if that was too low to hold a whole burst."""
    annotations: Sequence[Any] = ()
    """SigMF's, as the file has them."""
    verify: Callable[[], None] = lambda: None
    """Raises RffError if the samples do not match their checksum."""

    @property
    def center_hz(self) -> float:
        """The first tuning that is in the 2.4 GHz band, if any is."""
        reach_hz = self.sample_rate_hz / 2
        tunings = [capture.center_hz for capture in self.captures]
        return next(
            (hz for hz in tunings if 2405e6 - reach_hz < hz < 2480e6 + reach_hz), tunings[0]
        )

    @property
    def is_regular_file(self) -> bool:
        """Whether its samples are read from one just as they are stored."""
        if not (isinstance(self.open, partial) and self.open.func is open_file):
            return False
        return isinstance(file := self.open.args[0], Path) and file.is_file()

    def first(self, duration_s: float | None) -> "Recording":
        """So much of the signal, or all of it."""
        if not duration_s:
            return self
        count = round(duration_s * self.sample_rate_hz)
        count = count if self.sample_count is None else min(count, self.sample_count)
        captures = [capture for capture in self.captures[1:] if capture.first_sample < count]
        return replace(self, captures=[self.captures[0], *captures], sample_count=count)


def whole_and_fraction(time_s: Fraction) -> tuple[int, float]:
    whole, rest = divmod(time_s.numerator, time_s.denominator)
    return whole, rest / time_s.denominator


class Stated(NamedTuple):
    """What the user, or else the file's name, says of a recording."""

    sample_format: str | None = None
    sample_rate_hz: float | None = None
    center_hz: float | None = None

    def or_else(self, other: "Stated") -> "Stated":
        return Stated._make(mine or theirs for mine, theirs in zip(self, other, strict=True))


def component_of(datatype: str) -> np.dtype:
    name = datatype.lower()
    name = _SPELLINGS.get(name[:2], name[:2]) + name[2:]
    match = re.fullmatch(r"([cr])([fiu])(8|16|32|64)(?:_([lb]e))?", name)
    if not match or (match[2] == "f" and int(match[3]) < 32):
        raise RffError(f"unknown datatype {datatype!r}; the usual are {', '.join(FORMATS)}")
    if match[1] == "r":
        raise RffError(f"datatype {datatype} is real; complex samples are needed")
    return np.dtype(f"{'>' if match[4] == 'be' else '<'}{match[2]}{int(match[3]) // 8}")


def _required(value: Any, what: str, option: str) -> float:
    if value is None:
        raise RffError(f"the {what} is not known; give {option}")
    if not 0 < float(value) < math.inf:
        raise RffError(f"the {what} must be a positive number of Hz, not {value}")
    return float(value)


def required_rate_hz(value: Any) -> float:
    return _required(value, "sample rate", "--sample-rate")


def required_center_hz(value: Any) -> float:
    return _required(value, "centre frequency", "--center-freq")


def single_capture(
    path: Path, opener: Opener, component: Any, facts: Stated, time_s: Any = 0, skip_bytes: int = 0
) -> Recording:
    if not facts.sample_rate_hz and not facts.center_hz:
        raise RffError("it does not state its tuning; give --sample-rate and --center-freq")
    capture = Capture(0, required_center_hz(facts.center_hz), Fraction(time_s), skip_bytes)
    rate_hz = required_rate_hz(facts.sample_rate_hz)
    return Recording(str(path), opener, np.dtype(component), rate_hz, [capture])


def open_file(file: Path | int) -> Any:
    return open(file, "rb", buffering=0, closefd=isinstance(file, Path))


class Pieces(RawIOBase):
    """The bytes of a series of arrays, as a file."""

    def __init__(self, arrays: Generator[np.ndarray, None, None]) -> None:
        self._arrays, self._rest = arrays, np.empty(0, np.uint8)

    def readinto(self, buffer: Any) -> int:
        while not len(self._rest):
            if (array := next(self._arrays, None)) is None:
                return 0
            self._rest = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        taken, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(taken)] = taken.data
        return len(taken)

    def close(self) -> None:
        self._arrays.close()
        super().close()
