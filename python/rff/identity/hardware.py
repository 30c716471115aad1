"""The hardware witness: a sender's impairments, followed through slow drift.

Along each axis of its make, a frame's residual against the enrolled fingerprint is

    r = drift + bias[channel, clipped] + noise,

with Student's t noise. Drift and biases are followed by one Kalman filter for each axis.
"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .parameters import Parameters
from .priors import PRIOR, STEADY

_FREEDOM = PRIOR.freedom.astype(np.float32)
_TRACKED = (PRIOR.freedom > 2).astype(np.float32)
"""Power before and after the frame follows the path's fades, so only verdicts weigh it."""
_HALF_EXPONENTS = _TRACKED * (_FREEDOM + 1) / 2
_OUTLIER_VARIANCE = 9.0
_AT_THE_EDGES = (~STEADY).astype(np.float32)
"""A gap in the samples can cut a burst's start and leave its FCS good, and not every driver marks
its gaps. So these terms may be anybody's, in one frame."""
_FAR_SIGMA = 4.0
_MOST_SIGMA = 2.5
"""An innovation is cut to this, so one frame moves a track little."""
_DRIFT_LIMIT_SIGMA = 8.0
"""Of a season's drift. However slowly an attacker shifts, the track goes no further."""
_UPDATE_INTERVAL_S = 1.0
_BIAS_MEMORY = 0.02


class Spreads(NamedTuple):
    """Variances along the axes, for one enrolled device."""

    start: np.ndarray
    """Of the enrolled fingerprint's error that all channels share."""
    season: np.ndarray
    same_make: np.ndarray
    """Of the difference between two units."""
    any_make: np.ndarray
    across_band: np.ndarray
    """Of that difference's change from channel to channel."""


class HardwareReading(NamedTuple):
    """From the ONNX graph."""

    cell: int
    """2 * channel + clipped."""
    residual: np.ndarray
    noise: np.ndarray
    bias_variance: np.ndarray
    """What the enrolment leaves open about this cell's bias."""
    spreads: Spreads


def log_densities(errors: np.ndarray, variances: np.ndarray) -> list[float]:
    """Of independent Student's t errors, up to a constant: one for each row of `variances`."""
    penalties = np.log1p(errors * errors / (_FREEDOM * variances)) @ _HALF_EXPONENTS
    return list((-penalties - 0.5 * np.log(variances) @ _TRACKED).tolist())


def log_add(first: float, second: float) -> float:
    """log(exp(first) + exp(second))."""
    high, low = (first, second) if first > second else (second, first)
    return high + math.log1p(math.exp(low - high)) if low > -math.inf else high


def _with_outliers(usual: float, noisy: float, parameters: Parameters) -> float:
    share = parameters.hardware_outlier_share
    return log_add(usual, noisy + math.log(share)) if share else usual


def _limited(errors: np.ndarray, variance: np.ndarray) -> np.ndarray:
    reach = _MOST_SIGMA * np.sqrt(variance)
    return np.asarray(np.minimum(np.maximum(errors, -reach), reach))


class Innovation(NamedTuple):
    """One frame against the honest track."""

    unbiased: np.ndarray
    """The residual less the cell's bias."""
    variance: np.ndarray
    """Of the noise and of that bias."""
    honest: float
    """Log densities under the honest hypothesis, and for strangers not heard before."""
    same_make: float
    any_make: float
    honest_or_cut: float
    """For a rival's first frame. A later one that repeats its fault is no accident."""


@dataclass
class HardwareTrack:
    drift: np.ndarray
    drift_variance: np.ndarray
    center: np.ndarray
    """What the drift is limited about: zero, unless the receiver has been changed."""
    biases: dict[int, np.ndarray] = field(default_factory=dict)
    """By cell: the bias, and its variance as a share of the enrolment's."""
    time_s: float = -1e18
    updates: int = 0

    @classmethod
    def fresh(cls, spreads: Spreads) -> "HardwareTrack":
        zero = np.zeros_like(spreads.season)
        return cls(zero, spreads.start + spreads.season, zero)

    @property
    def is_new(self) -> bool:
        return self.updates <= 2

    def copy(self) -> "HardwareTrack":
        return replace(self, biases=dict(self.biases))

    def _variance_at(self, time_s: float, spreads: Spreads, parameters: Parameters) -> np.ndarray:
        seasons = abs(time_s - self.time_s) / parameters.hardware_drift_s if self.updates else 0.0
        return np.asarray(self.drift_variance + min(seasons, 1.0) * spreads.season)

    def innovation(
        self, reading: HardwareReading, time_s: float, parameters: Parameters
    ) -> Innovation:
        unbiased, variance = reading.residual, reading.noise + reading.bias_variance
        if (bias := self.biases.get(reading.cell)) is not None:
            unbiased, variance = unbiased - bias[0], reading.noise + reading.bias_variance * bias[1]
        spreads = reading.spreads
        honest = variance + self._variance_at(time_s, spreads, parameters)
        rows = np.array(
            [
                honest,
                _OUTLIER_VARIANCE * honest,
                honest + spreads.any_make * _AT_THE_EDGES,
                honest + spreads.same_make,
                honest + spreads.any_make,
            ]
        )
        usual, noisy, cut, same_make, any_make = log_densities(unbiased - self.drift, rows)
        density, or_cut = (
            _with_outliers(usual, d, parameters) for d in (noisy, log_add(noisy, cut))
        )
        return Innovation(unbiased, variance, density, same_make, any_make, or_cut)

    def starts_far(self, seen: Innovation) -> bool:
        """Whether a link's first frames have a term far out. Only repeats can tell that from an
        outlier, and there is no earlier carrier to help."""
        if not self.is_new:
            return False
        variance = seen.variance + self.drift_variance
        return bool(((seen.unbiased - self.drift) ** 2 > _FAR_SIGMA**2 * variance).any())

    def is_due(self, time_s: float) -> bool:
        """Drift is slow, so once it has settled the track takes at most one frame a second."""
        return self.updates < 30 or abs(time_s - self.time_s) >= _UPDATE_INTERVAL_S

    def follow(self, reading: HardwareReading, time_s: float, parameters: Parameters) -> None:
        spreads = reading.spreads
        bias = self.biases.get(reading.cell)
        if bias is None:
            bias = np.array([np.zeros_like(self.drift), np.ones_like(self.drift)])
        drift_variance = self._variance_at(time_s, spreads, parameters)
        bias_variance = reading.bias_variance * bias[1]
        total = reading.noise + bias_variance + drift_variance
        errors = reading.residual - bias[0] - self.drift
        weighted = _limited(errors, total) / total
        if not self.updates:  # between seasons one term, such as the leakage's phase, may go far
            worst = np.argmax(errors * errors / total)
            weighted[worst] = errors[worst] / total[worst]

        reach = _DRIFT_LIMIT_SIGMA * np.sqrt(spreads.start + spreads.season + 0.01 * self.center**2)
        drift = self.drift + drift_variance * weighted
        self.drift = np.minimum(np.maximum(drift, self.center - reach), self.center + reach)
        self.drift_variance = drift_variance * (1 - drift_variance / total)
        # A bias returns to the enrolled value unless it is seen again: rooms change.
        self.biases[reading.cell] = np.array(
            [
                (bias[0] + bias_variance * weighted) * (1 - _BIAS_MEMORY),
                bias[1] * (1 - bias_variance / total) * (1 - 2 * _BIAS_MEMORY) + 2 * _BIAS_MEMORY,
            ]
        )
        self.time_s, self.updates = time_s, self.updates + 1

    def loosen(self, spreads: Spreads, seasons: float) -> None:
        """After a sign that the temperature has jumped."""
        self.drift_variance = self.drift_variance + min(seasons, 1.0) * spreads.season


@dataclass
class OtherHardware:
    """The posterior of a second sender's offset from the enrolled fingerprint."""

    offset: np.ndarray
    variance: np.ndarray

    @classmethod
    def after(cls, first: Innovation, track: HardwareTrack, spreads: Spreads) -> "OtherHardware":
        prior = spreads.same_make if first.same_make > first.any_make else spreads.any_make
        prior = prior + track.drift_variance
        if track.is_new:  # real makes can differ in a term by far more than the estimates say
            squares = (first.unbiased - track.drift) ** 2
            prior = np.where(squares > _FAR_SIGMA**2 * (prior + first.variance), squares, prior)
        gain = prior / (prior + first.variance)
        return cls(track.drift + gain * (first.unbiased - track.drift), prior * (1 - gain))

    def log_density(self, seen: Innovation, spreads: Spreads, parameters: Parameters) -> float:
        variance = seen.variance + self.variance + spreads.across_band
        rows = np.array([variance, _OUTLIER_VARIANCE * variance])
        usual, noisy = log_densities(seen.unbiased - self.offset, rows)
        return _with_outliers(usual, noisy, parameters)

    def follow(self, seen: Innovation, spreads: Spreads) -> None:
        total = seen.variance + self.variance + spreads.across_band
        gain = self.variance / total
        self.offset = self.offset + gain * _limited(seen.unbiased - self.offset, total)
        self.variance = self.variance * (1 - gain) + 0.02 * np.minimum(
            seen.variance, spreads.same_make
        )
