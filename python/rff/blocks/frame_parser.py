"""Reads the claimed identity."""

from ..phy import Message
from ..protocol.claims import parse_claim
from .base import MessageBlock


class frame_parser(MessageBlock):
    """Adds `protocol`, `network` and `source` to each frame."""

    def process(self, messages: list[Message]) -> list[Message]:
        for message in messages:
            if "psdu" in message:
                claim = parse_claim(message["psdu"])
                message["protocol"], message["network"], message["source"] = claim
            elif "counters" in message:
                self.add_counters(message)
        return messages
