"""The site model's ONNX graph, and its fingerprints read back from one."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from ..phy import CHANNELS
from .curves import NOISE_MARGIN, SCATTER_BY_LENGTH, SCATTER_FIXED
from .fingerprint import Fingerprint
from .graphs import Graph
from .inputs import CANDIDATES, FORGIVING, POOLED
from .makes import Make
from .priors import LEAKAGE, PRIOR, TOLERATED_SIGMA

_OTHER_MAKE_SIGMA = 3.5
_SEASONAL_TURN_RAD = 0.3
_AXES = np.ones(len(LEAKAGE))
_SIZE_AXIS, _TURN_AXIS = np.eye(len(LEAKAGE))[LEAKAGE]


def _squared_errors(g: Graph, values: str, means: str, forgiving: str) -> str:
    """With the leakage's two axes as its change of size, and the rest, which is a turn."""

    def squared(value: str) -> str:
        return g("Mul", value, value)

    both = LEAKAGE[:, None].astype(float)
    squares = squared(g("Sub", values, means))
    size, expected_size = (g("Sqrt", g("MatMul", squared(v), both)) for v in (values, means))
    growth = squared(g("Sub", size, expected_size))
    turn = g("Sqrt", g("Relu", g("Sub", g("MatMul", squares, both), growth)))
    seasonal_turn = g("Mul", g("Mul", forgiving, _SEASONAL_TURN_RAD), expected_size)
    return g(
        "Sum",
        g("Mul", squares, 1.0 - LEAKAGE),
        g("Mul", growth, _SIZE_AXIS),
        g("Mul", squared(g("Relu", g("Sub", turn, seasonal_turn))), _TURN_AXIS),
    )


class _Likelihood:
    """Of errors that follow Student's t."""

    def __init__(self, g: Graph, squares: str, variance: str, freedom: str) -> None:
        self._g, self._variance, self._weights = g, variance, g("Add", freedom, 1.0)
        self._squares = g("Div", squares, freedom)
        self.penalty = self._penalty(variance)

    def _penalty(self, variance: str) -> str:
        g = self._g
        terms = g("Log", g("Add", g("Div", self._squares, variance), 1.0))
        return g("MatMul", g("Mul", terms, self._weights), _AXES)

    def deviate(self, spread: str) -> str:
        """Against strangers with this spread, twice the log-likelihood ratio is nearly a weighted
        chi-square. Wilson and Hilferty's cube root makes that a normal deviate, at any SNR."""
        g = self._g
        stranger = g("Add", self._variance, spread)
        weights = g("Div", spread, stranger)
        total = g("MatMul", weights, _AXES)
        squares = g("MatMul", g("Mul", weights, weights), _AXES * 2 / 9)
        width = g("Div", squares, g("Mul", total, total))
        ratio = g("Relu", g("Sub", self.penalty, self._penalty(stranger)))
        root = g("Pow", g("Div", ratio, total), 1 / 3)
        return g("Div", g("Sub", g("Add", root, width), 1.0), g("Sqrt", width))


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
    count, forgiving, psdu_bytes = (
        g("Unsqueeze", g.input(name), [1, 2]) for name in (POOLED, FORGIVING, "psdu_bytes")
    )

    length = g("Add", g("Div", SCATTER_BY_LENGTH, g("Add", psdu_bytes, 6.0)), SCATTER_FIXED)
    variance = g(
        "Sum",
        along_axes(term_noise, [NOISE_MARGIN * m.rotation**2 for m in makes]),
        g("Mul", stored("scatter", candidates), g("Div", length, count)),
        stored("variance", variance_rows),
        g("Mul", stored("seasonal", mean_rows), forgiving),
    )
    values = along_axes(terms, [m.rotation for m in makes])
    squares = _squared_errors(g, values, stored("mean", mean_rows), forgiving)
    # A mean has fewer outliers than one burst.
    freedom = g("Mul", g("Sqrt", g("Min", count, 5.0)), PRIOR.freedom.astype(float))
    likelihood = _Likelihood(g, squares, variance, freedom)

    # Strangers of the same make are the hardest, but others can differ where those do not.
    kin = look_up(make, [m.between_units for m in makes])
    foreign = look_up(
        make, [m.between_units + m.project(PRIOR.between_makes, m.level) for m in makes]
    )
    g(
        "Min",
        g("Sub", TOLERATED_SIGMA, likelihood.deviate(kin)),
        g("Sub", _OTHER_MAKE_SIGMA, likelihood.deviate(foreign)),
        name="scores",
    )
    volumes = g("Gather", [2 * np.linalg.slogdet(m.rotation)[1] for m in makes], make)
    width = g("MatMul", g("Log", variance), _AXES)
    g("Sub", volumes, g("Add", width, likelihood.penalty), name="fit")
    g("MatMul", g("Log", g("Add", g("Div", foreign, variance), 1.0)), _AXES / 2, name="information")

    backs = [np.linalg.inv(makes[n].rotation) for n in make_of]
    expected = [f.mean @ back for f, back in zip(fingerprints, backs, strict=True)]
    allowed = [(f.variance + f.scatter) @ b**2 for f, b in zip(fingerprints, backs, strict=True)]
    g("Sub", terms, look_up(mean_rows, expected), name="residuals")
    g("Add", term_noise, look_up(variance_rows, allowed), name="tolerances")
    return g.finish(scores=2, fit=2, information=2, residuals=3, tolerances=3)


def read_fingerprints(graph: onnx.ModelProto, count: int) -> list[Fingerprint]:
    tables = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.graph.initializer}
    return [
        Fingerprint(*parts)
        for parts in zip(
            tables["mean"].reshape(count, len(CHANNELS), -1),
            tables["variance"].reshape(count, 2, len(CHANNELS), -1),
            tables["seasonal"].reshape(count, len(CHANNELS), -1),
            tables["scatter"],
            strict=True,
        )
    ]
