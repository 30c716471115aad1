"""A dataset as plain arrays, for other tools."""

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import RffError
from ..files.dataset import Dataset
from ..phy import WINDOW_RATE_HZ
from ..progress import progress

_FIELDS = ("preamble", "channel", "time", "snr_db", "cfo_hz", "impairments", "impairment_variance")
_BATCH_ROWS, _MOST_IN_MEMORY = 4096, 150_000


def _arrays(dataset: Dataset, rows: np.ndarray, names: np.ndarray) -> dict[str, Any]:
    arrays = dataset.stored(rows, _FIELDS)
    return {"iq": arrays.pop("preamble"), **arrays} | {
        "label": names[dataset.devices[rows]],
        "receiver": dataset.labels["receiver"][rows],
        "day": (arrays["time"] // 86400).astype(int),
    }


def export(dataset: Dataset, path: Path) -> None:
    import h5py
    from scipy.io import savemat

    names, rows = np.char.encode(dataset.names), np.arange(len(dataset))
    facts: dict[str, Any] = {"sample_rate": WINDOW_RATE_HZ, "simulated": dataset.simulated}
    if path.suffix in (".h5", ".hdf5"):
        with h5py.File(path, "x") as file:
            file.attrs.update(facts)
            for batch in progress(np.array_split(rows, len(rows) // _BATCH_ROWS + 1), "exporting"):
                for name, array in _arrays(dataset, batch, names).items():
                    whole = file.require_dataset(name, (len(rows), *array.shape[1:]), array.dtype)
                    whole[batch[0] : batch[-1] + 1] = array
        return
    if path.suffix not in (".npz", ".mat"):
        raise RffError(f"{path} must end in .npz, .mat or .h5")
    if len(rows) > _MOST_IN_MEMORY:
        raise RffError(f"over {_MOST_IN_MEMORY:,} bursts need .h5, which is written in pieces")
    arrays = _arrays(dataset, rows, names) | facts
    arrays |= {
        name: np.char.decode(arrays[name], errors="replace") for name in ("label", "receiver")
    }
    with path.open("xb") as file:
        savemat(file, arrays) if path.suffix == ".mat" else np.savez(file, **arrays)
