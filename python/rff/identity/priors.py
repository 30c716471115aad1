"""What is assumed of each impairment until a site's own bursts say more."""

from typing import Any, NamedTuple

import numpy as np

from ..phy import IMPAIRMENT_NAMES


class Group(NamedTuple):
    """Standard deviations in the term's unit. A `_share` is of the term's distance from ideal.

    Fields are numbers for one group, and arrays in PRIOR.
    """

    label: Any
    ideal: Any
    scatter: Any
    between_units: Any
    across_band: Any
    drift: Any
    drift_share: Any
    clipping: Any
    clipping_share: Any
    freedom: Any = 14
    """Of the Student's t that errors follow; low where interference makes outliers."""


# Drift covers weather and a radio that has been moved; clipping, a receiver that clips on
# one day and not on another.
_STEADY = (0, 4e-3, 3e-3, 0.3e-3, 0.4e-3, 0.025, 4e-3, 0.25)
_GROUPS = {
    "image": Group("I/Q balance", *_STEADY),
    "cubic": Group("pulse shape", *_STEADY),
    "leakage": Group("carrier leakage", *_STEADY),
    "modulation": Group("modulation index", 0, 1e-3, 3e-3, 0.5e-3, 0.2e-3, 0.025, 0.5e-3, 0),
    "settling": Group("carrier settling", 0, 0.06, 0.08, 0.015, 0.012, 0.03, 0.03, 0.05),
    "ramp": Group("power ramp", 1, 0.03, 0.02, 0.01, 0.012, 0.1, 0.04, 1, 4),
    "lead": Group("carrier before the preamble", 0, 0.03, 0.05, 0.01, 0.02, 0.25, 0.15, 0.5, 2),
    "tail": Group("power after the frame", 0, 0.03, 0.05, 0.01, 0.02, 0.25, 0.15, 0.5, 2),
}
_KINDS = np.array([name.split("_")[0] for name in IMPAIRMENT_NAMES])
PRIOR = Group(*map(np.array, zip(*(_GROUPS[kind] for kind in _KINDS), strict=True)))
"""Each field as an array over the terms."""

STEADY = np.isin(_KINDS, ["image", "cubic", "leakage", "modulation"])
"""Measured over the whole frame, so their scatter shrinks with its length."""
CORRELATED = [np.flatnonzero(STEADY), np.flatnonzero(_KINDS == "settling")]
LEAKAGE = _KINDS == "leakage"
LEAKAGE_DRIFT_RAD = 0.04
"""Its phase turns with temperature, which moves even a part that is zero."""
