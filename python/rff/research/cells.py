"""Trains and scores one cell of an experiment. Runs in this process or on a Dask worker."""

import hashlib
import threading
import time
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..files.dataset import Dataset
from .evaluation import Outcomes, outcomes, rates, rates_by
from .examples import Examples
from .grids import Cell
from .own_models import OwnModel
from .recipe import Epoch
from .splits import Split, balance, split, spread
from .training import fit_model, fit_scorer, is_network, load_torch

# PyTorch's seed and thread count belong to the whole process.
_ONE_AT_A_TIME = threading.Lock()
_PROTOCOL = 3
"""Raised when results that are kept in a folder no longer hold."""


@dataclass(frozen=True)
class Job:
    cell: Cell
    dataset: Path
    contents: str
    """A digest of the dataset's labels."""
    seed: int
    split_by: str
    folder: Path
    own: OwnModel | None = None

    @property
    def result_path(self) -> Path:
        settings = repr(
            (
                self.cell,
                self.contents,
                self.seed,
                self.split_by,
                self.own and self.own.source,
                _PROTOCOL,
            )
        )
        return (
            self.folder
            / f"{self.cell.name}_{hashlib.sha256(settings.encode()).hexdigest()[:12]}.json"
        )


@lru_cache(maxsize=1)
def _open(path: Path, contents: str, seed: int, split_by: str) -> tuple[Dataset, Split]:
    dataset = Dataset(path)
    return dataset, split(dataset, seed, by=split_by)


def _training_rows(dataset: Dataset, rows: np.ndarray, cell: Cell, per_device: int) -> np.ndarray:
    if cell.receivers:
        rows = rows[
            np.isin(dataset.labels["receiver"][rows], [name.encode() for name in cell.receivers])
        ]
    return spread(dataset, rows, cell.channels, per_device)


def _run(job: Job) -> dict[str, Any]:
    began_s = time.process_time()
    cell, budget = job.cell, job.cell.budget
    dataset, parts = _open(job.dataset, job.contents, job.seed, job.split_by)
    training = Examples(
        dataset,
        _training_rows(dataset, parts.training, cell, budget.training),
        cell.snr_db,
        2 * job.seed,
    )
    validation = replace(
        training, rows=_training_rows(dataset, parts.validation, cell, budget.validation)
    )
    checkpoint = job.result_path.with_suffix(".checkpoint")
    epochs: list[Epoch] = []
    rest = training, validation, replace(budget.recipe, seed=job.seed), checkpoint, epochs.append
    made = job.own.load() if job.own else cell.model
    if is_network(made):
        load_torch().set_num_threads(1)
    in_python = job.own or is_network(made)
    model = fit_scorer(cell.model, made, *rest) if in_python else fit_model(cell.model, *rest)

    rows = parts.evaluation
    if not cell.receivers:
        rows = balance(dataset, rows, cell.evaluation_channels, budget.evaluation)
    results = [
        outcomes(
            model, Examples(dataset, rows, cell.snr_db, (job.seed << 16) + 2 * realisation + 1)
        )
        for realisation in range(cell.realisations)
    ]
    pooled = Outcomes(*map(np.concatenate, zip(*results, strict=True)))
    labels = dataset.labels[rows]
    groups = np.char.decode(labels["receiver"]) if cell.receivers else labels["channel"]
    checkpoint.unlink(missing_ok=True)
    return {
        **asdict(cell),
        **rates(pooled),
        "seed": job.seed,
        "epochs": epochs,
        "training_bursts": len(training),
        "groups": rates_by(pooled, np.tile(groups, cell.realisations)),
        "cpu_s": round(time.process_time() - began_s, 1),
    }


def run_cell(job: Job) -> dict[str, Any]:
    """On one thread, so that the result does not depend on the number of cores."""
    with _ONE_AT_A_TIME, threadpool_limits(1):
        return _run(job)
