"""What to try on a recording that gave no frame. Each hint has been tried, and works."""

import logging
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..blocks.base import MessageBlock
from ..errors import RffError
from ..messages import Frame, Message
from ..recordings.opening import is_pipe
from ..recordings.recording import FORMATS, Recording
from .config import FileName, InputConfig
from .flowgraphs import FrontEnd, play
from .inputs import recording_from

_TRIAL_SAMPLES = 4e6
_log = logging.getLogger(__name__)


class _Trial:
    """A format that is nearly right, such as cu8 for ci8, decodes too, but with distortion."""

    def __init__(self) -> None:
        self.merit = 0.0

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        self.merit += sum(100 + frame.snr_db for frame in messages if isinstance(frame, Frame))
        return ()

    def close(self) -> None:
        """Nothing is held open."""


def _merit(recording: Recording) -> float:
    trial = _Trial()
    sink = MessageBlock(trial, has_output=False)
    front = FrontEnd(play(recording), sink, threading.Event(), False, False)
    front.start()
    front.ended.wait()
    return trial.merit


def _readings(path: FileName, config: InputConfig) -> Iterator[tuple[str, Recording]]:
    given = recording_from(path, config)
    yield (
        "leaving out --swap-iq" if config.swap_iq else "--swap-iq",
        recording_from(path, replace(config, swap_iq=not config.swap_iq)),
    )
    for name in FORMATS:
        other = recording_from(path, replace(config, sample_format=name))
        if other.component != given.component or given.narrow_hz > 0 or config.swap_iq:
            yield f"--format {name}", other


def hint_at_options(path: FileName, config: InputConfig) -> None:
    if is_pipe(Path(path)):
        return
    try:
        merits = {
            option: _merit(recording.first(_TRIAL_SAMPLES / recording.sample_rate_hz))
            for option, recording in _readings(path, replace(config, duration_s=1.0))
        }
    except RffError:  # the file has changed since it was read
        return
    if merits[best := max(merits, key=merits.__getitem__)]:
        _log.warning("%s gave no frames, but has some if read otherwise; try %s", path, best)
