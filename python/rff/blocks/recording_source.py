"""Plays a recording."""

from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from .. import rff_python as native
from ..recordings.opening import open_as
from ..recordings.player import Mark, Player
from ..recordings.recording import Recording, whole_and_fraction
from ..recordings.samples import COMPONENTS, block_format
from .base import Guarded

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
            recording = open_as(recording, sample_format, sample_rate_hz, center_hz)
        self.recording, self.sample_format = recording, block_format(recording)
        self._item_bytes = 2 * COMPONENTS[self.sample_format].itemsize
        gr.sync_block.__init__(self, "recording_source", None, [np.dtype(f"V{self._item_bytes}")])
        if not paced:
            self.set_output_multiple(_READ_SAMPLES)
        self.player = Player(recording, paced, repeat)

    def set_center_hz(self, center_hz: float) -> None:
        """Declares that the samples from here on were received at this frequency."""
        self.player.retune(center_hz)

    def handle_general_work(self, room: int, _counts: Any, _inputs: Any, outputs: list[Any]) -> int:
        """In place of work(): GNU Radio's own wrapper makes a new class on every call."""
        native.keep_thread_state()
        try:
            count = self.player.read_into(native.output_buffer(outputs[0], room, self._item_bytes))
            while self.player.marks:
                self._tag(self.player.marks.popleft())
        except Exception as error:
            self.fail(error)
            return _WORK_DONE
        return _WORK_DONE if count is None else count

    def _tag(self, mark: Mark) -> None:
        if mark.time_s is not None:
            whole, fraction = whole_and_fraction(mark.time_s)
            stamp = pmt.make_tuple(pmt.from_uint64(whole), pmt.from_double(fraction))
            self.add_item_tag(0, mark.sample, pmt.intern("rx_time"), stamp)
        self.add_item_tag(0, mark.sample, pmt.intern("rx_freq"), pmt.from_double(mark.center_hz))

    def stop(self) -> bool:
        self.player.close()
        return True
