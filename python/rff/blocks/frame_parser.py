"""Reads the claimed identity."""

from ..errors import RffError
from ..phy import Message
from ..protocol.acks import AckWatch
from ..protocol.claims import parse_claim
from .base import MessageBlock


class frame_parser(MessageBlock):
    """Adds `protocol`, `network` and `source` to each frame.

    Frames gather for `batch_s` first, since the Python blocks are much faster on batches.
    """

    def __init__(self, batch_s: float = 0.001) -> None:
        if not 0 <= batch_s <= 1:
            raise RffError(f"batch_s must be 0 to 1 second, not {batch_s}")
        super().__init__(linger_s=batch_s)
        self._acks = AckWatch()

    def process(self, messages: list[Message]) -> list[Message]:
        for message in messages:
            if "psdu" in message:
                claim = parse_claim(message["psdu"])
                message["protocol"], message["network"], message["source"] = claim
                self.counters["acks_without_frame"] += self._acks.is_orphan(message)
            elif "counters" in message:
                self.add_counters(message)
        return messages
