"""The site model's ONNX graph, and its fingerprints read back from one."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from ..phy import CHANNELS
from .fingerprint import (
    NOISE_MARGIN,
    SCATTER_BY_LENGTH,
    SCATTER_FIXED,
    Axes,
    Fingerprint,
    lasting_error,
)
from .graphs import Graph
from .model import CANDIDATES
from .priors import PRIOR

TOLERATED_SIGMA = 2.0


def build_graph(axes: Axes, fingerprints: Sequence[Fingerprint]) -> onnx.ModelProto:
    """A score says by how many sigma a burst is inside what the enrolled radio would send."""
    g = Graph()
    channel_count, axis_count = fingerprints[0].mean.shape
    candidates = g.input(CANDIDATES)

    def per_burst(name: str) -> str:
        return g("Unsqueeze", g.input(name), [1])

    def look_up(name: str, rows: str, table: Sequence[np.ndarray]) -> str:
        return g("Gather", g.constant(np.reshape(table, (-1, axis_count)), name), rows)

    slot = g("Sub", per_burst("channel"), CHANNELS[0])
    mean_rows = g("Add", g("Mul", candidates, channel_count), slot)
    state = g("Add", g("Mul", candidates, 2), per_burst("clipped"))
    variance_rows = g("Add", g("Mul", state, channel_count), slot)

    values = g("MatMul", per_burst("impairments"), axes.rotation)
    error = g("Sub", values, look_up("means", mean_rows, [f.mean for f in fingerprints]))
    noise = g("MatMul", per_burst("impairment_variance"), NOISE_MARGIN * axes.rotation**2)
    air_bytes = g("Add", g("Unsqueeze", g.input("psdu_bytes"), [1, 2]), 6.0)
    length = g("Add", g("Div", SCATTER_BY_LENGTH, air_bytes), SCATTER_FIXED)
    scatter = g("Mul", look_up("scatters", candidates, [f.scatter for f in fingerprints]), length)
    own = g(
        "Sum",
        noise,
        scatter,
        look_up("variances", variance_rows, [f.variance for f in fingerprints]),
    )
    squared = g("Div", g("Mul", error, error), PRIOR.freedom.astype(float))
    ones = np.ones(axis_count)

    def penalty(variance: str) -> str:
        terms = g("Log", g("Add", g("Div", squared, variance), 1.0))
        return g("MatMul", terms, PRIOR.freedom + 1.0)

    def add_score(name: str, variance: str) -> tuple[str, str]:
        """Twice the log-likelihood ratio is nearly a weighted chi-square for the enrolled radio.
        Wilson and Hilferty's cube root makes that a normal deviate, whatever the SNR."""
        stranger, own_penalty = g("Add", variance, axes.between_units), penalty(variance)
        weights = g("Div", axes.between_units, stranger)
        total = g("MatMul", weights, ones)
        squares = g("MatMul", g("Mul", weights, weights), ones * 2 / 9)
        spread = g("Div", squares, g("Mul", total, total))
        ratio = g("Relu", g("Sub", own_penalty, penalty(stranger)))
        root = g("Pow", g("Div", ratio, total), 1 / 3)
        deviate = g("Div", g("Sub", g("Add", root, spread), 1.0), g("Sqrt", spread))
        g("Sub", TOLERATED_SIGMA, deviate, name=name)
        return stranger, own_penalty

    stranger, own_penalty = add_score("scores", own)
    g("Sub", g("MatMul", g("Log", own), -ones), own_penalty, name="fit")
    g("MatMul", g("Log", g("Div", stranger, own)), ones / 2, name="information")
    # Drift repeats in every burst, so pooling would make an alert of even a little.
    drift = look_up("drifts", mean_rows, [lasting_error(axes, f) for f in fingerprints])
    add_score("pooling_scores", g("Add", own, drift))
    back = np.linalg.inv(axes.rotation)
    g("MatMul", error, back, name="residuals")
    g("MatMul", own, back**2, name="tolerances")
    return g.finish(scores=2, pooling_scores=2, fit=2, information=2, residuals=3, tolerances=3)


def read_fingerprints(graph: onnx.ModelProto, count: int) -> list[Fingerprint]:
    tables = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.graph.initializer}
    return [
        Fingerprint(*parts)
        for parts in zip(
            tables["means"].reshape(count, len(CHANNELS), -1),
            tables["variances"].reshape(count, 2, len(CHANNELS), -1),
            tables["scatters"],
            strict=True,
        )
    ]
