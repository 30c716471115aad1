"""One transmission's way from its transmitter, through a room, into a receiver's samples."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import fft

from .. import rff_python as native
from ..phy import CHIP_RATE_HZ, SNR_BANDWIDTH_HZ, air_time_s, channel_center_hz
from .receiver import NOISE_RMS, Receiver, noise
from .room import Place
from .transmitter import LEAD_CHIPS, RATE_HZ, SAMPLES_PER_CHIP, TAIL_CHIPS, Transmitter

LEAD_S = LEAD_CHIPS / CHIP_RATE_HZ
_TAIL_S = TAIL_CHIPS / CHIP_RATE_HZ
_TAPS = 17
_EARLY_TAPS = 5
_WIFI_RATE_HZ = 20e6
_FITTED_HZ = np.linspace(-5e6, 5e6, 41)
_TAPS_OF_RESPONSE = np.linalg.pinv(
    np.exp(-2j * np.pi * np.outer(_FITTED_HZ / RATE_HZ, np.arange(_TAPS) - _EARLY_TAPS)), 1e-2
)


@lru_cache(maxsize=64)
def _resampler(from_hz: float, to_hz: float) -> Any:
    return native.Resampler(from_hz, to_hz, beta=7.0)


@lru_cache(maxsize=4096)
def _echo_taps(place: Place, receiver: Receiver, channel: int) -> np.ndarray:
    """The room and the receiver's ripple as a filter, right within 5 MHz of the carrier."""
    frequency_hz = channel_center_hz(channel) + _FITTED_HZ
    taps = _TAPS_OF_RESPONSE @ (place.response(frequency_hz) * receiver.response(frequency_hz))
    return np.asarray(taps, np.complex64)


@dataclass(frozen=True)
class Tuning:
    sample_rate_hz: float
    center_hz: float

    def amplitude(self, snr_db: float, bandwidth_hz: float = SNR_BANDWIDTH_HZ) -> float:
        return NOISE_RMS * math.sqrt(10 ** (snr_db / 10) * bandwidth_hz / self.sample_rate_hz)

    def place(
        self,
        baseband: np.ndarray,
        rate_hz: float,
        carrier_hz: float,
        start_s: float,
        ppm: float = 0,
    ) -> tuple[int, np.ndarray]:
        """The first sample's number, and the samples, of a signal that begins at `start_s`."""
        first = int(np.ceil(start_s * self.sample_rate_hz))
        step = rate_hz * (1 + ppm * 1e-6) / self.sample_rate_hz
        offset_hz = carrier_hz * (1 + ppm * 1e-6) - self.center_hz
        samples = _resampler(rate_hz, self.sample_rate_hz).read(
            baseband,
            (first - start_s * self.sample_rate_hz) * step,
            step,
            int(len(baseband) / step),
            offset_hz / self.sample_rate_hz,
        )
        return first, samples


@dataclass(frozen=True)
class Transmission:
    time_s: float
    channel: int
    psdu: bytes
    snr_db: float
    transmitter: Transmitter
    place: Place
    warming_c: float = 0
    impostor: bool = False

    @property
    def span_s(self) -> tuple[float, float]:
        return self.time_s - LEAD_S, self.time_s + air_time_s(len(self.psdu)) + _TAIL_S

    def ppm(self, receiver: Receiver) -> float:
        return self.transmitter.ppm(self.warming_c) - receiver.reference_ppm

    def baseband(self, receiver: Receiver, rng: np.random.Generator, rms: float) -> np.ndarray:
        """After the room and the receiver's analogue stages."""
        emitted = self.transmitter.emit(self.psdu, self.channel, rng, self.warming_c)
        samples: np.ndarray = native.convolve(
            emitted, _echo_taps(self.place, receiver, self.channel), _EARLY_TAPS
        )
        chips = samples[LEAD_CHIPS * SAMPLES_PER_CHIP : -TAIL_CHIPS * SAMPLES_PER_CHIP]
        receiver.recover_gain(chips, RATE_HZ)
        samples.view(np.float32)[:] *= rms * math.sqrt(len(chips) / np.vdot(chips, chips).real)
        return samples

    def render(
        self, tuning: Tuning, receiver: Receiver, rng: np.random.Generator
    ) -> tuple[int, np.ndarray]:
        baseband = self.baseband(receiver, rng, tuning.amplitude(self.snr_db))
        carrier_hz = channel_center_hz(self.channel)
        return tuning.place(baseband, RATE_HZ, carrier_hz, self.span_s[0], self.ppm(receiver))


@dataclass(frozen=True)
class WifiBurst:
    """OFDM with random data on 52 carriers, 16.6 MHz wide."""

    span_s: tuple[float, float]
    center_hz: float
    density_db: float
    """Over the noise."""

    def render(
        self, tuning: Tuning, receiver: Receiver, rng: np.random.Generator
    ) -> tuple[int, np.ndarray]:
        symbol_count = max(int((self.span_s[1] - self.span_s[0]) / 4e-6), 1)
        carriers = noise(symbol_count * 64, rng, 1).reshape(symbol_count, 64)
        carriers[:, 0] = carriers[:, 27:38] = 0
        symbols = fft.ifft(carriers, norm="ortho")
        baseband = np.hstack([symbols[:, -16:], symbols]).ravel()
        baseband *= tuning.amplitude(self.density_db, _WIFI_RATE_HZ)
        offset_hz = self.center_hz - tuning.center_hz
        if abs(offset_hz) + _WIFI_RATE_HZ / 2 <= tuning.sample_rate_hz / 2:
            return tuning.place(baseband, _WIFI_RATE_HZ, self.center_hz, self.span_s[0])
        # Only part of it is in the band, so it is tuned first and filtered second.
        wide = Tuning(
            2 * abs(offset_hz) + 2 * _WIFI_RATE_HZ + tuning.sample_rate_hz, tuning.center_hz
        )
        _, tuned = wide.place(baseband, _WIFI_RATE_HZ, self.center_hz, 0)
        return tuning.place(tuned, wide.sample_rate_hz, tuning.center_hz, self.span_s[0])
