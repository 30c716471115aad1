"""Files and pipes that events are appended to."""

import os
import stat
import sys
from pathlib import Path
from typing import BinaryIO

_KEPT_FILES = 4


class LogFile:
    """Appends, and never overwrites. "-" is standard output.

    Past `rotate_bytes` a plain file moves to PATH.1, and so on up to PATH.4, and a new one
    starts with `header`.
    """

    def __init__(self, path: str, header: bytes = b"", rotate_bytes: float = 0) -> None:
        self.name = "standard output" if path == "-" else path
        self._path, self._header, self._rotate_bytes = path, header, rotate_bytes
        self._open()

    def _open(self) -> None:
        to_stdout = self._path == "-"
        target = sys.stdout.fileno() if to_stdout else self._path
        self._file: BinaryIO = open(target, "ab", buffering=0, closefd=not to_stdout)  # noqa: SIM115
        facts = os.fstat(self._file.fileno())
        self.is_plain = stat.S_ISREG(facts.st_mode) and not to_stdout
        self.size_bytes = facts.st_size if self.is_plain else 0
        self._append(self._header)

    def _append(self, content: bytes) -> None:
        rest = memoryview(content)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            if self.is_plain:  # half a record would spoil the file
                self._file.truncate(self._file.tell() - (len(content) - len(rest)))
            raise OSError(error.errno, error.strerror, self.name) from error
        self.size_bytes += len(content)

    def write(self, content: bytes) -> None:
        if self.is_plain and 0 < self._rotate_bytes <= self.size_bytes:
            self._file.close()
            names = [self._path, *(f"{self._path}.{n}" for n in range(1, _KEPT_FILES + 1))]
            for newer, older in reversed(list(zip(names, names[1:], strict=False))):
                if Path(newer).exists():
                    Path(newer).replace(older)
            self._open()
        self._append(content)

    def close(self) -> None:
        self._file.close()
