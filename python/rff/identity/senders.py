"""Finds a second sender whose bursts are each too near the enrolled radio to be telling.

Its bursts all differ in the same way, so their mean shows what noise hides in each. The carrier
offset helps to sort the bursts by sender, but it is the fingerprint that has to differ.
"""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..phy import Message, channel_center_hz
from .inputs import Columns, to_columns
from .priors import TOLERATED_SIGMA

if TYPE_CHECKING:
    from .model import Model

FEWEST_BURSTS = 4
_WINDOW_BURSTS = 48
_RUN_LENGTHS = (4, 5, 8, 14, 24)
_SAME_CARRIER_PPM = 0.75
_TWO_CARRIERS_NATS = 8.0
_UNDRIFTED_SCORE = 1.5
_LOW_SCORE = 1.0
_MOST_SIGMA = 3.5
_OUTLIER_SIGMA = 3.0


class Group(NamedTuple):
    evidence: float
    """In nats, less what it took to pick these bursts out."""
    frames: list[Message]


class Bursts:
    """Bursts under one address, as differences from its enrolled radio."""

    def __init__(self, model: "Model", device: int, frames: Sequence[Message]) -> None:
        self._model, self._device = model, device
        self._columns = to_columns(frames, model.columns)
        results = model.run(self._columns, np.full(len(frames), device))
        self.all, self.scores = np.arange(len(frames)), results["scores"]
        self.residuals, self.tolerances = results["residuals"], results["tolerances"]

    def mean(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the residuals, with outliers reined in, and each member's share in it."""
        residuals, tolerances = self.residuals[members], self.tolerances[members]
        shares = 1 / tolerances
        shares /= shares.sum(0)
        ordered = np.sort(residuals, 0)
        middle = (ordered[len(members) // 2] + ordered[(len(members) - 1) // 2]) / 2
        reach = _OUTLIER_SIGMA * np.sqrt(tolerances)
        return (shares * np.clip(residuals, middle - reach, middle + reach)).sum(0), shares

    def direction(self, members: np.ndarray) -> np.ndarray:
        """Their mean, in the terms where it stands out of the noise."""
        mean, shares = self.mean(members)
        return np.asarray(mean * (mean**2 > 4 * (shares**2 * self.tolerances[members]).sum(0)))

    def leanings(self, members: np.ndarray) -> np.ndarray:
        """By how many nats each burst is more like these than like the enrolled radio."""
        mean = self.direction(members)
        return np.asarray(((self.residuals - mean / 2) * mean / self.tolerances).sum(1))

    def _as_one(self, members: np.ndarray) -> Columns:
        mean, shares = self.mean(members)
        columns = self._columns
        # It stands on the channel that is least well known.
        enrolled = self._model.card.devices[self._device].channels
        anchor = members[np.abs(columns["channel"][members, None] - enrolled).min(1).argmax()]
        return {
            "impairments": columns["impairments"][anchor] - self.residuals[anchor] + mean,
            "impairment_variance": (shares**2 * columns["impairment_variance"][members]).sum(0),
            "channel": columns["channel"][anchor],
            "clipped": columns["clipped"][members].max(),
            "psdu_bytes": columns["psdu_bytes"][members].mean(),
        }

    def pooled_scores(
        self, groups: Sequence[np.ndarray], shift: "Shift | None", forgiving: bool = True
    ) -> np.ndarray:
        """Of each group's mean, as it is or less the shift, whichever fits better."""
        rows = [self._as_one(members) for members in groups]
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        claimed, counts = np.full(len(rows), self._device), np.array(list(map(len, groups)))
        trials = [columns, *([shift.removed_from(columns)] if shift else [])]
        return np.max([self._model.run(t, claimed, counts, forgiving)["scores"] for t in trials], 0)

    def shift(self, members: np.ndarray) -> "Shift":
        return Shift(self.mean(members)[0], 1 / (1 / self.tolerances[members]).sum(0))


class Shift(NamedTuple):
    """What weather or a changed receiver adds to every burst, and that estimate's variance."""

    terms: np.ndarray
    variance: np.ndarray

    def removed_from(self, columns: Columns) -> Columns:
        return {
            **columns,
            "impairments": columns["impairments"] - self.terms,
            "impairment_variance": columns["impairment_variance"] + self.variance,
        }


def _carriers_ppm(columns: Columns) -> np.ndarray:
    return np.asarray(1e6 * columns["cfo_hz"] / channel_center_hz(columns["channel"]))


def has_steady_carrier(columns: Columns) -> bool:
    """Whether the carrier offset hardly ever jumps from one of these bursts to the next."""
    return bool(np.mean(np.abs(np.diff(_carriers_ppm(columns))) > _SAME_CARRIER_PPM) < 0.1)


def _nats(scores: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(TOLERATED_SIGMA - scores, 0) ** 2 / 2)


def _choice_nats(chosen: int, among: int) -> float:
    return math.log(math.comb(among - 1, chosen - 1))


def _by_carrier(bursts: Bursts, on_carrier: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """The latest bursts on one carrier, and the cost of choosing them."""
    for length in sorted({min(length, len(on_carrier)) for length in _RUN_LENGTHS}):
        if length < FEWEST_BURSTS:
            return
        run = on_carrier[-length:]
        alike = run[bursts.leanings(run)[run] > -3]
        if len(alike) == length or (bursts.scores[run] < _LOW_SCORE).sum() >= FEWEST_BURSTS:
            yield run, 0.0
        if FEWEST_BURSTS <= len(alike) < length:
            yield alike, _choice_nats(len(alike), length)


def _other_carrier(offsets_ppm: np.ndarray, first: int) -> np.ndarray | None:
    """The bursts of one other carrier that has taken turns with the last since then.

    One radio's carrier drifts, but does not go back and forth between two values.
    """
    others = first + np.flatnonzero(np.abs(offsets_ppm[first:]) >= _SAME_CARRIER_PPM)
    if len(others) < 2 or np.ptp(offsets_ppm[others]) > _SAME_CARRIER_PPM:
        return None
    return others if abs(offsets_ppm[others[0]]) > 1.5 * _SAME_CARRIER_PPM else None


def _by_fingerprint(bursts: Bursts) -> Iterator[tuple[np.ndarray, float]]:
    """For a sender that has copied the carrier, or keeps changing its own."""
    members = np.argsort(bursts.scores)[:FEWEST_BURSTS]
    for _ in range(2):
        members = np.flatnonzero(bursts.leanings(members) > 0)
        if len(members) < FEWEST_BURSTS:
            return
    yield members, _choice_nats(len(members), len(bursts.scores) - members[0])


def _nats_beside(bursts: Bursts, members: np.ndarray, others: np.ndarray) -> float:
    """Where another carrier's bursts show how far the enrolled radio has really drifted."""
    own, theirs = bursts.pooled_scores([members, others], None, forgiving=False)
    if theirs < _UNDRIFTED_SCORE or bursts.leanings(members)[others].sum() > 0:
        scores = bursts.pooled_scores([members], bursts.shift(others), forgiving=False)
        return float(_nats(scores)[0]) + _TWO_CARRIERS_NATS / 2
    # Two radios may differ one way on one channel, and the other way on another.
    sigmas = np.minimum(TOLERATED_SIGMA - bursts.scores[members], _MOST_SIGMA)
    together = (sigmas - 1).sum() / math.sqrt(len(members))
    return float(_nats(min(own, TOLERATED_SIGMA - together))) + _TWO_CARRIERS_NATS


def strangest_group(
    model: "Model", device: int, frames: Sequence[Message], shift: Shift | None
) -> Group:
    """Among an address's latest bursts, those that best show one sender who is not enrolled."""
    frames = frames[-_WINDOW_BURSTS:]
    bursts = Bursts(model, device, frames)
    carriers_ppm = _carriers_ppm(to_columns(frames, ("cfo_hz", "channel")))
    # Each receiver has a reference of its own, so the carriers that others heard are left out.
    carriers_ppm[[f.get("receiver") != frames[-1].get("receiver") for f in frames]] = np.nan
    offsets_ppm = carriers_ppm - carriers_ppm[-1]
    runs = list(_by_carrier(bursts, np.flatnonzero(np.abs(offsets_ppm) < _SAME_CARRIER_PPM)))
    if not (choices := [*runs, *_by_fingerprint(bursts)]):
        return Group(0.0, [])
    groups, costs = zip(*choices, strict=True)
    evidence = _nats(bursts.pooled_scores(groups, shift)) - costs
    for number, (members, cost) in enumerate(
        runs if model.card.devices[device].steady_carrier else ()
    ):
        if (others := _other_carrier(offsets_ppm, members[0])) is not None:
            evidence[number] = max(evidence[number], _nats_beside(bursts, members, others) - cost)
    best = int(evidence.argmax())
    return Group(float(evidence[best]), [frames[n] for n in groups[best]])
