"""Seeded, disjoint and balanced parts of a dataset."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..errors import RffError
from ..files.dataset import Dataset, burst_keys

PAPER_SHARES = (5000, 500, 1000)
FEWEST_BURSTS = 10
"""An address with fewer is left out."""


class Split(NamedTuple):
    """Row numbers, each part in shuffled order."""

    training: np.ndarray
    validation: np.ndarray
    evaluation: np.ndarray


def _cells(dataset: Dataset, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's (device, channel) cell and its rank there, and the cells' sizes."""
    keys = dataset.devices[rows] * 32 + dataset.labels["channel"][rows]
    _, cells, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    ranks = np.empty(len(rows), int)
    ranks[np.argsort(cells, kind="stable")] = np.arange(len(rows)) - np.repeat(
        np.cumsum(sizes) - sizes, sizes
    )
    return cells, ranks, sizes


def split(
    dataset: Dataset,
    seed: int = 0,
    shares: tuple[float, float, float] = PAPER_SHARES,
    by: str = "burst",
) -> Split:
    """Divides every device's bursts on every channel in `shares`.

    With `by` "day" or "receiver", the last of those is the evaluation part instead.
    """
    labels, rng = dataset.labels, np.random.default_rng(seed)
    usable = ~(labels["partial_preamble"] | labels["interference"])
    firsts = {key: row for row, key in reversed(list(enumerate(burst_keys(labels))))}
    usable &= np.isin(np.arange(len(labels)), list(firsts.values()))  # release 0.1.0 kept repeats
    usable &= np.bincount(dataset.devices, usable)[dataset.devices] >= FEWEST_BURSTS
    rows = rng.permutation(np.flatnonzero(usable))
    if len(np.unique(dataset.devices[rows])) < 2:
        raise RffError(
            f"{dataset.folder} needs two devices with {FEWEST_BURSTS} or more bursts each"
        )
    held_out = None
    if by != "burst":
        groups = {"day": labels["time"] // 86400, "receiver": labels["receiver"]}[by][rows]
        names = np.unique(groups)
        if len(names) < 2:
            raise RffError(f"{dataset.folder} cannot be cut by {by}: it has only one")
        held_out, rows = rows[groups == names[-1]], rows[groups != names[-1]]
        shares = (shares[0], shares[1], 0)

    cells, ranks, sizes = _cells(dataset, rows)
    # The random offset lets even the smallest cells give their share, on average.
    position = (ranks + rng.uniform(0.001, 0.999, len(sizes))[cells]) / sizes[cells] * sum(shares)
    part = np.searchsorted(np.cumsum(shares), position)
    return Split(
        rows[part == 0], rows[part == 1], rows[part == 2] if held_out is None else held_out
    )


def shared_channels(dataset: Dataset, parts: Split) -> list[int]:
    """Those on which every device has bursts to train on and to evaluate."""
    device_count = len(np.unique(dataset.devices[parts.training]))
    channel = dataset.labels["channel"]
    return [
        int(number)
        for number in np.unique(channel)
        if all(
            len(np.unique(dataset.devices[rows[channel[rows] == number]])) == device_count
            for rows in (parts.training, parts.evaluation)
        )
    ]


def balance(
    dataset: Dataset, rows: np.ndarray, channels: Collection[int], most_per_cell: int | None = None
) -> np.ndarray:
    """The same number of `rows` for every device on each of `channels` where it has any."""
    rows = rows[np.isin(dataset.labels["channel"][rows], list(channels))]
    if not len(rows):
        return rows
    _, ranks, sizes = _cells(dataset, rows)
    return np.asarray(rows[ranks < min(sizes.min(), most_per_cell or len(rows))])


def fewest_per_cell(dataset: Dataset, rows: np.ndarray, channels: Collection[int]) -> int:
    rows = rows[np.isin(dataset.labels["channel"][rows], list(channels))]
    return int(_cells(dataset, rows)[2].min()) if len(rows) else 0


def spread(
    dataset: Dataset, rows: np.ndarray, channels: Collection[int], per_device: int
) -> np.ndarray:
    """Exactly so many of each device's `rows`, if it has them, from `channels` in turn."""
    rows = rows[np.isin(dataset.labels["channel"][rows], list(channels))]
    order = np.lexsort((_cells(dataset, rows)[1], dataset.devices[rows]))
    devices = dataset.devices[rows[order]]
    places = np.arange(len(rows)) - np.searchsorted(devices, devices)
    return np.asarray(rows[np.sort(order[places < per_device])])
