"""The files of a dataset, and how much of them can be trusted. See docs/formats.md."""

import json
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import RffError
from ..messages import Frame, specs
from ..messages.stream import NAME_BYTES
from ..phy import CHANNELS, IMPAIRMENT_NAMES, MAX_PSDU_BYTES, WINDOW_LENGTH

FORMAT_VERSION = 2
MANIFEST, LABELS_FILE, DETAILS_FILE = "dataset.json", "labels.bin", "details.bin"
PREAMBLES_FILE, WHOLE_BURSTS_FILE = "preambles.sigmf-data", "bursts.sigmf-data"
CHECKSUMS_FILE, NAMES_FILE = "checksums.bin", "names.json"
WHOLE_BURST_LEAD = 2000
"""Samples kept before a whole burst's first chip."""

_STORED = {name: spec.stored for name, spec in specs(Frame).items() if spec.stored}
LABELLED = (
    "time", "sample", "channel", "snr_db", "cfo_hz", "clock_ppm", "correlation",
    "clipped", "interference", "partial_preamble", "snr_estimated", "simulated",
)  # fmt: skip
LABELS = np.dtype(
    [
        *((name, _STORED[name]) for name in (*LABELLED, "network", "source")),
        ("receiver", f"S{NAME_BYTES}"), ("psdu_bytes", "u1"), ("burst_end", "<i8"),
    ]
)  # fmt: skip
"""The records of labels.bin, which never change."""
COLUMNS = {
    name: np.dtype(stored)
    for name, stored in _STORED.items()
    if name not in (*(LABELS.names or ()), "protocol")
}
"""Every other stored field of Frame has a file NAME.column. Rows past its end, as in a dataset
from before the field existed, have the field's default."""
_TERMS = (len(IMPAIRMENT_NAMES),)
DETAILS = np.dtype(
    [
        ("psdu", "u1", (MAX_PSDU_BYTES,)),
        ("impairments", "<f4", _TERMS),
        ("impairment_variance", "<f4", _TERMS),
    ]
)
PREAMBLES = np.dtype([("preamble", "<c8", (WINDOW_LENGTH,))])
TABLES = {PREAMBLES_FILE: PREAMBLES, DETAILS_FILE: DETAILS, LABELS_FILE: LABELS}
CHECKSUMS = np.dtype([(name, "<u4") for name in (*TABLES, WHOLE_BURSTS_FILE, "columns")])
"""The CRC-32 of a row's bytes in each file, and of its values in the manifest's columns."""
ROW_BYTES = sum(row.itemsize for row in (*TABLES.values(), *COLUMNS.values(), CHECKSUMS))


class Manifest(NamedTuple):
    version: int
    rows: int
    """Known to be on the disk. Later ones may have been cut short by a crash."""
    columns: list[str]


class Damaged(RffError):
    def __init__(self, folder: Path, what: str) -> None:
        super().__init__(
            f"{folder} is damaged: {what}; `rff dataset salvage` copies the bursts that are intact"
        )


def is_dataset(path: str | Path) -> bool:
    return (Path(path) / MANIFEST).is_file()


def read_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        version = fields["format_version"]
        columns = list(map(str, fields.get("columns", [])))
        manifest = Manifest(version, int(fields.get("rows", 0)), columns)
    except (OSError, ValueError, LookupError, TypeError) as error:
        if (folder / LABELS_FILE).exists():
            raise Damaged(folder, f"{MANIFEST} cannot be read") from error
        raise RffError(f"{folder} is not a dataset; `rff collect` makes one") from error
    if version not in (1, FORMAT_VERSION) or not set(columns) <= COLUMNS.keys():
        raise RffError(f"{folder} has dataset format {version}, or later fields; upgrade gr-rff")
    return manifest


def column_file(name: str) -> str:
    return f"{name}.column"


def size_bytes(folder: Path, name: str) -> int:
    path = folder / name
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise RffError(f"{path} is not a plain file")
    return path.stat().st_size if path.exists() else 0


def read_rows(folder: Path, name: str, row: np.dtype, most: int | None = None) -> np.ndarray:
    count = size_bytes(folder, name) // row.itemsize
    count = count if most is None else min(count, most)
    return np.fromfile(folder / name, row, count) if count else np.zeros(0, row)


def read_columns(folder: Path, count: int) -> np.ndarray:
    columns = np.zeros(count, list(COLUMNS.items()))
    for name, dtype in COLUMNS.items():
        held = read_rows(folder, column_file(name), dtype, count)
        columns[name] = getattr(Frame, name)
        columns[name][: len(held)] = held
    return columns


def crc_of_rows(table: np.ndarray) -> np.ndarray:
    raw, size = np.ascontiguousarray(table).view(np.uint8).data, table.itemsize
    return np.array([zlib.crc32(raw[at : at + size]) for at in range(0, len(raw), size)], "<u4")


def crc_of_columns(columns: np.ndarray, names: list[str]) -> np.ndarray:
    packed = np.zeros(len(columns), [("pad", "u1"), *((name, COLUMNS[name]) for name in names)])
    for name in names:
        packed[name] = columns[name]
    return crc_of_rows(packed)


class Survey:
    """Checks the labels and the files' lengths. The bulky files are checked as they are read."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        # Labels are written last, so the other files reach at least as far as these.
        labels = self.labels = read_rows(folder, LABELS_FILE, LABELS)
        self.columns = read_columns(folder, len(labels))
        self.checksums = read_rows(folder, CHECKSUMS_FILE, CHECKSUMS, len(labels))
        self.is_sound = np.ones(len(labels), bool)
        self._faults: list[tuple[int, str]] = []
        rows, ends = np.arange(len(labels)), labels["burst_end"]
        self._mark(~np.isin(labels["channel"], CHANNELS) | (ends < 0), f"{LABELS_FILE} is altered")
        if manifest.version > 1:
            checked = len(self.checksums)
            self._mark(rows >= checked, f"{CHECKSUMS_FILE} is cut short")
            found = crc_of_rows(labels[:checked]) != self.checksums[LABELS_FILE]
            self._mark(found, f"{LABELS_FILE} or {CHECKSUMS_FILE} is altered")
            found = crc_of_columns(self.columns[:checked], manifest.columns)
            self._mark(found != self.checksums["columns"], "a .column file is altered")
        self.held = {name: size_bytes(folder, name) // r.itemsize for name, r in TABLES.items()}
        for name, count in self.held.items():
            self._mark(rows >= count, f"{name} is cut short")
        beyond = ends > size_bytes(folder, WHOLE_BURSTS_FILE) // 8
        self._mark(beyond, f"{WHOLE_BURSTS_FILE} is cut short")
        if len(labels) < manifest.rows:
            self._faults.append((len(labels), f"{LABELS_FILE} is cut short"))

    def _mark(self, is_faulty: np.ndarray, what: str) -> None:
        if is_faulty.any():
            self._faults.append((int(is_faulty.argmax()), what))
            self.is_sound[: len(is_faulty)] &= ~is_faulty

    def whole_rows(self, folder: Path, manifest: Manifest) -> int:
        """Raises Damaged for a fault anywhere but in rows that were still being written."""
        if not self._faults:
            return len(self.labels)
        row, what = min(self._faults, key=lambda fault: fault[0])
        if manifest.version == 1 or row < manifest.rows:
            raise Damaged(folder, f"{what} at burst {row}")
        return row
