"""Plays a recording."""

import math
import time
from collections import deque
from fractions import Fraction
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from .. import rff_python as native
from ..errors import RffError
from ..files.recording import Capture, Recording, open_recording
from ..files.samples import COMPONENTS, SampleReader, block_format
from .base import Guarded

_PACED_STEP_S = 1.5e-3
_READ_SAMPLES = 1 << 17
_WORK_DONE = -1


class recording_source(Guarded, gr.sync_block):
    """Gives the samples with the tags `rx_time` and `rx_freq`, as a USRP would.

    `sample_format` is the output's, and a raw file's. Left out, it is the recording's own.
    `paced` plays in real time; `repeat` plays for ever, with time running on.
    """

    def __init__(
        self,
        recording: Recording | str,
        sample_format: str | None = None,
        sample_rate_hz: float | None = None,
        center_hz: float | None = None,
        paced: bool = False,
        repeat: bool = False,
    ) -> None:
        if isinstance(recording, str):
            recording = _open_as(recording, sample_format, sample_rate_hz, center_hz)
        self.recording, self.sample_format = recording, block_format(recording)
        self._item_bytes = 2 * COMPONENTS[self.sample_format].itemsize
        gr.sync_block.__init__(self, "recording_source", None, [np.dtype(f"V{self._item_bytes}")])
        if not paced:
            self.set_output_multiple(_READ_SAMPLES)
        self._paced, self._repeat = paced, repeat
        self._reader = SampleReader(recording)
        self._coming = deque(recording.captures)
        self._position = self._played = 0
        self.began_s: float | None = None

    def handle_general_work(self, room: int, _counts: Any, _inputs: Any, outputs: list[Any]) -> int:
        """In place of work(): GNU Radio's own wrapper makes a new class on every call."""
        with self.guard():
            return self._play(native.output_buffer(outputs[0], room, self._item_bytes))
        return _WORK_DONE

    def _play(self, output: np.ndarray) -> int:
        rate_hz = self.recording.sample_rate_hz
        while self._coming and self._coming[0].first_sample <= self._position:
            self._begin(self._coming.popleft())
        end = self._coming[0].first_sample if self._coming else self.recording.sample_count
        wanted = len(output) if end is None else min(len(output), end - self._position)
        if self._paced:
            self.began_s = self.began_s or time.monotonic()
            due_s = self.began_s + self._played / rate_hz
            time.sleep(max(due_s + _PACED_STEP_S - time.monotonic(), 0))
            wanted = min(wanted, int((time.monotonic() - due_s) * rate_hz))
        count = self._reader.read_into(output[:wanted]) if wanted > 0 else None
        if count is None:
            if not (self._repeat and self._position):
                return _WORK_DONE
            self._reader.rewind()
            self._coming, self._position = deque(self.recording.captures), 0
            return self._play(output)  # giving nothing would make the scheduler pause
        self._position += count
        self._played += count
        return count

    def _begin(self, capture: Capture) -> None:
        self._reader.skip(capture.header_bytes)
        earlier_plays_s = (self._played - self._position) / Fraction(self.recording.sample_rate_hz)
        time_s = capture.time_s + earlier_plays_s
        stamp = pmt.make_tuple(
            pmt.from_uint64(math.floor(time_s)), pmt.from_double(float(time_s % 1))
        )
        self.add_item_tag(0, self._played, pmt.intern("rx_time"), stamp)
        self.add_item_tag(
            0, self._played, pmt.intern("rx_freq"), pmt.from_double(capture.center_hz)
        )

    def stop(self) -> bool:
        self._reader.close()
        return True


def _open_as(
    path: str, sample_format: str | None, rate_hz: float | None, center_hz: float | None
) -> Recording:
    """In a flowgraph the next blocks have been told these values, so they must be true."""
    try:
        recording = open_recording(path)
    except RffError:
        return open_recording(path, sample_format, rate_hz, center_hz)
    found = block_format(recording), recording.sample_rate_hz, recording.center_hz
    for stated, actual in zip((sample_format, rate_hz, center_hz), found, strict=True):
        if stated and stated != actual:
            raise RffError(
                f"{path} is {found[0]} at {found[1]:g} S/s and {found[2]:g} Hz, not {stated}"
            )
    return recording
