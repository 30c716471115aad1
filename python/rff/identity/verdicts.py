"""The verdict on one burst's hardware."""

import math
from typing import TYPE_CHECKING

from ..messages import Frame
from ..messages.stream import Verdict
from .card import Card

if TYPE_CHECKING:
    from .model import Model

LEAST_INFORMATION = 9.0
"""In nats. With less, a burst could hardly have told even another make from the enrolled radio."""
SIMULATED_MODEL = "simulated_model"
_PLAIN_MARGIN = -2.5


def flaw(frame: Frame) -> str | None:
    """Why this burst's fingerprint cannot be trusted, whatever the model."""
    if frame.partial_preamble:
        return "partial_preamble"
    return "interference" if frame.interference else None


def narrow_hz_of(frame: Frame) -> float | None:
    return float(round(frame.narrow_hz)) if frame.narrow_hz > 0 else None


def out_of_range(frame: Frame, card: Card) -> str | None:
    if (card.narrow_hz or frame.narrow_hz > 0) and narrow_hz_of(frame) != card.narrow_hz:
        return "too_narrow"
    if frame.channel not in card.channels:
        return "channel_not_enrolled"
    return "too_weak" if frame.snr_db < card.min_snr_db else None


def obstacle(frame: Frame, model: "Model", allow_simulated: bool) -> str | None:
    """Why this model cannot score this burst."""
    if model.card.origin == "simulated" and not (frame.simulated or allow_simulated):
        return SIMULATED_MODEL
    for name in model.arrays:
        if getattr(frame, name) is None:
            return "missing_input"
    return flaw(frame) or out_of_range(frame, model.card)


def judge(margin: float, information: float) -> tuple[Verdict, str | None]:
    """Verdict and reason, from the score's margin over the device's threshold."""
    if not math.isfinite(margin):
        return "undecided", "no_score"
    if information < LEAST_INFORMATION and margin > _PLAIN_MARGIN:
        return "undecided", "too_weak"
    return ("match" if margin >= 0 else "mismatch"), None
