"""Runs an experiment's grid, locally or on a Dask cluster, and resumes it."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from ..atomic import write_atomically
from ..errors import RffError, one_line
from ..files.dataset import Dataset
from ..files.dataset_writer import DatasetWriter
from ..progress import progress
from ..sim.bursts import Conditions, fill_dataset
from ..sim.plant import Site
from ..sim.receiver import Receiver
from . import grids
from .cells import Job, run_cell
from .splits import shared_channels, split

EXPERIMENTS = {
    "a": "Experiment A: single-channel models",
    "b": "Experiment B: multi-channel models",
    "c": "Experiment C: noise",
    "aci": "Adjacent-channel interference",
    "receivers": "Enrolling on one receiver and verifying on another",
}
_NEIGHBOURS_DB = (0, 10, 20, 30)
_CLEAN = "no neighbour"
_SIMULATED_RECEIVERS = 5


@dataclass(frozen=True)
class Plan:
    experiment: str
    folder: Path
    models: Sequence[str]
    size: str = "reduced"
    dataset: Path | None = None
    """None runs on `site`, simulated at `snr_db`."""
    site: Site = Site(room="bench")  # noqa: RUF009 - frozen
    snr_db: float = 41.0
    seed: int = 0
    split_by: str = "burst"
    scheduler: str | None = None


def _simulate(plan: Plan) -> Path:
    base = Conditions(snr_db=(plan.snr_db, plan.snr_db))
    variants = [base]
    if plan.experiment == "aci":
        variants = [replace(base, receiver_name=_CLEAN)]
        variants += [
            replace(base, neighbour_db=db, receiver_name=f"neighbour +{db:02} dB")
            for db in _NEIGHBOURS_DB
        ]
    elif plan.experiment == "receivers":
        variants = [
            replace(base, receiver=Receiver.draw(n), receiver_name=f"receiver {n}")
            for n in range(_SIMULATED_RECEIVERS)
        ]
    count = grids.SIZES[plan.size].simulated_bursts
    count = count if len(variants) == 1 else max(count // 12, 13)
    digest = hashlib.sha256(repr((plan.site, variants, count)).encode()).hexdigest()[:12]
    folder = plan.folder / f"simulated_{digest}"
    if not folder.exists():
        draft = folder.with_suffix(".partial")
        shutil.rmtree(draft, ignore_errors=True)
        with DatasetWriter(draft) as writer:
            for number, conditions in enumerate(variants):
                fill_dataset(writer, plan.site, replace(conditions, seed=number), count)
        draft.rename(folder)
    return folder


def _cells(plan: Plan, dataset: Dataset) -> list[grids.Cell]:
    size = grids.SIZES[plan.size]
    channels = shared_channels(dataset, split(dataset, plan.seed, by=plan.split_by))
    if not channels:
        raise RffError(f"{dataset.folder} has no channel with enough bursts from every device")
    if plan.experiment in ("a", "b"):
        return grids.channel_cells(plan.models, size, channels, multi=plan.experiment == "b")
    if plan.experiment == "c":
        return grids.noise_cells(plan.models, size, channels)
    if plan.experiment == "aci":
        return grids.receiver_cells(plan.models, size, channels, [(_CLEAN,)])
    names = tuple(name.decode() for name in np.unique(dataset.labels["receiver"]))
    if len(names) < 2:
        raise RffError(f"{dataset.folder} holds one receiver; collect from others with --name")
    # The last receiver is never trained on.
    return grids.receiver_cells(
        plan.models, size, channels, list(dict.fromkeys([names[:1], names[:-1]]))
    )


def _locally(jobs: list[Job]) -> Iterator[tuple[Job, dict[str, Any]]]:
    workers = min(len(os.sched_getaffinity(0)), len(jobs))
    if workers < 2:
        yield from ((job, run_cell(job)) for job in jobs)
        return
    pool = ProcessPoolExecutor(workers, get_context("spawn"))
    try:
        futures = {pool.submit(run_cell, job): job for job in jobs}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(jobs: list[Job], scheduler: str) -> Iterator[tuple[Job, dict[str, Any]]]:
    try:
        import distributed

        client = distributed.Client(scheduler, timeout=15)
    except ModuleNotFoundError as error:
        raise RffError("a cluster needs Dask: pip install distributed") from error
    except (OSError, ValueError) as error:
        raise RffError(f"no Dask scheduler at {scheduler}: {one_line(error)}") from error
    with client:
        futures = {client.submit(run_cell, job, pure=False): job for job in jobs}
        yield from ((futures[f], f.result()) for f in distributed.as_completed(futures))


def run_experiment(plan: Plan) -> tuple[Dataset, list[dict[str, Any]]]:
    """Each cell's result. Those already in the plan's folder are not run again."""
    if plan.experiment == "aci" and plan.dataset:
        raise RffError(
            "experiment aci adds its neighbours in the simulator, so it takes no dataset"
        )
    cell_folder = plan.folder.resolve() / "cells"
    cell_folder.mkdir(parents=True, exist_ok=True)
    dataset = Dataset((plan.dataset or _simulate(plan)).resolve())
    contents = hashlib.sha256(dataset.labels.tobytes()).hexdigest()
    jobs = [
        Job(cell, dataset.folder, contents, plan.seed, plan.split_by, cell_folder)
        for cell in _cells(plan, dataset)
    ]
    if missing := [job for job in jobs if not job.result_path.exists()]:
        finished = _on_cluster(missing, plan.scheduler) if plan.scheduler else _locally(missing)
        for job, result in progress(finished, "models", len(missing)):
            write_atomically(job.result_path, json.dumps(result).encode())
    return dataset, [json.loads(job.result_path.read_bytes()) for job in jobs]
