"""A model's inputs for some rows of a dataset, in bounded memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import signal

from ..demodulation import Demodulator
from ..errors import RffError
from ..files.dataset import Dataset
from ..files.dataset_layout import WHOLE_BURST_LEAD
from ..identity.inputs import INPUTS, Columns, make_input, to_columns
from ..messages import Frame
from ..phy import IMPAIRMENT_NAMES, WINDOW_LENGTH, WINDOW_RATE_HZ, channel_center_hz
from ..protocol.claims import Identity
from ..sim.receiver import noise as white_noise

BATCH_ROWS = 512
_CACHE_BYTES = 600e6
_SETTLING = 32
_BUTTERWORTH = signal.butter(4, 2e6, fs=WINDOW_RATE_HZ, output="sos").astype(np.float32)
_NOISE_GAIN = float(np.sum(signal.sosfilt(_BUTTERWORTH, signal.unit_impulse(256)) ** 2))
_MEASURED = ("impairments", "impairment_variance", "snr_db")


def _missing_noise(snr_db: Any, target_db: float) -> Any:
    """As a share of the window's whole power."""
    present = 1 / (1 + 10 ** (snr_db / 10))
    return np.maximum((1 - present) * 10 ** (-target_db / 10) - present, 0)


def lower_snr(
    preambles: np.ndarray, snr_db: np.ndarray, target_db: float, noise: np.ndarray
) -> np.ndarray:
    """Filters white `noise` like the bursts and adds enough to reach `target_db`, if any."""
    noise = signal.sosfilt(_BUTTERWORTH, noise)[:, -WINDOW_LENGTH:]
    missing = _missing_noise(snr_db, target_db)
    gain = np.sqrt(missing / np.mean(noise.real**2 + noise.imag**2, axis=1))
    return np.asarray(
        (preambles + noise * gain[:, None]) / np.sqrt(1 + missing)[:, None], np.complex64
    )


@dataclass
class Examples:
    dataset: Dataset
    rows: np.ndarray
    snr_db: float | None = None
    """Bursts above this SNR are brought down to it."""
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
        values = self.dataset.stored(self.rows, [name])[name]
        return (
            np.minimum(values, self.snr_db)
            if name == "snr_db" and self.snr_db is not None
            else values
        )

    def batches(self, size: int = BATCH_ROWS) -> Iterator[np.ndarray]:
        for begin in range(0, len(self), size):
            yield np.arange(begin, min(begin + size, len(self)))

    @cached_property
    def _demodulate(self) -> Demodulator:
        return Demodulator(keep_preamble=False)

    def _measured_again(self, frame: Frame, row: int, target_db: float) -> Frame:
        """From its whole burst, with white noise added. One that is lost says nothing."""
        if not len(whole := self.dataset.whole_burst(row)):
            raise RffError(
                f"noise is added to the whole bursts, which {self.dataset.folder} lacks; "
                "collect it with --whole-bursts"
            )
        power = np.mean(np.abs(whole[WHOLE_BURST_LEAD:][:WINDOW_LENGTH]) ** 2)
        variance = power * _missing_noise(frame.snr_db, target_db) / _NOISE_GAIN
        rng = np.random.Generator(np.random.SFC64([self.noise_seed, row]))
        noisy = whole + white_noise(len(whole), rng, math.sqrt(variance))
        center_hz = channel_center_hz(frame.channel)
        for heard in self._demodulate(noisy, WINDOW_RATE_HZ, center_hz, detect=False):
            if heard.psdu == frame.psdu:
                return replace(frame, **{name: getattr(heard, name) for name in _MEASURED})
        unknown = np.full(len(IMPAIRMENT_NAMES), 1e6, np.float32)
        return replace(frame, impairments=0 * unknown, impairment_variance=unknown)

    def frames(self, places: np.ndarray) -> list[Frame]:
        rows = self.rows[places]
        frames = self.dataset.frames_at(rows)
        if (target_db := self.snr_db) is None:
            return frames
        return [
            self._measured_again(f, r, target_db)
            for f, r in zip(frames, rows.tolist(), strict=True)
        ]

    def columns(self, places: np.ndarray, names: set[str]) -> Columns:
        rows = self.rows[places]
        columns = self.dataset.stored(rows, names)
        if self.snr_db is not None and not names.isdisjoint(_MEASURED[:2]):
            columns |= to_columns(self.frames(places), names.intersection(_MEASURED))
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
