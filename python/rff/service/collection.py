"""Frames from recordings, datasets or a radio, for the commands that learn from them."""

from collections.abc import Callable

from ..blocks.base import MessageBlock
from ..phy import Message
from .flowgraphs import FrontEnd
from .radios import Stream
from .supervisor import Supervisor


class _Collector(MessageBlock):
    def __init__(self, take: Callable[[list[Message]], object], labels: Message) -> None:
        super().__init__(has_output=False)
        self._take, self._labels = take, labels

    def process(self, messages: list[Message]) -> list[Message]:
        self._take([message | self._labels for message in messages if "psdu" in message])
        return []


def receive(
    stream: Stream,
    take: Callable[[list[Message]], object],
    receiver_name: str = "local",
    duration_s: float | None = None,
    keep_preamble: bool = False,
    keep_samples: bool = False,
) -> None:
    """Calls `take` with each batch of frames, through the monitor's own front end."""
    supervisor = Supervisor(duration_s=duration_s)
    collector = _Collector(take, {"simulated": stream.simulated, "receiver": receiver_name})
    supervisor.front = FrontEnd(stream, collector, supervisor.changed, keep_preamble, keep_samples)
    supervisor.run()
    # Ctrl-C is the way to end a live run early, but half a recording is not what was asked.
    if supervisor.interrupted and not stream.live:
        raise KeyboardInterrupt
