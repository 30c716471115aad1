"""Frames from recordings, datasets or a radio, for the commands that learn from them."""

from collections.abc import Callable
from typing import Any

from ..blocks.base import MessageBlock
from ..phy import Message
from ..progress import meter
from .flowgraphs import FrontEnd
from .radios import Stream
from .supervisor import Supervisor


class _Collector(MessageBlock):
    def __init__(self, take: Callable[[list[Message]], object], labels: Message, bar: Any) -> None:
        super().__init__(has_output=False)
        self._take, self._labels, self._bar = take, labels, bar

    def process(self, messages: list[Message]) -> list[Message]:
        frames = [message | self._labels for message in messages if "psdu" in message]
        self.counters["frames"] += len(frames)
        self._take(frames)
        for status in (message for message in messages if "counters" in message):
            self._bar.update(status["counters"]["samples"] / status["input_rate_hz"] - self._bar.n)
        return []


def receive(
    stream: Stream,
    take: Callable[[list[Message]], object],
    receiver_name: str = "local",
    duration_s: float | None = None,
    keep_preamble: bool = False,
    keep_samples: bool = False,
) -> int:
    """Calls `take` with each batch of frames from the monitor's own front end, and counts them."""
    supervisor = Supervisor(duration_s=duration_s)
    labels = {"simulated": stream.simulated, "receiver": receiver_name}
    with meter("listening", duration_s, "s") as bar:
        collector = _Collector(take, labels, bar)
        supervisor.front = FrontEnd(
            stream, collector, supervisor.changed, keep_preamble, keep_samples
        )
        supervisor.run()
    # Ctrl-C is the way to end a live run early, but half a recording is not what was asked.
    if supervisor.interrupted and not stream.live:
        raise KeyboardInterrupt
    return collector.counters["frames"]
