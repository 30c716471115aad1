"""Events as JSON Lines."""

import codecs
import os
from collections.abc import Sequence

from ..errors import RffError
from ..messages import Alert, Event, Frame, Summary
from ..messages.json_form import to_json
from . import Output
from .log_file import LogFile


class JsonLines(Output):
    """Where the log rotates, alerts also go to PATH.alerts, so that no flood can push one out."""

    def __init__(self, path: str, with_features: bool = False, rotate_bytes: float = 0) -> None:
        self._log = LogFile(path, rotate_bytes=rotate_bytes)
        self._with_features = with_features
        self._alerts_path = f"{path}.alerts" if rotate_bytes and self._log.is_plain else None
        if self._log.size_bytes:
            with open(path, "rb") as earlier:
                if not earlier.read(64).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
                    self._log.close()
                    raise RffError(f"{path} exists and is not JSON Lines")
                earlier.seek(-1, os.SEEK_END)
                if earlier.read() != b"\n":  # a power cut left half a line
                    self._log.write(b"\n")

    def write(self, events: Sequence[Frame | Event]) -> None:
        lines = [to_json(event, self._with_features) + "\n" for event in events]
        self._log.write("".join(lines).encode())
        alerts = [line for line, e in zip(lines, events, strict=True) if isinstance(e, Alert)]
        if alerts and self._alerts_path:
            with open(self._alerts_path, "a") as copy:
                copy.writelines(alerts)

    def close(self, summary: Summary) -> None:
        try:
            self._log.write(f"{to_json(summary)}\n".encode())
        finally:
            self._log.close()
