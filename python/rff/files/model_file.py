"""A model on disk: writing it without losing the last, and following changes to it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..atomic import write_atomically
from ..errors import RffError

if TYPE_CHECKING:
    from ..identity.model import Model


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds off other writers. The lock is on the folder, since the file is replaced."""
    folder = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def save_keeping_previous(model: "Model", path: Path) -> Path | None:
    """Returns where the model that was at `path` now is, if there was one."""
    earlier = Path(f"{path}.previous") if path.exists() else None
    if earlier:
        write_atomically(earlier, path.read_bytes())
    model.save(path)
    return earlier


class ModelFile:
    def __init__(self, path: str) -> None:
        self._path = path
        self._stamp = self._read_stamp()
        self.model = self._load()

    def _load(self) -> "Model":
        from ..identity.model import Model  # a sniffer starts faster without ONNX Runtime

        return Model.load(self._path)

    def _read_stamp(self) -> tuple[int, int, int] | None:
        try:
            facts = os.stat(self._path)
        except OSError:
            return None
        return facts.st_ino, facts.st_mtime_ns, facts.st_size

    def reload(self) -> bool:
        """True if the file has changed. Raises, once, if the new one cannot be used."""
        if (stamp := self._read_stamp()) == self._stamp:
            return False
        self._stamp = stamp
        model = self._load()
        if (
            "preamble" in model.columns - self.model.columns
            or model.card.origin != self.model.card.origin
        ):
            raise RffError("the new model has other inputs or another origin; restart to use it")
        self.model = model
        return True
