"""Datasets of validated bursts: a folder of append-only files. See docs/formats.md."""

import json
import logging
import os
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from ..errors import RffError
from ..identity.inputs import INPUTS, make_input
from ..messages import Frame
from ..messages.stream import KEY_FIELDS, burst_key
from ..protocol.claims import Identity, parse_claim
from . import dataset_layout as layout
from .dataset_layout import (
    COLUMNS,
    LABELLED,
    LABELS,
    LABELS_FILE,
    TABLES,
    WHOLE_BURSTS_FILE,
    Damaged,
)

__all__ = ["LABELS", "Dataset", "burst_keys"]
_BATCH = 1024
_log = logging.getLogger(__name__)


def burst_keys(labels: np.ndarray) -> list[bytes]:
    return list(map(burst_key, *(labels[name].tolist() for name in KEY_FIELDS)))


class Dataset:
    """Labels are held in memory; everything else is read, and checked, as it is asked for.

    Damage raises RffError. With `salvaging` it opens anyway, and intact_rows() says what to read.
    """

    def __init__(self, folder: str | Path, salvaging: bool = False) -> None:
        self.folder = Path(folder)
        try:
            self.manifest = layout.read_manifest(self.folder)
        except Damaged:
            if not salvaging:
                raise
            has_checksums = (self.folder / layout.CHECKSUMS_FILE).exists()
            self.manifest = layout.Manifest(1 + has_checksums, 0, list(COLUMNS))
        survey = self._survey = layout.Survey(self.folder, self.manifest)
        count = len(survey.labels) if salvaging else survey.whole_rows(self.folder, self.manifest)
        self.labels, self.extras = survey.labels[:count], survey.columns[:count]
        self._checksums = survey.checksums if self.manifest.version > 1 else None
        unlabelled = min(n for name, n in survey.held.items() if name != LABELS_FILE) - count
        self.lacks_labels = unlabelled > 0 and self.manifest.version == 1
        if self.lacks_labels:
            _log.warning(
                "%s: %d more bursts have no label, so %s was cut short; they are left out",
                *(self.folder, unlabelled, LABELS_FILE),
            )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def simulated(self) -> bool:
        return bool(self.labels["simulated"].any())

    @property
    def all_simulated(self) -> bool:
        return bool(self.labels["simulated"].all())

    @cached_property
    def _classes(self) -> tuple[list[Identity], np.ndarray]:
        numbers: dict[tuple[int, bytes], int] = {}
        pairs = zip(self.labels["network"].tolist(), self.labels["source"].tolist(), strict=True)
        as_met = np.array([numbers.setdefault(pair, len(numbers)) for pair in pairs], int)
        order = sorted(numbers)
        identities = [Identity(None if n < 0 else n, source.decode()) for n, source in order]
        return identities, np.argsort([numbers[pair] for pair in order])[as_met]

    @property
    def identities(self) -> list[Identity]:
        return self._classes[0]

    @property
    def devices(self) -> np.ndarray:
        """Each burst's place in `identities`."""
        return self._classes[1]

    @property
    def names(self) -> list[str]:
        """Of `identities`: the label that each was imported under, or else its address."""
        path = self.folder / layout.NAMES_FILE
        imported = json.loads(path.read_bytes()) if path.exists() else {}
        return [imported.get(i.source, str(i)) for i in self.identities]

    def _read(self, name: str, rows: np.ndarray) -> np.ndarray:
        # Mapped pages would count against the process, so rows are read instead.
        table = np.zeros(len(rows), TABLES[name])
        size, raw = table.itemsize, table.view(np.uint8).data
        with (self.folder / name).open("rb", buffering=0) as file:
            for i, row in enumerate(rows.tolist()):
                os.preadv(file.fileno(), [raw[i * size : (i + 1) * size]], row % len(self) * size)
        if self._checksums is not None:
            is_altered = layout.crc_of_rows(table) != self._checksums[name][: len(self)][rows]
        else:  # version 1 has no checksums, but the meter never gives a variance of 0
            is_altered = np.zeros(len(rows), bool)
            if name == layout.DETAILS_FILE:
                is_altered = (table["impairment_variance"] == 0).any(1)
        if is_altered.any():
            raise Damaged(self.folder, f"{name} is altered at burst {rows[is_altered.argmax()]}")
        return table

    def _batches(self) -> Iterator[np.ndarray]:
        for begin in range(0, len(self), _BATCH):
            yield np.arange(begin, min(begin + _BATCH, len(self)))

    def work_out_checksums(self) -> np.ndarray:
        checksums = np.zeros(len(self), layout.CHECKSUMS)
        for rows in self._batches():
            for name in TABLES:
                checksums[name][rows] = layout.crc_of_rows(self._read(name, rows))
            checksums[WHOLE_BURSTS_FILE][rows] = [zlib.crc32(self.whole_burst(r)) for r in rows]
        checksums["columns"] = layout.crc_of_columns(self.extras, list(COLUMNS))
        return checksums

    def intact_rows(self) -> np.ndarray:
        """Reads everything."""
        is_intact = self._survey.is_sound[: len(self)].copy()
        for row in np.flatnonzero(is_intact):
            try:
                for name in TABLES:
                    self._read(name, np.array([row]))
            except Damaged:
                is_intact[row] = False
        return np.flatnonzero(is_intact)

    def columns(self, rows: np.ndarray, names: Iterable[str]) -> dict[str, np.ndarray]:
        """Models' inputs as they take them, and any other stored field."""
        sources = {name: INPUTS[name].column if name in INPUTS else name for name in names}
        stored = self.stored(np.asarray(rows), sources.values())
        if unknown := set(sources.values()) - stored.keys():
            raise RffError(f"a dataset has no column {min(unknown)!r}")
        return {n: make_input(n, stored) if n in INPUTS else stored[n] for n in sources}

    def __getitem__(self, row: int) -> tuple[np.ndarray, int]:
        """The preamble and its device's place in `identities`, as a DataLoader wants them."""
        device = int(self.devices[row])
        return self.columns(np.array([row]), ["preamble"])["preamble"][0], device

    def stored(self, rows: np.ndarray, names: Iterable[str]) -> dict[str, np.ndarray]:
        wanted = set(names)
        columns = {name: self.extras[name][rows] for name in wanted & COLUMNS.keys()}
        for file_name, row in TABLES.items():
            if held := wanted.intersection(row.names or ()):
                table = self.labels[rows] if row is LABELS else self._read(file_name, rows)
                columns |= {name: table[name] for name in held}
        return columns

    def frames_at(self, rows: np.ndarray, with_preambles: bool = False) -> list[Frame]:
        """As the receiver gave them, less the whole bursts."""
        scalars = [*LABELLED, *COLUMNS, "network", "source", "receiver", "psdu_bytes"]
        arrays = ["psdu", "impairments", "impairment_variance"] + ["preamble"] * with_preambles
        columns, frames = self.stored(rows, scalars + arrays), []
        for i, values in enumerate(zip(*(columns[n].tolist() for n in scalars), strict=True)):
            fields = dict(zip(scalars, values, strict=True))
            fields |= {name: columns[name][i].copy() for name in arrays}
            fields["psdu"] = fields["psdu"][: fields.pop("psdu_bytes")].tobytes()
            fields["protocol"] = parse_claim(fields["psdu"])[0]
            fields["network"] = None if fields["network"] < 0 else fields["network"]
            for name in "source", "receiver":
                fields[name] = fields[name].decode(errors="replace")
            frames.append(Frame.build(fields))
        return frames

    def frames(self, with_preambles: bool = False) -> Iterator[list[Frame]]:
        """All of them, in batches."""
        for rows in self._batches():
            yield self.frames_at(rows, with_preambles)

    def whole_burst(self, row: int) -> np.ndarray:
        """Uncorrected samples at 10 MS/s; empty if they were not kept."""
        begin = int(self.labels["burst_end"][row - 1]) if row else 0
        count = int(self.labels["burst_end"][row]) - begin
        samples = np.zeros(0, "<c8")
        if 0 < count < 1 << 20 and begin >= 0:
            samples = np.fromfile(self.folder / WHOLE_BURSTS_FILE, "<c8", count, offset=8 * begin)
        checksums = self._checksums
        if checksums is not None and zlib.crc32(samples) != checksums[WHOLE_BURSTS_FILE][row]:
            raise Damaged(self.folder, f"{WHOLE_BURSTS_FILE} is altered at burst {row}")
        return samples
