"""Other people's labelled bursts in, and ours out."""

import json
import shutil

import h5py
import numpy as np
import pytest
import sigmf
from scipy import io

from air import Air
from gnuradio.rff.errors import RffError
from gnuradio.rff.files.dataset import Dataset
from gnuradio.rff.research.splits import split
from helpers import RECORDINGS, needs_shared, rff, save_dataset, sent_by, simulated

TUNING = "--sample-rate=10e6", "--center-freq=2440e6"


@pytest.fixture(scope="module")
def wholes(tmp_path_factory):
    """A dataset, and its whole bursts as an array: the first chip is at sample 2000."""
    folder = tmp_path_factory.mktemp("wholes") / "set"
    dataset = Dataset(save_dataset(folder, simulated(12, [18], keep_samples=True)))
    return dataset, np.array([dataset.whole_burst(row) for row in range(len(dataset))])


def imported(folder, *arguments):
    rff("import", *arguments, "-o", folder / "in")
    return Dataset(folder / "in")


@pytest.mark.parametrize("span", [(0, None), (1900, 4500), (2000, 3605)])
def test_bursts_and_fragments_give_the_same_windows_and_a_model(wholes, tmp_path, span):
    ours, iq = wholes
    np.savez(tmp_path / "x.npz", iq=iq[:, slice(*span)], label=ours.devices + 1)
    theirs = imported(tmp_path, tmp_path / "x.npz", *TUNING)
    assert theirs.labels["source"].tolist() == ours.labels["source"].tolist()
    a, b = (d.stored(np.arange(len(d)), ["preamble"])["preamble"] for d in (ours, theirs))
    # With nothing after the window, a carrier that is slow to settle leaves its offset unsure.
    assert np.quantile(np.abs((a * b.conj()).mean(1)), 0.6 if span[1] == 3605 else 0) > 0.98
    rff("enroll", theirs.folder, "-o", tmp_path / "m.onnx")
    assert json.loads(rff("evaluate", tmp_path / "m.onnx", theirs.folder, "--json"))["mcc"] > 0.9
    assert "96 already there" in rff("import", tmp_path / "x.npz", *TUNING, "-o", theirs.folder)


def test_matlab_and_hdf5_with_their_own_layouts(wholes, tmp_path):
    ours, iq = wholes
    names = np.array([f"unit {n}" for n in ours.devices], object)
    io.savemat(tmp_path / "x.mat", {"X": iq[:48].T, "labels": names[:48], "Fs": 10e6, "fc": 2440e6})
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["X"] = (np.stack([iq.real, iq.imag], 1)[48:] * 2**15).astype("i2")
        file["Y"], file["channel"] = np.eye(8)[ours.devices[48:]], [18] * 48
    theirs = imported(tmp_path, tmp_path / "x.mat", tmp_path / "x.h5", TUNING[0])
    labels = [theirs.names[device] for device in theirs.devices]
    assert labels == [*names[:48], *map(str, ours.devices[48:])]


def test_labels_from_names_folders_and_a_table(wholes, tmp_path):
    _, iq = wholes
    for n, day in enumerate(["day1", "2024-07-30"]):
        (tmp_path / day).mkdir()
        np.save(tmp_path / day / "pump.npy", iq[2 * n : 2 * n + 2])
    files = sorted(tmp_path.glob("*/*.npy"), reverse=True)
    with pytest.raises(RffError, match="no label"):
        imported(tmp_path, *files, *TUNING)
    (tmp_path / "t.csv").write_text("File;Index;Receiver\r\nday1/pump.npy;1;Süd\r\n", "utf-8-sig")
    options = "--label-from=name", "--day-from=folder", "--labels", tmp_path / "t.csv"
    theirs = imported(tmp_path, *files, *TUNING, *options)
    assert theirs.names == ["pump"]
    assert (theirs.labels["time"] // 86400).tolist() == [1, 1, 19934, 19934]
    assert np.char.decode(theirs.labels["receiver"]).tolist() == ["local", "Süd", "local", "local"]


def test_whole_bursts_are_annotated_sigmf_and_come_back(wholes, tmp_path):
    ours, _ = wholes
    recording = sigmf.fromfile(str(ours.folder / "bursts.sigmf-meta"))
    recording.validate()
    assert len(recording.get_annotations()) == len(ours)
    theirs = imported(tmp_path, ours.folder / "bursts.sigmf-meta")
    assert (theirs.identities, theirs.simulated) == (ours.identities, True)
    assert theirs.devices.tolist() == ours.devices.tolist()


@pytest.mark.parametrize("suffix", ["npz", "mat", "h5"])
def test_an_export_can_be_imported(wholes, tmp_path, suffix):
    ours, _ = wholes
    rff("dataset", "export", ours.folder, "-o", path := tmp_path / f"x.{suffix}")
    theirs = imported(tmp_path, path)
    assert (theirs.devices.tolist(), theirs.simulated) == (ours.devices.tolist(), True)


def test_summary_columns_and_a_data_loader(wholes, tmp_path):
    ours, _ = wholes
    assert "1229/0x0008  12" in rff("dataset", "summary", ours.folder, "-o", tmp_path / "x.html")
    assert (tmp_path / "x.html").read_text().count("<img") == 2
    columns = ours.columns(np.arange(3), ["preamble", "td_dna"])
    assert [array.shape for array in columns.values()] == [(3, 2, 1605), (3, 243)]
    loader = pytest.importorskip("torch").utils.data.DataLoader(ours, 32, shuffle=True)
    assert [(*x.shape, *y.shape) for x, y in loader] == [(32, 2, 1605, 32)] * 3


def test_one_burst_is_stored_once_and_never_beside_another_kind(plant, wholes, tmp_path):
    pair = sorted(plant.glob("clean.sigmf-*"))
    rff("collect", *pair, "--duration=0.1", "-o", tmp_path / "set")
    count = len(Dataset(tmp_path / "set"))
    assert f"0 bursts added, {count} already" in rff(
        "collect", pair[0], "--duration=0.1", "--name=other", "-o", tmp_path / "set"
    )
    np.savez(tmp_path / "real.npz", iq=wholes[1], label=wholes[0].devices)
    with pytest.raises(RffError, match="simulated and real"):
        rff("import", tmp_path / "real.npz", *TUNING, "-o", tmp_path / "set")
    Air(0.01, 10e6, 2440e6).samples.tofile(tmp_path / "noise.cf32")
    with pytest.raises(RffError, match="no frame"):
        rff("collect", tmp_path / "noise.cf32", *TUNING, "-o", tmp_path / "set")
    assert len(Dataset(tmp_path / "set")) == count


def test_repeats_in_a_stored_dataset_are_used_once(genuine, tmp_path):
    assert sum(map(len, split(Dataset(save_dataset(tmp_path / "x", genuine * 2))))) == len(genuine)


def test_mcc_of_one_device_is_undefined(model_path, genuine, tmp_path):
    one = save_dataset(tmp_path / "one", sent_by(genuine, "0x0002"))
    assert "undefined" in rff("evaluate", model_path, one)


@needs_shared
def test_real_bursts_labelled_by_their_names(tmp_path):
    pattern = "--pattern=(?P<label>[A-Za-z]+)_Data_Packet_(?P<day>[0-9]{8})"
    files = sorted(RECORDINGS.glob("*_Data_Packet_*.complex"))
    theirs = imported(tmp_path, *files, "--sample-rate=4e6", "--center-freq=2425e6", pattern)
    assert (len(theirs), len(theirs.names)) == (len(files), 3)
    shutil.rmtree(theirs.folder)
