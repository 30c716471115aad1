"""One device's impairments as smooth functions of the carrier, with their uncertainty.

Along each of its make's axes, a device is a Gaussian process over the channels. How much and
how smoothly it varies is learned from the device itself, with its make as the prior.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from ..phy import CHANNELS, band_position
from .inputs import Columns
from .priors import STEADY

if TYPE_CHECKING:
    from .makes import Make

NOISE_MARGIN = 1.25
"""The meter takes its noise to be white, and its weights to be independent."""
UNKNOWN_VARIANCE = 1e5
_ACK_BYTES = 19
SCATTER_FIXED = np.where(STEADY, 0.15, 1.0)
SCATTER_BY_LENGTH = (1 - SCATTER_FIXED) * (_ACK_BYTES + 6)

_POSITIONS = band_position(np.array(CHANNELS))
_APART = _POSITIONS[:, None] - _POSITIONS
_TREND = np.outer(_POSITIONS, _POSITIONS) + 0.3 * np.outer(
    2 * _POSITIONS**2 - 1, 2 * _POSITIONS**2 - 1
)
_SHAPES = np.array(
    [
        _TREND + 0.003 * np.eye(len(CHANNELS)),
        0.7 * _TREND + 0.3 * np.exp(-((_APART / 0.45) ** 2)) + 0.05 * np.eye(len(CHANNELS)),
        0.3 * np.exp(-((_APART / 0.45) ** 2)) + 0.5 * np.eye(len(CHANNELS)),
    ]
)
_OCTAVES = np.arange(-4, 5)
_KERNELS = (4.0 ** _OCTAVES[:, None, None, None] * _SHAPES).reshape(-1, *_APART.shape)
_KERNEL_PRIOR = np.repeat(softmax(-0.5 * (_OCTAVES / 1.2) ** 2), len(_SHAPES))
# From a make's kernel to a device's: about an octave either way, mostly the same shape,
# and now and then anything.
_TO_DEVICE = np.kron(
    softmax(-0.5 * ((_OCTAVES[:, None] - _OCTAVES) / 0.7) ** 2, axis=1),
    0.85 * np.eye(len(_SHAPES)) + 0.05,
)
_TO_DEVICE = 0.98 * _TO_DEVICE + 0.02 * _KERNEL_PRIOR**0.5 / np.sum(_KERNEL_PRIOR**0.5)
# An antenna's reflection can move a unit across the band by more than units differ. Bursts from
# one channel can neither show that nor rule it out, so a cautious prior gives it odds of 9 to 1.
_IS_STEEP = np.repeat(_OCTAVES[-1] == _OCTAVES, len(_SHAPES))
_CAUTION = 1 + 9 * _IS_STEEP / _KERNEL_PRIOR[_IS_STEEP].sum()


def cautious(kernel_weights: np.ndarray) -> np.ndarray:
    """A make's posterior under the cautious prior."""
    weights = kernel_weights * _CAUTION
    return np.asarray(weights / weights.sum(1, keepdims=True))


def length_factor(psdu_bytes: np.ndarray) -> np.ndarray:
    """A term's scatter in frames of this length over that in an ACK."""
    return np.asarray(SCATTER_FIXED + SCATTER_BY_LENGTH / (psdu_bytes[:, None] + 6.0))


class Bursts:
    """One device's bursts along the axes, reduced to a mean for each channel heard."""

    def __init__(self, columns: Columns, make: "Make") -> None:
        self.values = columns["impairments"] @ make.rotation
        self.noise = NOISE_MARGIN * columns["impairment_variance"] @ make.rotation**2
        self.known = self.noise < UNKNOWN_VARIANCE
        self.lengths = length_factor(columns["psdu_bytes"])
        self.slots, self.slot_of = np.unique(columns["channel"] - CHANNELS[0], return_inverse=True)
        self.members = np.equal.outer(np.arange(len(self.slots)), self.slot_of).astype(float)
        self.band_variance = make.across_band
        self.reweigh(make.scatter, self.values)

    def reweigh(self, scatter: np.ndarray, expected: np.ndarray) -> None:
        self.variance = self.noise + scatter * self.lengths
        misfit = (self.values - expected) ** 2 / self.variance
        self.weights = 1 / (self.variance * np.maximum(misfit / 9, 1))
        self.precision = self.members @ self.weights
        self.means = self.members @ (self.weights * self.values) / self.precision

    def regress(self) -> None:
        """Under every kernel: the evidence, and the mean and its variance on all channels."""
        centre = (self.precision * self.means).sum(0) / self.precision.sum(0)
        # In units of the prior's variation; a large constant stands for the unknown level.
        scale = np.sqrt(self.band_variance)
        heard = (self.means - centre).T / scale[:, None]
        level = 1e3 + 10 / (self.precision.sum(0) * self.band_variance)
        prior = _KERNELS + level[:, None, None, None]
        cross = prior[..., self.slots, :]
        covariance = cross[..., self.slots]
        diagonal = np.arange(len(self.slots))
        covariance[..., diagonal, diagonal] += (1 / (self.precision * self.band_variance)).T[
            :, None
        ]
        inverse = np.linalg.inv(covariance)
        pull = (inverse @ heard[:, None, :, None])[..., 0]
        self.evidence = -0.5 * (np.linalg.slogdet(covariance)[1] + (pull * heard[:, None]).sum(-1))
        self.curves = centre[:, None, None] + scale[:, None, None] * (pull[..., None] * cross).sum(
            -2
        )
        unexplained = np.einsum("...ii->...i", prior) - (cross * (inverse @ cross)).sum(-2)
        self.doubts = self.band_variance[:, None, None] * np.maximum(unexplained, 0)

    def curve(self, kernel_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = softmax(self.evidence + np.log(kernel_weights @ _TO_DEVICE), axis=1)[..., None]
        mean = (weights * self.curves).sum(1)
        return mean.T, (weights * (self.doubts + (self.curves - mean[:, None]) ** 2)).sum(1).T

    def excess(self, mean: np.ndarray, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weighted sums from which the scatter beyond the noise follows, and their weight."""
        rows = self.slots[self.slot_of]
        # A burst's own pull on the curve hides as much scatter as the curve has doubt.
        squares = np.minimum((self.values - mean[rows]) ** 2, 16 * self.variance) + doubt[rows]
        weights = self.known * (self.lengths / self.variance) ** 2
        weights /= np.maximum(weights.mean(0), 1e-300)
        return (weights * (squares - self.noise) / self.lengths).sum(0), weights.sum(0)


def shared_kernel_weights(devices: Sequence[Bursts]) -> np.ndarray:
    """By axis, how likely each kernel is for the make of these regressed devices."""
    evidence = sum(np.log(softmax(d.evidence, axis=1) @ _TO_DEVICE.T + 1e-12) for d in devices)
    return np.asarray(softmax(np.log(_KERNEL_PRIOR) + evidence, axis=1) + 1e-9)


def shrink(
    total: np.ndarray, weight: np.ndarray | float, prior: np.ndarray, prior_weight: float
) -> np.ndarray:
    return np.asarray((np.maximum(total, 0) + prior_weight * prior) / (weight + prior_weight))
