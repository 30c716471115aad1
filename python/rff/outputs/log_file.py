"""Files and pipes that events are appended to."""

import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

KEPT_FILES = 4


class LogFile:
    """Appends whole records, and never overwrites. "-" is standard output.

    Past `rotate_bytes` a plain file moves to PATH.1, and so on up to PATH.4. A file that has been
    moved, removed or emptied, as by logrotate, starts again with `header`. `prepare` is called
    before a file that has content is appended to.
    """

    def __init__(
        self,
        path: str,
        prepare: Callable[[Path], None],
        header: bytes = b"",
        rotate_bytes: float = 0,
    ) -> None:
        self.name = "standard output" if path == "-" else path
        self._path, self._prepare = path, prepare
        self._header, self._rotate_bytes = header, rotate_bytes
        self._file: BinaryIO | None = None
        self.is_plain = False
        if not Path(path).is_fifo():  # opening a pipe waits for its reader
            self._open()

    def _open(self) -> BinaryIO:
        to_stdout, path = self._path == "-", Path(self._path)
        if not to_stdout and path.is_file() and path.stat().st_size:
            self._prepare(path)
        target = sys.stdout.fileno() if to_stdout else self._path
        file = self._file = open(target, "ab", buffering=0, closefd=not to_stdout)  # noqa: SIM115
        self._facts = os.fstat(file.fileno())
        self.is_plain = stat.S_ISREG(self._facts.st_mode) and not to_stdout
        self._size_bytes = self._facts.st_size
        self._unsent = self._header
        return file

    def _is_current(self) -> bool:
        try:
            return os.path.samestat(os.stat(self._path), self._facts)
        except FileNotFoundError:
            return False

    def _rotate(self) -> None:
        names = [self._path, *(f"{self._path}.{n}" for n in range(1, KEPT_FILES + 1))]
        for newer, older in reversed(list(zip(names, names[1:], strict=False))):
            if Path(newer).exists():
                Path(newer).replace(older)

    def write(self, content: bytes) -> None:
        try:
            if self._file and self.is_plain:
                if 0 < self._rotate_bytes <= self._size_bytes and self._is_current():
                    self._rotate()
                if not self._is_current():
                    self.close()
            if not self._file and self.is_plain:
                Path(self._path).parent.mkdir(parents=True, exist_ok=True)
            self._append(self._file or self._open(), content)
        except OSError as error:
            self.close()
            raise OSError(error.errno, error.strerror, self.name) from error

    def _append(self, file: BinaryIO, records: bytes) -> None:
        content = self._unsent + records
        rest = memoryview(content)
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            if self.is_plain and len(rest) < len(content):  # half a record would spoil the file
                file.truncate(file.tell() - (len(content) - len(rest)))
            raise
        had_header, self._unsent = bool(self._unsent), b""
        if self.is_plain and content:
            self._size_bytes = file.tell()
            if self._size_bytes == len(content) and self._header and not had_header:
                file.truncate(0)  # it was emptied under us, and holds only these records
                self._unsent = self._header
                self._append(file, records)

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):  # nothing is buffered
                file.close()
