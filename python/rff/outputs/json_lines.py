"""Events as JSON Lines."""

import codecs
import os
from collections.abc import Sequence
from pathlib import Path

from ..errors import RffError
from ..messages import Alert, Event, Frame, Summary
from ..messages.json_form import to_json
from . import Output
from .log_file import LogFile


def _make_appendable(path: Path) -> None:
    with path.open("r+b") as earlier:
        start = earlier.read(1 << 16).removeprefix(codecs.BOM_UTF8).lstrip()
        if not (start.startswith(b"{") or b'\n{"event":' in start or not start.strip(b"\0")):
            raise RffError(f"{path} exists and is not JSON Lines")
        earlier.seek(-1, os.SEEK_END)
        if earlier.read() != b"\n":  # a power cut left half a line
            earlier.write(b"\n")


class JsonLines(Output):
    name = "jsonl"

    def __init__(self, path: str, with_features: bool = False, rotate_bytes: float = 0) -> None:
        self.log = LogFile(path, _make_appendable, rotate_bytes=rotate_bytes)
        self._with_features = with_features

    def write(self, events: Sequence[Frame | Event]) -> None:
        self.log.write("".join([to_json(e, self._with_features) + "\n" for e in events]).encode())

    def close(self, summary: Summary) -> None:
        try:
            self.log.write(f"{to_json(summary)}\n".encode())
        finally:
            self.log.close()


class AlertCopy(Output):
    """PATH.alerts, beside a log that rotates: no flood can push an alert out of it."""

    name = "alerts_copy"
    takes_frames = False
    counts_as_output = False

    def __init__(self, log_path: str) -> None:
        self._path = Path(f"{log_path}.alerts")
        self._log: LogFile | None = None

    def write(self, events: Sequence[Frame | Event]) -> None:
        if kept := [e for e in events if isinstance(e, Alert) or getattr(e, "incident", None)]:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._log = self._log or LogFile(str(self._path), _make_appendable)
            self._log.write("".join(f"{to_json(event)}\n" for event in kept).encode())

    def close(self, summary: Summary) -> None:
        if self._log:
            self._log.close()
