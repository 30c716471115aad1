"""Live frames that wait for the verifier."""

from collections import deque
from collections.abc import Callable
from itertools import islice

from ..messages import Event, Frame, Message, Status

MOST_WAITING = 4096


class Backlog:
    """When it is full, frames of addresses that are not enrolled go first, and then the newest.

    Alerts stay, and so do a recording's frames: their sender is made to wait instead.
    """

    def __init__(self, is_live: Callable[[str], bool]) -> None:
        self.is_enrolled: Callable[[Frame], bool] = lambda frame: False
        self._is_live = is_live
        self._waiting: deque[Message] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, messages: list[Message]) -> int:
        """Returns how many frames it has shed to make room."""
        self._waiting += messages
        if len(self) <= MOST_WAITING or not messages:
            return 0
        room = MOST_WAITING // 2
        return self._keep(
            lambda place, frame: (
                not self._is_live(frame.receiver) or (place < room and self.is_enrolled(frame))
            )
        )

    def shed_all(self) -> int:
        return self._keep(lambda place, frame: False)

    def _keep(self, is_wanted: Callable[[int, Frame], bool]) -> int:
        kept: deque[Message] = deque()
        shed, status = 0, None
        for message in self._waiting:
            if isinstance(message, Status):
                status = message  # its counters include those of the earlier ones
            elif isinstance(message, Frame) and not is_wanted(len(kept), message):
                shed += not message.duplicate
            elif isinstance(message, Frame | Event):
                kept.append(message)
        self._waiting = kept + deque([status] if status else [])
        return shed

    def peek(self, count: int) -> list[Message]:
        return list(islice(self._waiting, count))

    def drop(self, count: int) -> None:
        for _ in range(count):
            self._waiting.popleft()
