"""A site's state outlives the monitor: restarts, retention, backups and damage."""

import itertools
import json
import os
import shutil
import sqlite3
import subprocess
from dataclasses import replace

import pytest

from gnuradio.rff.errors import RffError
from gnuradio.rff.messages import Status
from gnuradio.rff.messages.events import NotListening
from gnuradio.rff.state import queries, writing
from gnuradio.rff.state.database import DAY_S, opened
from helpers import (
    MONITOR,
    ROOT,
    SiteRun,
    assert_refused,
    incident_states,
    incidents,
    logged,
    monitor,
    only,
    rff,
    run,
    running,
    sent_by,
    stop,
    swapped,
    wait_until,
)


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
        assert incident_states(state) == [("identity_mismatch", "0x0005", "acknowledged")]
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
    assert incident_states(tmp_path / "state") == [("identity_mismatch", "0x0005", "open")]


def test_deafness_is_one_incident_across_a_restart(tmp_path):
    for _ in range(2):
        with SiteRun(tmp_path / "state", "") as site:
            site.stage.process(
                [NotListening(time=site.time_s + len(incidents(site.state)), receiver="a")]
            )
    assert incident_states(site.state) == [("not_listening", None, "open")]
    with SiteRun(site.state, "") as site:
        status = Status(receiver="a", listened_s=0.5, counters={"frames_decoded": 1})
        site.stage.process([replace(status, receivers=[{"name": "a", "health": "ok"}])])
    assert incident_states(site.state) == [("not_listening", None, "closed")]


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
    assert incident_states(site.state) == [("identity_mismatch", "0x0005", "open")]
    assert "siem" in rff("users", "list", "--state", site.state)


@pytest.mark.parametrize("step", range(1, 19, 3))
def test_evidence_whose_folder_is_moved_mid_write_is_written_again_without_an_alert(
    model_path, genuine, forged, tmp_path, monkeypatch, step
):
    folder, steps, fsync = tmp_path / "state" / "evidence", itertools.count(1), os.fsync

    def move_at_step(descriptor):
        if next(steps) == step:
            folder.rename(tmp_path / "moved")
        fsync(descriptor)

    with SiteRun(folder.parent, model_path) as site:
        monkeypatch.setattr(os, "fsync", move_at_step)
        site.hear(swapped(genuine, forged))
        wait_until((tmp_path / "moved").exists)
        wait_until(lambda: site.hear([]) and list(folder.glob("2*")))
    (found,) = incidents(site.state)
    assert "identity_mismatch" in rff("replay", queries.evidence_folder(found, site.state))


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
