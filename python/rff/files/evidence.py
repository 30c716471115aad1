"""The bursts behind an alert, kept so that the decision can be replayed."""

import os
import re
import tempfile
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import one_line
from ..identity.saved import dump_state
from ..identity.site_state import Checkpoint
from ..messages import Frame
from ..messages.identity_events import DeviceAlert
from ..messages.json_form import to_json
from .dataset import DatasetWriter

if TYPE_CHECKING:
    from ..identity.model import Model

DEFAULT_EVIDENCE_BYTES = 10**9
MODEL_FILE, ALERT_FILE, TRACKS_FILE = "model.onnx", "alert.json", "tracks.json"


def _folder_bytes(folder: Path) -> int:
    """Hard links to one file count once."""
    facts = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum({file.st_ino: file.st_size for file in facts}.values())


class EvidenceStore:
    """One new folder for each alert. At its limit it keeps no more, and deletes nothing."""

    def __init__(self, directory: Path, most_bytes: int) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory, self._most_bytes = directory, most_bytes
        self._size_bytes = _folder_bytes(directory)
        self._saved: tuple[Model, Path] | None = None

    def keep(
        self,
        alert: DeviceAlert,
        bursts: Sequence[Frame],
        model: "Model",
        checkpoint: Checkpoint | None,
    ) -> None:
        """Notes in the alert where its evidence is, or why there is none."""
        try:
            if self._size_bytes >= self._most_bytes:  # a person may have made room
                self._size_bytes = _folder_bytes(self._directory)
            if self._size_bytes >= self._most_bytes:
                alert.evidence_problem = "its folder is at the limit"
            else:
                self._write(alert, bursts, model, checkpoint)
        except OSError as error:
            alert.evidence, alert.evidence_problem = None, one_line(error)

    def _write(
        self,
        alert: DeviceAlert,
        bursts: Sequence[Frame],
        model: "Model",
        checkpoint: Checkpoint | None,
    ) -> None:
        when = datetime.fromtimestamp(max(alert.time, 0), timezone.utc).strftime("%Y%m%dT%H%M%SZ")
        prefix = re.sub(r"[^\w-]", "", f"{when}-{alert.network}-{alert.source}-")
        self._directory.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=self._directory))
        with DatasetWriter(folder) as dataset:
            dataset.append([burst for burst in bursts if burst.impairments is not None])
        if checkpoint:
            (folder / TRACKS_FILE).write_text(dump_state(checkpoint))
        alert.evidence = str(folder)
        (folder / ALERT_FILE).write_text(to_json(alert))
        self._size_bytes += _folder_bytes(folder)
        if not self._link_model(model, folder / MODEL_FILE):
            model.save(folder / MODEL_FILE)
            self._saved = model, folder / MODEL_FILE
            self._size_bytes += self._saved[1].stat().st_size

    def _link_model(self, model: "Model", path: Path) -> bool:
        """A model of 5,000 devices has 80 MB, so alerts share one copy through hard links."""
        if not (self._saved and self._saved[0] is model):
            return False
        try:
            os.link(self._saved[1], path)
        except OSError:  # that folder has been removed, or the file system has no links
            return False
        return True
