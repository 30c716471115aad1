"""Receivers: reference error, band ripple, gain recovery, noise, I/Q faults and the ADC."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .. import rff_python as native

NOISE_RMS = 1e-3
"""Of the whole band, with full scale 1: 33 counts of a 16-bit converter."""


@dataclass(frozen=True)
class Receiver:
    reference_ppm: float = 0
    ripple: complex = 0
    ripple_delay_s: float = 0
    onset_gain: complex = 0
    """A gain error at a burst's start that recovers in 20 us."""
    image: complex = 0
    dc: complex = 0
    gain_db: float = 0

    @classmethod
    def draw(cls, seed: int) -> "Receiver":
        rng = np.random.default_rng([seed, 310])
        ripple, onset, image, dc = rng.standard_normal(8).view(complex)
        return cls(
            reference_ppm=rng.uniform(-2.5, 2.5),
            ripple=0.012 * ripple,
            ripple_delay_s=rng.uniform(20e-9, 120e-9),
            onset_gain=0.02 * onset,
            image=0.003 * image,
            dc=NOISE_RMS * dc,
        )

    def response(self, frequency_hz: np.ndarray) -> np.ndarray:
        response: np.ndarray = 1 + self.ripple * np.exp(
            -2j * np.pi * frequency_hz * self.ripple_delay_s
        )
        return response

    def recover_gain(self, samples: np.ndarray, rate_hz: float) -> None:
        """Acts on a burst's samples from its first chip on."""
        gains = _recovery(self.onset_gain, rate_hz)[: len(samples)]
        samples[: len(gains)] *= gains

    def digitize(self, air: np.ndarray, sample_format: str) -> np.ndarray:
        """Samples as the wideband converter would give them, clipped at full scale."""
        mixed = air + np.complex64(self.image) * air.conj() + np.complex64(self.dc)
        parts = mixed.view(np.float32) * np.float32(10 ** (self.gain_db / 20))
        if sample_format == "cf32":
            return np.clip(parts, -1, 1, out=parts)
        dtype = {"ci16": np.int16, "ci8": np.int8}[sample_format]
        limits = np.iinfo(dtype)
        parts *= -limits.min
        counts: np.ndarray = np.clip(
            np.rint(parts, out=parts), limits.min, limits.max, out=parts
        ).astype(dtype)
        return counts


def noise(count: int, rng: np.random.Generator, rms: float = NOISE_RMS) -> np.ndarray:
    samples: np.ndarray = native.gaussian_noise(rng.bit_generator.random_raw(), rms, count)
    return samples


@lru_cache(maxsize=16)
def _recovery(onset_gain: complex, rate_hz: float) -> np.ndarray:
    time_s = np.arange(int(150e-6 * rate_hz), dtype=np.float32) / rate_hz
    return np.asarray(1 + np.complex64(onset_gain) * np.exp(time_s / -20e-6))
