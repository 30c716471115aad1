"""rff companion"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from .. import SHARE
from ..errors import RffError

EXAMPLES = ("rff companion", "rff companion my_flowgraph.grc")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "flowgraphs", nargs="*", help="default: copies of the shipped ones, in rff-flowgraphs/"
    )
    parser.add_argument(
        "--compile", action="store_true", help="turn them into Python with grcc, with no window"
    )


def _copy_examples() -> list[str]:
    """Companion writes beside a flowgraph, so users get their own copies. Edits are kept."""
    folder = Path("rff-flowgraphs")
    folder.mkdir(exist_ok=True)
    copies = []
    # Companion shows the first one, which is to be the one that needs no radio.
    for shipped in sorted(
        (SHARE / "gr-rff").glob("*.grc"), key=lambda path: ("demo" not in path.name, path)
    ):
        if not (folder / shipped.name).exists():
            shutil.copyfile(shipped, folder / shipped.name)
        copies.append(str(folder / shipped.name))
    return copies


def run(options: argparse.Namespace) -> None:
    name = "grcc" if options.compile else "gnuradio-companion"
    program = shutil.which(
        name, path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    )
    if not program:
        raise RffError(f"{name} is not installed; it comes with GNU Radio")
    paths = [str(SHARE / "grc"), *filter(None, [os.environ.get("GRC_BLOCKS_PATH")])]
    os.environ["GRC_BLOCKS_PATH"] = os.pathsep.join(paths)
    # Companion runs flowgraphs with its own interpreter, which must be one that has gr-rff.
    os.execv(sys.executable, [sys.executable, program, *(options.flowgraphs or _copy_examples())])
