"""Chooses the frames that go into a dataset."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..messages import Frame
from ..protocol.claims import parse_pattern
from .dataset_writer import DatasetWriter

DEFAULT_DATASET_BYTES = 20e9


class Recorder(DatasetWriter):
    """Keeps each frame that names a sender, or one of `expected` if any are given."""

    def __init__(self, folder: Path, expected: Sequence[str], most_bytes: float) -> None:
        self._expected = set(map(parse_pattern, expected))
        super().__init__(folder)
        self._most_bytes = most_bytes
        self.counters = Counter(frames_recorded=0, frames_unexpected=0, frames_past_record_limit=0)

    def _is_expected(self, frame: Frame) -> bool:
        patterns = {(frame.network, frame.source), (None, frame.source)}
        return not self._expected or bool(patterns & self._expected)

    def take(self, heard: Sequence[Frame]) -> None:
        named = [frame for frame in heard if frame.impairments is not None and frame.source]
        frames = list(filter(self._is_expected, named))
        self.counters["frames_unexpected"] += len(named) - len(frames)
        if self.size_bytes >= self._most_bytes:
            self.counters["frames_past_record_limit"] += len(frames)
        elif frames:
            self.append(frames)
            self.counters["frames_recorded"] += len(frames)
