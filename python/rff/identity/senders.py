"""Finds a second sender whose bursts are each too near the enrolled radio to be telling.

Its bursts all differ in the same way, so their mean shows what noise hides in each. The carrier
offset helps to sort the bursts by sender, but it is the fingerprint that has to differ.
"""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..messages import Frame
from ..phy import channel_center_hz
from .inputs import Columns, to_columns
from .priors import TOLERATED_SIGMA
from .residuals import Residuals, Shift

if TYPE_CHECKING:
    from .model import Model

FEWEST_BURSTS = 4
_WINDOW_BURSTS = 48
_RUN_LENGTHS = (4, 5, 8, 14, 24)
SAME_CARRIER_PPM = 0.75
_TWO_CARRIERS_NATS = 8.0
_SAME_WEATHER_S = 300.0
_UNDRIFTED_SCORE = 1.5
_LOW_SCORE = 1.0
_MOST_SIGMA = 3.5


class Group(NamedTuple):
    evidence: float
    """In nats, less what it took to pick these bursts out."""
    frames: list[Frame]


def carriers_ppm(columns: Columns) -> np.ndarray:
    return np.asarray(1e6 * columns["cfo_hz"] / channel_center_hz(columns["channel"]))


def has_steady_carrier(columns: Columns) -> bool:
    """Whether the carrier offset hardly ever jumps from one of these bursts to the next."""
    return bool(np.mean(np.abs(np.diff(carriers_ppm(columns))) > SAME_CARRIER_PPM) < 0.1)


def _nats(scores: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(TOLERATED_SIGMA - scores, 0) ** 2 / 2)


def _choice_nats(chosen: int, among: int) -> float:
    return math.log(math.comb(among - 1, chosen - 1))


def _by_carrier(bursts: Residuals, on_carrier: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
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
    others = first + np.flatnonzero(np.abs(offsets_ppm[first:]) >= SAME_CARRIER_PPM)
    if len(others) < 2 or np.ptp(offsets_ppm[others]) > SAME_CARRIER_PPM:
        return None
    return others if abs(offsets_ppm[others[0]]) > 1.5 * SAME_CARRIER_PPM else None


def _by_fingerprint(bursts: Residuals) -> Iterator[tuple[np.ndarray, float]]:
    """For a sender that has copied the carrier, or keeps changing its own."""
    members = np.argsort(bursts.scores)[:FEWEST_BURSTS]
    for _ in range(2):
        members = np.flatnonzero(bursts.leanings(members) > 0)
        if len(members) < FEWEST_BURSTS:
            return
    yield members, _choice_nats(len(members), len(bursts.scores) - members[0])


def _nats_beside(bursts: Residuals, members: np.ndarray, others: np.ndarray) -> float:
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
    model: "Model", device: int, frames: Sequence[Frame], shift: Shift | None
) -> Group:
    """Among an address's latest bursts, those that best show one sender who is not enrolled."""
    frames = frames[-_WINDOW_BURSTS:]
    bursts = Residuals(model, device, frames)
    carriers = carriers_ppm(to_columns(frames, ("cfo_hz", "channel")))
    # Each receiver has a reference of its own, so the carriers that others heard are left out.
    carriers[[f.receiver != frames[-1].receiver for f in frames]] = np.nan
    offsets_ppm = carriers - carriers[-1]
    runs = list(_by_carrier(bursts, np.flatnonzero(np.abs(offsets_ppm) < SAME_CARRIER_PPM)))
    if not (choices := [*runs, *_by_fingerprint(bursts)]):
        return Group(0.0, [])
    groups, costs = zip(*choices, strict=True)
    evidence = _nats(bursts.pooled_scores(groups, shift)) - costs
    for number, (members, cost) in enumerate(runs):
        others = _other_carrier(offsets_ppm, members[0])
        brief = frames[-1].time - frames[members[0]].time < _SAME_WEATHER_S
        if others is not None and brief and model.card.devices[device].steady_carrier:
            evidence[number] = max(evidence[number], _nats_beside(bursts, members, others) - cost)
    best = int(evidence.argmax())
    return Group(float(evidence[best]), [frames[n] for n in groups[best]])
