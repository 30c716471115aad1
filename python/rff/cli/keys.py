"""rff keys"""

import argparse
from pathlib import Path

from ..link.security import VERIFIER, make_keys

EXAMPLES = ("rff keys keys north-hall tank-farm",)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="keys that are there already are kept")
    parser.add_argument("receivers", nargs="+", metavar="RECEIVER", help="a name for each receiver")


def run(options: argparse.Namespace) -> None:
    make_keys(options.folder, options.receivers)
    print(
        f"copy {options.folder / VERIFIER} to the verifier, and name it in --keys beside --listen"
    )
    for name in options.receivers:
        print(
            f"copy {options.folder / name} to that receiver, and name it in --keys beside --forward"
        )
