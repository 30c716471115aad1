"""The monitor's hold on the database, which outlasts its removal or damage."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from ..errors import RffError
from . import database as db
from .database import DATABASE_FILE, Database

Result = TypeVar("Result")
Change = Callable[[Database], object]
_LITTLE_ROOM_BYTES = 1 << 20


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / DATABASE_FILE
        self._lock = db.lock(folder)
        self._database: Database | None = None
        self.has_lost_rows = False
        """Set when what is in memory has to be written again."""
        self.repairs: list[Path] = []

    def _is_in_place(self) -> bool:
        return self._path.exists() and os.path.samestat(self._path.stat(), self._facts)

    def _connection(self) -> Database:
        if self._database and not self._is_in_place():
            self._put_back(self._database)
        if not self._database:
            self._database = db.connect(self.folder, create=True)
            self._facts = self._path.stat()
        return self._database

    def _put_back(self, removed: Database) -> None:
        """A file that has been moved or deleted can still be read through its connection."""
        draft, is_gone = self._path.with_suffix(".draft"), not self._path.exists()
        if not (self.folder / "monitor.lock").exists():
            earlier, self._lock = self._lock, db.lock(self.folder)
            os.close(earlier)
        if is_gone:
            db.copy_to(removed, draft)
        self._disconnect()
        self.has_lost_rows = True
        if is_gone:
            for suffix in "-wal", "-shm":
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            draft.rename(self._path)

    def _disconnect(self) -> None:
        database, self._database = self._database, None
        if database:
            with suppress(sqlite3.Error):
                database.close()

    def use(self, job: Callable[[Database], Result]) -> Result:
        """Runs `job`, and again on a repaired database if it meets damage."""
        try:
            try:
                if not ((self.folder / db.DAMAGE_MARK).exists() and self._path.exists()):
                    return job(self._connection())
            except sqlite3.DatabaseError as error:
                if not db.is_damage(error):
                    raise
            self._disconnect()
            self.repairs.append(db.repair(self.folder))
            self.has_lost_rows = True
            return job(self._connection())
        except sqlite3.Error as error:
            if self._database and self._is_in_place():
                self._disconnect()
            raise RffError(f"{self._path}: {error}") from error

    def load(self, job: Callable[[Database], Result]) -> Result:
        """As use(), but a full disk does not keep the monitor from starting."""
        try:
            return self.use(job)
        except RffError:
            if shutil.disk_usage(self.folder).free > _LITTLE_ROOM_BYTES:
                raise
        with closing(db.connect_without_room(self.folder)) as database:
            return job(database)

    def write(self, changes: Sequence[Change]) -> None:
        """All or none."""

        def apply(database: Database) -> None:
            with db.transaction(database):
                for change in changes:
                    change(database)

        self.use(apply)

    def close(self) -> None:
        self._disconnect()
        os.close(self._lock)
