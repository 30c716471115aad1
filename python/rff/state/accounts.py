"""The console's users, sessions and API tokens. Only digests of secrets are stored."""

import hashlib
import secrets
import time
from typing import NamedTuple

from werkzeug.security import check_password_hash, generate_password_hash

from ..errors import RffError
from .actions import Deed, Missing, log_deed
from .database import Database, transaction

ROLES = ("viewer", "operator")
SESSION_S = 12 * 3600
_SHORTEST_PASSWORD, _LONGEST_PASSWORD, _LONGEST_NAME = 10, 1000, 64


class User(NamedTuple):
    name: str
    role: str


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def list_users(database: Database) -> list[tuple[str, str, bool, int]]:
    """Name, role, whether it has a password, and its count of API tokens."""
    rows = database.execute(
        """SELECT name, role, password_hash NOT NULL,
        (SELECT count(*) FROM tokens WHERE tokens.name = users.name AND kind = 'api')
        FROM users ORDER BY name"""
    )
    return list(map(tuple, rows))


def set_user(database: Database, name: str, role: str, password: str | None, deed: Deed) -> None:
    """Adds or changes one, and ends its sessions. Without a password it can only use tokens."""
    if not (name.isprintable() and 0 < len(name) <= _LONGEST_NAME and name == name.strip()):
        raise RffError(f"a user's name has 1 to {_LONGEST_NAME} printable characters")
    if role not in ROLES:
        raise RffError(f"a role is {' or '.join(ROLES)}")
    if password is not None and not _SHORTEST_PASSWORD <= len(password) <= _LONGEST_PASSWORD:
        raise RffError(f"a password needs at least {_SHORTEST_PASSWORD} characters")
    hashed = password and generate_password_hash(password)
    with transaction(database):
        database.execute("REPLACE INTO users VALUES (?, ?, ?)", (name, role, hashed))
        database.execute("DELETE FROM tokens WHERE name = ? AND kind != 'api'", (name,))
        log_deed(database, deed._replace(reason=f"{name}, {role}"), "set user")


def _existing(database: Database, name: str) -> None:
    if not database.execute("SELECT 1 FROM users WHERE name = ?", (name,)).fetchone():
        raise Missing(f"there is no user {name!r}; see `rff users list`")


def remove_user(database: Database, name: str, deed: Deed) -> None:
    with transaction(database):
        _existing(database, name)
        for table in "users", "tokens":
            database.execute(f"DELETE FROM {table} WHERE name = ?", (name,))
        log_deed(database, deed._replace(reason=name), "remove user")


def is_password(database: Database, name: str, password: str) -> bool:
    row = database.execute("SELECT password_hash FROM users WHERE name = ?", (name,)).fetchone()
    if row and row[0]:
        return check_password_hash(row[0], password)
    generate_password_hash(password)  # so that the time taken does not give names away
    return False


def issue(database: Database, name: str, kind: str, life_s: float | None = None) -> str:
    """A `session`, an `api` token, or a `link` that logs in."""
    _existing(database, name)
    token = secrets.token_urlsafe(32)
    database.execute("DELETE FROM tokens WHERE expires < ?", (time.time(),))
    expires_s = life_s and time.time() + life_s
    database.execute(
        "INSERT INTO tokens VALUES (?, ?, ?, ?)", (digest(token), name, kind, expires_s)
    )
    return token


def revoke_api_tokens(database: Database, name: str, deed: Deed) -> None:
    _existing(database, name)
    database.execute("DELETE FROM tokens WHERE name = ? AND kind = 'api'", (name,))
    log_deed(database, deed._replace(reason=name), "revoke tokens")


def end_session(database: Database, token: str) -> None:
    database.execute("DELETE FROM tokens WHERE digest = ?", (digest(token),))


def holder(database: Database, token: str, kind: str) -> User | None:
    row = database.execute(
        """SELECT name, role FROM tokens JOIN users USING (name)
        WHERE digest = ? AND kind = ? AND ifnull(expires > ?, 1)""",
        (digest(token), kind, time.time()),
    ).fetchone()
    return User(*row) if row else None
