"""What opens and closes an incident, and what a person can do about one."""

import shutil
import time
from dataclasses import replace

import numpy as np
import pytest

from gnuradio.rff.errors import RffError
from gnuradio.rff.identity.model import Model
from gnuradio.rff.messages import Event
from gnuradio.rff.messages.runbook import RUNBOOK
from gnuradio.rff.sim.day_files import simulate_days
from gnuradio.rff.sim.days import Days
from gnuradio.rff.state.database import DAY_S
from helpers import (
    SiteRun,
    enrolled,
    incident_states,
    incidents,
    monitor,
    only,
    rff,
    sent_by,
    simulated,
    swapped,
    wait_until,
)


def test_a_swapped_radio_that_is_heard_now_and_then_is_one_incident(
    model_path, genuine, forged, tmp_path
):
    with SiteRun(tmp_path / "state", model_path) as site:
        site.hear(genuine)
        for _ in range(7):
            site.time_s += 3600
            site.hear(swapped(genuine, forged)[:40])
        assert incident_states(site.state) == [("identity_mismatch", "0x0005", "open")]
        site.hear(genuine * 20)
    assert [(i["state"], i["reason"]) for i in incidents(site.state)] == [
        ("closed", "matches_again")
    ]


@pytest.mark.parametrize("is_running", [True, False])
def test_removing_a_device_closes_its_incident(model_path, genuine, forged, tmp_path, is_running):
    with SiteRun(tmp_path / "state", model_path) as site:
        site.hear(swapped(genuine, forged))
        if is_running:
            rff("devices", "remove", model_path, "0x0005")
            site.hear([])
    if not is_running:
        rff("devices", "remove", model_path, "0x0005")
        with SiteRun(site.state, model_path, site.time_s) as site:
            site.hear([])
    assert [(i["state"], i["reason"]) for i in incidents(site.state)] == [
        ("closed", "model_changed")
    ]


def revisions(path):
    return {device.key: device.revision for device in Model.load(path).card.devices}


ROTATION = {f"0x{n:04x}": f"0x{n % 8 + 1:04x}" for n in range(1, 9)}


@pytest.mark.parametrize(
    "kind", ["identity_mismatch", "new_device", "readdressed", "known_radio_new_address"]
)
def test_a_change_is_accepted_in_one_step_and_undone(model_path, genuine, forged, tmp_path, kind):
    stranger = sent_by(simulated(2, site=replace(SiteRun.SITE, seed=99)), "0x0005")
    frames = {
        "identity_mismatch": swapped(genuine, forged),
        "new_device": [*genuine, *(replace(f, source="0x0042") for f in stranger)],
        "readdressed": [replace(f, source=ROTATION[f.source]) for f in genuine],
        "known_radio_new_address": [
            replace(f, source="0x0042") if f.source == "0x0005" else f for f in genuine
        ],
    }[kind]
    before = revisions(model_path)
    with SiteRun(tmp_path / "state", model_path) as site:
        site.hear(genuine)
        site.time_s += 1
        site.hear(frames * 2)
        site.time_s += 11
        site.hear([])
        (found,) = incidents(site.state, "--active")
        assert found["kind"] == kind
        rff("incidents", "accept", found["id"], "work order 7", "--state", site.state)
        site.hear([]), site.hear(frames[::-1])
        assert [(i["state"], i["verdict"]) for i in incidents(site.state)] == [
            ("closed", "planned_change")
        ]
    rff("incidents", "undo", found["id"], "--state", site.state)
    assert revisions(model_path) == before
    with pytest.raises(RffError, match="nothing has been accepted"):
        rff("incidents", "undo", found["id"], "--state", site.state)


def test_a_move_is_accepted_and_undone(tmp_path):
    hall, model, state = replace(SiteRun.SITE, room="hall"), tmp_path / "m.onnx", tmp_path / "state"
    here, there = (
        [f for batch in simulate_days(Days(replace(hall, layout=n)), (0, 3)) for f in batch]
        for n in (0, 1)
    )
    enrolled([f for f in here if f.time < here[0].time + 3600]).save(model)
    before, movers = revisions(model), ("0x0002", "0x0005", "0x0007")
    frames = [f for f in there if f.source in movers] + [f for f in here if f.source not in movers]
    frames = sorted((f for f in frames if f.time > here[0].time + 3600), key=lambda f: f.time)
    with SiteRun(state, model, frames[0].time) as site:
        site.hear(frames[: len(frames) // 2], 7.5)
        moves = [i for i in incidents(state, "--active") if i["kind"] == "moved"]
        assert moves and {move["source"] for move in moves} <= set(movers)
        rff("incidents", "accept", moves[0]["id"], "--state", state)
        site.hear([]), site.hear(frames[len(frames) // 2 :], 7.5)
        assert moves[0]["source"] not in {i["source"] for i in incidents(state, "--active")}
    assert revisions(model) != before
    rff("incidents", "undo", moves[0]["id"], "--state", state)
    assert revisions(model) == before


def test_a_second_sender_cannot_be_accepted_as_a_replacement(plant, tmp_path):
    model = shutil.copy(plant / "site.onnx", tmp_path)
    monitor(plant / "attack", "--model", model, "--state", tmp_path / "state")
    with pytest.raises(RffError, match="still sending"):
        rff(
            "incidents",
            "accept",
            incidents(tmp_path / "state")[0]["id"],
            "--state",
            tmp_path / "state",
        )


def test_devices_replace_takes_what_the_monitor_has_heard(model_path, genuine, forged, tmp_path):
    with SiteRun(tmp_path / "state", model_path) as site:
        site.hear(genuine), site.hear(swapped(genuine, forged))
        rff("devices", "replace", model_path, "0x0005", "--state", site.state)
        site.hear([]), site.hear(swapped(genuine, forged))
    assert incident_states(site.state) == [("identity_mismatch", "0x0005", "closed")]


def test_a_silent_device_is_named_but_not_for_time_in_which_nobody_was_heard(
    model_path, genuine, tmp_path
):
    rest = [frame for frame in genuine if frame.source != "0x0003"]
    with SiteRun(tmp_path / "state", model_path) as site:
        for _ in range(4):  # a capture of two seconds each day
            site.hear(genuine)
            site.time_s += DAY_S
        assert incident_states(site.state) == []
    with SiteRun(site.state, model_path, site.time_s) as site:
        for _ in range(7):
            site.hear(rest)
            site.time_s += DAY_S
        assert incident_states(site.state) == [("device_silent", "0x0003", "open")]
        site.hear(genuine)
    assert incident_states(site.state) == [("device_silent", "0x0003", "closed")]


def test_thirty_strangers_are_thirty_incidents_and_another_network_is_none(
    model_path, genuine, tmp_path
):
    frames = simulated(1, site=replace(SiteRun.SITE, seed=99, radios=30), keep_preamble=False)
    frames = [replace(f, source=f"0x01{f.source[4:]}") for f in frames]
    for _ in range(2):
        with SiteRun(tmp_path / "state", model_path) as site:
            site.hear([f for pair in zip(frames, genuine * 2, strict=False) for f in pair])
            site.hear([replace(frame, network=7) for frame in frames])
    assert [i["network"] for i in incidents(site.state) if i["kind"] == "new_device"] == [1229] * 30


@pytest.mark.parametrize("jammer", ["none", "noise", "tone", "pulses"])
def test_jamming_is_an_alert_and_wifi_is_not(tmp_path, jammer):
    band = "--sample-rate=20e6", "--center-freq=2437.5e6"
    rff("simulate", "-o", tmp_path / "air", "--duration=0.5", "--scene=wifi", *band)
    quiet = np.fromfile(tmp_path / "air.sigmf-data", np.int16).astype(np.float32).view(np.complex64)
    size, rng = 20 * np.median(abs(quiet)), np.random.default_rng(0)
    hiss = np.tile(rng.standard_normal(2 << 16, np.float32).view(np.complex64), 200)[: len(quiet)]
    added = (
        size
        * {
            "none": lambda: 0,
            "noise": lambda: hiss,
            "tone": lambda: np.exp(2j * np.pi * 0.13 * np.arange(len(quiet))),
            "pulses": lambda: hiss * (np.arange(len(quiet)) % 300_000 > 21_000),
        }[jammer]()
    )
    np.concatenate([quiet, *[(quiet + added).astype(np.complex64)] * 4]).tofile(tmp_path / "raw")
    alerts = only(monitor(tmp_path / "raw", "--format=cf32", *band), "jamming")
    channels = {"none": [], "tone": [[18]]}.get(jammer, [[16, 17, 18, 19]])
    assert [alert["channels"] for alert in alerts] == channels
    (tmp_path / "raw").unlink()


def test_maintenance_holds_an_incident_only_while_it_lasts(model_path, genuine, forged, tmp_path):
    with SiteRun(tmp_path / "state", model_path, time.time()) as site:
        site.hear(genuine)
        rff(
            "maintenance",
            "add",
            "new radio",
            "--devices=0x0005",
            "--hours=1",
            "--state",
            site.state,
        )
        wait_until(lambda: only(site.hear([]), "person_acted"))
        site.time_s += 60
        site.hear(swapped(swapped(genuine, forged), forged, "0x0002"))
        severities = {i["source"]: i["severity"] for i in incidents(site.state)}
        assert severities == {"0x0002": "critical", "0x0005": "info"}
        site.time_s += 3600
        (alert,) = only(site.hear([]), "maintenance_over")
    assert [alert.severity, *(i["severity"] for i in incidents(site.state))] == ["critical"] * 3


def test_every_alert_has_a_runbook_entry():
    assert {kind for kind, known in Event.kinds.items() if known.event == "alert"} == RUNBOOK.keys()
