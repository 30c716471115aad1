"""Stores the frames that pass in a dataset."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..files.dataset_layout import Damaged
from ..files.recorder import Recorder
from ..messages import Frame, Message, Status, events
from ..worker import Worker


class Recording:
    """A recording waits for the disk. Once the input is `live`, or a status says so, frames that
    cannot be stored are shed instead, with an alert."""

    def __init__(
        self, folder: str, expected: Sequence[str], most_bytes: float, live: bool = False
    ) -> None:
        self._folder, self._is_live = folder, live
        self._open = partial(Recorder, Path(folder), expected, most_bytes)
        self._recorder: Recorder | None = None
        try:
            self._recorder = self._open()
        except Damaged:
            if not live:  # a live run starts all the same, and reports it
                raise
        self._worker = Worker("record", gather_s=0.1, stall_s=5)
        self._is_full = False

    def _take(self, frames: Sequence[Frame]) -> None:
        self._recorder = self._recorder or self._open()
        self._recorder.take(frames)

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        passed = list(messages)
        frames = [message for message in messages if isinstance(message, Frame)]
        if not self._is_live:
            self._take(frames)
        elif frames:
            self._worker.submit(self._take, frames)
        for status in (message for message in messages if isinstance(message, Status)):
            self._is_live |= status.live
            if status.last:
                self._worker.drain(5)
            counters = self._recorder.counters if self._recorder else Counter()
            shed = {"record_shed": self._worker.shed} if self._worker.shed else {}
            status.count(dict(counters) | shed)
            passed += self._worker.report(status.time)
            if counters["frames_past_record_limit"] and not self._is_full:
                self._is_full = True
                passed.append(events.RecordLimit(time=status.time, dataset=self._folder))
        return passed

    def close(self) -> None:
        self._worker.drain(5)
        self._worker.close()
        if self._recorder and not self._worker.is_stuck:
            self._recorder.close()
