"""A model's inputs for some rows of a dataset, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import signal

from ..files.dataset import Dataset
from ..identity.inputs import INPUTS, Columns, make_input
from ..phy import WINDOW_LENGTH, WINDOW_RATE_HZ
from ..protocol.claims import Identity

BATCH_ROWS = 512
_CACHE_BYTES = 600e6
_SETTLING = 32
_BUTTERWORTH = signal.butter(4, 2e6, fs=WINDOW_RATE_HZ, output="sos").astype(np.float32)


def lower_snr(
    preambles: np.ndarray, snr_db: np.ndarray, target_db: float, noise: np.ndarray
) -> np.ndarray:
    """Filters white `noise` like the bursts and adds enough to reach `target_db`, if any."""
    noise = signal.sosfilt(_BUTTERWORTH, noise)[:, -WINDOW_LENGTH:]
    present = 1 / (1 + 10 ** (snr_db / 10))  # a window's whole power is 1
    missing = np.maximum((1 - present) * 10 ** (-target_db / 10) - present, 0)
    gain = np.sqrt(missing / np.mean(noise.real**2 + noise.imag**2, axis=1))
    return np.asarray(
        (preambles + noise * gain[:, None]) / np.sqrt(1 + missing)[:, None], np.complex64
    )


@dataclass
class Examples:
    dataset: Dataset
    rows: np.ndarray
    snr_db: float | None = None
    """Preambles above this SNR are brought down to it."""
    noise_seed: int = 0
    _cache: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def identities(self) -> list[Identity]:
        return [self.dataset.identities[n] for n in np.unique(self.dataset.devices[self.rows])]

    def classes(self, identities: list[Identity]) -> np.ndarray:
        """Each row's place in `identities`, or -1."""
        places = {identity: n for n, identity in enumerate(identities)}
        table = np.array([places.get(identity, -1) for identity in self.dataset.identities], int)
        return np.asarray(table[self.dataset.devices[self.rows]])

    def label(self, name: str) -> np.ndarray:
        values = self.dataset.labels[name][self.rows]
        return (
            np.minimum(values, self.snr_db)
            if name == "snr_db" and self.snr_db is not None
            else values
        )

    def batches(self, size: int = BATCH_ROWS) -> Iterator[np.ndarray]:
        for begin in range(0, len(self), size):
            yield np.arange(begin, min(begin + size, len(self)))

    def columns(self, places: np.ndarray, names: set[str]) -> Columns:
        rows = self.rows[places]
        columns = self.dataset.columns(rows, names)
        if self.snr_db is not None and "preamble" in names:
            noise = np.empty((len(rows), 2 * (_SETTLING + WINDOW_LENGTH)), np.float32)
            for row, parts in zip(rows.tolist(), noise, strict=True):
                np.random.Generator(np.random.SFC64([self.noise_seed, row])).standard_normal(
                    out=parts, dtype=np.float32
                )
            own_db = self.dataset.labels["snr_db"][rows]
            columns["preamble"] = lower_snr(
                columns["preamble"], own_db, self.snr_db, noise.view(np.complex64)
            )
        return columns

    def inputs(self, name: str, places: np.ndarray) -> np.ndarray:
        """Kept in memory if all rows' fit; otherwise read again each time."""

        def read(wanted: np.ndarray) -> np.ndarray:
            return make_input(name, self.columns(wanted, {INPUTS[name].column}))

        shape = (len(self), *INPUTS[name].shape)
        if 4 * np.prod(shape) > _CACHE_BYTES:
            return read(places)
        if name not in self._cache:
            self._cache[name] = np.empty(shape, np.float32)
            for batch in self.batches():
                self._cache[name][batch] = read(batch)
        return np.asarray(self._cache[name][places])
