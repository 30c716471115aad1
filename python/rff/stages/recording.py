"""Stores the frames that pass in a dataset."""

from collections.abc import Sequence
from pathlib import Path

from ..files.recorder import Recorder
from ..messages import Frame, Message, Status, events


class Recording:
    def __init__(self, folder: str, expected: Sequence[str], most_bytes: float) -> None:
        self._folder = folder
        self._recorder = Recorder(Path(folder), expected, most_bytes)

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        counters = self._recorder.counters
        was_full = counters["frames_past_record_limit"] > 0
        frames = [message for message in messages if isinstance(message, Frame)]
        self._recorder.take(frames)
        for message in messages:
            if isinstance(message, Status):
                message.count(counters)
        if was_full or not counters["frames_past_record_limit"]:
            return messages
        return [*messages, events.RecordLimit(time=frames[-1].time, dataset=self._folder)]

    def close(self) -> None:
        self._recorder.close()
