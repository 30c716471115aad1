"""What users stored with each format version still opens, and means the same."""

import shutil
from dataclasses import replace

import pytest

from gnuradio.rff.files.dataset import Dataset
from gnuradio.rff.identity.model import Model
from gnuradio.rff.identity.verifier import Verifier
from helpers import ROOT, only, rff, sent_by, verify

STORED = ROOT / "tests" / "stored"


def verdicts(frames):
    events = Verifier(Model.load(STORED / "site-v1.onnx")).process(frames)
    return [event.verdict for event in events if event.event == "frame"]


def test_a_version_1_model_judges_a_version_1_dataset():
    (frames,) = Dataset(STORED / "dataset-v1").frames(with_preambles=True)
    assert [(f.source, f.channel, f.protocol) for f in frames] == [
        ("0x0001", 18, "wirelesshart"),
        ("0x0003", 18, "wirelesshart"),
    ]
    assert abs((abs(frames[0].preamble) ** 2).mean() - 1) < 0.01
    assert verdicts([*frames, replace(frames[0], source="0x0003")]) == [
        "match",
        "match",
        "mismatch",
    ]


def test_a_version_1_model_knows_its_radios_through_todays_receiver(genuine, forged):
    assert verdicts(sent_by(genuine, "0x0003")).count("match") >= 29
    assert set(verdicts(sent_by(forged, "0x0003"))) == {"mismatch"}


@pytest.mark.parametrize("name", ["site-v1.onnx", "site-v2.onnx"])
def test_a_stored_model_catches_an_impostor_and_can_be_changed(genuine, forged, tmp_path, name):
    path = shutil.copy(STORED / name, tmp_path)
    rff("devices", "mobile", path, "0x0001")
    for model in Model.load(STORED / name), Model.load(path):
        events = verify(model, sent_by(genuine, "0x0003") + sent_by(forged, "0x0003"))
        assert [alert.kind for alert in only(events, "alert")] == ["identity_mismatch"]
