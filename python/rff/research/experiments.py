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
from .own_models import OwnModel, input_of
from .splits import fewest_per_cell, shared_channels, split

EXPERIMENTS = {
    "a": "Experiment A: single-channel models",
    "b": "Experiment B: multi-channel models",
    "c": "Experiment C: noise",
    "aci": "Adjacent-channel interference",
    "receivers": "Enrolling on one receiver and verifying on another",
}
_NEIGHBOURS_DB = (0, 10, 20, 30)
_CLEAN = "no neighbour"
_SIMULATED_RECEIVERS, _FEWEST_TO_TRAIN = 5, 10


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
    repeats: int | None = None
    """Each has a split and a start of its own. None takes the size's."""
    own: Sequence[OwnModel] = ()
    """Their names are among `models`."""

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + (self.repeats or grids.SIZES[self.size].repeats))


def _simulate(plan: Plan) -> Path:
    measures = "site" in plan.models or any("impair" in input_of(m.load()) for m in plan.own)
    base = Conditions(snr_db=(plan.snr_db,) * 2, keep_samples=measures and plan.experiment == "c")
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
    size, splits = grids.SIZES[plan.size], [split(dataset, s, by=plan.split_by) for s in plan.seeds]
    channels = sorted(set.intersection(*(set(shared_channels(dataset, parts)) for parts in splits)))
    if not channels:
        raise RffError(f"{dataset.folder} has no channel with enough bursts from every device")
    if plan.experiment in ("a", "b", "c"):
        training = min(fewest_per_cell(dataset, parts.training, channels) for parts in splits)
        validation = min(fewest_per_cell(dataset, parts.validation, channels) for parts in splits)
        if len(channels) < 2:
            raise RffError(
                f"it compares channels, and all devices share only channel {channels[0]}"
            )
        if training < (needed := max(len(channels) * (plan.experiment == "b"), _FEWEST_TO_TRAIN)):
            raise RffError(
                f"a fair comparison needs {needed} training bursts from each device on each "
                f"channel, and one has {training}"
            )
        size = grids.within(size, training, validation)
    if plan.experiment in ("a", "b"):
        return grids.channel_cells(plan.models, size, channels, multi=plan.experiment == "b")
    if plan.experiment == "c":
        return grids.noise_cells(plan.models, size, channels)
    if plan.experiment == "aci":
        return grids.receiver_cells(plan.models, size, channels, [(_CLEAN,)])
    names = tuple(name.decode() for name in np.unique(dataset.labels["receiver"]))
    if len(names) < 2:
        raise RffError(f"{dataset.folder} holds one receiver; collect from others with --name")
    first = dataset.labels["receiver"] == names[0].encode()
    training = min(
        fewest_per_cell(dataset, p.training[first[p.training]], channels) for p in splits
    )
    size = grids.within(size, training * len(channels), size.budget.validation)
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
    cells, own = _cells(plan, dataset), {model.name: model for model in plan.own}
    jobs = [
        Job(cell, dataset.folder, contents, seed, plan.split_by, cell_folder, own.get(cell.model))
        for seed in plan.seeds
        for cell in cells
    ]
    if missing := [job for job in jobs if not job.result_path.exists()]:
        finished = _on_cluster(missing, plan.scheduler) if plan.scheduler else _locally(missing)
        for job, result in progress(finished, "models", len(missing)):
            write_atomically(job.result_path, json.dumps(result).encode())
    return dataset, [json.loads(job.result_path.read_bytes()) for job in jobs]
