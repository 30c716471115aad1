"""Plays a recording: its samples in order, and the time and tuning of each capture."""

import time
from collections import deque
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .recording import Recording
from .samples import SampleReader

_PACED_STEP_S = 0.4e-3


class Mark(NamedTuple):
    """The time and tuning from this sample of the output on."""

    sample: int
    time_s: Fraction | None
    center_hz: float


class Player:
    """`paced` plays in real time; `repeat` plays for ever, with time running on."""

    def __init__(self, recording: Recording, paced: bool, repeat: bool) -> None:
        self._recording, self._paced, self._repeat = recording, paced, repeat
        self._reader = SampleReader(recording)
        self._coming = deque(recording.captures)
        self._position = self._played = 0
        self._center_hz: float | None = None
        self._is_retuned = False
        self.marks: deque[Mark] = deque()
        """Those that read_into() has passed, for the caller to take."""
        self._began_s: float | None = None

    def retune(self, center_hz: float) -> None:
        """Overrules the recording's tuning from the next sample on."""
        self._center_hz, self._is_retuned = center_hz, True

    def read_into(self, output: np.ndarray) -> int | None:
        """Fills `output`, one row a sample. Returns the count, maybe 0, or None at the end."""
        rate_hz = self._recording.sample_rate_hz
        while self._coming and self._coming[0].first_sample <= self._position:
            capture = self._coming.popleft()
            self._reader.skip(capture.header_bytes)
            earlier_plays_s = (self._played - self._position) / Fraction(rate_hz)
            center_hz = self._center_hz or capture.center_hz
            self.marks.append(Mark(self._played, capture.time_s + earlier_plays_s, center_hz))
        if self._is_retuned and self._center_hz:
            self._is_retuned = False
            self.marks.append(Mark(self._played, None, self._center_hz))
        end = self._coming[0].first_sample if self._coming else self._recording.sample_count
        wanted = len(output) if end is None else min(len(output), end - self._position)
        if self._paced:
            self._began_s = self._began_s or time.monotonic()
            due_s = self._began_s + self._played / rate_hz
            time.sleep(max(due_s + _PACED_STEP_S - time.monotonic(), 0))
            wanted = min(wanted, int((time.monotonic() - due_s) * rate_hz))
        count = self._reader.read_into(output[:wanted]) if wanted > 0 else None
        if count is None:
            if not (self._repeat and self._position):
                return None
            self._reader.rewind()
            self._coming, self._position = deque(self._recording.captures), 0
            return self.read_into(output)
        self._position += count
        self._played += count
        return count

    def close(self) -> None:
        self._reader.close()
