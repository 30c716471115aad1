"""The verdict on one burst."""

import math

from ..messages import Frame
from .card import Card

LEAST_INFORMATION = 9.0
"""In nats. With less, a burst could hardly have told even another make from the enrolled radio."""
_PLAIN_MARGIN = -2.5


def flaw(frame: Frame) -> str | None:
    """Why this burst's fingerprint cannot be trusted, whatever the model."""
    if frame.partial_preamble:
        return "partial_preamble"
    return "interference" if frame.interference else None


def out_of_range(frame: Frame, card: Card) -> str | None:
    if frame.channel not in card.channels:
        return "channel_not_enrolled"
    return "too_weak" if frame.snr_db < card.min_snr_db else None


def judge(margin: float, information: float) -> tuple[str, str | None]:
    """Verdict and reason, from the score's margin over the device's threshold."""
    if not math.isfinite(margin):
        return "undecided", "no_score"
    if information < LEAST_INFORMATION and margin > _PLAIN_MARGIN:
        return "undecided", "too_weak"
    return ("match" if margin >= 0 else "mismatch"), None
