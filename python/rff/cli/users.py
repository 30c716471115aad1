"""rff users"""

import argparse
import getpass
import sys

from .. import words
from ..errors import RffError
from ..state import accounts, actions
from ..state.database import opened
from . import site

EXAMPLES = (
    "rff users add night-shift --role operator",
    "rff users add siem --no-password",
    "rff users token siem",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    choices = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    site.add_action(choices, "list", "the console's users")
    add = site.add_action(choices, "add", "add one, or set its password and role anew").add_argument
    add("name")
    add("--role", choices=accounts.ROLES, default="viewer", help="default: viewer")
    add("--no-password", action="store_true", help="it will use only API tokens")
    for name, purpose in (
        ("remove", "remove one, with its sessions and tokens"),
        ("token", "print a new API token, which has that user's role"),
        ("revoke", "withdraw all of its API tokens"),
    ):
        site.add_action(choices, name, purpose).add_argument("name")


def _password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    if (password := getpass.getpass()) != getpass.getpass("Again: "):
        raise RffError("the passwords differ")
    return password


def run(options: argparse.Namespace) -> None:
    with opened(options.state, create=options.action == "add") as database:
        if options.action == "token":
            print(accounts.issue(database, options.name, "api"))
            actions.log_deed(database, site.deed(options.name), "issue token")
            return
        if options.action == "add":
            password = None if options.no_password else _password()
            accounts.set_user(database, options.name, options.role, password, site.deed())
        elif options.action == "remove":
            accounts.remove_user(database, options.name, site.deed())
        elif options.action == "revoke":
            accounts.revoke_api_tokens(database, options.name, site.deed())
        rows = [(n, r, "yes" if p else "no", t) for n, r, p, t in accounts.list_users(database)]
    print(words.table(("name", "role", "password", "API tokens"), rows) or "no users")
