"""rff wireshark"""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from .. import SHARE
from ..errors import RffError

EXAMPLES = ("rff wireshark",)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--extcap-dir", type=Path, metavar="DIR", help="default: your personal one")
    parser.add_argument(
        "--plugin-dir", type=Path, metavar="DIR", help="default: your personal Lua plugins"
    )


def _personal_folders() -> tuple[Path, Path]:
    if not shutil.which("tshark"):
        raise RffError(
            "tshark is needed to find Wireshark's folders; or give --extcap-dir and --plugin-dir"
        )
    listing = subprocess.run(
        ["tshark", "-G", "folders"], capture_output=True, text=True, check=True
    ).stdout
    folders = dict(re.findall(r"^(.+?):\s*(.+)$", listing, re.MULTILINE))
    # Before version 4.2, tshark does not list the personal extcap folder.
    extcap = folders.get("Personal Extcap path", f"{folders['Personal configuration']}/extcap")
    return Path(extcap), Path(folders["Personal Lua Plugins"])


def run(options: argparse.Namespace) -> None:
    given = options.extcap_dir, options.plugin_dir
    found = given if all(given) else _personal_folders()
    extcap_dir, plugin_dir = (own or usual for own, usual in zip(given, found, strict=True))
    for folder in extcap_dir, plugin_dir:
        folder.mkdir(parents=True, exist_ok=True)
    launcher = extcap_dir / "rff-extcap"
    launcher.write_text(
        f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m gnuradio.rff.cli.extcap "$@"\n'
    )
    launcher.chmod(0o755)
    print(launcher, shutil.copy(SHARE / "gr-rff" / "wirelesshart.lua", plugin_dir), sep="\n")
