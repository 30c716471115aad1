"""Arrays saved by NumPy, MATLAB and HDF5."""

import math
from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np

from .. import words
from ..errors import RffError
from .names import stated_by_name
from .recording import Pieces, Recording, Stated, single_capture

_PIECE_SAMPLES = 1 << 17
_RATE_NAMES = ("fs", "sample_rate", "samplerate", "samp_rate", "basebandsamplerate")
_CENTER_NAMES = ("fc", "center_freq", "center_frequency", "centerfrequency")


def load_arrays(path: Path) -> dict[str, Any]:
    """By name. Those of .npy and HDF5, which MATLAB's -v7.3 is, stay on the disk."""
    import h5py
    from scipy.io import loadmat

    if h5py.is_hdf5(path):
        file, found = h5py.File(path), {}

        def add(name: str, item: Any) -> None:
            found.update({key: np.asarray(value) for key, value in item.attrs.items()})
            if isinstance(item, h5py.Dataset) and not name.startswith("#"):
                found[name] = item

        add("", file)
        file.visititems(add)
        return found
    if path.suffix.lower() == ".mat":
        return {name: value for name, value in loadmat(path).items() if not name.startswith("__")}
    loaded = np.load(path, mmap_mode="r")
    return {path.stem: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def stated_by_arrays(arrays: dict[str, Any]) -> Stated:
    def scalar(names: tuple[str, ...]) -> float | None:
        for name, array in arrays.items():
            if name.rpartition("/")[2].lower() in names and array.size == 1:
                return float(np.asarray(array).item())
        return None

    return Stated(None, scalar(_RATE_NAMES), scalar(_CENTER_NAMES))


def is_complex(array: Any) -> bool:
    return array.dtype.kind == "c" or len(array.dtype.names or ()) == 2


def as_parts(array: np.ndarray) -> np.ndarray:
    """Complex values, or MATLAB's records of two, with I and Q along a new last axis."""
    names = array.dtype.names
    return np.stack([array[name] for name in names] if names else [array.real, array.imag], -1)


def is_stream(array: Any) -> bool:
    if not array.shape or (longest := max(array.shape)) <= 2:
        return False
    across = math.prod(array.shape) // longest
    return across == 1 if is_complex(array) else across == 2 and array.dtype.kind in "fiu"


def open_array(path: Path, stated: Stated) -> Recording:
    arrays = load_arrays(path)
    names = [name for name, array in arrays.items() if is_stream(array)]
    if len(names) != 1:
        held = words.some([f"{name} {arrays[name].dtype} {arrays[name].shape}" for name in arrays])
        raise RffError(f"one complex vector, or two columns of I and Q, is needed; it holds {held}")
    array = arrays[names[0]]
    axis = int(np.argmax(array.shape))

    def piece(start: int) -> np.ndarray:
        cut = np.moveaxis(
            array[(*[slice(None)] * axis, slice(start, start + _PIECE_SAMPLES))], axis, 0
        )
        return as_parts(cut) if is_complex(array) else cut

    def pieces() -> Generator[np.ndarray, None, None]:
        yield from map(piece, range(0, array.shape[axis], _PIECE_SAMPLES))

    facts = stated.or_else(stated_by_arrays(arrays)).or_else(stated_by_name(path))
    return single_capture(path, lambda: Pieces(pieces()), piece(0).dtype, facts)
