"""Frames from recordings, datasets or a radio, for the commands that learn from them."""

import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..blocks.base import MessageBlock
from ..blocks.burst_source import burst_source
from ..errors import RffError
from ..files.dataset import Dataset
from ..files.dataset_layout import is_dataset
from ..link.sockets import private_endpoint
from ..link.wire import check_name
from ..messages import Event, Frame, Message, Status
from ..progress import meter, progress
from ..recordings.sigmf import sigmf_paths
from .config import FileName, InputConfig, MonitorConfig
from .flowgraphs import Flowgraph, FrontEnd, play
from .hints import hint_at_options
from .inputs import radio_from, recording_from
from .radio_child import Orders
from .radio_process import RadioProcess
from .radios import Stream
from .supervisor import Supervisor

Taker = Callable[[list[Frame]], object]
_log = logging.getLogger(__name__)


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
        for message in messages:
            if isinstance(message, Event):
                _log.warning("%s", message.sentence)
            elif isinstance(message, Status) and message.input_rate_hz:
                self._bar.update(message.counters["samples"] / message.input_rate_hz - self._bar.n)
            elif isinstance(message, Status):
                self._bar.update(message.listened_s)
        return ()

    def close(self) -> None:
        """Nothing is held open."""


def _listen(orders: Orders, duration_s: float, take: Taker) -> None:
    """Ctrl-C ends it early. A driver that fails costs a gap, and not what has been heard."""
    supervisor, radio = Supervisor(duration_s), RadioProcess(orders)
    source = burst_source(orders.endpoint, False, MonitorConfig.silence_s, is_shared=False)
    with meter("listening", duration_s, "s") as bar, supervisor.signals():
        sink = MessageBlock(_Collecting(take, orders.receiver_name, False, bar), has_output=False)
        radio.open(lambda: supervisor.interrupted)
        supervisor.run(radio, Flowgraph([source, sink], supervisor.changed), source)


def _same_input(path: FileName) -> Path:
    """A shell's x.sigmf-* names one recording twice."""
    return sigmf_paths(Path(path))[0].resolve()


def gather_frames(
    inputs: Sequence[FileName],
    config: InputConfig,
    take: Taker,
    keep_preamble: bool = False,
    keep_samples: bool = False,
) -> None:
    """Hands `take` the frames of the `inputs`, or of the radio for `config.duration_s`."""
    name = check_name(config.name or "local")

    radio = radio_from(config)
    if bool(radio) == bool(inputs):
        raise RffError("give recordings, or a radio with --uhd or --soapy")
    if radio:
        if not config.duration_s:
            raise RffError("say how long to listen, with --duration")
        orders = Orders(radio, private_endpoint(True), name, "", keep_preamble, keep_samples)
        _listen(orders, config.duration_s, take)

    def receive(stream: Stream) -> int:
        supervisor = Supervisor()
        with meter("reading", None, "s") as bar, supervisor.signals():
            stage = _Collecting(take, name, stream.simulated, bar)
            sink = MessageBlock(stage, has_output=False)
            supervisor.run(FrontEnd(stream, sink, supervisor.changed, keep_preamble, keep_samples))
        if supervisor.interrupted:  # half a recording is not what was asked
            raise KeyboardInterrupt
        return stage.count

    inputs = list({_same_input(path): path for path in inputs}.values())
    # All are opened first, so that a mistake in the last costs no time.
    opened = [Dataset(str(p)) if is_dataset(str(p)) else recording_from(p, config) for p in inputs]
    for path, source in zip(inputs, progress(opened, "reading"), strict=True):
        if isinstance(source, Dataset):
            end_s = source.labels["time"].min(initial=math.inf) + (config.duration_s or math.inf)
            for frames in source.frames(keep_preamble):
                take([frame for frame in frames if frame.time < end_s])
        elif not receive(play(source.first(config.duration_s))):
            hint_at_options(path, config)
