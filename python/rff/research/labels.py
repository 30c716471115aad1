"""Who sent an imported burst, on which day, and to which receiver."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from ..errors import RffError
from ..files.spreadsheet import read_table
from ..protocol.claims import Identity, parse_pattern

KINDS = ("label", "day", "receiver")
Labels = dict[str, str]
"""By kind."""


def as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def identity_of(label: str) -> Identity:
    """An address stands, and a number is a short one. Other text gets a local EUI-64."""
    with suppress(RffError):
        return parse_pattern(label)
    if re.fullmatch(r"0|[1-9][0-9]{0,4}", label) and int(label) < 0xFFFE:
        return Identity(None, f"0x{int(label):04x}")
    return Identity(None, (b"\x02" + hashlib.sha256(label.encode()).digest()[:7]).hex(":"))


def day_start_s(day: str) -> float:
    with suppress(ValueError):
        if match := re.fullmatch(r"(\d{4})[-_/]?(\d\d)[-_/]?(\d\d)", day):
            return (date(*map(int, match.groups())) - date(1970, 1, 1)).days * 86400.0
    if match := re.fullmatch(r"\D*(\d{1,4})", day):
        return int(match[1]) * 86400.0
    raise RffError(f"{day!r} is no day; write it as 2, day2 or 2024-07-30")


def _read_table(path: Path) -> dict[tuple[str, str], Labels]:
    def is_heading(row: list[str]) -> bool:
        names = {cell.strip().lower() for cell in row}
        return bool(names & {"file", "index"} and names.intersection(KINDS))

    try:
        wanted = f"file or index, and any of {', '.join(KINDS)}"
        headings, rows = read_table(path.read_bytes(), is_heading, wanted)
    except RffError as error:
        raise RffError(f"{path}: {error}") from error
    table: dict[tuple[str, str], Labels] = {}
    for _, row in rows:
        texts = (re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in row)
        cells = dict(zip((heading.strip().lower() for heading in headings), texts, strict=False))
        key = cells.get("file", "").replace("\\", "/"), cells.get("index", "")
        labels = {kind: cells[kind] for kind in KINDS if cells.get(kind)}
        if any(key) and table.setdefault(key, labels) != labels:
            raise RffError(f"{path} labels {' '.join(key).strip()} twice")
    return table


class Labeller:
    """`sources` says, for a kind, "name" or "folder". `pattern` has groups named for the kinds."""

    def __init__(
        self, sources: Mapping[str, str] = {}, pattern: str = "", table: Path | None = None
    ) -> None:
        self._sources, self._table = sources, _read_table(table) if table else {}
        try:
            self._pattern = re.compile(pattern)
        except re.error as error:
            raise RffError(f"the pattern is no regular expression: {error}") from error
        if pattern and not set() < self._pattern.groupindex.keys() <= set(KINDS):
            raise RffError(f"the pattern's groups must be named {', '.join(KINDS)}: (?P<label>...)")

    def __call__(self, path: Path, index: int, in_file: Labels) -> Labels:
        """What the user says overrules the file."""
        path = path.absolute()
        texts = {"name": path.stem, "folder": path.parent.name}
        labels = in_file | {kind: texts[source] for kind, source in self._sources.items()}
        if not (match := self._pattern.search(str(path))):
            raise RffError("its path does not match the pattern")
        labels |= {kind: text for kind, text in match.groupdict().items() if text}
        endings = ["/".join(path.parts[n:]) for n in reversed(range(1, len(path.parts)))]
        for name in ("", path.stem, *endings, str(path)) if self._table else ():
            labels |= self._table.get((name, ""), {}) | self._table.get((name, str(index)), {})
        if not labels.get("label"):
            raise RffError(f"burst {index} has no label; give --label-from, --pattern or --labels")
        return labels
