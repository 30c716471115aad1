"""Recordings that the receiver cannot take as they are: too slow, of several rates, or swapped."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from itertools import chain

import numpy as np

from ..errors import RffError
from .recording import Pieces, Recording
from .samples import COMPONENTS, SampleReader, block_format

LOWEST_RATE_HZ, _RECEIVER_RATE_HZ, _HIGHEST_RATE_HZ = 2e6, 4e6, 125e6
_PIECE_SAMPLES = 1 << 17
_REACH_SAMPLES = 16
"""Beyond that of resample_poly's filter, which is 10."""


def _read(reader: SampleReader, component: np.dtype, count: float) -> Iterator[np.ndarray]:
    while count > 0:
        piece = np.empty((int(min(count, _PIECE_SAMPLES)), 2), component)
        if (fresh := reader.read_into(piece)) is None:
            return
        count -= fresh
        yield piece[:fresh]


def _by_capture(recording: Recording) -> Iterator[Iterator[np.ndarray]]:
    component = COMPONENTS[block_format(recording)]
    ends = [capture.first_sample for capture in recording.captures[1:]]
    ends_or_all = [*ends, math.inf if recording.sample_count is None else recording.sample_count]
    with closing(SampleReader(recording)) as reader:
        for capture, end in zip(recording.captures, ends_or_all, strict=True):
            reader.skip(capture.header_bytes)
            yield _read(reader, component, end - capture.first_sample)


def _as_floats(parts: np.ndarray) -> np.ndarray:
    if parts.dtype.kind == "f":
        return np.nan_to_num(parts, posinf=0, neginf=0)
    limits = np.iinfo(parts.dtype)
    middle = limits.max / 2 if parts.dtype.kind == "u" else 0
    return np.asarray((parts.astype(np.float32) - middle) / ((limits.max - limits.min + 1) / 2))


def complex_pieces(recording: Recording) -> Iterator[np.ndarray]:
    for piece in chain.from_iterable(_by_capture(recording)):
        yield _as_floats(piece).view(np.complex64)[:, 0]


def _upsampled(pieces: Iterator[np.ndarray], ratio: Fraction) -> Iterator[np.ndarray]:
    """Overlap-save: n samples give ceil(n * ratio), as they would in one piece."""
    from scipy.signal import resample_poly

    up, down = ratio.as_integer_ratio()
    margin = down * math.ceil(_REACH_SAMPLES / down)
    held = np.zeros((margin, 2), np.float32)
    for piece in pieces:
        held = np.concatenate([held, _as_floats(piece)])
        if (ready := (len(held) - 2 * margin) // down * down) > 0:
            yield resample_poly(held, up, down)[margin * up // down :][: ready * up // down]
            held = held[ready:]
    yield resample_poly(held, up, down)[margin * up // down :]


def at_one_rate(recording: Recording) -> Recording:
    """Upsamples each capture to the highest rate of any, and to what the receiver needs."""
    rates_hz = [c.sample_rate_hz or recording.sample_rate_hz for c in recording.captures]
    lowest_hz, highest_hz = min(rates_hz), max(rates_hz)
    if lowest_hz < LOWEST_RATE_HZ or highest_hz > _HIGHEST_RATE_HZ:
        stated_hz = lowest_hz if lowest_hz < LOWEST_RATE_HZ else highest_hz
        raise RffError(f"the sample rate must be 2 to 125 MS/s, not {stated_hz / 1e6:g}")
    if lowest_hz == highest_hz >= _RECEIVER_RATE_HZ:
        return replace(recording, sample_rate_hz=highest_hz)
    target_hz = highest_hz * max(math.ceil(60 * _RECEIVER_RATE_HZ / highest_hz) / 60, 1)
    ratios = [Fraction(target_hz / rate_hz).limit_denominator(4096) for rate_hz in rates_hz]
    captures = [replace(recording.captures[0], header_bytes=0, sample_rate_hz=None)]
    for last, capture, ratio in zip(
        recording.captures, recording.captures[1:], ratios, strict=False
    ):
        first = captures[-1].first_sample + math.ceil(
            (capture.first_sample - last.first_sample) * ratio
        )
        captures.append(replace(capture, first_sample=first, header_bytes=0, sample_rate_hz=None))

    def pieces() -> Generator[np.ndarray, None, None]:
        for parts, ratio in zip(_by_capture(recording), ratios, strict=True):
            yield from (piece.astype("<f4", copy=False) for piece in _upsampled(parts, ratio))

    return replace(
        recording, open=lambda: Pieces(pieces()), component=np.dtype("<f4"), captures=captures,
        sample_rate_hz=max(target_hz, _RECEIVER_RATE_HZ), sample_count=None,
        narrow_hz=lowest_hz if lowest_hz < _RECEIVER_RATE_HZ else math.nan,
    )  # fmt: skip


def with_iq_swapped(recording: Recording) -> Recording:
    def pieces() -> Generator[np.ndarray, None, None]:
        yield from (piece[:, ::-1] for piece in chain.from_iterable(_by_capture(recording)))

    return replace(
        recording,
        open=lambda: Pieces(pieces()),
        component=COMPONENTS[block_format(recording)],
        captures=[replace(capture, header_bytes=0) for capture in recording.captures],
    )
