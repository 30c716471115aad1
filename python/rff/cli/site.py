"""What the commands on a site's state share."""

import argparse
import os
import pwd
from pathlib import Path

from ..folders import state_home
from ..state.actions import Deed
from ..state.database import DATABASE_FILE

_PACKAGED_STATE = Path("/var/lib/rff")


def add_state_option(parser: argparse.ArgumentParser) -> None:
    is_packaged = os.access(_PACKAGED_STATE / DATABASE_FILE, os.W_OK)
    parser.add_argument(
        "--state",
        type=Path,
        default=_PACKAGED_STATE if is_packaged else state_home(),
        metavar="DIR",
        help="the monitor's; default: %(default)s",
    )


def add_action(
    actions: argparse._SubParsersAction, name: str, purpose: str, has_json: bool = False
) -> argparse.ArgumentParser:
    action = actions.add_parser(name, help=purpose)
    add_state_option(action)
    if has_json:
        action.add_argument("--json", action="store_true")
    return action


def deed(reason: str = "") -> Deed:
    try:
        who = os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        who = f"uid {os.getuid()}"
    return Deed(who, reason.encode(errors="replace").decode())
