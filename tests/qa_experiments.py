import csv
import json
import shutil
import sys

import numpy as np
import pytest

from gnuradio.rff.errors import RffError
from gnuradio.rff.files.dataset import Dataset
from gnuradio.rff.research import experiments, grids
from gnuradio.rff.research.examples import Examples
from helpers import rff, running, save_dataset, simulated, wait_until

CHANNELS = list(range(11, 26))


def experiment(name, folder, *options):
    rff("experiment", name, *options, "--size=tiny", "--radios=3", "-o", folder)
    page = (folder / f"experiment_{name}.html").read_text()
    assert "data:image/png" in page
    assert "http" not in page.partition("data:image")[0]
    with (folder / f"experiment_{name}.csv").open() as table:
        return list(csv.DictReader(table))


def test_the_papers_grids():
    paper = grids.SIZES["paper"]
    assert paper.simulated_bursts * 8 * 15 == 780_000
    assert (
        len(grids.channel_cells(["mda", "ann", "lccnn", "hccnn"], paper, CHANNELS, multi=False))
        == 60
    )
    sets = [cell.channels for cell in grids.channel_cells(["mda"], paper, CHANNELS, multi=True)][
        15:
    ]
    assert [5000 // len(chosen) for chosen in sets] == [2500] * 4 + [1666] * 4 + [1250] * 2 + [333]
    assert sets[0] == (11, 25)
    noise = grids.noise_cells(["mda"], paper, CHANNELS)
    assert len({cell.snr_db for cell in noise}) == 15
    assert {(c.budget.training, c.evaluation_channels) for c in noise} == {
        (5000, (18,)),
        (75_000, (18,)),
    }
    assert noise[0].realisations == 100


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("results")
    return folder, experiment("b", folder, "--models=mda,ann,site")


def test_b_trains_at_equal_size_and_scores_every_channel(local):
    _, rows = local
    assert len(rows) == 3 * 5 * 16
    assert {row["origin"] for row in rows} == {"simulated"}
    assert {int(row["training_bursts"]) for row in rows} == {45}
    assert (
        min(float(r["mcc"]) for r in rows if (r["model"], r["evaluated_on"]) == ("site", "all"))
        > 0.7
    )


def test_an_interrupted_grid_runs_only_what_is_missing(local, monkeypatch):
    folder, rows = local
    next((folder / "cells").glob("mda_all*")).unlink()
    ran, run_cell = [], experiments.run_cell
    monkeypatch.setattr(
        experiments, "run_cell", lambda job: ran.append(job.cell.name) or run_cell(job)
    )
    assert experiment("b", folder, "--models=mda,ann,site") == rows
    assert experiment("a", folder, "--models=mda") == rows[:16]
    assert ran == ["mda_all"]


def test_a_dask_cluster_gives_the_same_results(local, tmp_path):
    pytest.importorskip("distributed")
    found = tmp_path / "scheduler.json"
    common = [
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
        "--scheduler-file",
        found,
    ]
    worker = [
        sys.executable,
        "-m",
        "distributed.cli.dask_worker",
        *common,
        "--nthreads=1",
        "--no-nanny",
    ]
    with (
        running(sys.executable, "-m", "distributed.cli.dask_scheduler", *common, "--port=0"),
        running(*worker),
        running(*worker),
    ):
        address = json.loads(
            wait_until(
                lambda: found.exists() and found.read_text().endswith("}") and found.read_text()
            )
        )["address"]
        dataset = next(local[0].glob("simulated_*"))
        assert (
            experiment("b", tmp_path, dataset, "--models=mda,ann,site", "--scheduler", address)
            == local[1]
        )
        (tmp_path / "mine.py").write_text(OWN_MODELS)
        own = dataset, f"--models={tmp_path}/mine.py:Lda,{tmp_path}/mine.py:Tiny"
        remote = experiment("a", tmp_path, *own, "--scheduler", address)
        assert remote == experiment("a", tmp_path / "here", *own)


def test_c_pairs_single_and_multi_channel_models_at_each_snr(local, tmp_path):
    rows = experiment("c", tmp_path, next(local[0].glob("simulated_*")), "--models=mda")
    assert [(r["snr_db"], len(r["training_channels"].split()), r["bursts"]) for r in rows[::2]] == [
        ("10", 1, "12"),
        ("10", 15, "12"),
        ("", 1, "6"),
        ("", 15, "6"),
    ]


@pytest.mark.parametrize(("name", "models_trained"), [("aci", 1), ("receivers", 2)])
def test_the_open_questions(tmp_path, name, models_trained):
    rows = experiment(name, tmp_path, "--models=site")
    assert len(rows) == models_trained * 6
    assert float(rows[0]["mcc"]) > 0.7
    shutil.rmtree(tmp_path)


OWN_MODELS = """
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from torch import nn

class Lda(LinearDiscriminantAnalysis):
    input = "impairments"

class Tiny(nn.Sequential):
    input = "td_dna"

    def __init__(self, devices):
        super().__init__(nn.Linear(243, devices))
"""


def test_own_models_compete_with_repeats_and_error_bars(local, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_MODELS)
    models = f"--models={tmp_path}/mine.py:Lda,{tmp_path}/mine.py:Tiny"
    rows = experiment("a", tmp_path, next(local[0].glob("simulated_*")), models, "--repeats=2")
    whole = [row for row in rows if row["evaluated_on"] == "all"]
    assert [(r["model"], r["seed"]) for r in whole] == [
        (m, s) for s in "01" for m in ("Lda", "Tiny")
    ]
    assert float(whole[0]["mcc"]) > 0.3
    page = (tmp_path / "experiment_a.html").read_text()
    assert ("±" in page, "held-out MCC" in page) == (True, True)


def test_the_site_model_takes_noise_through_whole_bursts(tmp_path):
    rows = experiment("c", tmp_path, "--models=site", "--family=iq-uncalibrated")
    assert [row["snr_db"] for row in rows[::2]] == ["10", "10", "", ""]
    assert float(rows[-1]["mcc"]) > 0.7
    dataset = Dataset(next(tmp_path.glob("simulated_*")))
    noisy = Examples(dataset, np.arange(40), 10).frames(np.arange(40))
    assert np.mean([frame.snr_db for frame in noisy]) == pytest.approx(10, abs=0.5)
    shutil.rmtree(tmp_path)


def test_a_small_dataset_gets_equal_sizes_and_a_smaller_one_is_refused(tmp_path):
    frames = simulated(24, [11, 18, 25])
    small = save_dataset(tmp_path / "small", frames)
    printed = rff("experiment", "b", small, "--size=paper", "--models=mda", "-o", tmp_path)
    assert "Training bursts: MDA/ML 144." in printed
    assert "paper" not in printed
    for name, few, cause in (
        ("one", [f for f in frames if f.channel == 18], "only channel 18"),
        ("few", frames[: 8 * 3 * 8], "fair comparison"),
    ):
        with pytest.raises(RffError, match=cause):
            rff("experiment", "a", save_dataset(tmp_path / name, few), "-o", tmp_path)
