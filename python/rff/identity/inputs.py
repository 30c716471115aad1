"""The inputs that a model may name, made from the same columns in training and in service."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..messages import Frame
from ..phy import IMPAIRMENT_NAMES, WINDOW_LENGTH

Columns = Mapping[str, np.ndarray]
"""One row for each burst, under the frame's keys."""

_REGIONS = 26
TD_DNA_LENGTH = 3 * (_REGIONS + 1) * 3


def _moments(values: np.ndarray) -> np.ndarray:
    """Variance, skewness and kurtosis along the last axis."""
    centred = values - values.mean(-1, keepdims=True)
    squared = centred * centred
    count = values.shape[-1]
    variance = np.einsum("...i->...", squared) / count + 1e-12
    skewness = np.einsum("...i,...i->...", squared, centred) / count / variance**1.5
    kurtosis = np.einsum("...i,...i->...", squared, squared) / count / variance**2
    return np.stack([variance, skewness, kurtosis], -1)


def td_dna(preambles: np.ndarray) -> np.ndarray:
    """Three moments of amplitude, phase and frequency, in 26 regions and the whole window."""
    if len(preambles) > 32:  # in pieces that fit the cache
        return np.vstack([td_dna(preambles[i : i + 32]) for i in range(0, len(preambles), 32)])
    traces = np.empty((len(preambles), 3, WINDOW_LENGTH), np.float32)
    amplitude, phase, frequency = traces.transpose(1, 0, 2)
    np.abs(preambles, out=amplitude)
    frequency[:, 1:] = np.angle(preambles[:, 1:] * preambles[:, :-1].conj())
    frequency[:, 0] = frequency[:, 1]
    np.cumsum(frequency, axis=1, out=phase)
    traces -= traces.mean(-1, keepdims=True)
    traces /= np.abs(traces).max(-1, keepdims=True) + 1e-12
    regions = traces[..., : WINDOW_LENGTH // _REGIONS * _REGIONS].reshape(
        len(traces), 3, _REGIONS, -1
    )
    features = np.concatenate([_moments(regions), _moments(traces)[:, :, None]], axis=2)
    return features.reshape(len(traces), TD_DNA_LENGTH)


def _two_rows(preambles: np.ndarray) -> np.ndarray:
    return np.stack([preambles.real, preambles.imag], axis=1)


class Input(NamedTuple):
    column: str
    dtype: type
    shape: tuple[int | str, ...] = ()
    derive: Callable[[np.ndarray], np.ndarray] = np.asarray


INPUTS = {
    "preamble": Input("preamble", np.float32, (2, WINDOW_LENGTH), _two_rows),
    "td_dna": Input("preamble", np.float32, (TD_DNA_LENGTH,), td_dna),
    "impairments": Input("impairments", np.float32, (len(IMPAIRMENT_NAMES),)),
    "impairment_variance": Input("impairment_variance", np.float32, (len(IMPAIRMENT_NAMES),)),
    "channel": Input("channel", np.int64),
    "clipped": Input("clipped", np.int64),
    "psdu_bytes": Input("psdu_bytes", np.float32),
    "snr_db": Input("snr_db", np.float32),
    "cfo_hz": Input("cfo_hz", np.float32),
}
CANDIDATES = "candidates"
CONSTANTS = {"pooled": 1.0, "forgiving": 0.0}
"""Inputs that a version 1 graph may take, with the values that stand for one plain burst."""
CONTROLS = {
    CANDIDATES: Input("", np.int64, (CANDIDATES,)),
    **dict.fromkeys(CONSTANTS, Input("", np.float32)),
}
"""Inputs that say what is asked of a burst, and are no part of it."""


def make_input(name: str, columns: Columns) -> np.ndarray:
    column, dtype, _, derive = INPUTS[name]
    return np.ascontiguousarray(derive(columns[column]), dtype)


def to_columns(frames: Sequence[Frame], names: Iterable[str]) -> dict[str, np.ndarray]:
    return {
        name: np.array([len(f.psdu) if name == "psdu_bytes" else getattr(f, name) for f in frames])
        for name in names
    }


def blank_columns(count: int) -> dict[str, np.ndarray]:
    """Valid rows that stand for no burst, for trying a model out."""
    terms = np.ones((count, len(IMPAIRMENT_NAMES)), np.float32)
    scalars = {"channel": 11, "clipped": 0, "psdu_bytes": 19, "snr_db": 30, "cfo_hz": 0}
    return {name: np.full(count, value) for name, value in scalars.items()} | {
        "preamble": np.tile(np.exp(1j * np.arange(WINDOW_LENGTH) ** 1.5), (count, 1)).astype(
            np.complex64
        ),
        "impairments": terms,
        "impairment_variance": terms,
    }
