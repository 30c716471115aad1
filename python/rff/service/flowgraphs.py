"""The two halves of a monitor, each a flowgraph that can end or fail on its own."""

import os
import threading
import time
from collections.abc import Sequence
from typing import Any

from gnuradio import gr

from .. import rff_python as native
from ..blocks.base import Guarded
from ..blocks.frame_parser import frame_parser
from ..blocks.receiver import receiver
from ..blocks.recording_source import recording_source
from ..errors import RffError
from ..recordings.recording import Recording, whole_and_fraction
from ..recordings.samples import block_format, is_plain
from .radios import Stream

DRAIN_S = 10.0
_ABORT_S = 3.0
_RECORDING_BATCH_S = 0.025


class Stuck(RffError):
    """A block's thread will not end, so the process cannot exit in the usual way."""

    blocks_exit = True


def _file_channelizer(recording: Recording, paced: bool, repeat: bool) -> Any:
    plan = native.BandPlan(recording.sample_rate_hz, recording.center_hz)
    captures = [
        (c.first_sample, *whole_and_fraction(c.time_s), c.center_hz) for c in recording.captures
    ]
    count = 1 << 60 if recording.sample_count is None else recording.sample_count
    with recording.open() as file:
        header_bytes = recording.captures[0].header_bytes
        source = native.FileSource(file.fileno(), header_bytes, count, captures, paced, repeat)
        return native.file_channelizer(source, block_format(recording), plan)


def play(recording: Recording, paced: bool = False, repeat: bool = False) -> Stream:
    make: Any = _file_channelizer if is_plain(recording) else recording_source
    source = make(recording, paced=paced, repeat=repeat)
    return Stream(
        source, block_format(recording), recording.sample_rate_hz, recording.center_hz,
        live=False, paced=paced, simulated=recording.simulated, narrow_hz=recording.narrow_hz,
    )  # fmt: skip


class Flowgraph:
    """A chain of message blocks. `changed` is set when it ends or one of them fails."""

    def __init__(self, chain: Sequence[Any], changed: threading.Event) -> None:
        self.top = gr.top_block()
        self.ended = threading.Event()
        self._changed = changed
        self._guarded: list[Guarded] = []
        for before, after in zip(chain, chain[1:], strict=False):
            self.top.msg_connect(before, "out", after, "in")
        self._watch(*chain)

    def _watch(self, *blocks: Any) -> None:
        for block in blocks:
            if isinstance(block, Guarded):
                block.on_fault = self._changed.set
                self._guarded.append(block)

    @property
    def fault(self) -> Exception | None:
        return next((block.fault for block in self._guarded if block.fault), None)

    def start(self) -> None:
        self.top.start()
        threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        self.top.wait()
        self.ended.set()
        self._changed.set()

    def poll(self) -> bool:
        has_ended = self.ended.is_set()
        if fault := self.fault:
            raise fault
        return has_ended

    def wait(self, patience_s: float) -> None:
        """For the end. Once no block has finished a batch for so long, stops without draining."""
        began_s = time.monotonic()
        while not self.ended.wait(patience_s / 20):
            latest_s = max([began_s, *(block.handled_s for block in self._guarded)])
            if time.monotonic() > latest_s + patience_s:
                self.top.stop()
                if not self.ended.wait(_ABORT_S):
                    raise Stuck("an output does not respond")


class FrontEnd(Flowgraph):
    """From samples to parsed frames, which go to `sink`."""

    def __init__(
        self,
        stream: Stream,
        sink: Any,
        changed: threading.Event,
        keep_preamble: bool,
        keep_samples: bool,
    ) -> None:
        self.stream, self.sink = stream, sink
        parser = frame_parser(0 if stream.paced else _RECORDING_BATCH_S, stream.narrow_hz)
        self._reads_file = isinstance(stream.block, native.file_channelizer)
        if self._reads_file:
            self.receiver = stream.block
            stages = native.demodulator(keep_preamble, keep_samples, native.DEFAULT_MIN_CORRELATION)
            super().__init__([self.receiver, stages, parser, sink], changed)
            return
        self.receiver = receiver(
            stream.sample_format, stream.sample_rate_hz, stream.center_hz, stream.live,
            keep_preamble, keep_samples,
        )  # fmt: skip
        super().__init__([self.receiver, parser, sink], changed)
        self.top.connect(stream.block, self.receiver)
        self._watch(stream.block)

    @property
    def fault(self) -> Exception | None:
        if (fault := super().fault) or not self.ended.is_set():
            return fault
        if self._reads_file and (number := self.receiver.read_error()):
            return RffError(f"the recording was cut short or is unreadable: {os.strerror(number)}")
        failed = self.receiver.failed_block()
        return RffError(f"the block {failed} has failed") if failed else None

    def finish(self) -> None:
        if not self.ended.is_set():
            self.receiver.finish()
            self.wait(DRAIN_S)
