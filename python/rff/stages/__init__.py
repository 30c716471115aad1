"""What the Python blocks do, as plain classes that need no flowgraph."""

from collections.abc import Sequence
from typing import Protocol

from ..messages import Message


class Stage(Protocol):
    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Returns what goes on, in order. A stage adds its counters to each Status."""

    def close(self) -> None:
        """Called once the input has ended, or the flowgraph has been stopped."""
