"""Reads the identity that each frame claims."""

import math
from collections import Counter
from collections.abc import Sequence

from ..messages import Frame, Message, Status
from ..protocol.acks import AckWatch
from ..protocol.claims import parse_claim


class Parsing:
    def __init__(self, narrow_hz: float = math.nan) -> None:
        self._narrow_hz = narrow_hz
        self._acks = AckWatch()
        self._counters = Counter(acks_without_frame=0)

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        for message in messages:
            if isinstance(message, Frame):
                message.protocol, message.network, message.source = parse_claim(message.psdu)
                self._counters["acks_without_frame"] += self._acks.is_orphan(message)
                if self._narrow_hz > 0:
                    message.narrow_hz = self._narrow_hz
            elif isinstance(message, Status):
                message.count(self._counters)
        return messages

    def close(self) -> None:
        """Nothing is held open."""
