"""The bursts behind an alert, kept so that the decision can be replayed."""

import json
import re
import tempfile
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING

from ..phy import Message
from .dataset import DatasetWriter

if TYPE_CHECKING:
    from ..identity.model import Model

DEFAULT_EVIDENCE_BYTES = 10**9
MODEL_FILE, ALERT_FILE = "model.onnx", "alert.json"


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class EvidenceStore:
    """One new folder for each alert. At its limit it keeps no more, and deletes nothing."""

    def __init__(self, directory: Path, most_bytes: int) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory, self._most_bytes = directory, most_bytes

    def keep(self, alert: Message, bursts: Sequence[Message], model: "Model") -> str | None:
        if folder_bytes(self._directory) >= self._most_bytes:
            return None
        when = datetime.fromtimestamp(max(alert["time"], 0), timezone.utc).strftime(
            "%Y%m%dT%H%M%SZ"
        )
        prefix = re.sub(r"[^\w-]", "", f"{when}-{alert['network']}-{alert['source']}-")
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=self._directory))
        with DatasetWriter(folder) as dataset:
            dataset.append(bursts)
        model.save(folder / MODEL_FILE)
        (folder / ALERT_FILE).write_text(json.dumps(alert, indent=1))
        return str(folder)
