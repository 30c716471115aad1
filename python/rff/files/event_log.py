"""Reads the JSON Lines that `--jsonl` writes."""

import logging
from collections.abc import Callable
from pathlib import Path

from ..errors import RffError
from ..messages import Message
from ..messages.json_form import from_json
from ..progress import progress

_log = logging.getLogger(__name__)


def read_event_log(path: Path, take: Callable[[Message], None]) -> None:
    """A few damaged lines are skipped, with a warning; a file of mostly other things is refused."""
    damaged, taken = [], 0
    with path.open(encoding="utf-8-sig", errors="replace") as log:
        for number, line in enumerate(progress(log, "reading"), 1):
            try:
                if line.strip():
                    take(from_json(line))
                    taken += 1
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
                damaged.append(number)
    if damaged and len(damaged) >= taken:
        raise RffError(
            f"{path}: line {damaged[0]} is not an event; give a --jsonl log, or a recording and "
            f"its --format"
        )
    if damaged:
        _log.warning(
            "%s: %d damaged lines were skipped, from line %d", path, len(damaged), damaged[0]
        )
