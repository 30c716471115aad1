"""Reads a recording's samples in one of the formats that the C++ blocks take."""

import select
from io import FileIO
from typing import Any

import numpy as np

from .recording import SIGMF_DATATYPES, Recording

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
        self._file: Any = recording.open()
        self._stored = recording.component
        self._wanted = COMPONENTS[block_format(recording)]
        self._pending = b""
        self._gain: float | None = None
        self._is_pipe = isinstance(self._file, FileIO) and not self._file.seekable()

    def skip(self, byte_count: int) -> None:
        if byte_count:
            self._file.seek(byte_count, 1)

    def rewind(self) -> None:
        self._file.seek(0)
        self._pending = b""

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


def likely_format(recording: Recording) -> str | None:
    """The raw format that the bytes look like, if that is not the one they were read as."""
    with recording.open() as file:
        if not file.seekable():
            return None
        raw = np.frombuffer(file.read(1 << 18), np.uint8)
    columns = raw[: len(raw) // 4 * 4].reshape(-1, 4)
    if len(columns) < 64 or not columns.any():
        return None
    # Only each value's top byte is far from uniform; a float's has few values at all.
    spread = np.abs(columns.view(np.int8).astype(int)).mean(0)
    exponents = np.bincount(columns[:, 3] & 0x7F, minlength=128)
    if exponents[0x28:0x50].sum() > 0.95 * exponents[1:].sum() > 0 and spread[2] > 40:
        guess = "cf32"
    elif spread[0] > 1.5 * spread[1]:
        guess = "ci16"
    else:
        guess = "cu8" if spread.mean() > 70 else "ci8"
    stated = next((n for n in SIGMF_DATATYPES if COMPONENTS[n] == recording.component), guess)
    return None if guess == stated else guess
