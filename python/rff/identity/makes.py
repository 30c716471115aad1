"""Makes: radios so alike that they show how each other scatter, and how far a stranger lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .curves import UNKNOWN_VARIANCE, Bursts, shared_kernel_weights, shrink
from .inputs import Columns
from .priors import PRIOR, PULSE, SETTLING, sizes, variance

MOST_MAKES = 64
_SAME_MAKE = 30.0
_SAMPLED_DEVICES = 24
_BAND_SHARE = 0.015
"""What varies much from unit to unit is likely to vary across the band too."""
_PRIOR_UNITS = 0.25
_MOST_SPREAD = 16
_APART = 0.3


@dataclass
class Make:
    """Variances are along the axes, which are the terms turned so as to scatter independently."""

    level: np.ndarray
    """A typical unit's terms."""
    rotation: np.ndarray
    scatter: np.ndarray
    between_units: np.ndarray
    """Of the difference between two units."""
    across_band: np.ndarray
    kernel_weights: np.ndarray

    def project(self, prior: np.ndarray, level: np.ndarray) -> np.ndarray:
        """One of PRIOR's pairs along the axes, for a radio with these terms."""
        size = sizes(level)
        # A settling curve mostly grows or shrinks as a whole.
        together = (prior[:, 1] * level * SETTLING) @ self.rotation
        apart = variance(prior, np.where(SETTLING, _APART * size, size))
        return np.asarray(apart @ self.rotation**2 + together**2)


def level_of(columns: Columns) -> np.ndarray:
    """Ideal where a term was never recorded."""
    unknown = columns["impairment_variance"] >= UNKNOWN_VARIANCE
    medians = np.ma.median(np.ma.masked_array(columns["impairments"], unknown, float), axis=0)
    return np.asarray(medians.filled(PRIOR.ideal))


def nearest_make(columns: Columns, levels: Sequence[np.ndarray]) -> int:
    """The place in `levels` of this radio's make; their count if it is of a new one."""
    if not levels:
        return 0
    own, others = level_of(columns), np.array(levels)
    size = np.maximum(sizes(own), sizes(others))
    size[:, SETTLING] = size[:, SETTLING].mean(1, keepdims=True) * 0.5 + 0.5 * size[:, SETTLING]
    noise = np.median(columns["impairment_variance"], 0) + variance(PRIOR.scatter, size)
    allowed = 2 * variance(PRIOR.between_units, size) + 3 * noise / len(columns["channel"])
    distances = np.maximum((own - others) ** 2 / allowed - 2, 0).sum(1)
    if distances.min() > _SAME_MAKE and len(levels) < MOST_MAKES:
        return len(levels)
    return int(distances.argmin())


def _rotation(devices: Sequence[Columns]) -> np.ndarray:
    values = np.vstack([d["impairments"] - level_of(d) for d in devices])
    noise = np.vstack([d["impairment_variance"] for d in devices])
    scale = 1 / np.sqrt(np.median(noise, 0))
    # The median of a squared normal deviate is 0.45.
    restless = np.median(values**2 / noise, 0) > 3 * 0.45
    rotation = np.eye(len(scale))
    for group in SETTLING, PULSE & restless:
        if not 1 < group.sum() < len(values) / 3:
            continue
        scaled = (values * scale)[:, group]
        size = np.linalg.norm(scaled, axis=1, keepdims=True)
        scaled /= np.maximum(size / (3 * np.median(size) + 1e-9), 1)
        axes = scale[group, None] * np.linalg.eigh(scaled.T @ scaled)[1]
        rotation[np.ix_(group, group)] = axes / np.linalg.norm(axes, axis=0)
    return rotation


def _between_units(means: np.ndarray, doubts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """From arrays by device, channel and axis."""
    count = len(means)
    squares = ((means - means.mean(0)) ** 2).sum(0) - doubts.sum(0) * (count - 1) / count
    spread = shrink(2 * squares.mean(0), count - 1, 2 * prior, _PRIOR_UNITS)
    # More than this is two makes that were taken for one.
    return np.minimum(spread, 2 * _MOST_SPREAD * prior)


def fit_make(devices: Sequence[Columns]) -> Make:
    devices = devices[:: len(devices) // _SAMPLED_DEVICES + 1]
    levels = np.array([level_of(columns) for columns in devices])
    unset = np.zeros(levels.shape[1])
    make = Make(np.median(levels, 0), _rotation(devices), unset, unset, unset, unset)
    prior_scatter, prior_units = (
        np.mean([make.project(prior, level) for level in levels], 0)
        for prior in (PRIOR.scatter, PRIOR.between_units)
    )
    medians = (levels @ make.rotation)[:, None]
    make.scatter = prior_scatter
    make.across_band = _BAND_SHARE * _between_units(medians, 0 * medians, prior_units)
    make.across_band += make.project(PRIOR.drift, make.level) / 2

    sample = [Bursts(columns, make) for columns in devices]
    for _ in range(4):
        for bursts in sample:
            bursts.regress()
        make.kernel_weights = shared_kernel_weights(sample)
        curves = [bursts.curve(make.kernel_weights) for bursts in sample]
        total, weight = np.sum([b.excess(*c) for b, c in zip(sample, curves, strict=True)], axis=0)
        make.scatter = shrink(total, weight, prior_scatter, 2)
        for bursts, (mean, _) in zip(sample, curves, strict=True):
            bursts.reweigh(make.scatter, mean[bursts.slots[bursts.slot_of]])

    means, doubts = np.swapaxes(curves, 0, 1)
    make.between_units = _between_units(means, doubts, prior_units)
    return make


def sort_into_makes(devices: Sequence[Columns], makes: list[Make]) -> list[int]:
    """Each device's place in `makes`, to which new ones are added. The rest do not change."""
    levels = [make.level for make in makes]
    members: list[list[Columns]] = [[] for _ in makes]
    places = []
    for columns in devices:
        place = nearest_make(columns, levels)
        if place == len(levels):
            levels.append(level_of(columns))
            members.append([])
        members[place].append(columns)
        if place >= len(makes):
            levels[place] += (level_of(columns) - levels[place]) / len(members[place])
        places.append(place)
    makes += map(fit_make, members[len(makes) :])
    return places
