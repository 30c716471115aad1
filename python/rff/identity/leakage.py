"""Carrier leakage turns with temperature by far more than it grows or shrinks."""

import numpy as np

from .priors import LEAKAGE

_MOST_TURN_RAD = 0.7


def turn_shift(impairments: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The part of a burst's residuals that a turn of its leakage, within reason, explains."""
    measured = complex(*impairments[LEAKAGE])
    expected = measured - complex(*residuals[LEAKAGE])
    turn = np.clip(np.angle(measured * expected.conjugate()), -_MOST_TURN_RAD, _MOST_TURN_RAD)
    explained = measured * (1 - np.exp(-1j * turn))
    shift = np.zeros(len(impairments))
    shift[LEAKAGE] = explained.real, explained.imag
    return shift
