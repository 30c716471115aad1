"""Chooses the frames that go into a dataset."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..errors import RffError
from ..messages import Frame
from ..messages.stream import key_of
from ..protocol.claims import parse_pattern
from .dataset import burst_keys
from .dataset_writer import DatasetWriter

DEFAULT_DATASET_BYTES = 20e9


class Recorder(DatasetWriter):
    """Keeps each frame that names a sender, or one of `expected` if any are given, once."""

    def __init__(self, folder: Path, expected: Sequence[str], most_bytes: float) -> None:
        self._expected = set(map(parse_pattern, expected))
        super().__init__(folder)
        self._most_bytes = most_bytes
        self.counters = Counter(frames_recorded=0, frames_unexpected=0, frames_past_record_limit=0)
        self.repeats = 0
        self._keys = set(burst_keys(self.labels_before))
        self._origins = set(self.labels_before["simulated"].tolist())

    def _unseen(self, frames: list[Frame]) -> list[Frame]:
        by_key = {key: frame for frame in frames if (key := key_of(frame)) not in self._keys}
        self.repeats += len(frames) - len(by_key)
        if self._most_bytes == math.inf:  # a monitor has one input, and must not grow
            self._keys.update(by_key)
        return list(by_key.values())

    def _is_expected(self, frame: Frame) -> bool:
        patterns = {(frame.network, frame.source), (None, frame.source)}
        return not self._expected or bool(patterns & self._expected)

    def take(self, heard: Sequence[Frame]) -> None:
        named = [frame for frame in heard if frame.impairments is not None and frame.source]
        frames = list(filter(self._is_expected, named))
        self.counters["frames_unexpected"] += len(named) - len(frames)
        frames = self._unseen(frames)
        if frames and len(origins := self._origins | {frame.simulated for frame in frames}) > 1:
            raise RffError(f"{self.folder}: simulated and real bursts cannot share a dataset")
        if self.size_bytes >= self._most_bytes:
            self.counters["frames_past_record_limit"] += len(frames)
        elif frames:
            self.append(frames)
            self._origins = origins
            self.counters["frames_recorded"] += len(frames)
