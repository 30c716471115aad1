"""A model's inputs for some rows of a dataset, in bounded memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import signal

from .. import rff_python as native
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
CACHE_BYTES = 600e6
# The impulse response, which has fallen by 60 dB after 20 samples.
_BUTTERWORTH = signal.lfilter(
    *signal.butter(4, 2e6, fs=WINDOW_RATE_HZ), signal.unit_impulse(20)
).astype(np.complex64)
_NOISE_GAIN = float(np.sum(np.abs(_BUTTERWORTH) ** 2))
_MEASURED = ("impairments", "impairment_variance", "snr_db")


def _missing_noise(snr_db: float, target_db: float) -> float:
    """As a share of the window's whole power."""
    present = 1 / (1 + 10 ** (snr_db / 10))
    return max((1 - present) * 10 ** (-target_db / 10) - present, 0)


def lower_snr(preamble: np.ndarray, snr_db: float, target_db: float, seed: int) -> np.ndarray:
    """Filters white noise like the bursts and adds enough to reach `target_db`, if any."""
    white = native.gaussian_noise(seed % 2**64, 1, len(_BUTTERWORTH) + WINDOW_LENGTH)
    noise = native.convolve(white, _BUTTERWORTH, 0)[-WINDOW_LENGTH:]
    missing = _missing_noise(snr_db, target_db)
    noise *= math.sqrt(missing * WINDOW_LENGTH / np.vdot(noise, noise).real)
    return np.asarray((preamble + noise) * (1 / math.sqrt(1 + missing)), np.complex64)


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
            keys = zip(rows.tolist(), self.dataset.labels["snr_db"][rows].tolist(), strict=True)
            columns["preamble"] = np.array(
                [
                    lower_snr(preamble, own_db, self.snr_db, self.noise_seed << 32 | row)
                    for preamble, (row, own_db) in zip(columns["preamble"], keys, strict=True)
                ]
            )
        return columns

    def read(self, name: str, places: np.ndarray) -> np.ndarray:
        return make_input(name, self.columns(places, {INPUTS[name].column}))

    def inputs(self, name: str, places: np.ndarray) -> np.ndarray:
        """As read(), but kept in memory if all rows' fit."""
        shape = (len(self), *INPUTS[name].shape)
        if 4 * np.prod(shape) > CACHE_BYTES:
            return self.read(name, places)
        if name not in self._cache:
            self._cache[name] = np.empty(shape, np.float32)
            for batch in self.batches():
                self._cache[name][batch] = self.read(name, batch)
        return np.asarray(self._cache[name][places])
