"""Datasets of validated bursts: a folder of append-only files. See docs/formats.md."""

import fcntl
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .. import rff_python as native
from ..atomic import write_atomically
from ..errors import RffError
from ..messages import Frame, specs
from ..messages.stream import NAME_BYTES
from ..phy import (
    CHANNELS,
    IMPAIRMENT_NAMES,
    MAX_PSDU_BYTES,
    WINDOW_LENGTH,
    WINDOW_RATE_HZ,
    air_time_s,
)
from ..protocol.claims import Identity, parse_claim
from .recording import sigmf_global

FORMAT_VERSION = 1
MANIFEST = "dataset.json"
WHOLE_BURST_LEAD = 2000
"""Samples kept before a whole burst's first chip."""
_WHOLE_BURST_TAIL = 200

_STORED = {name: spec.stored for name, spec in specs(Frame).items() if spec.stored}
_LABELLED = (
    "time", "sample", "channel", "snr_db", "cfo_hz", "clock_ppm", "correlation",
    "clipped", "interference", "partial_preamble", "snr_estimated", "simulated",
)  # fmt: skip
LABELS = np.dtype(
    [
        *((name, _STORED[name]) for name in (*_LABELLED, "network", "source")),
        ("receiver", f"S{NAME_BYTES}"), ("psdu_bytes", "u1"), ("burst_end", "<i8"),
    ]
)  # fmt: skip
"""The records of labels.bin, which never change."""
_COLUMNS = {
    name: np.dtype(stored)
    for name, stored in _STORED.items()
    if name not in (*(LABELS.names or ()), "protocol")
}
"""Every other stored field of Frame has a file NAME.column. Rows past its end, as in a dataset
from before the field existed, have the field's default."""
_TERMS = (len(IMPAIRMENT_NAMES),)
_DETAILS = np.dtype(
    [
        ("psdu", "u1", (MAX_PSDU_BYTES,)),
        ("impairments", "<f4", _TERMS),
        ("impairment_variance", "<f4", _TERMS),
    ]
)
_PREAMBLES = np.dtype([("preamble", "<c8", (WINDOW_LENGTH,))])
# Labels come last, so that a row counts only once all of it is written.
_TABLES = {"preambles.sigmf-data": _PREAMBLES, "details.bin": _DETAILS, "labels.bin": LABELS}
_WHOLE_BURSTS = "bursts.sigmf-data"


def is_dataset(path: str | Path) -> bool:
    return (Path(path) / MANIFEST).is_file()


def _whole_rows(folder: Path) -> int:
    try:
        version = json.loads((folder / MANIFEST).read_bytes())["format_version"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise RffError(f"{folder} is not a dataset; `rff collect` makes one") from error
    if version != FORMAT_VERSION:
        raise RffError(f"{folder} has dataset format {version}; upgrade gr-rff")
    for name in (*_TABLES, _WHOLE_BURSTS):
        if (folder / name).is_symlink() or not (folder / name).is_file():
            raise RffError(f"{folder / name} is missing or is not a plain file")
    return min((folder / name).stat().st_size // row.itemsize for name, row in _TABLES.items())


def _column_path(folder: Path, name: str) -> Path:
    path = folder / f"{name}.column"
    if path.is_symlink():
        raise RffError(f"{path} is not a plain file")
    return path


def _create(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise RffError(f"{folder} holds other files and is not a dataset")
    for name in (*_TABLES, _WHOLE_BURSTS):
        (folder / name).touch()
    header = sigmf_global("cf32_le", WINDOW_RATE_HZ, simulated=False)
    del header["rff:simulated"]  # each burst has its own flag
    meta = {"global": header, "captures": [{"core:sample_start": 0}], "annotations": []}
    for stem in "preambles", "bursts":
        (folder / f"{stem}.sigmf-meta").write_text(json.dumps(meta, indent=1))
    manifest = {"format_version": FORMAT_VERSION, "impairments": IMPAIRMENT_NAMES}
    write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1).encode())


class DatasetWriter(ExitStack):
    """Creates a dataset or appends to one. Rows reach the operating system at once."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        if not is_dataset(folder):
            _create(folder)
        try:
            fcntl.flock(
                self.enter_context((folder / MANIFEST).open()), fcntl.LOCK_EX | fcntl.LOCK_NB
            )
        except BlockingIOError as error:
            self.close()
            raise RffError(f"another program is writing to {folder}") from error
        self.count = _whole_rows(folder)
        self._files = {
            name: self.enter_context((folder / name).open("ab"))
            for name in (_WHOLE_BURSTS, *_TABLES)
        }
        # What a kill left half written is dropped.
        self._burst_end = 0
        if self.count:
            last = np.fromfile(
                folder / "labels.bin", LABELS, 1, offset=(self.count - 1) * LABELS.itemsize
            )
            self._burst_end = int(last["burst_end"][0])
        for name, row in _TABLES.items():
            self._files[name].truncate(self.count * row.itemsize)
        self._files[_WHOLE_BURSTS].truncate(8 * self._burst_end)
        self._columns = {name: self._open_column(folder, name) for name in _COLUMNS}
        self._resamplers: dict[float, Any] = {}

    def _open_column(self, folder: Path, name: str) -> BinaryIO:
        path, row_bytes = _column_path(folder, name), _COLUMNS[name].itemsize
        file = self.enter_context(path.open("ab"))
        held = min(path.stat().st_size // row_bytes, self.count)
        file.truncate(held * row_bytes)
        file.write(np.full(self.count - held, getattr(Frame, name), _COLUMNS[name]).tobytes())
        return file

    @property
    def size_bytes(self) -> int:
        row_bytes = sum(row.itemsize for row in (*_TABLES.values(), *_COLUMNS.values()))
        return self.count * row_bytes + 8 * self._burst_end

    def append(self, frames: Sequence[Frame]) -> None:
        tables = {name: np.zeros(len(frames), row) for name, row in _TABLES.items()}
        preambles, details, labels = tables.values()
        for i, frame in enumerate(frames):
            if frame.samples is not None:
                self._burst_end += (
                    self._files[_WHOLE_BURSTS].write(self._uncorrected(frame).data) // 8
                )
            psdu, network = frame.psdu, frame.network
            preambles["preamble"][i] = 0 if frame.preamble is None else frame.preamble
            details[i] = (
                np.frombuffer(psdu.ljust(MAX_PSDU_BYTES, b"\0"), "u1"),
                frame.impairments,
                frame.impairment_variance,
            )
            labels[i] = (
                *(getattr(frame, name) for name in _LABELLED),
                -1 if network is None else network,
                (frame.source or "").encode(),
                frame.receiver.encode(),
                len(psdu),
                self._burst_end,
            )
        self._files[_WHOLE_BURSTS].flush()
        for name, file in self._columns.items():
            file.write(np.array([getattr(f, name) for f in frames], _COLUMNS[name]).tobytes())
            file.flush()
        for name, table in tables.items():
            self._files[name].write(table.tobytes())
            self._files[name].flush()
        self.count += len(frames)

    def _uncorrected(self, frame: Frame) -> np.ndarray:
        """Centred on the channel, with the carrier offset put back."""
        assert frame.sample_rate_hz and frame.start_index is not None
        rate_hz = frame.sample_rate_hz
        if rate_hz not in self._resamplers:
            self._resamplers = {rate_hz: native.Resampler(rate_hz, WINDOW_RATE_HZ, beta=4.5)}
        step = rate_hz / WINDOW_RATE_HZ
        count = (
            WHOLE_BURST_LEAD
            + round(air_time_s(len(frame.psdu)) * WINDOW_RATE_HZ)
            + _WHOLE_BURST_TAIL
        )
        first = frame.start_index - WHOLE_BURST_LEAD * step
        read = self._resamplers[rate_hz].read
        return np.asarray(read(frame.samples, first, step, count, frame.cfo_hz / WINDOW_RATE_HZ))


class Dataset:
    """Labels are held in memory; everything else is read as it is asked for."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.labels = (
            np.fromfile(self.folder / "labels.bin", LABELS, count)
            if (count := _whole_rows(self.folder))
            else np.zeros(0, LABELS)
        )
        if not np.all(
            (self.labels["channel"] >= CHANNELS[0]) & (self.labels["channel"] <= CHANNELS[-1])
        ):
            raise RffError(f"{self.folder} is damaged: its labels name no channel")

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

    def _read(self, name: str, rows: np.ndarray) -> np.ndarray:
        # Mapped pages would count against the process, so rows are read instead.
        table = np.empty(len(rows), _TABLES[name])
        size, raw = table.itemsize, table.view(np.uint8).data
        with (self.folder / name).open("rb", buffering=0) as file:
            for i, row in enumerate(rows.tolist()):
                os.preadv(file.fileno(), [raw[i * size : (i + 1) * size]], row * size)
        return table

    @cached_property
    def _later_columns(self) -> dict[str, np.ndarray]:
        columns = {}
        for name, dtype in _COLUMNS.items():
            columns[name] = np.full(len(self), getattr(Frame, name), dtype)
            if (path := _column_path(self.folder, name)).is_file():
                held = np.fromfile(
                    path, dtype, min(path.stat().st_size // dtype.itemsize, len(self))
                )
                columns[name][: len(held)] = held
        return columns

    def columns(self, rows: np.ndarray, names: Iterable[str]) -> dict[str, np.ndarray]:
        wanted = set(names)
        columns = {name: self._later_columns[name][rows] for name in wanted & _COLUMNS.keys()}
        for file_name, row in _TABLES.items():
            if held := wanted.intersection(row.names or ()):
                table = self.labels[rows] if row is LABELS else self._read(file_name, rows)
                columns |= {name: table[name] for name in held}
        return columns

    def frames_at(self, rows: np.ndarray, with_preambles: bool = False) -> list[Frame]:
        """As the receiver gave them, less the whole bursts."""
        scalars = [*_LABELLED, *_COLUMNS, "network", "source", "receiver", "psdu_bytes"]
        arrays = ["psdu", "impairments", "impairment_variance"] + ["preamble"] * with_preambles
        columns, frames = self.columns(rows, scalars + arrays), []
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
        for begin in range(0, len(self), 1024):
            yield self.frames_at(np.arange(begin, min(begin + 1024, len(self))), with_preambles)

    def whole_burst(self, row: int) -> np.ndarray:
        """Uncorrected samples at 10 MS/s; empty if they were not kept."""
        begin = int(self.labels["burst_end"][row - 1]) if row else 0
        count = int(self.labels["burst_end"][row]) - begin
        return np.fromfile(self.folder / _WHOLE_BURSTS, "<c8", max(count, 0), offset=8 * begin)
