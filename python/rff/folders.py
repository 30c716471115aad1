"""Where gr-rff keeps what it was given no place for."""

import os
from pathlib import Path


def state_home() -> Path:
    """systemd's StateDirectory, or the user's XDG state folder."""
    if managed := os.environ.get("STATE_DIRECTORY"):
        return Path(managed.partition(":")[0])
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "rff"
