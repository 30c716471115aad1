"""Notices an address that two radios already share when it is enrolled."""

import numpy as np

from ..phy import band_position, channel_center_hz
from .inputs import Columns
from .priors import LEAKAGE, PRIOR, SETTLING, STEADY

_TERMS = np.flatnonzero(STEADY | SETTLING)
_DRIFT = PRIOR.drift[_TERMS, 0] ** 2
_FEWEST = 5
_APART = 60
"""Squared distance between the groups, in units of the scatter within them."""
_SEASONS = 2.0
_SAME_CARRIER_PPM = 0.75
_SESSION_GAP_S, _MOST_SESSIONS = 1800.0, 12


def carriers_ppm(columns: Columns) -> np.ndarray:
    return np.asarray(1e6 * columns["cfo_hz"] / channel_center_hz(columns["channel"]))


def _sessions(columns: Columns) -> np.ndarray:
    """Numbers the sittings. One ends at a long pause, or where a recording's time starts again."""
    numbers = np.zeros(len(columns["time"]), int)
    for receiver in np.unique(columns["receiver"]):
        heard = columns["receiver"] == receiver
        steps_s = np.diff(columns["time"][heard], prepend=np.inf)
        is_new = (steps_s < -0.1) | (steps_s > max(_SESSION_GAP_S, 20 * np.median(steps_s)))
        numbers[heard] = numbers.max() + np.minimum(np.cumsum(is_new), _MOST_SESSIONS)
    return numbers


class _Terms:
    """One address's terms, less what one radio may do with the channel, with clipping, and with
    the weather from one sitting to the next."""

    def __init__(self, columns: Columns, sessions: np.ndarray | None = None) -> None:
        self._values = columns["impairments"][:, _TERMS].astype(float)
        position = band_position(columns["channel"])
        levels = position**0 if sessions is None else np.equal.outer(sessions, np.unique(sessions))
        self._trend = np.column_stack([levels, position, position**2, columns["clipped"]])
        self._noise = columns["impairment_variance"][:, _TERMS] + _DRIFT
        self._floor = np.median(self._noise, 0)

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

    def are_apart(self, other: np.ndarray, as_means: bool, seasons: bool = False) -> bool:
        """Burst by burst; or `as_means`, for groups that were not chosen by their terms."""
        within, step, variance = self._step(other)
        # Weak or faded bursts scatter more, and a split by the terms gathers them in one group.
        variance = np.max([variance, within[other].var(0), np.median(self._noise[other], 0)], 0)
        if as_means:
            variance = variance * (1 / other.sum() + 1 / (~other).sum()) + _DRIFT / 2
        if seasons:  # which may also turn the leakage's phase by any angle
            variance = np.where(LEAKAGE[_TERMS], np.inf, variance + _SEASONS * _DRIFT)
        # The settling terms scatter together, so only the clearest of them counts.
        squares, steady = step**2 / variance, STEADY[_TERMS]
        return bool(squares[steady].sum() + squares[~steady].max() > _APART)


def _by_carrier(columns: Columns, sessions: np.ndarray) -> np.ndarray:
    """Marks one of two carriers that take turns, or else nothing."""
    carriers = carriers_ppm(columns)
    for session in np.unique(sessions):
        carriers[sessions == session] -= np.quantile(carriers[sessions == session], 0.1)
    ordered = np.sort(carriers)
    widest = np.diff(ordered)[_FEWEST - 1 : 1 - _FEWEST].argmax() + _FEWEST - 1
    upper = carriers > ordered[widest]
    distinct = ordered[widest + 1] - ordered[widest] > _SAME_CARRIER_PPM
    return np.asarray(upper & (distinct and np.diff(upper).sum() >= 2 * _FEWEST))


def second_radio(columns: Columns, across_sessions: bool = False) -> np.ndarray:
    """Marks the rarer radio's bursts, which are in the order heard; none if there is one radio.

    A change from one sitting to the next is put down to the season if weather could have made
    it, unless `across_sessions`.
    """
    count, channels = len(columns["channel"]), columns["channel"]
    if count >= 4 * _FEWEST:
        sessions = _sessions(columns)
        terms = _Terms(columns, None if across_sessions else sessions)
        splits = [
            (terms, _by_carrier(columns, sessions), True, False),
            (terms, terms.likeliest_split(), False, False),
        ]
        if not across_sessions and np.ptp(sessions):
            whole = _Terms(columns)
            splits.append((whole, whole.likeliest_split(), False, True))
        for judge, split, as_means, seasons in splits:
            other = split if 2 * split.sum() <= count else ~split
            if (
                other.sum() >= max(_FEWEST, 0.03 * count)
                and np.isin(channels[other], channels[~other]).mean() >= 0.5
                and judge.are_apart(other, as_means, seasons)
            ):
                return other
    return np.zeros(count, bool)


def are_one_radio(first: Columns, second: Columns) -> bool:
    """Whether two addresses' mean impairments agree within their noise and drift."""
    both = {name: np.concatenate([first[name], second[name]]) for name in first}
    is_second = np.arange(len(both["channel"])) >= len(first["channel"])
    return not _Terms(both).are_apart(is_second, as_means=True)
