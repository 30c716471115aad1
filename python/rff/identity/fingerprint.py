"""What one enrolled radio sends on each channel, and how far from that it may be."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..phy import CHANNELS
from .curves import Bursts, cautious, shrink
from .inputs import Columns
from .makes import Make
from .priors import LEAKAGE, PRIOR, sizes

# Weather moves the very things that differ between units. These are shares of that difference.
_DRIFT_SHARE = 0.05
_SEASONAL_SHARE = 0.08
_SEASONAL_FACTOR = 0.25
_LEAKAGE_DRIFT = np.array([1.0, 3.5])
"""Scoring reads the leakage's two axes as a change of size and a turn, which drifts far more."""


@dataclass
class Fingerprint:
    """Along the axes of its make."""

    mean: np.ndarray
    """By channel and axis, as are `variance` and `seasonal`."""
    variance: np.ndarray
    """First for a burst that is not clipped, then for one that is."""
    seasonal: np.ndarray
    """The further variance of errors that repeat in burst after burst: from a much warmer or
    colder day, and from a channel far from those enrolled."""
    scatter: np.ndarray
    unheard: np.ndarray
    """The further variance of channels that were not enrolled."""


def _drifting_spread(make: Make, level: np.ndarray) -> np.ndarray:
    """Where units' leakage points every way, its phase is the loosest of all."""
    spread = make.between_units.copy()
    scattered = spread[LEAKAGE].sum() / 2
    looseness = scattered / (scattered + (make.level[LEAKAGE] ** 2).sum())
    spread[LEAKAGE] = (_LEAKAGE_DRIFT * (0.1 + 0.9 * looseness) * sizes(level)[LEAKAGE]) ** 2
    return spread


def hidden_variance(channels: Collection[int], make: Make) -> np.ndarray:
    """By channel and axis, the variance of a local change that the enrolled `channels` would
    miss, such as a sub-band with its own trim or an antenna's resonance.

    In a gap of n unenrolled channels it is min(x, x^2) times that between two units, where
    x = (n - 1) / 3.
    """
    gap_sizes = []
    for is_enrolled, group in groupby(CHANNELS, set(channels).__contains__):
        size = len(list(group))
        gap_sizes += [0 if is_enrolled else size] * size
    x = np.maximum(np.array(gap_sizes) - 1, 0) / 3
    return np.outer(np.minimum(x, x**2), make.between_units)


def fit_fingerprint(columns: Columns, make: Make) -> Fingerprint:
    bursts = Bursts(columns, make)
    for _ in range(3):
        bursts.regress()
        mean, doubt = bursts.curve(make.kernel_weights)
        scatter = shrink(*bursts.excess(mean, doubt), make.scatter, 12)
        bursts.reweigh(scatter, mean[bursts.slots[bursts.slot_of]])

    level = mean.mean(0) @ np.linalg.inv(make.rotation)
    level = np.where(bursts.known.any(0), level, PRIOR.ideal)
    drift, spread = make.project(PRIOR.drift, level), _drifting_spread(make, level)
    settled = doubt + drift + _DRIFT_SHARE**2 * spread
    clipping = make.project(PRIOR.clipping, level)
    clipped = float(np.mean(columns["clipped"]))
    # Clipped bursts differ among themselves too, with the depth of the clipping.
    variance = np.stack([settled + clipped**2 * clipping, settled + (1 - 0.6 * clipped) * clipping])
    extrapolation = np.maximum(doubt - 2 * doubt.min(0), 0)
    seasonal = _SEASONAL_FACTOR * drift + _SEASONAL_SHARE**2 * spread + 4 * extrapolation
    widened = bursts.curve(cautious(make.kernel_weights))[1]
    unheard = np.maximum(widened - 2 * doubt, hidden_variance(columns["channel"].tolist(), make))
    return Fingerprint(mean, variance, seasonal, scatter, unheard)
