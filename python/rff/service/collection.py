"""Frames from recordings, datasets or a radio, for the commands that learn from them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..blocks.base import MessageBlock
from ..errors import RffError
from ..files.dataset import Dataset, is_dataset
from ..link.wire import check_name
from ..messages import Frame, Message, Status
from ..progress import meter, progress
from .config import FileName, InputConfig
from .flowgraphs import FrontEnd, play
from .inputs import announce, hint_at_format, radio_from, recording_from
from .radios import Stream
from .supervisor import Supervisor

Taker = Callable[[list[Frame]], object]


class _Collecting:
    def __init__(self, take: Taker, receiver_name: str, simulated: bool, bar: Any) -> None:
        self._take, self._name, self._simulated, self._bar = take, receiver_name, simulated, bar
        self.count = 0

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        frames = [message for message in messages if isinstance(message, Frame)]
        for frame in frames:
            frame.receiver, frame.simulated = self._name, self._simulated
        self.count += len(frames)
        self._take(frames)
        for status in (message for message in messages if isinstance(message, Status)):
            self._bar.update(status.counters["samples"] / status.input_rate_hz - self._bar.n)
        return ()

    def close(self) -> None:
        """Nothing is held open."""


def gather_frames(
    inputs: Sequence[FileName],
    config: InputConfig,
    take: Taker,
    keep_preamble: bool = False,
    keep_samples: bool = False,
) -> None:
    """Hands `take` the frames of the `inputs`, or of the radio for `config.duration_s`."""
    name = check_name(config.name or "local")

    def receive(stream: Stream, duration_s: float | None) -> int:
        supervisor = Supervisor(duration_s=duration_s)
        with meter("listening", duration_s, "s") as bar:
            stage = _Collecting(take, name, stream.simulated, bar)
            sink = MessageBlock(stage, has_output=False)
            supervisor.front = FrontEnd(
                stream, sink, supervisor.changed, keep_preamble, keep_samples
            )
            supervisor.run()
        # Ctrl-C is the way to end a live run early, but half a recording is not what was asked.
        if supervisor.interrupted and not stream.live:
            raise KeyboardInterrupt
        return stage.count

    radio = radio_from(config)
    if bool(radio) == bool(inputs):
        raise RffError("give recordings, or a radio with --uhd or --soapy")
    if radio:
        if not config.duration_s:
            raise RffError("say how long to listen, with --duration")
        stream = radio.open()
        announce(stream)
        receive(stream, config.duration_s)
    # All are opened first, so that a mistake in the last costs no time.
    opened = [Dataset(str(p)) if is_dataset(str(p)) else recording_from(p, config) for p in inputs]
    for source in progress(opened, "reading"):
        if isinstance(source, Dataset):
            end_s = source.labels["time"].min(initial=math.inf) + (config.duration_s or math.inf)
            for frames in source.frames(keep_preamble):
                take([frame for frame in frames if frame.time < end_s])
        elif not receive(play(source.first(config.duration_s)), None):
            hint_at_format(source)
