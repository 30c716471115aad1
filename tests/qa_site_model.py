"""Enrolment, and the life of its model."""

import json
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

from gnuradio.rff.errors import RffError
from gnuradio.rff.files.device_list import read_device_list
from gnuradio.rff.identity.inputs import to_columns
from gnuradio.rff.identity.model import Model
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.sim.plant import Site
from helpers import enrolled, only, rff, run, save_dataset, sent_by, simulated


def notes(model):
    return {device.source: "; ".join(device.notes) for device in model.card.devices}


def test_the_report_names_each_weakness(genuine, forged):
    more = simulated(2, seed=9)
    frames = [
        *sent_by(genuine, "0x0001"),
        *sent_by(genuine, "0x0002")[:8],
        *sent_by(simulated(3, seed=9, snr_db=(0, 0)), "0x0003"),
        *sent_by(genuine, "0x0004"),
        *(replace(frame, source="0x0044") for frame in sent_by(more, "0x0004")),
        *sent_by(genuine + more + forged, "0x0006"),
        *sent_by(genuine, "0x0007")[:2],
    ]
    found = notes(enrolled(frames))
    assert found["0x0001"] == ""
    assert "few bursts" in found["0x0002"]
    assert "too weak" in found["0x0003"]
    assert "hardware is close to 1229/0x0044" in found["0x0004"]
    assert "two radios; 15 bursts" in found["0x0006"]
    assert "0x0007" not in found


def test_close_radios_that_take_turns_under_one_address_are_noticed(plant, tmp_path):
    shown = rff("enroll", plant / "attack", "-o", tmp_path / "m.onnx").splitlines()
    assert [line.split()[1] for line in shown if "two radios" in line] == ["0x0005"]


def test_one_radio_on_two_carriers_is_still_one_radio(genuine):
    frames = [
        replace(frame, cfo_hz=frame.cfo_hz + n // 8 % 2 * 20000.0)
        for n, frame in enumerate(genuine)
    ]
    model = enrolled(frames)
    assert not any("two radios" in note for note in notes(model).values())
    assert all("crystal takes turns" in note for note in notes(model).values())


def test_simulated_and_real_bursts_are_not_enrolled_together(genuine):
    with pytest.raises(RffError, match="cannot share"):
        enrolled([*genuine, replace(genuine[0], simulated=False)])


def test_enrolling_again_keeps_the_earlier_model(plant, model_path):
    earlier = model_path.read_bytes()
    assert "kept as version 1" in rff("enroll", plant / "clean", "--duration=0.3", "-o", model_path)
    assert (model_path.with_suffix(".onnx.versions") / "1.onnx").read_bytes() == earlier
    assert sum(device.bursts for device in Model.load(model_path).card.devices) == 180


@pytest.mark.parametrize("family", ["iq", "iq-alike"])
def test_radios_are_sorted_into_their_makes(family):
    model = enrolled(simulated(3, site=Site(family=family), keep_preamble=False))
    assert [device.make for device in model.card.devices] == [0, 1] * 4


def test_a_radio_of_a_new_make_can_be_added(model, model_path, genuine, tmp_path):
    site = Site(family="direct")
    own, strangers = (
        [
            replace(frame, source="0x0021")
            for frame in sent_by(simulated(3, site=site, **kind), "0x0001")
        ]
        for kind in ({}, {"stranger": 1})
    )
    rff("devices", "add", model_path, "0x0021", save_dataset(tmp_path / "new", own[:30]))
    grown = Model.load(model_path)
    assert len(grown.card.makes) == len(model.card.makes) + 1
    verifier = Verifier(grown)
    verifier.process(own[30:] + list(map(replace, genuine)))
    assert verifier.counters["match"] > 0.98 * verifier.counters["frames"]
    assert [event.source for event in only(verifier.process(strangers), "alert")] == ["0x0021"]


def test_one_address_in_two_networks_is_two_devices(genuine):
    other = [replace(frame, source="0x0001", network=7) for frame in sent_by(genuine, "0x0003")]
    assert list(map(str, enrolled(sent_by(genuine, "0x0001") + other).index)) == [
        "7/0x0001",
        "1229/0x0001",
    ]


def test_add_replace_and_remove_leave_the_others_exactly_as_they_were(
    model_path, genuine, tmp_path
):
    def scores():
        model = Model.load(model_path)
        return model.run(to_columns(genuine, model.columns))["scores"][
            :, model.index[1229, "0x0008"]
        ]

    def verdicts(frames):
        events = Verifier(Model.load(model_path)).process(sent_by(frames, "0x0005")[:3])
        return [event.verdict for event in events if event.event == "frame"]

    before, swapped = scores(), simulated(2, seed=10, stranger=1)
    new_radios = save_dataset(tmp_path / "new", swapped[:200])
    rff("devices", "replace", model_path, "0x0005", new_radios)
    assert (verdicts(swapped[200:]), verdicts(genuine)) == (["match"] * 3, ["mismatch"] * 3)
    rff("devices", "remove", model_path, "1229/0x0005")
    assert verdicts(genuine) == ["unenrolled"] * 3
    rff("devices", "add", model_path, "0x5", save_dataset(tmp_path / "old", genuine))
    assert verdicts(genuine) == ["match"] * 3
    np.testing.assert_array_equal(scores(), before)
    assert [change["action"] for change in Model.load(model_path).card.history] == [
        "enrol",
        "replace",
        "remove",
        "add",
    ]

    content = model_path.read_bytes()
    for arguments, cause in (
        (("add", "0x0005", new_radios), "enrolled already"),
        (("remove", "0x0099"), "not enrolled"),
    ):
        with pytest.raises(RffError, match=cause):
            rff("devices", arguments[0], model_path, *arguments[1:])
    assert model_path.read_bytes() == content


def test_tags_reach_the_verdicts(model_path, genuine, tmp_path):
    (tmp_path / "list.csv").write_text("Tag,Nickname\nPT-101,1\nGone,0x0077\n")
    shown = rff("devices", "import", model_path, tmp_path / "list.csv")
    assert "listed but not enrolled: Gone (0x0077)" in shown
    assert Verifier(Model.load(model_path)).process(sent_by(genuine, "0x0001"))[0].tag == "PT-101"


@pytest.mark.parametrize(
    "text",
    [
        "Tag,Network ID,Nickname\nKühler 1,1229,0x001A\n",
        "\ufeffsep=;\r\nDevice list;;\r\n;;\r\n HART Tag ;Network-ID;Nickname (hex)\r\nKühler 1 "
        ";1.229;001A\r\n;;\r\n",
        'Nickname (decimal)\tStatus\tLong Tag\tPAN ID\n26.0\tup\t"Kühler\n1"\t"1,229"\n',
        'tag,network,address\nKühler\u00a01,0x04CD,="001a"\ntag,network,address\n',
    ],
)
def test_device_lists_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    assert [listing[1:] for listing in read_device_list(tmp_path / "list.csv")] == [
        (1229, "0x001a", "Kühler 1")
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Tag,Nickname\nA,0010\n", "line 2: 0010 could be decimal or hexadecimal"),
        (b"Tag,EUI-64\nA,1.23457E+15\n", "line 2: .* is not an address"),
        (b"Tag,Place\nA,B\n", "no row has the headings"),
        (b"PK\x03\x04\x81\x8d\x00\x90\x9d", "save it as CSV UTF-8"),
    ],
)
def test_an_ambiguous_list_names_its_fault(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(RffError, match=cause):
        read_device_list(tmp_path / "list.csv")


def test_a_model_reads_no_other_file(model, tmp_path):
    graph = onnx.ModelProto()
    graph.CopyFrom(model.graph)
    onnx.save(graph, tmp_path / "m.onnx", save_as_external_data=True, location="weights")
    with pytest.raises(RffError, match="other files"):
        Model.load(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 4}, "upgrade"),
        ({"devices": [{"network": n, "source": "0x1"} for n in range(9)]}, "does not run"),
        ({"channels": 5}, "damaged"),
    ],
)
def test_unusable_metadata_is_refused(model_path, change, cause):
    model = Model.load(model_path)
    text = json.dumps(json.loads(model.card.to_json()) | change)
    model.card.to_json = lambda: text
    model.save(model_path)
    with pytest.raises(RffError, match=cause):
        Model.load(model_path)


def test_enrolling_and_monitoring_need_no_pytorch(plant, tmp_path):
    program = (
        "import sys; sys.modules['torch'] = None; from gnuradio.rff.cli import main, monitor; "
        "recording, model = sys.argv[1:]; "
        "sys.exit(main.main(['enroll', recording, '-o', model]) or monitor.main([recording, "
        "'--model', model]))"
    )
    done = run([sys.executable, "-c", program], plant / "clean", tmp_path / "m.onnx")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("family", ["iq-antenna", "direct"])
@pytest.mark.parametrize("channels", [[12], [12, 24], [11, 12, 13], [11, 15, 21, 25]], ids=str)
def test_a_network_that_leaves_its_enrolled_channels_is_not_accused(family, channels):
    site = Site(family=family, room="bench-spots")
    model = enrolled(simulated(40 // len(channels), channels, site=site))
    judged = Verifier(model).process(simulated(3, site=site, seed=5))
    assert only(judged, "alert") == []
    assert np.mean([frame.verdict == "mismatch" for frame in only(judged, "frame")]) < 0.03
