"""Files that a reader sees whole or not at all."""

import os
import stat
import threading
from contextlib import suppress
from pathlib import Path


def inherit_owner(path: Path, source: Path) -> None:
    """So that what root writes stays readable by the service. Others can only keep the group."""
    facts = source.stat()
    with suppress(PermissionError):
        os.chown(path, facts.st_uid if os.geteuid() == 0 else -1, facts.st_gid)


def write_atomically(path: Path, content: bytes, like: Path | None = None) -> None:
    """The file keeps its owner and mode, or takes those of `like`."""
    target = path.resolve()
    like = like or target
    draft = target.with_name(f".{target.name}.{threading.get_native_id()}")
    try:
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            if like.exists():
                inherit_owner(draft, like)
                draft.chmod(stat.S_IMODE(like.stat().st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from error
