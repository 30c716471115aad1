"""The bursts in other people's datasets: rows of an array, or annotated spans of a recording."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import RffError, one_line
from ..phy import CHANNELS, channel_center_hz
from ..recordings.arrays import as_parts, is_complex, is_stream, load_arrays, stated_by_arrays
from ..recordings.conversions import at_one_rate, complex_pieces
from ..recordings.names import stated_by_name
from ..recordings.opening import open_recording
from ..recordings.recording import Pieces, Recording, Stated, single_capture
from .labels import Labels, as_text

_ARRAY_SUFFIXES = (".npz", ".npy", ".mat", ".h5", ".hdf5")
_NAMES = {
    "iq": ("iq", "x", "data", "bursts", "samples"),
    "label": ("label", "labels", "y", "device", "device_id", "class"),
    "day": ("day", "days", "date"),
    "receiver": ("receiver", "receivers", "rx"),
    "channel": ("channel", "channels"),
}
_MOST_SAMPLES, _MOST_READ_BYTES, _MARGIN_S = 1 << 26, 1 << 26, 200e-6


class Piece(NamedTuple):
    """Samples that hold one labelled burst or, if `start` is None, any number of one sender's."""

    samples: np.ndarray
    recording: Recording
    center_hz: float
    labels: Labels
    number: int = 0
    start: int | None = 0
    """About where in `samples` it begins."""
    time_s: float = 0
    carrier_hz: float | None = None


def _named(arrays: dict[str, Any], kind: str) -> Any:
    lowered = {name.rpartition("/")[2].lower(): array for name, array in arrays.items()}
    return next((lowered[name] for name in _NAMES[kind] if name in lowered), None)


def _column(array: Any) -> list[str]:
    values = np.squeeze(np.asarray(array))
    if values.ndim == 2 and values.dtype.kind in "fiub":  # one-hot
        values = values.argmax(1 if (values.sum(1) == 1).all() else 0)
    # MATLAB's cells are arrays themselves.
    return [as_text(np.asarray(value).item()) for value in values.reshape(-1)]


def _axes(iq: Any, count: int) -> list[int]:
    """Those of the bursts, the samples and, in a real array, I and Q."""
    axes = list(range(len(iq.shape)))
    parts = [] if is_complex(iq) else [axis for axis in axes[::-1] if iq.shape[axis] == 2][:1]
    rest = [axis for axis in axes if axis not in parts]
    if len(rest) != 2 or not (parts or is_complex(iq)):
        raise RffError(f"complex bursts by samples are needed, not {iq.dtype} {iq.shape}")
    if count > 1 and count not in (iq.shape[axis] for axis in rest):
        raise RffError(f"it has {count} labels for an array of {iq.shape}")
    is_turned = count > 1 and iq.shape[rest[0]] != count
    return rest[:: -1 if is_turned else 1] + parts


def _in_memory(path: Path, parts: np.ndarray, facts: Stated) -> Recording:
    return single_capture(path, lambda: Pieces(part for part in [parts]), parts.dtype, facts)


def _rows(path: Path, arrays: dict[str, Any], stated: Stated) -> Iterator[Piece]:
    if (iq := _named(arrays, "iq")) is None:
        iq = max(arrays.values(), key=lambda array: array.size)
    found = {kind: _named(arrays, kind) for kind in _NAMES if kind != "iq"}
    columns = {kind: _column(array) for kind, array in found.items() if array is not None}
    axes = _axes(iq, max(map(len, columns.values()), default=0))
    count = iq.shape[axes[0]]
    if uneven := [kind for kind, column in columns.items() if len(column) not in (1, count)]:
        raise RffError(f"its {uneven[0]} does not have one value for each of {count} bursts")
    is_simulated = bool(np.any(arrays.get("simulated", False)))
    facts = stated.or_else(stated_by_arrays(arrays)).or_else(stated_by_name(path))
    step = max(_MOST_READ_BYTES * count // max(iq.size * iq.dtype.itemsize, 1), 1)
    for first in range(0, count, step):
        block = iq[(*[slice(None)] * axes[0], slice(first, first + step))].transpose(axes)
        for index, parts in enumerate(as_parts(block) if is_complex(iq) else block, first):
            labels = {kind: column[index % len(column)] for kind, column in columns.items()}
            if (channel := int(labels.pop("channel", 0))) and channel not in CHANNELS:
                raise RffError(f"channels are 11 to 26, not {channel}")
            tuned = facts.or_else(Stated(center_hz=channel_center_hz(channel) if channel else None))
            recording = at_one_rate(_in_memory(path, parts, tuned))
            recording = replace(recording, simulated=is_simulated)
            samples = np.concatenate([np.zeros(0, "c8"), *complex_pieces(recording)])
            unpadded = samples[: np.flatnonzero(samples).max(initial=-1) + 1]
            yield Piece(unpadded, recording, recording.center_hz, labels, index, time_s=index / 100)


def _spans(recording: Recording) -> Iterator[Piece]:
    rate_hz, firsts = recording.sample_rate_hz, [c.first_sample for c in recording.captures]
    scale = rate_hz / recording.narrow_hz if recording.narrow_hz > 0 else 1
    notes = sorted(enumerate(recording.annotations), key=lambda n: int(n[1]["core:sample_start"]))
    pieces, held, held_first = complex_pieces(recording), np.zeros(0, "c8"), 0
    for index, note in notes or [(0, {"core:sample_start": 0})]:
        start = round(int(note["core:sample_start"]) * scale)
        place = bisect_right(firsts, start) - 1
        capture, margin = recording.captures[place], round(_MARGIN_S * rate_hz)
        begin = max(start - margin, capture.first_sample)
        end = start + float(note.get("core:sample_count", math.inf)) * scale + margin
        end = min([end, *firsts[place + 1 : place + 2]] if notes else [end])
        kept, reached = [held[begin - held_first :]], held_first + len(held)
        while reached < end and (piece := next(pieces, None)) is not None:
            kept.append(piece[max(begin - reached, 0) :])
            if (reached := reached + len(piece)) - begin > _MOST_SAMPLES:
                raise RffError("it is too long for one label; annotate it, or use `rff collect`")
        held, held_first = np.concatenate(kept), min(begin, reached)
        keys = {"label": ("rff:source", "core:label"), "receiver": ("rff:receiver",)}
        labels = {kind: as_text(note[k]) for kind, ks in keys.items() for k in ks if note.get(k)}
        edges_hz = [float(note.get(f"core:freq_{side}_edge", 0)) for side in ("lower", "upper")]
        is_burst = "core:sample_count" in note and end - begin < 6e-3 * rate_hz
        yield Piece(
            held[: int(min(end - begin, len(held)))], recording, capture.center_hz, labels, index,
            start - begin if is_burst else None,
            float(capture.time_s) + (begin - capture.first_sample) / rate_hz,
            sum(edges_hz) / 2 if all(edges_hz) else None,
        )  # fmt: skip


def labelled_pieces(path: Path, stated: Stated) -> Iterator[Piece]:
    try:
        arrays = load_arrays(path) if path.suffix.lower() in _ARRAY_SUFFIXES else {}
        if arrays and not is_stream(max(arrays.values(), key=lambda array: array.size)):
            yield from _rows(path, arrays, stated)
        else:
            yield from _spans(open_recording(path, *stated))
    except (ValueError, TypeError, KeyError, EOFError) as error:
        raise RffError(f"it cannot be read: {one_line(error)}") from error
