"""Reads the JSON Lines that `--jsonl` writes."""

import gzip
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

from ..errors import RffError
from ..messages import Message
from ..messages.json_form import from_json
from ..progress import progress

_log = logging.getLogger(__name__)


def is_event_log(path: Path) -> bool:
    """Of a file that may be a recording instead."""
    if not path.is_file() or ".sigmf" in path.name:
        return False
    with _open(path) as log:
        return "\0" not in (start := log.read(256)) and "\ufffd" not in start


def _open(path: Path) -> IO[str]:
    opener: Any = gzip.open if path.suffix == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig", errors="replace")


def with_rotated(paths: Sequence[Path]) -> list[Path]:
    """Each log once, with the files that rotation has made of it."""
    found = {
        other.resolve(): other
        for path in paths
        for other in sorted(path.parent.iterdir(), reverse=True)
        if re.fullmatch(rf"{re.escape(path.name)}(\.alerts|[.-]\d+(\.gz)?)?", other.name)
    }
    return list(found.values())


def read_event_log(path: Path, take: Callable[[Message], None]) -> None:
    """A few damaged lines are skipped, with a warning; a file of mostly other things is refused."""
    damaged, taken = [], 0
    with _open(path) as log:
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
