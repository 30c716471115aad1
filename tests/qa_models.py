"""The paper's four models."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from gnuradio import rff as package
from scipy import stats

from gnuradio.rff.errors import RffError
from gnuradio.rff.files.dataset import Dataset
from gnuradio.rff.identity.graphs import Graph
from gnuradio.rff.identity.inputs import td_dna
from gnuradio.rff.identity.model import Model
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.research.examples import Examples
from gnuradio.rff.research.mda import fit_mda
from gnuradio.rff.research.recipe import Recipe
from gnuradio.rff.research.training import calibrate
from gnuradio.rff.sim.plant import Site
from helpers import enrolled, monitor, only, rff, save_dataset, sent_by, simulated


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return Dataset(save_dataset(tmp_path_factory.mktemp("bursts"), simulated(8, seed=11)))


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="the networks need PyTorch")


def some(dataset, begin, end):
    return Examples(dataset, np.arange(begin, end))


def exported_scores(graph, examples):
    model = calibrate(graph, "test", examples.identities, examples)
    return model.run(examples.columns(np.arange(len(examples)), model.columns))["scores"]


def test_td_dna_follows_the_recipe(genuine):
    window = genuine[0].preamble.astype(complex)
    phase = np.unwrap(np.angle(window))
    expected = []
    for trace in abs(window), phase, np.diff(phase, prepend=2 * phase[0] - phase[1]):
        trace = (trace - trace.mean()) / abs(trace - trace.mean()).max()
        for region in [*trace[:1586].reshape(26, 61), trace]:
            expected += [region.var(), stats.skew(region), stats.kurtosis(region, fisher=False)]
    np.testing.assert_allclose(td_dna(genuine[0].preamble[None])[0], expected, rtol=2e-3, atol=2e-4)


def test_mda_has_the_papers_size_and_its_export_agrees(dataset):
    mda, unseen = fit_mda(some(dataset, 0, 800)), some(dataset, 800, 960)
    assert mda.parameter_count == 1757
    expected = mda.log_probabilities(unseen.inputs("td_dna", np.arange(160)))
    scores = exported_scores(mda.export(), unseen)
    plausible = expected > -500
    np.testing.assert_allclose(scores[plausible], expected[plausible], rtol=2e-3, atol=0.02)


@pytest.mark.parametrize(
    ("kind", "count"), [("ann", 207_848), ("lccnn", 232_156), ("hccnn", 3_985_544)]
)
def test_networks_have_the_papers_sizes_and_their_exports_agree(torch, dataset, kind, count):
    from gnuradio.rff.research.descent import fit_network
    from gnuradio.rff.research.networks import export_network

    examples = some(dataset, 0, 8)
    runner, _ = fit_network(kind, examples, examples, Recipe(most_epochs=1, device="cpu"))
    network = runner.network
    assert sum(weights.numel() for weights in network.parameters()) == count
    expected = network(torch.from_numpy(examples.inputs("preamble", np.arange(8)))).log_softmax(1)
    np.testing.assert_allclose(
        exported_scores(export_network(network), examples), expected.detach(), atol=1e-4
    )
    in_training = runner.log_probabilities(examples.inputs("preamble", np.arange(8)))
    np.testing.assert_allclose(in_training, expected.detach(), atol=0.05)


@pytest.mark.parametrize("taps", [3, 5, 7])
@pytest.mark.parametrize("length", [1, 12, 13, 203])
def test_winograd_gives_the_direct_convolution_and_its_gradients(torch, taps, length):
    from gnuradio.rff.research.winograd import SameConvolution

    torch.manual_seed(length)
    given = [torch.randn(shape, requires_grad=True) for shape in ((3, length, 6), (taps, 6, 4))]
    direct = torch.conv1d(given[0].mT, given[1].permute(2, 1, 0), padding="same").mT
    fast, gradient = SameConvolution.apply(*given), torch.randn(direct.shape)
    results = [(y, *torch.autograd.grad(y, given, gradient)) for y in (fast, direct)]
    for found, expected in zip(*results, strict=True):
        assert (found - expected).abs().max() < 1e-4 * expected.abs().max()


def test_an_annealed_rate_rises_and_then_falls_to_nothing():
    recipe = Recipe(2.0, most_epochs=10, anneals=True)
    assert list(map(recipe.rate_at, (0, 0.5, 1, 5.5, 10))) == pytest.approx([0, 1, 2, 1, 0])
    assert Recipe().rate_at(500) == 1e-4


def test_a_layer_that_cannot_be_exported_is_an_error(torch):
    from gnuradio.rff.research.networks import export_network

    with pytest.raises(RffError, match="Tanh"):
        export_network(torch.nn.Sequential(torch.nn.Tanh()))


def test_training_resumes_stops_early_and_restores_the_best_weights(torch, dataset, tmp_path):
    from gnuradio.rff.research.descent import fit_network

    def fit(epochs, checkpoint=None, rows=32):
        recipe = Recipe(learning_rate=3e-3, batch_size=16, most_epochs=epochs)
        return fit_network(
            "ann", some(dataset, 0, rows), some(dataset, 100, 164), recipe, checkpoint
        )

    runner, losses = fit(200)
    best = int(np.argmin(losses))
    assert len(losses) == best + 11
    fit(3, tmp_path / "state")
    assert fit(200, tmp_path / "state")[1] == losses
    assert torch.equal(fit(best + 1)[0].network[2].weight, runner.network[2].weight)
    with pytest.raises(RffError, match="other data"):
        fit(200, tmp_path / "state", rows=40)
    assert (Recipe().learning_rate, Recipe().batch_size, Recipe().patience) == (1e-4, 512, 10)


@pytest.mark.parametrize(
    "options", [["--model=mda"], ["--model=ann", "--batch-size=32", "--epochs=25"]]
)
def test_a_trained_model_evaluates_and_runs_live(dataset, genuine, tmp_path, options):
    if "ann" in options[0]:
        pytest.importorskip("torch")
    rff("train", dataset.folder, *options, "-o", tmp_path / "m.onnx")
    report = json.loads(
        rff("evaluate", tmp_path / "m.onnx", save_dataset(tmp_path / "other", genuine), "--json")
    )
    assert report["mcc"] > 0.85
    assert "flatter" in rff("evaluate", tmp_path / "m.onnx", dataset.folder)
    assert np.sum(report["confusion"]) == report["bursts"] == 240
    assert list(report["by_channel"]) == [str(channel) for channel in range(11, 26)]
    assert sum(rates["bursts"] for rates in report["by_snr_db"].values()) == 240
    assert report["eer"] < 0.1

    forged = [replace(frame, source="0x0005") for frame in sent_by(genuine, "0x0004")]
    events = Verifier(Model.load(tmp_path / "m.onnx")).process([*map(replace, genuine), *forged])
    assert [(a.source, a.resembles["source"]) for a in only(events, "alert")] == [
        ("0x0005", "0x0004")
    ]


def test_evaluate_counts_strangers_and_prints_tables(model_path, genuine, tmp_path):
    strangers = [replace(frame, source="0x0099") for frame in simulated(1, [11], stranger=2)]
    folder = save_dataset(tmp_path / "set", genuine + strangers)
    report = json.loads(rff("evaluate", model_path, folder, "--json"))
    assert (report["devices"][-1], sum(report["confusion"][-1])) == ("others", 8)
    assert report["mcc"] == pytest.approx(1)
    assert min(report["genuine_accepted"], report["forgeries_rejected"]) > 0.97
    assert report["roc"]["genuine_accepted"][-1] == report["roc"]["forgeries_accepted"][-1] == 1
    assert "equal error rate" in rff("evaluate", model_path, folder)


def test_one_radio_is_evaluated_against_the_others_as_forgeries(genuine, tmp_path):
    enrolled(sent_by(simulated(3, seed=1), "0x0005")).save(tmp_path / "one.onnx")
    for name, frames in ("all", genuine), ("own", sent_by(genuine, "0x0005")):
        folder = save_dataset(tmp_path / name, frames)
        rejected = json.loads(rff("evaluate", tmp_path / "one.onnx", folder, "--json"))[
            "forgeries_rejected"
        ]
        assert rejected > 0.97 if name == "all" else rejected is None


def test_a_classifier_of_few_bursts_says_so_and_raises_no_false_alert(tmp_path):
    frames = simulated(1, site=Site(), snr_db=(17, 37))
    scarce = [f for f in frames if f.source != "0x0003" or f.channel < 15]
    shown = rff(
        "train", save_dataset(tmp_path / "few", scarce), "--model=mda", "-o", tmp_path / "m.onnx"
    )
    assert "usable bursts: 1229/0x0003" in shown
    assert "thresholds rest on under 50" in shown
    later = simulated(3, site=Site(), snr_db=(17, 37), seed=5)
    assert only(Verifier(Model.load(tmp_path / "m.onnx")).process(later), "alert") == []


def test_a_users_own_graph_is_calibrated_and_runs(dataset, genuine, tmp_path):
    terms = dataset.columns(np.arange(len(dataset)), ["impairments"])["impairments"][:, :14]
    means = np.array([terms[dataset.devices == n].mean(0) for n in range(8)]) * 100
    g = Graph()
    steady = g("Mul", g("Slice", g.input("impairments"), [0], [14], [1]), 100.0)
    g("LogSoftmax", g("Sub", g("MatMul", steady, means.T), (means**2).sum(1) / 2), name="scores")
    onnx.save(g.finish(scores=2), tmp_path / "own.onnx")
    with pytest.raises(RffError, match="rff calibrate"):
        Model.load(tmp_path / "own.onnx")
    command = "calibrate", tmp_path / "own.onnx", dataset.folder, "-o", tmp_path / "ready.onnx"
    with pytest.raises(RffError, match="no better than chance"):
        rff(*command, "--devices", ",".join(i.source for i in reversed(dataset.identities)))
    rff(*command)
    events = Verifier(Model.load(tmp_path / "ready.onnx")).process(list(map(replace, genuine)))
    assert np.mean([event.verdict == "match" for event in events]) > 0.95


@pytest.mark.parametrize("name", ["site", "mda", "ann", "lccnn"])
def test_shipped_models_know_the_default_plant(plant, name):
    summary = monitor(plant / "clean", "--model", package.shipped_model(name))[-1]
    assert summary["match"] > 0.9 * summary["frames"]
    assert summary["alerts"] == 0


def test_added_noise_is_filtered_reaches_its_target_and_never_helps(dataset):
    places = np.arange(8)
    clean, noisy, untouched = (
        Examples(dataset, places, snr_db).columns(places, {"preamble"})["preamble"]
        for snr_db in (None, 10, 35)
    )
    np.testing.assert_array_equal(untouched, clean)
    added = noisy - clean * np.sum(noisy * clean.conj(), 1, keepdims=True) / 1605
    assert 10 * np.log10(1 / np.mean(abs(added) ** 2) - 1) == pytest.approx(10, abs=0.3)
    spectrum = abs(np.fft.fft(added)) ** 2
    assert spectrum[:, 560:-560].sum() < 2e-3 * spectrum.sum()
