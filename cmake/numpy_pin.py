"""Holds pip to the NumPy that the installed GNU Radio was built for; no other will load."""

import subprocess
import sys
from collections.abc import Mapping
from typing import Any


def dynamic_metadata(
    settings: Mapping[str, Any], project: Mapping[str, Any]
) -> dict[str, list[str]]:
    # -I steps out of pip's build isolation, which hides the system's packages.
    probe = "from gnuradio import gr; import numpy; print(numpy.__version__)"
    found = subprocess.run([sys.executable, "-I", "-c", probe], capture_output=True, text=True)
    if found.returncode:
        raise SystemExit(
            f"{sys.executable} cannot load GNU Radio. Install that first, and make the "
            f"venv from its Python with --system-site-packages.\n{found.stderr[-300:]}"
        )
    return {"dependencies": [f"numpy=={found.stdout.split('.')[0]}.*"]}
