"""Creates datasets and appends to them."""

import fcntl
import json
import logging
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from typing import Any

import numpy as np

from .. import rff_python as native
from ..atomic import write_atomically
from ..errors import RffError
from ..messages import Frame
from ..phy import IMPAIRMENT_NAMES, MAX_PSDU_BYTES, WINDOW_RATE_HZ, air_time_s
from . import dataset_layout as layout
from .annotations import describe_whole_bursts
from .dataset import Dataset
from .dataset_layout import CHECKSUMS, COLUMNS, LABELS_FILE, MANIFEST, TABLES, WHOLE_BURSTS_FILE

_WHOLE_BURST_TAIL = 200
_COMMIT_S = 10.0
_META_FILES = ("preambles.sigmf-meta", "bursts.sigmf-meta")
# In the order of writing. Labels come last, so a row counts only once all of it is written.
_FILES = (
    WHOLE_BURSTS_FILE, *map(layout.column_file, COLUMNS), layout.CHECKSUMS_FILE, *TABLES,
)  # fmt: skip
_log = logging.getLogger(__name__)


def _write_manifest(folder: Path, rows: int) -> None:
    manifest = {
        "format_version": layout.FORMAT_VERSION,
        "rows": rows,
        "columns": list(COLUMNS),
        "impairments": IMPAIRMENT_NAMES,
    }
    write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1).encode())


def _create(folder: Path) -> None:
    """Also finishes one whose making failed, as on a full disk."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        if path.name in _FILES and path.stat().st_size:
            raise layout.Damaged(folder, f"{MANIFEST} is missing")
        if path.name not in (*_FILES, *_META_FILES) and not path.name.startswith(f".{MANIFEST}"):
            raise RffError(f"{folder} holds other files and is not a dataset")
    for name in _META_FILES:
        (folder / name).write_bytes(describe_whole_bursts(np.zeros(0, layout.LABELS)))
    _write_manifest(folder, 0)


def _write_all(file: FileIO, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]


class DatasetWriter:
    """Rows reach the operating system at once, and the disk within ten seconds. An append that
    fails leaves nothing behind."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._resamplers: dict[float, Any] = {}
        self._held = ExitStack()
        self._files: dict[str, FileIO] = {}
        self._open()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> None:
        folder = self.folder
        if not layout.is_dataset(folder):
            _create(folder)
        with ExitStack() as held:
            for name in _FILES:
                layout.size_bytes(folder, name)
            lock = held.enter_context((folder / LABELS_FILE).open("ab"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise RffError(f"another program is writing to {folder}") from error
            earlier = Dataset(folder)
            if earlier.lacks_labels:
                raise layout.Damaged(folder, f"{LABELS_FILE} is cut short")
            files = {n: held.enter_context((folder / n).open("ab", buffering=0)) for n in _FILES}
            self._carry_on(earlier, files)
            self._files, self._held = files, held.pop_all()
        self._committed = self.count, time.monotonic()

    def _carry_on(self, earlier: Dataset, files: dict[str, FileIO]) -> None:
        self.count = count = len(earlier)
        self.labels_before = earlier.labels
        self._burst_end = int(earlier.labels["burst_end"].max(initial=0))
        if earlier.manifest.version == 1 or earlier.manifest.columns != list(COLUMNS):
            checksums = earlier.work_out_checksums()
            for name, dtype in COLUMNS.items():
                held = layout.size_bytes(self.folder, layout.column_file(name)) // dtype.itemsize
                self._set_aside(layout.column_file(name), files, held * dtype.itemsize)
                _write_all(files[layout.column_file(name)], earlier.extras[name][held:].tobytes())
            files[layout.CHECKSUMS_FILE].truncate(0)
            _write_all(files[layout.CHECKSUMS_FILE], checksums.tobytes())
            os.fsync(files[layout.CHECKSUMS_FILE].fileno())
            _write_manifest(self.folder, count)
        for name, size in self._sizes().items():
            self._set_aside(name, files, size)

    def _sizes(self) -> dict[str, int]:
        rows = TABLES | {layout.column_file(n): dtype for n, dtype in COLUMNS.items()}
        rows[layout.CHECKSUMS_FILE] = CHECKSUMS
        sizes = {name: self.count * row.itemsize for name, row in rows.items()}
        return sizes | {WHOLE_BURSTS_FILE: 8 * self._burst_end}

    def _set_aside(self, name: str, files: dict[str, FileIO], size: int) -> None:
        """Bytes that belong to no whole row, as after a crash, are moved and not deleted."""
        if os.fstat(files[name].fileno()).st_size <= size:
            return
        (self.folder / "unfinished").mkdir(exist_ok=True)
        handle, kept = tempfile.mkstemp(dir=self.folder / "unfinished", prefix=f"{name}.{size}.")
        with (self.folder / name).open("rb") as source, open(handle, "wb") as target:
            source.seek(size)
            shutil.copyfileobj(source, target)
        files[name].truncate(size)
        _log.info("the unfinished end of %s is now %s", name, kept)

    def _is_as_left(self) -> bool:
        try:
            return bool(self._files) and all(
                os.path.samestat(facts := os.stat(self.folder / name), os.fstat(file.fileno()))
                and facts.st_size == size
                for name, size in self._sizes().items()
                if (file := self._files[name])
            )
        except FileNotFoundError:
            return False

    @property
    def size_bytes(self) -> int:
        return self.count * layout.ROW_BYTES + 8 * self._burst_end

    def append(self, frames: Sequence[Frame], wholes: Sequence[np.ndarray] = ()) -> None:
        """`wholes` are the frames' whole bursts as another dataset has them."""
        if not self._is_as_left():  # the folder has been moved or changed under us
            self._held.close()
            self._files = {}
            self._open()
        bursts = [w.tobytes() for w in wholes] or list(map(self._uncorrected, frames))
        contents = self._contents(frames, bursts)
        try:
            for name in _FILES:
                _write_all(self._files[name], contents[name])
        except OSError as error:
            for name, size in reversed(self._sizes().items()):
                self._files[name].truncate(size)
            raise OSError(error.errno, error.strerror, str(self.folder)) from error
        self.count += len(frames)
        self._burst_end += len(contents[WHOLE_BURSTS_FILE]) // 8
        if time.monotonic() > self._committed[1] + _COMMIT_S:
            self._commit()

    def _contents(self, frames: Sequence[Frame], bursts: list[bytes]) -> dict[str, bytes]:
        tables = {name: np.zeros(len(frames), row) for name, row in TABLES.items()}
        preambles, details, labels = tables.values()
        burst_end = self._burst_end
        for i, frame in enumerate(frames):
            burst_end += len(bursts[i]) // 8
            psdu, network = frame.psdu, frame.network
            preambles["preamble"][i] = 0 if frame.preamble is None else frame.preamble
            details[i] = (
                np.frombuffer(psdu.ljust(MAX_PSDU_BYTES, b"\0"), "u1"),
                frame.impairments,
                frame.impairment_variance,
            )
            labels[i] = (
                *(getattr(frame, name) for name in layout.LABELLED),
                -1 if network is None else network,
                (frame.source or "").encode(),
                frame.receiver.encode(),
                len(psdu),
                burst_end,
            )
        values = [tuple(getattr(frame, name) for name in COLUMNS) for frame in frames]
        columns, checksums = (
            np.array(values, list(COLUMNS.items())),
            np.zeros(len(frames), CHECKSUMS),
        )
        for name, table in tables.items():
            checksums[name] = layout.crc_of_rows(table)
        checksums[WHOLE_BURSTS_FILE] = list(map(zlib.crc32, bursts))
        checksums["columns"] = layout.crc_of_columns(columns, list(COLUMNS))
        tables |= {layout.column_file(name): columns[name] for name in COLUMNS}
        tables[layout.CHECKSUMS_FILE] = checksums
        return {n: t.tobytes() for n, t in tables.items()} | {WHOLE_BURSTS_FILE: b"".join(bursts)}

    def _uncorrected(self, frame: Frame) -> bytes:
        """Centred on the channel, with the carrier offset put back."""
        if frame.samples is None:
            return b""
        assert frame.sample_rate_hz and frame.start_index is not None
        rate_hz, lead = frame.sample_rate_hz, layout.WHOLE_BURST_LEAD
        if rate_hz not in self._resamplers:
            self._resamplers = {rate_hz: native.Resampler(rate_hz, WINDOW_RATE_HZ, beta=4.5)}
        step = rate_hz / WINDOW_RATE_HZ
        count = lead + round(air_time_s(len(frame.psdu)) * WINDOW_RATE_HZ) + _WHOLE_BURST_TAIL
        first, turn = frame.start_index - lead * step, frame.cfo_hz / WINDOW_RATE_HZ
        return self._resamplers[rate_hz].read(frame.samples, first, step, count, turn).tobytes()

    def _commit(self) -> None:
        # The rows stand without this; it only lets a later cut be told from a crash.
        with suppress(OSError):
            if self.count != self._committed[0] and self._is_as_left():
                for file in self._files.values():
                    os.fsync(file.fileno())
                _write_manifest(self.folder, self.count)
            self._committed = self.count, time.monotonic()

    def close(self) -> None:
        self._commit()
        with suppress(OSError):  # the labels have it all, and the next writer tries again
            if self._burst_end and self._is_as_left():
                labels = np.fromfile(self.folder / LABELS_FILE, layout.LABELS)
                write_atomically(self.folder / "bursts.sigmf-meta", describe_whole_bursts(labels))
        self._held.close()
        self._files = {}
