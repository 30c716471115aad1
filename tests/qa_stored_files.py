"""Stored files are whole or refused, and no repair deletes what is intact."""

import os
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from gnuradio.rff.errors import RffError
from gnuradio.rff.files.dataset import Dataset
from gnuradio.rff.files.dataset_writer import DatasetWriter
from gnuradio.rff.files.model_file import versions
from gnuradio.rff.identity.model import Model
from helpers import ROOT, can_unshare, only, rff, run, save_dataset, verify

STORED = ROOT / "tests" / "stored"


def zeroed(content, at, count=4096):
    return content[:at] + bytes(len(content[at : at + count])) + content[at + count :]


@pytest.mark.parametrize("is_stored", [False, True], ids=["today's", "version 1"])
def test_a_model_with_any_block_zeroed_is_refused(model_path, tmp_path, is_stored):
    content = (STORED / "site-v1.onnx" if is_stored else model_path).read_bytes()
    for at in range(0, len(content), 4096):
        if not any(content[at : at + 4096]):
            continue  # nothing to damage
        (tmp_path / "damaged.onnx").write_bytes(zeroed(content, at))
        with pytest.raises(RffError):
            Model.load(tmp_path / "damaged.onnx")


def test_one_flipped_bit_in_a_model_is_refused(model_path):
    content = model_path.read_bytes()
    for at in np.random.default_rng(0).integers(len(content), size=40):
        model_path.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        with pytest.raises(RffError):
            Model.load(model_path)


def test_every_version_is_kept_and_can_be_gone_back_to(model_path, genuine, tmp_path):
    first = model_path.read_bytes()
    (tmp_path / "list.csv").write_text("Tag,Nickname\nPT-101,0x0005\nPT-102,0x0006\n")
    rff("devices", "import", model_path, tmp_path / "list.csv")
    shown = rff("devices", "mobile", model_path, "pt-101", "0x0002")
    assert ("PT-101" in shown, "0x0003" in shown) == (True, False)
    rff("devices", "remove", model_path, "PT-102")
    bursts = save_dataset(tmp_path / "set", genuine)
    assert "PT-102" in rff("devices", "add", model_path, "PT-102", bursts)
    rff("enroll", bursts, "-o", model_path)
    card = Model.load(model_path).card
    assert (card.devices[4].tag, card.devices[4].mobile, len(card.history)) == ("PT-101", True, 6)
    latest = model_path.read_bytes()
    model_path.write_bytes(zeroed(latest, 8192))
    assert len(rff("devices", "versions", model_path).splitlines()) == 7
    rff("devices", "restore", model_path, 6)
    assert (model_path.read_bytes(), versions(model_path)[1].read_bytes()) == (latest, first)


@pytest.mark.skipif(os.geteuid(), reason="only root can give a file away")
def test_roots_change_keeps_owner_and_mode(model_path):
    os.chown(model_path, 1234, 5678), model_path.chmod(0o640)
    rff("devices", "remove", model_path, "0x0001")
    for facts in map(os.stat, (model_path, *versions(model_path).values())):
        assert (facts.st_uid, facts.st_gid, facts.st_mode & 0o777) == (1234, 5678, 0o640)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("harm", ["cut", "zero"])
@pytest.mark.parametrize(
    "name",
    ["labels.bin", "details.bin", "preambles.sigmf-data", "checksums.bin", "level_dbfs.column"],
)
def test_damage_to_a_dataset_is_named_and_the_rest_is_kept(genuine, tmp_path, name, harm):
    folder = save_dataset(tmp_path / "set", genuine[:200])
    whole = (folder / name).read_bytes()
    at = len(whole) // 200 * 190
    (folder / name).write_bytes(whole[:at] if harm == "cut" else zeroed(whole, at, len(whole)))
    before = contents(folder)
    with pytest.raises(RffError, match=r"damaged: .* at burst 190"):
        list(Dataset(folder).frames(with_preambles=True))
    try:
        save_dataset(folder, genuine[:1])
    except RffError:
        assert contents(folder) == before
    assert all(contents(folder)[n].startswith(before[n]) for n in before if n != "dataset.json")
    rff("dataset", "salvage", folder, "-o", tmp_path / "saved")
    (frames,) = Dataset(tmp_path / "saved").frames(with_preambles=True)
    assert [frame.psdu for frame in frames[:190]] == [frame.psdu for frame in genuine[:190]]


def test_a_version_1_dataset_gains_checksums_when_appended_to(genuine, tmp_path):
    folder = shutil.copytree(STORED / "dataset-v1", tmp_path / "set")
    (earlier,) = Dataset(folder).frames()
    (frames,) = Dataset(save_dataset(folder, genuine[:1])).frames(with_preambles=True)
    assert [frame.psdu for frame in frames] == [frame.psdu for frame in (*earlier, genuine[0])]
    assert Dataset(folder).manifest[:2] == (2, 3)


@pytest.mark.parametrize("name", ["labels.bin", "details.bin"])
def test_a_cut_version_1_dataset_is_not_appended_to(genuine, tmp_path, name):
    folder = shutil.copytree(STORED / "dataset-v1", tmp_path / "set")
    os.truncate(folder / name, (folder / name).stat().st_size // 2)
    before = contents(folder)
    with pytest.raises(RffError, match="cut short"):
        save_dataset(folder, genuine[:1])
    assert contents(folder) == before


def test_a_writer_starts_anew_when_its_folder_is_moved(genuine, tmp_path):
    with DatasetWriter(tmp_path / "set") as writer:
        writer.append(genuine[:3])
        (tmp_path / "set").rename(tmp_path / "moved")
        writer.append([replace(genuine[3])])
    assert (len(Dataset(tmp_path / "moved")), len(Dataset(tmp_path / "set"))) == (3, 1)


@pytest.mark.skipif(not can_unshare("-m"), reason="no mount namespace can be made")
@pytest.mark.parametrize("room", ["4k", "1m"])
def test_a_dataset_whose_disk_filled_can_be_carried_on(plant, tmp_path, room):
    script = """
        mount -t tmpfs -o size=$1 none "$2" && ! rff collect "$3" -o "$2/set" &&
        mount -o remount,size=64m "$2" && rff collect "$3" -o "$2/set"
    """
    path = os.pathsep.join(
        [str(ROOT / "gr-rff"), os.path.dirname(sys.executable), os.environ["PATH"]]
    )
    arguments = "sh", room, tmp_path, plant / "clean"
    done = run(["unshare", "-m", "sh", "-c", script], *arguments, env=os.environ | {"PATH": path})
    assert (done.returncode, "No space left" in done.stderr) == (0, True), done.stderr


def test_stored_files_with_checksums_open_whole():
    dataset, model = Dataset(STORED / "dataset-v2"), Model.load(STORED / "site-v3.onnx")
    (frames,) = dataset.frames(with_preambles=True)
    assert [frame.source for frame in frames] == ["0x0001", "0x0002"] * 2
    assert [frame.verdict for frame in only(verify(model, frames), "frame")] == ["match"] * 4
