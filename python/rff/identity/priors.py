"""What is assumed of each impairment until a site's own bursts say more."""

from typing import Any, NamedTuple

import numpy as np

from ..phy import IMPAIRMENT_NAMES

TOLERATED_SIGMA = 2.0
"""A site model's score is this, less the burst's deviation."""


class Group(NamedTuple):
    """Pairs are standard deviations: in the term's unit, and as a share of the term's size.

    Fields are of one group, or arrays over the terms in PRIOR.
    """

    label: Any
    ideal: Any
    scatter: Any
    """From burst to burst, beyond the noise."""
    between_units: Any
    between_makes: Any
    drift: Any
    """With the weather, and when a radio is moved."""
    clipping: Any
    """When the receiver clips on one day and not on another."""
    freedom: Any = 14
    """Of the Student's t that errors follow; low where interference makes outliers."""


def _steady(label: str, between_units: tuple[float, float], drift: float) -> Group:
    return Group(label, 0, (2e-3, 0.02), between_units, (8e-3, 0), (drift, 0.01), (4e-3, 0.25))


def _outside(label: str) -> Group:
    return Group(label, 0, (0.01, 0.1), (0.005, 0.1), (0.1, 0), (0.015, 0.05), (0.15, 0.5), 2)


_GROUPS = {
    "image": _steady("I/Q balance", (3e-3, 0.1), 3e-4),
    "image_slope": _steady("I/Q balance", (1.5e-3, 0.1), 6e-4),
    "image_curve": _steady("I/Q balance", (1e-3, 0.1), 6e-4),
    "cubic": _steady("pulse shape", (1e-3, 0.1), 6e-4),
    "leakage": _steady("carrier leakage", (1e-3, 0.7), 3e-4),
    "modulation": Group(
        "modulation index", 0, (5e-4, 0), (2e-3, 0.5), (5e-3, 0), (1e-4, 0), (5e-4, 0)
    ),
    "phase": Group("phase noise", 0, (1e-6, 0.2), (1e-5, 0.3), (0, 1), (1e-5, 0.05), (0, 0.5), 6),
    "settling": Group(
        "carrier settling", 0, (0.03, 0.05), (0.01, 0.25), (0.1, 0), (0.004, 0.01), (0.03, 0.05), 6
    ),
    "ramp": Group(
        "power ramp", 1, (0.01, 0.1), (0.004, 0.1), (0.1, 0), (0.008, 0.05), (0.04, 1), 4
    ),
    "lead": _outside("carrier before the preamble"),
    "tail": _outside("power after the frame"),
}
_KINDS = np.array(
    [max((kind for kind in _GROUPS if name.startswith(kind)), key=len) for name in IMPAIRMENT_NAMES]
)
PRIOR = Group(*map(np.array, zip(*(_GROUPS[kind] for kind in _KINDS), strict=True)))

STEADY = ~np.isin(_KINDS, ["settling", "ramp", "lead", "tail"])
"""Measured over the whole frame, so their scatter shrinks with its length."""
SETTLING = _KINDS == "settling"
PULSE = np.isin(_KINDS, ["image", "image_slope", "image_curve", "cubic"])
LEAKAGE = _KINDS == "leakage"


def sizes(level: np.ndarray) -> np.ndarray:
    """How far each term is from ideal. Either part of the leakage has the size of both."""
    size = np.abs(level - PRIOR.ideal)
    size[..., LEAKAGE] = np.linalg.norm(size[..., LEAKAGE], axis=-1, keepdims=True)
    return size


def variance(prior: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Of each term, by one of PRIOR's pairs."""
    return np.asarray(prior[:, 0] ** 2 + (prior[:, 1] * size) ** 2)
