"""Notices an address that two radios already share when it is enrolled."""

import numpy as np

from ..phy import band_position
from .inputs import Columns
from .priors import PRIOR, SETTLING, STEADY

_TERMS = np.flatnonzero(STEADY | SETTLING)
_FEWEST = 5
_APART = 60
"""Squared distance between the groups, in units of the scatter within them."""


def second_radio(columns: Columns) -> np.ndarray:
    """Marks the bursts of the rarer radio; marks none if they all look like one."""
    values = columns["impairments"][:, _TERMS].astype(float)
    count = len(values)
    nobody = np.zeros(count, bool)
    if count < 4 * _FEWEST:
        return nobody
    position = band_position(columns["channel"])
    # One radio may change with the channel, and with clipping.
    trend = np.column_stack([np.ones(count), position, position**2, columns["clipped"]])
    floor = np.median(columns["impairment_variance"][:, _TERMS], 0) + PRIOR.drift[_TERMS, 0] ** 2

    def unexplained(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = np.linalg.lstsq(design, values, rcond=None)[0]
        return values - design @ weights, weights[-1]

    rest, _ = unexplained(trend)
    spread = np.maximum(rest.std(0), 2 * np.sqrt(floor))
    lead = np.linalg.svd(np.clip(rest / spread, -3, 3), full_matrices=False)[0][:, 0]
    other = lead > (lead.min() + lead.max()) / 2
    for _ in range(5):
        within, step = unexplained(np.column_stack([trend, other]))
        variance = np.maximum(within.var(0), floor)
        other = (within + np.outer(other - 0.5, step)) @ (step / variance) > 0
    if 2 * other.sum() > count:
        other = ~other

    shared_channels = np.isin(columns["channel"][other], columns["channel"][~other])
    if other.sum() < max(_FEWEST, 0.03 * count) or shared_channels.mean() < 0.5:
        return nobody
    # The settling terms scatter together, so only the clearest of them counts.
    squares, steady = step**2 / variance, STEADY[_TERMS]
    return other if squares[steady].sum() + squares[~steady].max() > _APART else nobody
