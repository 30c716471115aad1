"""The site model's ONNX graph, and its fingerprints read back from one.

Values have the axes [burst, candidate device, axis of the make]. docs/identity.md has the score.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from ..phy import CHANNELS
from .curves import NOISE_MARGIN, SCATTER_BY_LENGTH, SCATTER_FIXED
from .fingerprint import Fingerprint
from .graphs import Graph
from .hardware import Spreads
from .inputs import CANDIDATES
from .makes import Make
from .priors import LEAKAGE, PRIOR, TOLERATED_SIGMA

_OTHER_MAKE_SIGMA = 3.5
_AXES = np.ones(len(LEAKAGE))
_SIZE_AXIS, _TURN_AXIS = np.eye(len(LEAKAGE))[LEAKAGE]
_FREEDOM = PRIOR.freedom.astype(float)
# The tracker splits a fingerprint's allowance into an error that all channels share, an error
# of one channel, and scatter from burst to burst, such as the depth of clipping makes.
_SHARED_SHARE, _SCATTER_SHARE = 0.7, 0.25


def _squared_errors(g: Graph, values: str, means: str, errors: str) -> str:
    """errors^2, but for the complex leakage l: (|l| - |mean|)^2, and the rest, which is a turn."""

    def squared(value: str) -> str:
        return g("Mul", value, value)

    def leakage_power(squares: str) -> str:
        return g("MatMul", squares, LEAKAGE[:, None].astype(float))

    squares = squared(errors)
    size = g("Sqrt", leakage_power(squared(values)))
    expected_size = g("Sqrt", leakage_power(squared(means)))
    growth = squared(g("Sub", size, expected_size))
    turn = g("Relu", g("Sub", leakage_power(squares), growth))
    others = g("Mul", squares, 1.0 - LEAKAGE)
    return g("Sum", others, g("Mul", growth, _SIZE_AXIS), g("Mul", turn, _TURN_AXIS))


class _Likelihood:
    """Of errors that follow Student's t with nu degrees of freedom."""

    def __init__(self, g: Graph, squares: str, variance: str) -> None:
        self._g, self._variance = g, variance
        self._squares = g("Div", squares, _FREEDOM)
        self._penalty = self._penalty_under(variance)

    def _penalty_under(self, variance: str) -> str:
        """sum of (nu + 1) log(1 + error^2 / (nu variance))."""
        g = self._g
        ratios = g("Div", self._squares, variance)
        return g("MatMul", g("Log", g("Add", ratios, 1.0)), _FREEDOM + 1)

    def fit(self, volumes: str, spread: str | None = None) -> str:
        """Twice the log likelihood: for the enrolled radio, or a stranger with this spread."""
        g = self._g
        variance = g("Add", self._variance, spread) if spread else self._variance
        penalty = self._penalty_under(variance) if spread else self._penalty
        width = g("MatMul", g("Log", variance), _AXES)
        return g("Sub", volumes, g("Add", width, penalty))

    def deviate(self, spread: str) -> str:
        """The log likelihood ratio against strangers with this spread, as a normal deviate.

        Twice that ratio, R, is nearly a chi-square with weights w = spread / (spread + variance).
        By Wilson and Hilferty, ((R / sum w)^(1/3) - 1 + c) / sqrt(c) is then normal at any SNR,
        where c = 2 sum w^2 / (9 (sum w)^2).
        """
        g = self._g
        stranger = g("Add", self._variance, spread)
        weights = g("Div", spread, stranger)
        total = g("MatMul", weights, _AXES)
        squares = g("MatMul", g("Mul", weights, weights), _AXES * 2 / 9)
        c = g("Div", squares, g("Mul", total, total))
        ratio = g("Relu", g("Sub", self._penalty, self._penalty_under(stranger)))
        root = g("Pow", g("Div", ratio, total), 1 / 3)
        centred = g("Sub", g("Add", root, c), 1.0)
        return g("Div", centred, g("Sqrt", c))


def _least_variance(fingerprint: Fingerprint) -> np.ndarray:
    return np.asarray(fingerprint.variance.min((0, 1)))


def _any_make(make: Make) -> np.ndarray:
    return np.asarray(make.between_units + make.project(PRIOR.between_makes, make.level))


def spreads_of(fingerprint: Fingerprint, make: Make) -> Spreads:
    parts = (
        _SHARED_SHARE * _least_variance(fingerprint),
        fingerprint.seasonal.min(0),
        make.between_units,
        _any_make(make),
        make.across_band,
    )
    return Spreads(*(part.astype(np.float32) for part in parts))


def build_graph(
    makes: Sequence[Make], make_of: Sequence[int], fingerprints: Sequence[Fingerprint]
) -> onnx.ModelProto:
    """A score says by how many sigma a burst is inside what the enrolled radio would send."""
    g = Graph()
    channel_count, axis_count = fingerprints[0].mean.shape
    candidates = g.input(CANDIDATES)
    make = g("Gather", np.array(make_of), candidates)

    def per_burst(name: str) -> str:
        return g("Unsqueeze", g.input(name), [1])

    def look_up(rows: str, table: Sequence[np.ndarray], name: str | None = None) -> str:
        return g("Gather", g.constant(np.reshape(table, (-1, axis_count)), name), rows)

    def stored(name: str, rows: str) -> str:
        return look_up(rows, [getattr(f, name) for f in fingerprints], name)

    def along_axes(terms: str, matrices: Sequence[np.ndarray]) -> str:
        by_make = g("Reshape", g("MatMul", terms, np.hstack(matrices)), [0, -1, axis_count])
        return g("GatherND", by_make, g("Unsqueeze", make, [2]), batch_dims=1)

    slot = g("Sub", per_burst("channel"), CHANNELS[0])
    mean_rows = g("Add", g("Mul", candidates, channel_count), slot)
    state = g("Add", g("Mul", candidates, 2), per_burst("clipped"))
    variance_rows = g("Add", g("Mul", state, channel_count), slot)
    terms, term_noise = per_burst("impairments"), per_burst("impairment_variance")
    psdu_bytes = g("Unsqueeze", g.input("psdu_bytes"), [1, 2])

    # variance = the meter's noise + the radio's scatter at this length + the allowance
    length = g("Add", g("Div", SCATTER_BY_LENGTH, g("Add", psdu_bytes, 6.0)), SCATTER_FIXED)
    measured = along_axes(term_noise, [NOISE_MARGIN * m.rotation**2 for m in makes])
    noise = g("Add", measured, g("Mul", stored("scatter", candidates), length))
    allowance = stored("variance", variance_rows)
    variance = g("Add", noise, allowance)
    values, means = along_axes(terms, [m.rotation for m in makes]), stored("mean", mean_rows)
    errors = g("Sub", values, means, name="axis_residuals")
    squares, unheard = _squared_errors(g, values, means, errors), stored("unheard", mean_rows)
    likelihood = _Likelihood(g, squares, variance)

    # Strangers of the same make are the hardest, but others can differ where those do not.
    same_make = look_up(make, [m.between_units for m in makes])
    any_make = look_up(make, [_any_make(m) for m in makes])
    lenient = _Likelihood(g, squares, g("Add", variance, unheard))
    for name, under in ("scores", likelihood), ("lenient_scores", lenient):
        against_same = g("Sub", TOLERATED_SIGMA, under.deviate(same_make))
        against_any = g("Sub", _OTHER_MAKE_SIGMA, under.deviate(any_make))
        g("Min", against_same, against_any, name=name)
    volumes = g("Gather", [2 * np.linalg.slogdet(m.rotation)[1] for m in makes], make)
    g("Identity", likelihood.fit(volumes), name="fit")
    g("Identity", likelihood.fit(volumes, same_make), name="stranger_fit")
    # information = sum of log(1 + spread / variance) / 2
    contrast = g("Add", g("Div", any_make, variance), 1.0)
    g("MatMul", g("Log", contrast), _AXES / 2, name="information")

    shared = look_up(candidates, [_SHARED_SHARE * _least_variance(f) for f in fingerprints])
    own = g("Sub", allowance, shared)
    g("Add", noise, g("Mul", own, _SCATTER_SHARE), name="axis_noise")
    g("Add", g("Mul", own, 1 - _SCATTER_SHARE), unheard, name="axis_bias_variance")
    g("Identity", stored("seasonal", mean_rows), name="axis_season")

    # The same, in the meter's terms.
    backs = [np.linalg.inv(makes[n].rotation) for n in make_of]
    expected = [f.mean @ back for f, back in zip(fingerprints, backs, strict=True)]
    allowed = [(f.variance + f.scatter) @ b**2 for f, b in zip(fingerprints, backs, strict=True)]
    g("Sub", terms, look_up(mean_rows, expected), name="residuals")
    g("Add", term_noise, look_up(variance_rows, allowed), name="tolerances")
    by_axis = "residuals tolerances axis_residuals axis_noise axis_bias_variance axis_season"
    by_device = "scores lenient_scores fit stranger_fit information"
    return g.finish(**dict.fromkeys(by_device.split(), 2), **dict.fromkeys(by_axis.split(), 3))


def read_fingerprints(graph: onnx.ModelProto, count: int) -> list[Fingerprint]:
    tables = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.graph.initializer}
    unheard = tables.get("unheard", np.zeros_like(tables["mean"]))
    return [
        Fingerprint(*parts)
        for parts in zip(
            tables["mean"].reshape(count, len(CHANNELS), -1),
            tables["variance"].reshape(count, 2, len(CHANNELS), -1),
            tables["seasonal"].reshape(count, len(CHANNELS), -1),
            tables["scatter"],
            unheard.reshape(count, len(CHANNELS), -1),
            strict=True,
        )
    ]
