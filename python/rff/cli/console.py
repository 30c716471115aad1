"""rff console"""

import argparse
import os
import signal
from contextlib import suppress
from pathlib import Path

from ..console.server import DEFAULT_ADDRESS, Console
from ..service import systemd
from ..state import accounts
from ..state.database import opened
from . import site

EXAMPLES = (
    "rff console --state /var/lib/rff",
    "rff console --listen 0.0.0.0:8754 --host-name gateway.example --certificate gateway.pem",
)
_LINK_S = 3600


def add_options(parser: argparse.ArgumentParser) -> None:
    site.add_state_option(parser)
    add = parser.add_argument
    add("--listen", default=DEFAULT_ADDRESS, metavar="HOST:PORT", help="default: %(default)s")
    add("--host-name", action="append", default=[], metavar="NAME", help="that browsers use for it")
    add(
        "--certificate",
        type=Path,
        metavar="PEM",
        help="default, beyond loopback: a self-signed one",
    )
    add("--key", type=Path, metavar="PEM", help="if the certificate's file lacks it")


def login_link(console: Console, folder: Path, name: str, life_s: float) -> str:
    with opened(folder) as database:
        accounts.set_user(database, name, "operator", None, site.deed())
        return f"{console.url}/enter/{accounts.issue(database, name, 'link', life_s)}"


def run(options: argparse.Namespace) -> None:
    folder = options.state.absolute()
    with opened(folder, create=folder.is_dir()) as database:
        users = accounts.list_users(database)
    console = Console(folder, options.listen, options.host_name, options.certificate, options.key)
    print(f"the console is at {console.url}", flush=True)
    if not any(has_password for _, _, has_password, _ in users):
        print("nobody has a password yet; see `rff users add --help`", flush=True)
        # Others can read the journal.
        if "JOURNAL_STREAM" not in os.environ and all(user[0] == "owner" for user in users):
            link = login_link(console, folder, "owner", _LINK_S)
            print(f"for one hour, this address logs in: {link}", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    systemd.notify("READY=1")
    try:
        with suppress(KeyboardInterrupt):
            console.serve()
    finally:
        console.stop()
