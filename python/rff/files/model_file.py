"""A model on disk: writing it without losing an earlier one, and following changes to it."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..atomic import inherit_owner, write_atomically
from ..errors import RffError

if TYPE_CHECKING:
    from ..identity.model import Model


def _load(path: str | Path) -> "Model":
    from ..identity.model import Model  # a sniffer starts faster without ONNX Runtime

    return Model.load(path)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Holds off other writers. The lock is on the folder, since the file is replaced."""
    folder = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def versions(path: Path) -> dict[int, Path]:
    """Every content that the model has had, by number, from 1 up."""
    kept = Path(f"{path.resolve()}.versions").glob("*.onnx")
    return dict(sorted((int(file.stem), file) for file in kept if file.stem.isdecimal()))


def _keep(path: Path, content: bytes) -> int:
    """Returns the version that holds this content: the latest, or a new one."""
    kept, folder = versions(path), Path(f"{path.resolve()}.versions")
    number = max(kept, default=0)
    if kept and kept[number].read_bytes() == content:
        return number
    if not folder.is_dir():
        folder.mkdir()
        inherit_owner(folder, path if path.exists() else folder.parent)
    write_atomically(folder / f"{number + 1}.onnx", content, like=path)
    return number + 1


def _write(path: Path, content: bytes) -> tuple[int | None, int]:
    before = _keep(path, path.read_bytes()) if path.exists() else None
    is_new = before is None
    after = _keep(path, content)
    write_atomically(path, content)
    if is_new:
        inherit_owner(path, path.resolve().parent)
    return before, after


def change_model(
    path: Path, change: Callable[["Model"], "Model"]
) -> tuple["Model", int | None, int]:
    """Reads, changes and writes under the lock. Also returns the versions before and after."""
    with _locked(path):
        model = change(_load(path))
        return model, *_write(path, model.to_bytes())


def save_model(model: "Model", path: Path) -> tuple[int | None, int]:
    """Returns the versions before and after. A model that was there hands on its history, and
    what people have said of its devices."""
    with _locked(path):
        with suppress(RffError, FileNotFoundError):  # a damaged one is kept all the same
            model.card.inherit(_load(path).card)
        return _write(path, model.to_bytes())


def restore_version(path: Path, number: int) -> "Model":
    """Going back is one more version, so it can be undone too."""
    with _locked(path):
        if number not in (kept := versions(path)):
            raise RffError(f"{path} has no version {number}; see `rff devices versions`")
        model = _load(kept[number])
        _write(path, kept[number].read_bytes())
        return model


class ModelFile:
    """Unless it is `required`, the file may appear later."""

    def __init__(self, path: str, required: bool = True) -> None:
        self._path = path
        self._stamp = self._read_stamp()
        self.model = _load(path) if required or self._stamp else None

    def _read_stamp(self) -> tuple[int, int, int] | None:
        try:
            facts = os.stat(self._path)
        except OSError:
            return None
        return facts.st_ino, facts.st_ctime_ns, facts.st_size

    def reload(self) -> "Model | None":
        """The new model, if the file has changed. Raises, once, if that cannot be used."""
        if (stamp := self._read_stamp()) == self._stamp:
            return None
        self._stamp = stamp
        model, earlier = _load(self._path), self.model
        if "preamble" in model.columns - (earlier.columns if earlier else set()) or (
            earlier and model.card.origin != earlier.card.origin
        ):
            raise RffError("the new model has other inputs or another origin; restart to use it")
        self.model = model
        return model
