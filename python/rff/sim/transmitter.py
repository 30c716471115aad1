"""Transmitters: O-QPSK with the faults of one unit, which vary with the carrier."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import signal

from .. import rff_python as native
from ..phy import CHIP_RATE_HZ, band_position, channel_center_hz
from .antenna import Antenna
from .receiver import noise

SAMPLES_PER_CHIP: int = native.SAMPLES_PER_KNOT
RATE_HZ = CHIP_RATE_HZ * SAMPLES_PER_CHIP
LEAD_CHIPS = 40
TAIL_CHIPS = 24
_PULSE_CHIPS = 5


class Trait(NamedTuple):
    """A product's value lies in low..high. The rest are standard deviations around it."""

    low: float
    high: float
    between_units: float = 0
    across_band: float = 0
    between_bursts: float = 0
    relative: bool = False


_COMMON = {
    "ramp_us": Trait(2, 10, 0.07, 0.05, 0.02, relative=True),
    "early_us": Trait(2, 8, 0.02, 0, 0.01, relative=True),
    "overshoot": Trait(0.01, 0.05, 0.1, 0.05, 0.05, relative=True),
    "settling_khz": Trait(5, 50, 0.2, 0.2, 0.03, relative=True),
    "settling_us": Trait(3, 30, 0.2, 0.1, 0.03, relative=True),
    "am_pm_deg_per_db": Trait(1, 5, 0.1, 0.1, relative=True),
    "phase_noise_dbc": Trait(-90, -85, 1.5, 1),
}
# Two filtered rails into a quadrature mixer.
_IQ = _COMMON | {
    "gain_db": Trait(0.05, 0.5, 0.1, 0.05),
    "quadrature_deg": Trait(0.5, 3, 0.7, 0.4),
    "leakage_dbc": Trait(-45, -28, 4, 1.5),
    "leakage_rad": Trait(0, 2 * np.pi, 2, 0.15),
    "corner_mhz": Trait(1.5, 3, 0.04, relative=True),
    "skew_ns": Trait(-5, 5, 2),
    "rapp_smoothness": Trait(2, 3, 0.1, 0.1, relative=True),
}
# A smoothed frequency pulse straight into the synthesizer.
_DIRECT = _COMMON | {
    "index_error": Trait(-0.01, 0.01, 0.005, 0.005),
    "index_step": Trait(0, 0, 0.002),
    "smoothing_ns": Trait(50, 130, 0.04, 0.02, relative=True),
}


class Family(NamedTuple):
    """A way to build transmitters, and factors on its traits' three spreads."""

    traits: dict[str, Trait]
    between_units: float = 1
    across_band: float = 1
    between_bursts: float = 1
    pulling: float = 0
    """What a full reflection from the antenna does to a trait, in its spreads between units."""
    between_products: float = 1
    """Under 1 where all products are built on one radio chip."""


FAMILIES = {
    # Calibrated once, on MDA/ML alone, and frozen: see docs/experiments.md.
    "iq": Family(_IQ, 0.34, 0.12, 7),
    "iq-antenna": Family(_IQ, 0.5, 0.12, 7, pulling=7, between_products=0.15),
    "iq-uncalibrated": Family(_IQ),
    "iq-alike": Family(_IQ, 0.25, 0.25),
    "direct": Family(_DIRECT),
}
_SPREAD_PER_DEGREE = 0.005
# The amplifier's load line, the synthesizer's pulling, and the output's coupling into the LO.
_PULLED = (
    "overshoot", "am_pm_deg_per_db", "rapp_smoothness", "settling_khz",
    "gain_db", "quadrature_deg", "leakage_dbc",
)  # fmt: skip


@dataclass(frozen=True)
class Transmitter:
    family: str
    crystal_ppm: float
    ppm_per_degree: float
    terms: np.ndarray
    """By trait: the product's value, then offset, slope, curve, drift per degree, scatter."""
    antenna: Antenna | None = None
    pulls: np.ndarray | None = None
    """By trait: it changes by Re(pull * the antenna's reflection)."""

    @classmethod
    def draw(cls, seed: int, product: int, unit: int, family: str = "iq") -> "Transmitter":
        """Units of one product share its design values, whatever the seed."""
        traits, *factors, pulling, between_products = FAMILIES[family]
        table = np.array(list(traits.values()), float)
        low, high = table[:, :2].T
        between_units, across_band, between_bursts = (table[:, 2:5] * factors).T
        chip, own = (np.random.default_rng([n, 802154]).uniform(low, high) for n in (0, product))
        design = own + (1 - between_products) * (chip - own)
        rng = np.random.default_rng([seed, product, unit])
        spreads = [
            between_units,
            across_band / 2,
            across_band / 4,
            _SPREAD_PER_DEGREE * between_units,
        ]
        terms = np.vstack([design, rng.normal(0, spreads), between_bursts])
        crystal = float(np.clip(rng.normal(0, 7), -20, 20)), rng.normal(0.3, 0.1)
        if not pulling:
            return cls(family, *crystal, terms)
        turns = np.random.default_rng([0, 50]).random(len(table))
        pulls = pulling * table[:, 2] * np.exp(2j * np.pi * turns) * np.isin(list(traits), _PULLED)
        return cls(family, *crystal, terms, Antenna.draw(rng), pulls)

    def ppm(self, warming_c: float = 0) -> float:
        return self.crystal_ppm + self.ppm_per_degree * warming_c

    def traits(
        self, channel: int, warming_c: float = 0, rng: np.random.Generator | None = None
    ) -> dict[str, float]:
        """The true values for one burst; without `rng`, with no scatter."""
        position = band_position(channel)
        change = np.array([1, position, 2 * position**2 - 1, warming_c]) @ self.terms[1:5]
        if self.antenna and self.pulls is not None:
            change += (self.pulls * self.antenna.reflection(channel_center_hz(channel))).real
        if rng is not None:
            change += self.terms[5] * rng.standard_normal(len(change))
        return {
            name: design * math.exp(delta) if trait.relative else design + delta
            for (name, trait), design, delta in zip(
                FAMILIES[self.family].traits.items(),
                self.terms[0].tolist(),
                change.tolist(),
                strict=True,
            )
        }

    def emit(
        self, psdu: bytes, channel: int, rng: np.random.Generator, warming_c: float = 0
    ) -> np.ndarray:
        """Unit-power baseband at RATE_HZ by its own crystal. Chips start after LEAD_CHIPS."""
        traits = self.traits(channel, warming_c, rng)
        chips = native.packet_chips(psdu)
        if FAMILIES[self.family].traits is _IQ:
            samples = _mix_rails(chips, traits)
        else:
            # The deviation is trimmed in three sub-bands.
            step = traits["index_step"] * ((channel - 11) // 5 % 2 * 2 - 1)
            samples = _swing_frequency(chips, traits["index_error"] + step, traits["smoothing_ns"])
        _ramp(samples, traits)
        native.turn_phase(samples, _carrier_phase(len(samples) // SAMPLES_PER_CHIP, traits, rng))
        return samples


def _phasors(phase: np.ndarray) -> np.ndarray:
    """exp(j phase), several times faster than NumPy's complex exp."""
    phasors = np.empty(len(phase), np.complex64)
    phasors.real, phasors.imag = np.cos(phase), np.sin(phase)
    return phasors


def _spread_out(chips: np.ndarray) -> np.ndarray:
    """With the lead and tail, and placed so that each pulse starts one chip early."""
    padded = np.zeros(LEAD_CHIPS + len(chips) + TAIL_CHIPS + _PULSE_CHIPS - 1, np.float32)
    padded[LEAD_CHIPS + _PULSE_CHIPS - 2 :][: len(chips)] = chips
    return padded


def _shape(runs: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    """The samples of one chip period for each run of _PULSE_CHIPS chips."""
    pulse = np.fft.irfft(spectrum).astype(np.float32)
    shaped: np.ndarray = runs @ pulse.reshape(_PULSE_CHIPS, -1)[::-1].copy()
    return shaped.ravel()


_PULSE_SAMPLES = _PULSE_CHIPS * SAMPLES_PER_CHIP
_PULSE_TIME_CHIPS = np.arange(_PULSE_SAMPLES) / SAMPLES_PER_CHIP - 1
_PULSE_HZ = np.fft.rfftfreq(_PULSE_SAMPLES, 1 / RATE_HZ)
_RUN_DIGITS = 3 ** np.arange(_PULSE_CHIPS, dtype=np.float32)
_CODES = np.arange(2 * 3**_PULSE_CHIPS)[:, None]
_RUNS = (_CODES // 2 // _RUN_DIGITS % 3 - 1).astype(np.float32)
_ON_Q = (_CODES + np.arange(1, _PULSE_CHIPS + 1)) % 2 == 1
_RAIL_TRAITS = (*(name for name in _IQ if name not in _COMMON), "am_pm_deg_per_db")
_EARLY_US = np.arange(0, 120, 1e6 / RATE_HZ, dtype=np.float32)
_HALF_SINE = np.fft.rfft(np.sin(np.pi / 2 * np.clip(_PULSE_TIME_CHIPS, 0, 2)))


def _mix_rails(chips: np.ndarray, traits: dict[str, float]) -> np.ndarray:
    codes = np.correlate(_spread_out(chips) + 1, 2 * _RUN_DIGITS).astype(np.intp)
    codes[1::2] += 1
    table = _rail_table(tuple(traits[name] for name in _RAIL_TRAITS))
    return table.take(codes, axis=0).ravel()


@lru_cache(maxsize=512)
def _rail_table(values: tuple[float, ...]) -> np.ndarray:
    """A chip period's samples, for every run of five chips (+1, -1 or none) on either rail."""
    traits = dict(zip(_RAIL_TRAITS, values, strict=True))
    s = 1j * _PULSE_HZ / (traits["corner_mhz"] * 1e6)
    # The filter's own delay is taken out, so that the first chip is where the truth says.
    spectrum = _HALF_SINE / (s**2 + np.sqrt(2) * s + 1) * np.exp(np.sqrt(2) * s)
    skew = np.exp(-2j * np.pi * _PULSE_HZ * traits["skew_ns"] * 1e-9)
    in_phase = _shape(_RUNS * ~_ON_Q, spectrum)
    quadrature = _shape(_RUNS * _ON_Q, spectrum * skew * 10 ** (traits["gain_db"] / 20))
    angle = np.radians(traits["quadrature_deg"])
    leakage = 10 ** (traits["leakage_dbc"] / 20) * np.exp(1j * traits["leakage_rad"])
    samples = np.empty(len(in_phase), np.complex64)
    samples.real = in_phase - quadrature * float(np.sin(angle)) + float(leakage.real)
    samples.imag = quadrature * float(np.cos(angle)) + float(leakage.imag)

    # Rapp's amplifier, driven to its knee, with phase following level.
    level = np.log(samples.real**2 + samples.imag**2 + np.float32(1e-6))
    smoothness = traits["rapp_smoothness"]
    gain = np.exp(np.log(0.5 + 0.5 * np.exp(smoothness * level)) * (-0.5 / smoothness))
    turn = float(np.radians(traits["am_pm_deg_per_db"]) * 10 / np.log(10))
    samples *= _phasors(turn * np.maximum(level, -1)) * gain
    return samples.reshape(-1, SAMPLES_PER_CHIP)


def _swing_frequency(chips: np.ndarray, index_error: float, smoothing_ns: float) -> np.ndarray:
    steps = np.zeros_like(chips)
    steps[1:] = chips[1:] * chips[:-1]
    steps[2::2] *= -1
    rectangle = np.fft.rfft((_PULSE_TIME_CHIPS >= 0) & (_PULSE_TIME_CHIPS < 1))
    smoothing = np.exp(-2 * (np.pi * _PULSE_HZ * smoothing_ns * 1e-9) ** 2)
    runs = np.lib.stride_tricks.sliding_window_view(_spread_out(steps), _PULSE_CHIPS)
    turns = _shape(runs.copy(), rectangle * smoothing)
    phase = (np.cumsum(turns, dtype=float) - turns) * (
        np.pi / 2 / SAMPLES_PER_CHIP * (1 + index_error)
    )
    return _phasors(phase.astype(np.float32))


def _carrier_phase(
    chip_count: int, traits: dict[str, float], rng: np.random.Generator
) -> np.ndarray:
    """At each chip: the synthesizer's recovery from the turn-on, and noise that falls off from
    100 kHz."""
    corner_hz = 100e3
    pole = math.exp(-2 * math.pi * corner_hz / CHIP_RATE_HZ)
    variance = 10 ** (traits["phase_noise_dbc"] / 10) * math.pi * corner_hz
    drive = noise(chip_count // 2 + 1, rng, math.sqrt(2 * variance * (1 - pole**2)))
    phase = signal.lfilter([1.0], [1.0, -pole], drive.view(np.float32)[: chip_count + 1])
    since_on_us = np.arange(chip_count + 1, dtype=np.float32) / 2
    since_on_us += traits["early_us"] - LEAD_CHIPS / 2
    decay = np.exp(np.minimum(np.maximum(since_on_us / -traits["settling_us"], -30), 0))
    swing_rad = 2e-3 * math.pi * traits["settling_khz"] * traits["settling_us"]
    return np.asarray(phase.astype(np.float32) - swing_rad * decay + rng.uniform(0, 2 * math.pi))


def _ramp(samples: np.ndarray, traits: dict[str, float]) -> None:
    ramps = np.maximum(_EARLY_US + (traits["early_us"] - LEAD_CHIPS / 2), 0) / traits["ramp_us"]
    gains = 1 + traits["overshoot"] * np.exp(1 - ramps)
    rising = slice(ramps.searchsorted(np.float32(1)))
    gains[rising] *= np.sin(np.pi / 2 * ramps[rising]) ** 2
    samples[: len(gains)] *= gains
    tail = (TAIL_CHIPS - 1) * SAMPLES_PER_CHIP
    fall = _EARLY_US[:tail] / (traits["ramp_us"] / 2)
    samples[-tail:] *= np.cos(np.pi / 2 * np.minimum(fall, 1)) ** 2
