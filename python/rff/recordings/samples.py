"""Reads a recording's samples in one of the formats that the C++ blocks take."""

import os
import select
from io import FileIO
from typing import Any

import numpy as np

from .recording import Recording

COMPONENTS = {
    "cf32": np.dtype("<f4"),
    "ci16": np.dtype("<i2"),
    "ci8": np.dtype("i1"),
    "cu8": np.dtype("u1"),
}
_POLL_S = 0.1


def block_format(recording: Recording) -> str:
    """The recording's own format where the blocks take it, and otherwise cf32."""
    return next((name for name, t in COMPONENTS.items() if t == recording.component), "cf32")


def _level_gain(parts: np.ndarray) -> float | None:
    """A power of two that brings floats at any scale near 1; None while there is only silence."""
    sizes = np.abs(parts[:: max(len(parts) // 4096, 1)])
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes):
        return None
    exponent = int(np.frexp(np.quantile(sizes, 0.9, method="lower"))[1])
    return 1.0 if abs(exponent) < 20 else 2.0 ** min(-exponent, 1000)


class SampleReader:
    def __init__(self, recording: Recording) -> None:
        self._open = recording.open
        self._file: Any = self._open()
        self._stored = recording.component
        self._wanted = COMPONENTS[block_format(recording)]
        self._pending = b""
        self._gain: float | None = None
        self._is_pipe = isinstance(self._file, FileIO) and not self._file.seekable()

    def skip(self, byte_count: int) -> None:
        if byte_count:
            self._file.seek(byte_count, 1)

    def rewind(self) -> None:
        self._file.close()
        self._file, self._pending = self._open(), b""

    def close(self) -> None:
        self._file.close()

    def read_into(self, output: np.ndarray) -> int | None:
        """Fills `output`, one row a sample. Returns the count, maybe 0, or None at the end."""
        # A pipe that is silent must not keep the flowgraph from stopping.
        if self._is_pipe and not select.select([self._file], [], [], _POLL_S)[0]:
            return 0
        parts = output.reshape(-1).view(self._wanted)
        stored = parts if self._stored == self._wanted else np.empty(len(parts), self._stored)
        raw = stored.view(np.uint8).data
        held = len(self._pending)
        raw[:held] = self._pending
        fresh = self._file.readinto(raw[held:])
        if not fresh:
            return None
        count, spare = divmod(held + fresh, 2 * self._stored.itemsize)
        self._pending = bytes(raw[held + fresh - spare : held + fresh])
        if self._wanted.kind == "f":
            self._to_floats(stored[: 2 * count], parts[: 2 * count])
        return int(count)

    def _to_floats(self, stored: np.ndarray, parts: np.ndarray) -> None:
        if stored.dtype.kind == "u":
            stored = stored - np.iinfo(stored.dtype).max / 2
        self._gain = self._gain or _level_gain(stored)
        with np.errstate(all="ignore"):
            if self._gain not in (None, 1.0):
                parts[:] = stored.astype(float) * self._gain
            elif self._stored != self._wanted:
                parts[:] = stored


def is_plain(recording: Recording) -> bool:
    """Whether its samples lie in one run in a file, and need no converting."""
    component, (first, *later) = recording.component, recording.captures
    if not (recording.is_regular_file and component in COMPONENTS.values()):
        return False
    if component.kind == "f":
        with recording.open() as file:
            start = os.pread(file.fileno(), 1 << 20, first.header_bytes)
        if _level_gain(np.frombuffer(start, component, len(start) // component.itemsize)) != 1.0:
            return False
    return not any(capture.header_bytes for capture in later)
