"""Incidents, silence, strangers and jamming; and a state that outlives the monitor."""

import json
import shutil
import sqlite3
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest

from gnuradio.rff.errors import RffError
from gnuradio.rff.identity.model import Model
from gnuradio.rff.messages import Event, Status
from gnuradio.rff.messages.events import NotListening
from gnuradio.rff.messages.runbook import RUNBOOK
from gnuradio.rff.sim.day_files import simulate_days
from gnuradio.rff.sim.days import Days
from gnuradio.rff.state import queries, writing
from gnuradio.rff.state.database import DAY_S, opened
from helpers import (
    MONITOR,
    ROOT,
    SiteRun,
    assert_refused,
    enrolled,
    logged,
    monitor,
    only,
    rff,
    run,
    running,
    sent_by,
    simulated,
    stop,
    wait_until,
)


def incidents(state, *options):
    return json.loads(rff("incidents", "list", "--state", state, "--json", *options))


def summary(state):
    return sorted((i["kind"], i["source"], i["state"]) for i in incidents(state))


def swapped(genuine, forged, source="0x0005"):
    """The site's frames, with another radio in place of one."""
    others = iter(sent_by(forged, source) * 2)
    return [next(others) if frame.source == source else frame for frame in genuine]


def test_a_kill_during_an_attack_leaves_one_incident(plant, tmp_path):
    state, log = tmp_path / "state", tmp_path / "log"
    command = plant / "attack", "--paced", "--repeat", "--model", plant / "site.onnx"
    with running(*MONITOR, *command, "--state", state, "--jsonl", log):
        wait_until(lambda: only(logged(log), "identity_mismatch") and incidents(state))
        assert_refused(run(MONITOR, *command, "--state", state), "another monitor")
        assert json.loads(rff("status", "--state", state, "--json"))["monitor"] != "stopped"
    assert "stopped" in rff("status", "--state", state)
    (first,) = incidents(state)
    rff("incidents", "ack", first["id"][:6], "--state", state, "on my way")
    count = len(logged(log))
    with running(*MONITOR, *command, "--state", state, "--jsonl", log) as process:
        wait_until(lambda: len(logged(log)) > count + 600)
        assert summary(state) == [("identity_mismatch", "0x0005", "acknowledged")]
        rff("incidents", "close", first["id"], "--verdict=attack", "--state", state)
        wait_until(lambda: len(incidents(state, "--active")) == 1)  # the attack goes on
        stop(process)
    assert [e["kind"] for e in logged(log) if e.get("kind") not in (None, "incident_updated")] == [
        "identity_mismatch", "resumed", "person_acted", "incident_closed", "identity_mismatch",
    ]  # fmt: skip
    shown = rff("incidents", "show", first["id"], "--state", state)
    assert ("on my way" in shown, "attack" in shown) == (True, True)
    assert "identity_mismatch" in rff("replay", first["evidence"])


@pytest.mark.parametrize("cut", range(0, 48, 7))
def test_a_restart_at_any_frame_gives_the_same_incidents(
    model_path, genuine, forged, tmp_path, cut
):
    frames = swapped(genuine, forged)
    with SiteRun(tmp_path / "state", model_path) as site:
        site.hear([*genuine, *frames[:cut]])
    with SiteRun(tmp_path / "state", model_path, site.time_s) as site:
        site.hear(frames[cut:])
    assert summary(tmp_path / "state") == [("identity_mismatch", "0x0005", "open")]


def test_a_swapped_radio_that_is_heard_now_and_then_is_one_incident(
    model_path, genuine, forged, tmp_path
):
    with SiteRun(tmp_path / "state", model_path) as site:
        site.hear(genuine)
        for _ in range(7):
            site.time_s += 3600
            site.hear(swapped(genuine, forged)[:40])
        assert summary(site.state) == [("identity_mismatch", "0x0005", "open")]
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
    assert summary(site.state) == [("identity_mismatch", "0x0005", "closed")]


def test_a_silent_device_is_named_but_not_for_time_in_which_nobody_was_heard(
    model_path, genuine, tmp_path
):
    rest = [frame for frame in genuine if frame.source != "0x0003"]
    with SiteRun(tmp_path / "state", model_path) as site:
        for _ in range(4):  # a capture of two seconds each day
            site.hear(genuine)
            site.time_s += DAY_S
        assert summary(site.state) == []
    with SiteRun(site.state, model_path, site.time_s) as site:
        for _ in range(7):
            site.hear(rest)
            site.time_s += DAY_S
        assert summary(site.state) == [("device_silent", "0x0003", "open")]
        site.hear(genuine)
    assert summary(site.state) == [("device_silent", "0x0003", "closed")]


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


def test_deafness_is_one_incident_across_a_restart(tmp_path):
    for _ in range(2):
        with SiteRun(tmp_path / "state", "") as site:
            site.stage.process(
                [NotListening(time=site.time_s + len(incidents(site.state)), receiver="a")]
            )
    assert summary(site.state) == [("not_listening", None, "open")]
    with SiteRun(site.state, "") as site:
        status = Status(receiver="a", listened_s=0.5, counters={"frames_decoded": 1})
        site.stage.process([replace(status, receivers=[{"name": "a", "health": "ok"}])])
    assert summary(site.state) == [("not_listening", None, "closed")]


def test_retention_drops_history_and_never_an_incident(model_path, genuine, forged, tmp_path):
    with SiteRun(tmp_path / "state", model_path, 1e9) as site:
        site.hear(swapped(genuine, forged))
        site.hear(genuine * 20)
    with opened(site.state) as database:
        writing.apply_retention(database, 1e9 + 2000 * DAY_S)
        assert database.execute("SELECT count(*) FROM history").fetchone()[0] == 0
        (found,) = queries.incidents(database)
        assert queries.bursts(database, "1229/0x0005", until_s=found["opened"] + 1)
        assert len(queries.bursts(database, "1229/0x0001")) <= 200
    assert queries.evidence_folder(found, site.state)


def test_a_backup_is_a_state_of_its_own(model_path, genuine, forged, tmp_path):
    with SiteRun(tmp_path / "state", model_path) as site:
        site.hear(swapped(genuine, forged))
        wait_until(lambda: list(site.state.glob("evidence/2*")))
        rff("backup", "--state", site.state, "-o", tmp_path / "copy")
    shutil.rmtree(site.state), model_path.unlink()
    with SiteRun(tmp_path / "copy", "", site.time_s) as site:
        site.hear(swapped(genuine, forged))
    (found,) = incidents(site.state)
    assert "identity_mismatch" in rff("replay", queries.evidence_folder(found, site.state))


def test_a_state_that_is_removed_under_the_monitor_is_put_back(
    model_path, genuine, forged, tmp_path
):
    with SiteRun(tmp_path / "state", model_path) as site:
        site.hear(swapped(genuine, forged))
        rff("users", "add", "siem", "--no-password", "--state", site.state)
        # In one step, since evidence is still being written there.
        shutil.rmtree(site.state.rename(tmp_path / "gone"), ignore_errors=True)
        site.hear(genuine[:8])
    assert summary(site.state) == [("identity_mismatch", "0x0005", "open")]
    assert "siem" in rff("users", "list", "--state", site.state)


@pytest.mark.parametrize("table", ["tracks", "events", "sqlite_schema"])
def test_a_damaged_state_is_kept_and_rebuilt(model_path, genuine, forged, tmp_path, table):
    with SiteRun(tmp_path / "state", model_path) as site:
        site.hear(swapped(genuine, forged))
    with sqlite3.connect(site.state / "site.db") as database:
        row = database.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = ?", [table]
        ).fetchone()
    database.close()
    with (site.state / "site.db").open("r+b") as file:
        file.seek(4096 * (row[0] - 1) if row else 0), file.write(bytes(4096))
    damaged = (site.state / "site.db").read_bytes()
    with SiteRun(site.state, model_path, site.time_s) as site:
        site.hear(swapped(genuine, forged)), site.hear([])
    kinds = {i["kind"] for i in incidents(site.state, "--active")}
    assert kinds == {"identity_mismatch", "state_repaired"}
    (kept,) = site.state.glob("site.db.damaged-*[0-9]")
    assert len(kept.read_bytes()) >= len(damaged)


@pytest.mark.parametrize("page", ["journal", "journal_by_incident"])
def test_people_can_act_again_after_damage_to_the_journal(
    model_path, genuine, forged, tmp_path, page
):
    state, attack = tmp_path / "state", swapped(genuine, forged)

    def close_and_hear_again(site):
        (found,) = [i for i in incidents(state, "--active") if i["kind"] == "identity_mismatch"]
        rff("incidents", "close", found["id"], "--state", state)
        wait_until(
            lambda: any(e.kind == "identity_mismatch" for e in only(site.hear(attack), "alert"))
        )

    with SiteRun(state, model_path) as site:
        site.hear(swapped(genuine, forged))
        close_and_hear_again(site)
        with opened(state) as database:
            query = "SELECT rootpage FROM sqlite_schema WHERE name = ?"
            (number,) = database.execute(query, [page]).fetchone()
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        subprocess.run(
            ["dd", "if=/dev/zero", f"of={state}/site.db", "bs=4096", f"seek={number - 1}",
             "count=1", "conv=notrunc"],
            check=True,
        )  # fmt: skip
        with pytest.raises(RffError, match="will repair"):
            close_and_hear_again(site)
        site.hear([])
        close_and_hear_again(site)
    assert [i["state"] for i in incidents(state) if i["source"]] == ["open", "closed", "closed"]


def test_a_stored_state_opens_and_carries_on(genuine, forged, tmp_path):
    state = shutil.copytree(ROOT / "tests" / "stored" / "state-v1", tmp_path / "state")
    (found,) = incidents(state)
    assert (found["state"], found["acknowledged_by"]) == ("acknowledged", "night-shift")
    with SiteRun(state, "", found["opened"] + 60) as site:
        assert only(site.hear(sent_by(forged, "0x0003")), "alert") == []
    assert "identity_mismatch" in rff("replay", queries.evidence_folder(found, state))


def test_a_live_monitor_has_a_state_by_default_and_a_recording_has_none(plant, tmp_path):
    monitor(plant / "clean")
    with pytest.raises(RffError, match="no site state"):
        rff("status")
    with running(*MONITOR, "--listen", f"ipc://{tmp_path}/link") as process:
        wait_until((tmp_path / "link").exists)
        assert run(MONITOR, plant / "clean", "--forward", f"ipc://{tmp_path}/link").returncode == 0
        stop(process)
    assert "8 other addresses" in rff("status")


def test_every_alert_has_a_runbook_entry():
    assert {kind for kind, known in Event.kinds.items() if known.event == "alert"} == RUNBOOK.keys()
