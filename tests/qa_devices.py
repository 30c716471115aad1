"""A device is a radio with a tag, whatever addresses it has."""

from dataclasses import replace

import pytest

from gnuradio.rff.errors import RffError
from gnuradio.rff.files.device_list import parse_device_list
from gnuradio.rff.identity.model import Model
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.messages.json_form import to_json
from gnuradio.rff.sim.plant import Site
from helpers import EASY_SITE, enrolled, only, rff, save_dataset, sent_by, simulated, verify

EUI = "00:1b:1e:00:00:00:00:05"
ROTATION = {f"0x{n:04x}": f"0x{n % 8 + 1:04x}" for n in range(1, 9)}


def listing(path, moves=None):
    rows = [f"FT-{old[-1]},{(moves or {}).get(old, old)}" for old in ROTATION]
    path.write_text("\n".join(["Tag,Nickname", *rows]))
    return path


def renumbered(frames):
    return [replace(frame, source=ROTATION[frame.source]) for frame in frames]


@pytest.mark.parametrize("told_by", ["list", "log", "bursts"])
def test_renumbering_is_one_alert_and_one_command_accepts_it(
    model_path, genuine, tmp_path, told_by
):
    rff("devices", "import", model_path, listing(tmp_path / "old.csv"))
    events = verify(Model.load(model_path), renumbered(genuine))
    assert [alert.kind for alert in only(events, "alert")] == ["readdressed"]
    (tmp_path / "events.jsonl").write_text("\n".join(map(to_json, events)))
    given = {
        "list": listing(tmp_path / "new.csv", ROTATION),
        "log": tmp_path / "events.jsonl",
        "bursts": save_dataset(tmp_path / "set", renumbered(genuine)),
    }[told_by]
    rff("devices", "readdress", model_path, given)
    model = Model.load(model_path)
    assert {d.tag: d.source for d in model.card.devices} == {
        f"FT-{old[-1]}": new for old, new in ROTATION.items()
    }
    assert all(ROTATION[d.former_addresses[0]["source"]] == d.source for d in model.card.devices)
    assert only(verify(model, renumbered(genuine)), "alert") == []
    with pytest.raises(RffError, match=r"already|no enrolled radio has changed"):
        rff("devices", "readdress", model_path, given)


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_a_large_plant_is_renumbered_in_one_alert(seed):
    site = Site(8, 78, "iq-uncalibrated")
    frames = simulated(1, site=site, seed=seed, keep_preamble=False)
    moved = [replace(f, source=f"0x{int(f.source, 16) % 78 + 1:04x}") for f in frames]
    events = verify(enrolled(simulated(1, site=site, keep_preamble=False)), moved)
    assert [alert.kind for alert in only(events, "alert")] == ["readdressed"]
    moves = only(events, "incident_updated")[-1].moves
    assert len(moves) == 78
    assert sum(int(m["now"], 16) == int(m["source"], 16) % 78 + 1 for m in moves) >= 75


def test_a_renumbered_list_puts_no_tag_on_the_wrong_radio(model_path, tmp_path):
    rff("devices", "import", model_path, listing(tmp_path / "old.csv"))
    new = listing(tmp_path / "new.csv", ROTATION)
    with pytest.raises(RffError, match="readdress"):
        rff("devices", "import", model_path, new)
    assert Model.load(model_path).card.devices[0].tag == "FT-1"
    rff("devices", "import", model_path, new, "--retag")
    assert Model.load(model_path).card.devices[0].tag == "FT-8"


def test_a_listed_eui_64_is_judged_as_its_device(model_path, genuine, forged, tmp_path):
    (tmp_path / "list.csv").write_text(f"Tag,Nickname,EUI-64\nFT-5,0x0005,{EUI}\n")
    rff("devices", "import", model_path, tmp_path / "list.csv")
    own, other = ([replace(f, source=EUI) for f in sent_by(p, "0x0005")] for p in (genuine, forged))
    model = Model.load(model_path)
    events = verify(model, own)
    assert only(events, "alert") == []
    assert sum(frame.verdict == "match" for frame in events) >= len(own) - 2
    assert [(a.kind, a.tag) for a in only(verify(model, other), "alert")] == [
        ("identity_mismatch", "FT-5")
    ]


def test_a_radio_heard_under_both_its_addresses_is_one_device(genuine):
    frames = [
        replace(f, source=EUI) if f.source == "0x0005" and n // 8 % 2 else f
        for n, f in enumerate(genuine)
    ]
    devices = enrolled(frames).card.devices
    assert [device.aliases for device in devices] == [[]] * 4 + [[EUI]] + [[]] * 3


@pytest.mark.parametrize("network", [None, 0xFFFF])
def test_another_pan_hides_no_claim_to_an_enrolled_eui_64(forged, genuine, network):
    model = enrolled([replace(f, source=EUI) for f in sent_by(genuine, "0x0005")])
    frames = [replace(f, source=EUI, network=network) for f in sent_by(forged, "0x0005")]
    assert only(verify(model, frames), "identity_mismatch")


def season(warming_c, day, **conditions):
    return simulated(2, seed=day, day=day, warming_c=(warming_c, warming_c), **conditions)


@pytest.mark.parametrize(
    "later", [{"warming_c": 25}, {"warming_c": -20, "snr_db": (8, 45)}], ids=["summer", "mixed SNR"]
)
def test_two_sittings_enrol_as_one_radio_each(later):
    devices = enrolled(season(-20, 1) + season(day=180, **later)).card.devices
    assert [note for d in devices for note in d.notes if "two radios" in note] == []
    assert min(device.bursts for device in devices) >= 55


def test_a_season_can_be_added_but_not_a_strangers(tmp_path):
    enrolled(season(-20, 1)).save(tmp_path / "site.onnx")
    stranger = sent_by(season(25, 181, site=replace(EASY_SITE, seed=99)), "0x0005")
    summer = [f for f in season(25, 180) if f.source != "0x0005"] + stranger
    printed = rff("devices", "season", tmp_path / "site.onnx", save_dataset(tmp_path / "s", summer))
    assert "may have sent: 1229/0x0005" in printed
    model = Model.load(tmp_path / "site.onnx")
    for warming_c in -20, 25:
        frames = [f for f in verify(model, season(warming_c, 200)) if f.source != "0x0005"]
        assert sum(f.verdict == "match" for f in only(frames, "frame")) >= 0.97 * len(frames)


def test_replace_refuses_a_mixture_of_two_radios(model_path, genuine, tmp_path):
    mixture = sent_by(simulated(3, seed=9, stranger=1), "0x0005") + sent_by(genuine, "0x0005")[:25]
    before = model_path.read_bytes()
    with pytest.raises(RffError, match="two radios"):
        rff("devices", "replace", model_path, "0x0005", save_dataset(tmp_path / "set", mixture))
    assert model_path.read_bytes() == before


def test_enrolment_says_how_soon_a_poser_would_be_caught(model, model_path):
    assert all(
        1 <= d.protection.frames <= d.protection.hardware_frames <= 5 for d in model.card.devices
    )
    assert "caught in" in rff("devices", "list", model_path)
    alike = enrolled(simulated(2, site=Site(3, family="iq-alike"), snr_db=(12, 12))).card.devices
    assert any("hardware is close to" in note for device in alike for note in device.notes)


def test_a_device_can_be_marked_as_mobile_and_fixed(model_path):
    for action, is_mobile in ("mobile", True), ("fixed", False):
        rff("devices", action, model_path, "0x0005")
        assert Model.load(model_path).card.devices[4].mobile == is_mobile


def test_a_new_model_does_not_restart_an_alerts_hourly_limit(model, model_path, genuine):
    verifier, alerts = Verifier(model), []
    for source in "0x0098", "0x0099":
        frames = [replace(frame, source=source) for frame in sent_by(genuine, "0x0003")]
        alerts += only(verifier.process(frames), "known_radio_new_address")
        verifier.use(Model.load(model_path), frames[-1].time)
    assert len(alerts) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_list_as_excel_saves_it_with_a_total(encoding):
    text = "Long Tag\tNickname\r\nKühler Süd\t0x0005\r\nTotal devices\t1\r\n"
    listings = parse_device_list(text.encode(encoding))
    assert [(each.tag, each.source) for each in listings] == [("Kühler Süd", "0x0005")]
