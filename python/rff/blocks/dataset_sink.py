"""Stores frames in a dataset."""

from collections.abc import Sequence
from pathlib import Path

from ..files.recorder import Recorder
from ..phy import Message
from .base import MessageBlock

DEFAULT_DATASET_BYTES = 20e9


class dataset_sink(MessageBlock):
    """Appends each frame that names a sender, or one of the `expected` addresses if any are
    given, and passes everything on. At `most_bytes` it stops, with an alert."""

    def __init__(
        self, folder: str, expected: Sequence[str] = (), most_bytes: float = DEFAULT_DATASET_BYTES
    ) -> None:
        super().__init__()
        self._folder = folder
        self._recorder = Recorder(Path(folder), expected, most_bytes)
        self.counters = self._recorder.counters

    def process(self, messages: list[Message]) -> list[Message]:
        was_full = self.counters["frames_past_record_limit"] > 0
        self._recorder.take(messages)
        for message in messages:
            if "counters" in message:
                self.add_counters(message)
        if was_full or not self.counters["frames_past_record_limit"]:
            return messages
        subject = {"time": messages[-1]["time"], "network": None, "source": None}
        return [
            *messages,
            {"event": "alert", "kind": "record_limit", **subject, "dataset": self._folder},
        ]

    def close(self) -> None:
        self._recorder.close()
