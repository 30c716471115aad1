"""Reads the claimed identity."""

import math

from ..errors import RffError
from ..stages.parsing import Parsing
from .base import MessageBlock


class frame_parser(MessageBlock):
    """Adds `protocol`, `network` and `source` to each frame.

    Frames gather for `batch_s` first, since the Python blocks are much faster on batches.
    `narrow_hz` marks them as upsampled from that rate.
    """

    def __init__(self, batch_s: float = 0.001, narrow_hz: float = math.nan) -> None:
        if not 0 <= batch_s <= 1:
            raise RffError(f"batch_s must be 0 to 1 second, not {batch_s}")
        super().__init__(Parsing(narrow_hz), linger_s=batch_s)
