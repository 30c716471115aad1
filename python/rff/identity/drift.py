"""How much of a mismatch may be drift of the genuine radio, and so is no evidence."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..phy import Message
from .inputs import to_columns
from .priors import LEAKAGE

if TYPE_CHECKING:
    from .model import Model

_MOST_TURN_RAD = 0.7
_FEWEST_MATCHES = 2


def _turn_shift(impairments: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Carrier leakage turns with temperature by far more than it grows or shrinks."""
    measured = complex(*impairments[LEAKAGE])
    expected = measured - complex(*residuals[LEAKAGE])
    turn = np.clip(np.angle(measured * expected.conjugate()), -_MOST_TURN_RAD, _MOST_TURN_RAD)
    explained = measured * (1 - np.exp(-1j * turn))
    shift = np.zeros(len(impairments))
    shift[LEAKAGE] = explained.real, explained.imag
    return shift


def score_beyond_drift(
    model: "Model", frame: Message, device: int, matches: Sequence[Message]
) -> float:
    """The score to pool for a mismatch.

    With no recent `matches` of the address, any likely drift is forgiven. With some, they
    show how far the radio has really drifted, and little more than that is.
    """
    columns = to_columns([frame, *matches], model.columns)
    results = model.run(columns, np.full(1 + len(matches), device))
    residuals, weights = results["residuals"], 1 / results["tolerances"][1:]

    shifts = [np.zeros(len(LEAKAGE)), _turn_shift(frame["impairments"], residuals[0])]
    doubts = [np.zeros(len(LEAKAGE))] * 2
    if len(matches) >= _FEWEST_MATCHES:
        # Bursts that matched understate a drift, as those that showed it best did not match.
        drift = (weights * residuals[1:]).sum(0) / weights.sum(0)
        shifts += [drift, 2 * drift]
        doubts += [2 / weights.sum(0)] * 2
    trials = to_columns([frame] * len(shifts), model.columns)
    trials["impairments"] = trials["impairments"] - shifts
    trials["impairment_variance"] = trials["impairment_variance"] + doubts
    scored = model.run(trials, np.full(len(shifts), device))
    forgiving = float(scored["pooling_scores"][:2].max())
    # Between channels that were not both enrolled, a difference need not be drift.
    enrolled = model.card.devices[device].channels
    if len(shifts) == 2 or min(abs(frame["channel"] - channel) for channel in enrolled) > 1:
        return forgiving
    return min(forgiving, float(scored["scores"][2:].max()))
