from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import sigmf

from air import waveform
from gnuradio.rff.errors import RffError
from gnuradio.rff.files.dataset import Dataset
from gnuradio.rff.files.dataset_layout import WHOLE_BURST_LEAD
from gnuradio.rff.files.dataset_writer import DatasetWriter
from gnuradio.rff.research.splits import balance, split
from helpers import (
    MONITOR,
    RFF,
    assert_refused,
    logged,
    only,
    rff,
    run,
    running,
    save_dataset,
    truth,
    wait_until,
)


def frames_of(folder):
    return [frame for batch in Dataset(folder).frames(with_preambles=True) for frame in batch]


def test_frames_come_back_after_appending(genuine, tmp_path):
    save_dataset(tmp_path / "set", genuine[:100]), save_dataset(tmp_path / "set", genuine[100:])
    for sent, stored in zip(genuine, frames_of(tmp_path / "set"), strict=True):
        assert vars(stored).keys() == {*vars(sent), "narrow_hz"}
        for key, value in vars(sent).items():
            np.testing.assert_equal(
                vars(stored)[key],
                np.float32(value) if isinstance(value, float) and key != "time" else value,
            )


def test_collect_checks_addresses_and_keeps_whole_uncorrected_bursts(plant, tmp_path):
    rff(
        "collect",
        plant / "clean",
        "-o",
        tmp_path / "set",
        "--expect=0x0002, 1229/0x0005",
        "--whole-bursts",
        "--name=roof",
    )
    dataset, frames = Dataset(tmp_path / "set"), frames_of(tmp_path / "set")
    wanted = [
        a["rff:psdu"] for a in truth(plant / "clean") if a["rff:source"] in ("0x0002", "0x0005")
    ]
    assert sorted(frame.psdu.hex() for frame in frames) == sorted(wanted)
    assert (frames[0].receiver, dataset.simulated) == ("roof", True)

    whole = dataset.whole_burst(7)
    time_s = (np.arange(len(whole)) - WHOLE_BURST_LEAD) / 10e6
    ideal = waveform(frames[7].psdu, time_s) * np.exp(2j * np.pi * frames[7].cfo_hz * time_s)
    assert abs(np.vdot(ideal, whole)) > 0.9 * np.linalg.norm(ideal) * np.linalg.norm(whole)

    for stem, first, expected in (
        ("preambles", 7 * 1605, frames[7].preamble),
        ("bursts", dataset.labels["burst_end"][6], whole),
    ):
        recording = sigmf.fromfile(str(tmp_path / "set" / stem))
        recording.validate()
        np.testing.assert_array_equal(recording.read_samples(int(first), len(expected)), expected)


def test_a_kill_costs_only_the_last_moment_and_appending_goes_on(plant, genuine, tmp_path):
    folder, log = tmp_path / "set", tmp_path / "log"
    with running(
        *MONITOR, plant / "clean", "--repeat", "--paced", "--record", folder, "--jsonl", log
    ):
        wait_until(lambda: len(logged(log)) > 200 and len(Dataset(folder)) > 200)
        with pytest.raises(RffError, match="another program"):
            DatasetWriter(folder)
    count = len(Dataset(folder))
    heard = [frame["psdu"] for frame in only(logged(log), "frame")]
    assert [frame.psdu.hex() for frame in frames_of(folder)][:200] == heard[:200]
    for name, junk in ("preambles.sigmf-data", 20_000), ("labels.bin", 7):
        with (folder / name).open("ab") as file:
            file.write(bytes(junk))
    frames = frames_of(save_dataset(folder, genuine[:1]))
    assert len(frames) == count + 1
    np.testing.assert_array_equal(frames[-1].preamble, genuine[0].preamble)


def test_other_folders_versions_and_links_are_refused(genuine, tmp_path):
    folder = save_dataset(tmp_path / "set", genuine[:1])
    with pytest.raises(RffError, match="holds other files"):
        DatasetWriter(tmp_path)
    (folder / "details.bin").rename(tmp_path / "elsewhere")
    (folder / "details.bin").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(RffError, match="not a plain file"):
        Dataset(folder)
    (folder / "dataset.json").write_text('{"format_version": 3}')
    with pytest.raises(RffError, match="upgrade"):
        Dataset(folder)


@pytest.fixture(scope="module")
def even(genuine, tmp_path_factory):
    """26 bursts for each of three devices on each of 15 channels, on two days and receivers."""
    chosen = [frame for frame in genuine if frame.source <= "0x0003"]
    frames = [
        replace(f, sample=n, time=86400.0 * (n % 2), receiver="ab"[n > 9])
        for n in range(13)
        for f in chosen
    ]
    return Dataset(save_dataset(tmp_path_factory.mktemp("even"), frames))


def cell_sizes(dataset, rows):
    return Counter(
        Counter(zip(dataset.devices[rows], dataset.labels["channel"][rows], strict=True)).values()
    )


@pytest.mark.parametrize("seed", range(3))
def test_splits_are_seeded_disjoint_and_in_the_papers_shares(even, seed):
    parts = split(even, seed)
    assert sorted(np.concatenate(parts)) == list(range(len(even)))
    assert [cell_sizes(even, rows) for rows in parts] == [{20: 45}, {2: 45}, {4: 45}]
    np.testing.assert_array_equal(split(even, seed).evaluation, parts.evaluation)
    assert set(split(even, seed + 1).evaluation) != set(parts.evaluation)
    assert cell_sizes(even, balance(even, parts.training, (11, 18, 25), 6)) == {6: 9}


@pytest.mark.parametrize(
    ("by", "label", "last"), [("day", "time", 86400), ("receiver", "receiver", b"b")]
)
def test_splits_by_day_and_by_receiver(even, by, label, last):
    parts = split(even, by=by)
    assert [(even.labels[label][rows] == last).mean() for rows in parts] == [0, 0, 1]


def test_one_real_burst_keeps_a_simulated_model_off_a_dataset(genuine, model_path, tmp_path):
    save_dataset(tmp_path / "mixed", [*genuine, replace(genuine[0], simulated=False)])
    done = run(RFF, "evaluate", model_path, tmp_path / "mixed")
    assert_refused(done, "the model is of simulated radios")
