"""The bursts behind an alert, kept so that the decision can be replayed."""

import errno
import os
import re
import secrets
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..atomic import write_atomically
from ..errors import RffError
from ..identity.saved import dump_state
from ..identity.site_state import Checkpoint
from ..messages import Frame
from ..messages.identity_events import DeviceAlert
from ..messages.json_form import to_json
from ..worker import Worker
from .dataset_layout import ROW_BYTES
from .dataset_writer import DatasetWriter

if TYPE_CHECKING:
    from ..identity.model import Model

DEFAULT_EVIDENCE_BYTES = 10**9
MODEL_FILE, ALERT_FILE, TRACKS_FILE = "model.onnx", "alert.json", "tracks.json"
_RECOUNT_S = 60.0


class _Case(NamedTuple):
    folder: Path
    alert: str
    bursts: list[Frame]
    model: "Model"
    tracks: str | None


def _folder_bytes(folder: Path) -> int:
    """Hard links to one file count once."""
    facts = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum({file.st_ino: file.st_size for file in facts}.values())


class EvidenceStore:
    """One new folder for each alert. At its limit it keeps no more, and deletes nothing.

    The folders are written by `worker`, so the alert neither waits for them nor fails with them.
    """

    def __init__(self, directory: Path, most_bytes: int) -> None:
        try:
            directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            if error.errno != errno.ENOSPC:  # a full disk must not keep the monitor from starting
                raise
        self._directory, self._most_bytes = directory, most_bytes
        self._size_bytes, self._counted_s = _folder_bytes(directory), time.monotonic()
        self._saved: tuple[Model, Path] | None = None
        self.worker = Worker("evidence", stall_s=30)

    def keep(
        self,
        alert: DeviceAlert,
        bursts: Sequence[Frame],
        model: "Model",
        checkpoint: Checkpoint | None,
    ) -> None:
        """Notes in the alert where its evidence goes, or why there is none."""
        if self._size_bytes >= self._most_bytes:
            alert.evidence_problem = "its folder is at the limit"
            return
        when = datetime.fromtimestamp(max(alert.time, 0), timezone.utc).strftime("%Y%m%dT%H%M%SZ")
        name = re.sub(r"[^\w-]", "", f"{when}-{alert.network}-{alert.source}-")
        folder = self._directory / (name + secrets.token_hex(4))
        alert.evidence = str(folder)
        measured = [burst for burst in bursts if burst.impairments is not None]
        tracks = dump_state(checkpoint) if checkpoint else None
        self._size_bytes += len(measured) * ROW_BYTES + len(tracks or "")
        self.worker.submit(
            self._write_all, [_Case(folder, to_json(alert), measured, model, tracks)]
        )

    def look_for_room(self) -> None:
        """A person may have moved old evidence away."""
        if self._size_bytes >= self._most_bytes and time.monotonic() > self._counted_s + _RECOUNT_S:
            self._counted_s = time.monotonic()
            self.worker.submit(self._recount)

    def _recount(self, _: object) -> None:
        with suppress(OSError):
            self._size_bytes = _folder_bytes(self._directory)

    def _write_all(self, cases: Sequence[_Case]) -> None:
        for case in cases:
            if case.folder.exists():
                continue
            try:
                self._write(case)
            except (OSError, RffError):  # a folder that was moved mid-write is no failed output
                self._write(case)

    def _write(self, case: _Case) -> None:
        draft = case.folder.with_name(f".{case.folder.name}")
        shutil.rmtree(draft, ignore_errors=True)
        self._directory.mkdir(parents=True, exist_ok=True)
        draft.mkdir(0o750)
        with DatasetWriter(draft) as dataset:
            dataset.append(case.bursts)
        if case.tracks:
            write_atomically(draft / TRACKS_FILE, case.tracks.encode())
        write_atomically(draft / ALERT_FILE, case.alert.encode())
        if not self._link_model(case.model, draft / MODEL_FILE):
            case.model.save(draft / MODEL_FILE)
            self._size_bytes += (draft / MODEL_FILE).stat().st_size
        draft.rename(case.folder)
        self._saved = case.model, case.folder / MODEL_FILE

    def _link_model(self, model: "Model", path: Path) -> bool:
        """A model of 5,000 devices has 80 MB, so alerts share one copy through hard links."""
        if not (self._saved and self._saved[0] is model):
            return False
        try:
            os.link(self._saved[1], path)
        except OSError:  # that folder has been removed, or the file system has no links
            return False
        return True
