"""Opens the outputs that a user has asked for."""

import sys
from typing import Literal, get_args

from ..errors import RffError
from . import Output
from .json_lines import AlertCopy, JsonLines
from .system_log import SystemLog
from .terminal import Terminal

View = Literal["frames", "devices", "none"]
VIEWS = get_args(View)


def open_outputs(
    jsonl: str,
    view: str,
    with_features: bool,
    syslog: bool,
    metrics: str,
    rotate_bytes: float,
    stdout_taken: bool,
) -> list[Output]:
    if view not in VIEWS:
        raise RffError(f"view must be one of {', '.join(VIEWS)}, not {view!r}")
    outputs: list[Output] = []
    if metrics:
        from .metrics import Metrics  # its library takes 50 ms to load

        outputs.append(Metrics(metrics))
    if syslog:
        outputs.append(SystemLog())
    if jsonl:
        outputs.append(lines := JsonLines(jsonl, with_features, rotate_bytes))
        if rotate_bytes and lines.log.is_plain:
            outputs.append(AlertCopy(jsonl))
    if view != "none":
        stream = sys.stderr if jsonl == "-" or stdout_taken else sys.stdout
        outputs.append(Terminal(stream, view == "frames"))
    return outputs
