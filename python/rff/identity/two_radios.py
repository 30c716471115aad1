"""Notices an address that two radios already share when it is enrolled."""

import numpy as np

from ..phy import band_position
from .inputs import Columns
from .priors import PRIOR, SETTLING, STEADY
from .senders import SAME_CARRIER_PPM, carriers_ppm

_TERMS = np.flatnonzero(STEADY | SETTLING)
_DRIFT = PRIOR.drift[_TERMS, 0] ** 2
_FEWEST = 5
_APART = 60
"""Squared distance between the groups, in units of the scatter within them."""


class _Terms:
    """One address's terms, less what one radio may do with the channel and with clipping."""

    def __init__(self, columns: Columns) -> None:
        self._values = columns["impairments"][:, _TERMS].astype(float)
        position = band_position(columns["channel"])
        self._trend = np.column_stack([position**0, position, position**2, columns["clipped"]])
        noise = np.median(columns["impairment_variance"][:, _TERMS], 0)
        self._floor = noise + _DRIFT

    def _unexplained(self, *more: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        design = np.column_stack([self._trend, *more])
        weights = np.linalg.lstsq(design, self._values, rcond=None)[0]
        return self._values - design @ weights, weights[-1]

    def _step(self, other: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        within, step = self._unexplained(other)
        return within, step, np.maximum(within.var(0), self._floor)

    def likeliest_split(self) -> np.ndarray:
        rest, _ = self._unexplained()
        spread = np.maximum(rest.std(0), 2 * np.sqrt(self._floor))
        lead = np.linalg.svd(np.clip(rest / spread, -3, 3), full_matrices=False)[0][:, 0]
        other = lead > (lead.min() + lead.max()) / 2
        for _ in range(5):
            within, step, variance = self._step(other)
            other = (within + np.outer(other - 0.5, step)) @ (step / variance) > 0
        return np.asarray(other)

    def are_apart(self, other: np.ndarray, as_means: bool) -> bool:
        """Burst by burst; or `as_means`, for groups that were not chosen by their terms."""
        _, step, variance = self._step(other)
        if as_means:
            variance = variance * (1 / other.sum() + 1 / (~other).sum()) + _DRIFT / 2
        # The settling terms scatter together, so only the clearest of them counts.
        squares, steady = step**2 / variance, STEADY[_TERMS]
        return bool(squares[steady].sum() + squares[~steady].max() > _APART)


def _by_carrier(columns: Columns) -> np.ndarray:
    """Marks one of two carriers that take turns at one receiver, or else nothing."""
    carriers = carriers_ppm(columns)
    ordered = np.sort(carriers)
    widest = np.diff(ordered)[_FEWEST - 1 : 1 - _FEWEST].argmax() + _FEWEST - 1
    upper = carriers > ordered[widest]
    distinct = ordered[widest + 1] - ordered[widest] > SAME_CARRIER_PPM
    one_receiver = len(set(columns["receiver"])) == 1
    return np.asarray(upper & (distinct and one_receiver and np.diff(upper).sum() >= 2 * _FEWEST))


def second_radio(columns: Columns) -> np.ndarray:
    """Marks the rarer radio's bursts, which are in the order heard; none if there is one radio."""
    count, channels = len(columns["channel"]), columns["channel"]
    if count >= 4 * _FEWEST:
        terms = _Terms(columns)
        for split, as_means in (_by_carrier(columns), True), (terms.likeliest_split(), False):
            other = split if 2 * split.sum() <= count else ~split
            if (
                other.sum() >= max(_FEWEST, 0.03 * count)
                and np.isin(channels[other], channels[~other]).mean() >= 0.5
                and terms.are_apart(other, as_means)
            ):
                return other
    return np.zeros(count, bool)
