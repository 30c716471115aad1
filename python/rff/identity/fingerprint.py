"""Each device's impairments as a smooth function of the carrier, with their uncertainty.

Terms are scaled to equal noise and rotated so that their scatter is uncorrelated. Along
each such axis a device is a Gaussian process over the channels. How much and how smoothly
it varies is learned from the device itself, with the rest of the site as the prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ..phy import CHANNELS, band_position
from .inputs import Columns
from .priors import CORRELATED, LEAKAGE, LEAKAGE_DRIFT_RAD, PRIOR, STEADY

NOISE_MARGIN = 1.3
ACK_BYTES = 19
_FIXED_SCATTER = 0.15
_BAND_SHARE = 0.015
_SEASONAL_SHARE = 0.005
_SEASONAL_LEAKAGE_SHARE = 0.1
_UNKNOWN_VARIANCE = 1e5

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
# From the site's kernel to a device's: about an octave either way, mostly the same shape,
# and now and then anything.
_TO_DEVICE = np.kron(
    softmax(-0.5 * ((_OCTAVES[:, None] - _OCTAVES) / 0.7) ** 2, axis=1),
    0.85 * np.eye(len(_SHAPES)) + 0.05,
)
_TO_DEVICE = 0.98 * _TO_DEVICE + 0.02 * _KERNEL_PRIOR**0.5 / np.sum(_KERNEL_PRIOR**0.5)


def length_factor(psdu_bytes: np.ndarray) -> np.ndarray:
    """A term's scatter in frames of this length over that in an ACK."""
    return np.asarray(SCATTER_FIXED + SCATTER_BY_LENGTH / (psdu_bytes[:, None] + 6.0))


SCATTER_FIXED = np.where(STEADY, _FIXED_SCATTER, 1.0)
SCATTER_BY_LENGTH = (1 - SCATTER_FIXED) * (ACK_BYTES + 6)


@dataclass
class Axes:
    """What a site's devices share. Variances are along the axes."""

    rotation: np.ndarray
    scatter: np.ndarray
    between_units: np.ndarray
    across_band: np.ndarray
    kernel_weights: np.ndarray

    def project(self, deviation: np.ndarray) -> np.ndarray:
        """The variance along each axis of independent errors in the terms."""
        return np.asarray(deviation**2 @ self.rotation**2)


@dataclass
class Fingerprint:
    mean: np.ndarray
    """By channel and axis, as is `variance`."""
    variance: np.ndarray
    """First for a burst that is not clipped, then for one that is."""
    scatter: np.ndarray


class _Bursts:
    """One device's bursts along the axes, reduced to a mean for each channel heard."""

    def __init__(self, columns: Columns, axes: Axes) -> None:
        self.values = columns["impairments"] @ axes.rotation
        self.noise = NOISE_MARGIN * columns["impairment_variance"] @ axes.rotation**2
        self.known = columns["impairment_variance"] < _UNKNOWN_VARIANCE
        self.lengths = length_factor(columns["psdu_bytes"])
        self.slots, self.slot_of = np.unique(columns["channel"] - CHANNELS[0], return_inverse=True)
        self.members = np.equal.outer(np.arange(len(self.slots)), self.slot_of).astype(float)
        self.band_variance = axes.across_band
        self.reweigh(axes.scatter, self.values)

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


def _shrink(
    total: np.ndarray, weight: np.ndarray, prior: np.ndarray, prior_weight: float
) -> np.ndarray:
    return np.asarray((np.maximum(total, 0) + prior_weight * prior) / (weight + prior_weight))


def _rotation(devices: Sequence[Columns]) -> np.ndarray:
    values = np.vstack([d["impairments"] - np.median(d["impairments"], 0) for d in devices])
    noise = np.vstack([d["impairment_variance"] for d in devices])
    scale = 1 / np.sqrt(np.minimum(np.median(noise, 0), PRIOR.scatter**2))
    rotation = np.eye(len(scale))
    for group in CORRELATED:
        scaled = (values * scale)[:, group]
        size = np.linalg.norm(scaled, axis=1, keepdims=True)
        scaled /= np.maximum(size / (3 * np.median(size) + 1e-9), 1)
        # With few bursts, the terms as they are make better axes than chance would.
        trust = len(scaled) / (len(scaled) + 10 * len(group))
        covariance = scaled.T @ scaled
        covariance *= trust**2 + (1 - trust**2) * np.eye(len(group))
        rotation[np.ix_(group, group)] = np.linalg.eigh(covariance)[1]
    return np.asarray(scale[:, None] * rotation)


def _between_units(levels: np.ndarray, axes: Axes) -> np.ndarray:
    """How far a stranger of the same make lies, going by each device's nearer neighbours."""
    squares = (levels[:, None] - levels) ** 2
    distances = (squares / (1 + axes.scatter)).sum(-1)
    neighbours = np.argsort(distances, axis=1)[:, 1 : 1 + max((len(levels) - 1) // 2, 1)]
    near = np.take_along_axis(squares, neighbours[..., None], axis=1).reshape(-1, levels.shape[1])
    return _shrink(near.sum(0), np.array(len(near)), 2 * axes.project(PRIOR.between_units), 0.3)


def fit_axes(devices: Sequence[Columns]) -> Axes:
    size, stride = len(PRIOR.label), len(devices) // 48 + 1
    unset = np.zeros(size)
    axes = Axes(_rotation(devices), unset, unset, unset, np.tile(_KERNEL_PRIOR, (size, 1)))
    axes.scatter = prior_scatter = axes.project(PRIOR.scatter)
    # What varies much from unit to unit is likely to vary across the band too.
    medians = np.array([np.median(d["impairments"], 0) for d in devices[::stride]]) @ axes.rotation
    axes.across_band = axes.project(PRIOR.across_band) + _BAND_SHARE * _between_units(medians, axes)
    # The site's habits show in a sample of its devices.
    sample = [_Bursts(columns, axes) for columns in devices[::stride]]
    for _ in range(4):
        site_evidence = np.log(_KERNEL_PRIOR)
        for bursts in sample:
            bursts.regress()
            site_evidence = site_evidence + np.log(
                softmax(bursts.evidence, axis=1) @ _TO_DEVICE.T + 1e-12
            )
        axes.kernel_weights = softmax(site_evidence, axis=1) + 1e-9
        curves = [bursts.curve(axes.kernel_weights) for bursts in sample]
        total, weight = np.sum([b.excess(*c) for b, c in zip(sample, curves, strict=True)], axis=0)
        axes.scatter = _shrink(total, weight, prior_scatter, 2)
        for bursts, (mean, _) in zip(sample, curves, strict=True):
            bursts.reweigh(axes.scatter, mean[bursts.slots[bursts.slot_of]])

    axes.between_units = _between_units(np.array([mean.mean(0) for mean, _ in curves]), axes)
    return axes


def _leakage_variance(axes: Axes, mean: np.ndarray) -> np.ndarray:
    """For a turn of one radian."""
    size = np.linalg.norm((mean @ np.linalg.inv(axes.rotation))[:, LEAKAGE], axis=1).mean()
    return axes.project(LEAKAGE * size)


def lasting_error(axes: Axes, fingerprint: Fingerprint) -> np.ndarray:
    """By channel, the further variance of errors that repeat in burst after burst: from a much
    warmer or colder day, and from a channel far from those enrolled."""
    leakage = _leakage_variance(axes, fingerprint.mean) * _SEASONAL_LEAKAGE_SHARE**2
    doubt = fingerprint.variance[0]
    extrapolation = np.maximum(doubt - 2 * doubt.min(0), 0)
    return _SEASONAL_SHARE * axes.between_units + leakage + 4 * extrapolation


def fit_fingerprint(columns: Columns, axes: Axes) -> Fingerprint:
    bursts = _Bursts(columns, axes)
    for _ in range(3):
        bursts.regress()
        mean, doubt = bursts.curve(axes.kernel_weights)
        scatter = _shrink(*bursts.excess(mean, doubt), axes.scatter, 8)
        bursts.reweigh(scatter, mean[bursts.slots[bursts.slot_of]])

    # A term that was never recorded has no size to take shares of.
    size = (mean - PRIOR.ideal @ axes.rotation) * bursts.known.any(0)
    shares = axes.project(np.ones(len(scatter)))

    def allowance(absolute: np.ndarray, share: np.ndarray) -> np.ndarray:
        return np.asarray(axes.project(absolute) + axes.project(share) / shares * size**2)

    turning = _leakage_variance(axes, mean) * LEAKAGE_DRIFT_RAD**2
    settled = doubt + allowance(PRIOR.drift, PRIOR.drift_share) + turning
    clipping = allowance(PRIOR.clipping, PRIOR.clipping_share)
    clipped = float(np.mean(columns["clipped"]))
    # Clipped bursts differ among themselves too, with the depth of the clipping.
    variance = np.stack([settled + clipped**2 * clipping, settled + (1 - 0.6 * clipped) * clipping])
    return Fingerprint(mean, variance, scatter)
