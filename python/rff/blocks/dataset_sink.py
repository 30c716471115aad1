"""Stores frames in a dataset."""

from collections.abc import Sequence

from ..files.recorder import DEFAULT_DATASET_BYTES
from ..stages.recording import Recording
from .base import MessageBlock


class dataset_sink(MessageBlock):
    """Appends each frame that names a sender, or one of the `expected` addresses if any are
    given, and passes everything on. At `most_bytes` it stops, with an alert."""

    def __init__(
        self,
        folder: str,
        expected: Sequence[str] = (),
        most_bytes: float = DEFAULT_DATASET_BYTES,
        live: bool = False,
    ) -> None:
        super().__init__(Recording(folder, expected, most_bytes, live))
