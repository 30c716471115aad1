"""Opens, locks, copies and repairs the database."""

import fcntl
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..atomic import inherit_owner
from ..errors import RffError

FORMAT_VERSION = 1
DATABASE_FILE, MODEL_FILE, EVIDENCE_FOLDER = "site.db", "site.onnx", "evidence"
DAMAGE_MARK = "needs-repair"
HOUR_S, DAY_S = 3600, 86400
Database = sqlite3.Connection


class InUse(RffError):
    """Another monitor has this state."""


def is_damage(error: BaseException) -> bool:
    """A full disk or a lock raises a subclass."""
    return type(error) is sqlite3.DatabaseError


def _make_tables(database: Database) -> None:
    schema = Path(__file__).with_name("schema.sql").read_text()
    database.executescript(f"BEGIN IMMEDIATE; {schema} COMMIT;")


def connect_without_room(folder: Path) -> Database:
    """For reading on a full disk: an exclusive connection needs no shared-memory file."""
    database = sqlite3.connect(folder / DATABASE_FILE, isolation_level=None)
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    if not database.execute("PRAGMA user_version").fetchone()[0]:
        database.close()
        _make_tables(database := sqlite3.connect(":memory:", isolation_level=None))
    database.row_factory = sqlite3.Row
    return database


def connect(folder: Path, create: bool = False) -> Database:
    path = folder / DATABASE_FILE
    if not path.exists():
        if not create:
            raise RffError(f"{folder} holds no site state; give the monitor's --state folder")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)  # it holds the console's passwords
        inherit_owner(path, folder)
    database = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
    try:
        database.row_factory = sqlite3.Row
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise RffError(f"{path} has format version {version}; upgrade gr-rff")
        if version == 0:
            database.execute("PRAGMA journal_mode = WAL")
            _make_tables(database)
    except BaseException:
        database.close()
        raise
    return database


def reported(folder: Path, error: sqlite3.DatabaseError) -> str:
    """The error in words. The monitor is told of damage, since it never reads some pages."""
    if is_damage(error):
        with suppress(OSError):
            (folder / DAMAGE_MARK).touch()
    remedy = "; the monitor will repair it, so try again" * is_damage(error)
    return f"{folder / DATABASE_FILE}: {error}{remedy}"


@contextmanager
def opened(folder: Path, create: bool = False) -> Iterator[Database]:
    try:
        with closing(connect(folder, create)) as database:
            yield database
    except sqlite3.DatabaseError as error:
        raise RffError(reported(folder, error)) from error


@contextmanager
def transaction(database: Database) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def get_meta(database: Database, key: str, default: Any = None) -> Any:
    row = database.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else default


def set_meta(database: Database, key: str, value: object) -> None:
    database.execute("REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))


def _try_lock(folder: Path, kind: int) -> int | None:
    descriptor = os.open(folder / "monitor.lock", os.O_CREAT | os.O_RDONLY, 0o644)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def lock(folder: Path) -> int:
    """Held by the monitor until it closes the descriptor, or dies."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    for _ in range(5):  # is_monitored() holds it for an instant
        if (descriptor := _try_lock(folder, fcntl.LOCK_EX)) is not None:
            return descriptor
        time.sleep(0.02)
    raise InUse(f"another monitor is using {folder}")


def is_monitored(folder: Path) -> bool:
    if not (folder / "monitor.lock").exists():
        return False
    if (descriptor := _try_lock(folder, fcntl.LOCK_SH)) is not None:
        os.close(descriptor)
    return descriptor is None


def copy_to(database: Database, path: Path) -> None:
    """A consistent copy, even while the monitor writes."""
    path.unlink(missing_ok=True)
    path.touch(0o600)
    with closing(sqlite3.connect(path)) as copy:
        database.backup(copy)


def _salvage_table(damaged: Database, fresh: Database, table: str) -> None:
    """From both ends, each as far as the first bad page."""
    columns = fresh.execute(f"PRAGMA table_info({table})").fetchall()
    is_rowless = any(column["pk"] > 1 for column in columns) or table == "devices"
    order = columns[0]["name"] if is_rowless else "rowid"
    insert = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(columns))})"
    for direction in "ASC", "DESC":
        with suppress(sqlite3.DatabaseError):
            for row in damaged.execute(f"SELECT * FROM {table} ORDER BY {order} {direction}"):
                fresh.execute(insert, row)
            return


def repair(folder: Path) -> Path:
    """Starts a new database from all that can be read. Returns where the damaged one is kept."""
    kept = folder / f"{DATABASE_FILE}.damaged-{time.time_ns()}"
    for suffix in "", "-wal", "-shm":
        with suppress(FileNotFoundError):
            (folder / f"{DATABASE_FILE}{suffix}").rename(f"{kept}{suffix}")
    with (
        closing(connect(folder, create=True)) as fresh,
        closing(sqlite3.connect(f"{kept.resolve().as_uri()}?mode=ro", uri=True)) as damaged,
        transaction(fresh),
    ):
        with suppress(sqlite3.DatabaseError):  # else a file that was cut short is refused whole
            damaged.execute("PRAGMA writable_schema = ON")
        for (table,) in fresh.execute(
            "SELECT name FROM sqlite_schema WHERE type = 'table'"
        ).fetchall():
            _salvage_table(damaged, fresh, table)
    (folder / DAMAGE_MARK).unlink(missing_ok=True)
    return kept
