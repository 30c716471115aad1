"""No output, folder or neighbour can blind a live monitor."""

import json
import os
import shutil
import threading
import time
from dataclasses import replace

import pytest

from gnuradio.rff.blocks.base import MessageBlock
from gnuradio.rff.blocks.frame_parser import frame_parser
from gnuradio.rff.identity.model import Model
from gnuradio.rff.link import wire
from gnuradio.rff.link.backlog import MOST_WAITING, Backlog
from gnuradio.rff.link.clocks import ClockFollower
from gnuradio.rff.link.hub import Hub
from gnuradio.rff.messages import events
from gnuradio.rff.messages.events import Alert
from gnuradio.rff.outputs import Output
from gnuradio.rff.outputs.pcapng import Pcapng
from gnuradio.rff.phy import IMPAIRMENT_NAMES
from gnuradio.rff.service.flowgraphs import Flowgraph
from gnuradio.rff.stages import Stage
from gnuradio.rff.stages.reporting import Reporting
from gnuradio.rff.worker import MOST_FRAMES
from helpers import (
    MONITOR,
    STATUS,
    assert_adds_up,
    assert_refused,
    can_unshare,
    feed,
    logged,
    needs,
    only,
    rff,
    run,
    running,
    stop,
    verify,
    wait_until,
)

LIVE = "--paced", "--repeat"


def test_a_stalled_reader_loses_its_own_frames_and_nothing_else(plant, tmp_path):
    log, pipe = tmp_path / "log", tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with running(*MONITOR, plant / "clean", *LIVE, "--jsonl", log, "--pcap", pipe) as process:
        (alert,) = wait_until(lambda: only(logged(log), "output_failed"))
        count = len(logged(log))
        wait_until(lambda: len(logged(log)) > count + 500)
        stop(process)
    os.close(reader)
    summary = logged(log)[-1]
    assert (alert["output"], summary["pcap_shed"] > 500) == ("pcap", True)
    assert summary["frames"] == len(only(logged(log), "frame"))
    assert_adds_up(summary)


def test_evidence_that_cannot_be_written_costs_no_alert_and_comes_later(plant, tmp_path):
    log, folder, link = tmp_path / "log", tmp_path / "evidence", f"ipc://{tmp_path}/link"
    options = "--model", plant / "site.onnx", "--jsonl", log, "--evidence", folder
    with running(*MONITOR, "--listen", link, *options) as process:
        wait_until((tmp_path / "link").exists)
        folder.rmdir(), folder.touch()
        with running(*MONITOR, plant / "attack", *LIVE, "--forward", link):
            (trouble,) = wait_until(lambda: only(logged(log), "output_failed"))
            (alert,) = only(logged(log), "identity_mismatch")
            folder.unlink()
            (notice,) = wait_until(lambda: only(logged(log), "output_restored"))
            stop(process)
    assert (trouble["output"], notice["incident"]) == ("evidence", trouble["id"])
    assert "identity_mismatch" in rff("replay", alert["evidence"])


def test_a_live_monitor_with_no_output_left_exits_with_one_line(plant):
    done = run(MONITOR, plant / "clean", *LIVE, "--jsonl=/dev/full", "--view=none")
    assert_refused(done, "No space left")


class Flaky(Output):
    def __init__(self):
        self.taken, self.works = [], threading.Event()

    def write(self, events):
        if not self.works.is_set():
            raise OSError("broken")
        self.taken += events


def test_alerts_wait_for_a_failed_output_and_its_frames_are_counted(genuine):
    flaky, sound = Flaky(), Flaky()
    sound.works.set()
    reporting, alert = Reporting([flaky, sound], live=True), events.Alert(kind="mine")
    frames = [replace(genuine[0], verdict="match")] * 100

    def tick(kind):
        reporting.process([replace(STATUS, counters={})])
        return only(sound.taken, kind)

    reporting.process([*frames, alert])
    wait_until(lambda: tick("output_failed"))
    for _ in range(MOST_FRAMES // 200):
        reporting.process(frames)
    flaky.works.set()
    wait_until(lambda: tick("output_restored"))
    reporting.close()
    assert only(flaky.taken, "mine") == [alert]
    shed = reporting.summary.counters["Flaky_shed"]
    assert len(only(flaky.taken, "frame")) + shed == len(only(sound.taken, "frame"))


def test_a_slow_block_gets_small_batches_and_is_waited_for_while_it_makes_progress(genuine):
    class Slow(Stage):
        def process(self, messages):
            time.sleep(0.03 * len(messages))
            sizes.append(len(messages))
            return []

    sizes = []
    first, last = frame_parser(0), MessageBlock(Slow(), has_output=False)
    flowgraph = Flowgraph([first, last], threading.Event())
    feed(first, genuine)  # over 7 s of work, and one full batch would be over 5 s
    flowgraph.start()
    flowgraph.wait(4)
    assert sum(sizes) == len(genuine) >= 240
    assert max(sizes[1:]) <= 9


@needs("tshark")
@pytest.mark.parametrize("how", ["move", "truncate", "remove the folder"])
def test_outputs_survive_logrotate(genuine, tmp_path, how):
    (tmp_path / "logs").mkdir()
    path = tmp_path / "logs" / "air.pcapng"
    output = Pcapng(str(path))
    output.write(genuine[:5])
    if how == "move":
        path.rename(tmp_path / "old")
    else:
        os.truncate(path, 0) if how == "truncate" else shutil.rmtree(path.parent)
    output.write(genuine[:3])
    Pcapng(str(path)).write(genuine[:1])
    assert len(run(["tshark", "-r"], path).stdout.splitlines()) == 4


def test_a_spoiled_capture_is_kept_under_another_name(genuine, tmp_path):
    path = tmp_path / "air.pcapng"
    Pcapng(str(path)).write(genuine[:5])
    spoiled = bytes(64) + path.read_bytes()[64:]
    path.write_bytes(spoiled)
    Pcapng(str(path)).write(genuine[:1])
    assert [kept.read_bytes() for kept in tmp_path.glob("*.damaged-*")] == [spoiled]


def test_standard_input_is_never_rotated(plant, tmp_path):
    band = "--format=ci16", "--sample-rate=20e6", "--center-freq=2442.5e6"
    with (plant / "clean.sigmf-data").open() as samples:
        run(MONITOR, "-", *band, "--jsonl", tmp_path / "log", "--rotate-gb=1e-5", stdin=samples)
    assert len(only(logged(tmp_path / "log"), "frame")) == 600


def test_a_receiver_that_is_stopped_is_an_alert(plant, tmp_path):
    log, link = tmp_path / "log", f"ipc://{tmp_path}/link"
    with (
        running(*MONITOR, "--listen", link, "--jsonl", log, "--silence=2") as verifier,
        running(*MONITOR, plant / "clean", *LIVE, "--forward", link, "--name=roof") as receiver,
    ):
        wait_until(lambda: only(logged(log), "frame"))
        assert_refused(run(MONITOR, "--listen", link, "--no-state"), "another verifier")
        stop(receiver)
        wait_until(lambda: [a for a in only(logged(log), "not_listening") if a["receiver"]])
        stop(verifier)
    assert logged(log)[-1]["receivers"][0]["health"] == "no_samples"


@pytest.mark.parametrize(
    ("own", "theirs"), [("a/verifier", None), (None, "a/roof"), ("a/verifier", "b/roof")]
)
def test_wrong_keys_are_named_on_both_sides(plant, tmp_path, own, theirs):
    rff("keys", tmp_path / "a", "roof"), rff("keys", tmp_path / "b", "roof")
    log, link = tmp_path / "log", f"ipc://{tmp_path}/link"
    own, theirs = (["--keys", tmp_path / keys] if keys else [] for keys in (own, theirs))
    with running(*MONITOR, "--listen", link, "--jsonl", log, *own) as verifier:
        wait_until((tmp_path / "link").exists)
        assert_refused(run(MONITOR, plant / "clean", "--forward", link, *theirs), "--keys")
        (alert,) = wait_until(lambda: only(logged(log), "receiver_refused"))
        stop(verifier)
    assert "keys" in alert["message"]
    assert (logged(log)[-1]["keys_refused"] > 0, logged(log)[-1]["frames"]) == (True, 0)


def test_a_loopback_port_admits_only_those_who_can_read_the_users_key(plant, tmp_path, free_port):
    log, link = tmp_path / "log", f"tcp://127.0.0.1:{free_port}"
    stranger = os.environ | {"XDG_STATE_HOME": str(tmp_path / "stranger")}
    with running(*MONITOR, "--listen", link, "--jsonl", log) as verifier:
        assert run(MONITOR, plant / "clean", "--forward", link).returncode == 0
        assert_refused(run(MONITOR, plant / "attack", "--forward", link, env=stranger), "key")
        stop(verifier)
    assert logged(log)[-1]["frames"] == 600
    assert (tmp_path / "stranger" / "rff" / "loopback.key").stat().st_mode & 0o077 == 0


@pytest.mark.skipif(os.geteuid(), reason="only root can act as another user")
def test_an_ipc_endpoint_admits_no_other_user(genuine, tmp_path):
    log, link = tmp_path / "log", f"ipc://@rff-test-{os.getpid()}"
    program = (
        "import os, sys, time, zmq; os.setuid(65534); push = zmq.Context().socket(zmq.PUSH); "
        f"push.connect({link!r}); push.send(sys.stdin.buffer.read()); time.sleep(99)"
    )
    (tmp_path / "message").write_bytes(message(genuine[:1]))
    with (
        running(*MONITOR, "--listen", link, "--jsonl", log, "--silence=0.5") as verifier,
        running(MONITOR[0], "-c", program, stdin=(tmp_path / "message").open()),
    ):
        wait_until(lambda: logged(log))
        time.sleep(1)
        stop(verifier)
    assert logged(log)[-1]["frames"] == 0


def message(frames, name="a", session=1, sequence=0, before=0, sent_s=0.0, live=False):
    envelope = wire.Envelope(wire.FRAMES, session, sequence, before, name, sent_s, live)
    return wire.pack(envelope, [*map(wire.encode_frame, frames)])


def test_a_second_receiver_of_one_name_is_refused_but_a_restart_is_not(genuine):
    def passed(sessions_and_times):
        hub, got = Hub(), []
        for n, (session, sent_s) in enumerate(sessions_and_times):
            got += hub.take(message([genuine[n]], session=session, sent_s=sent_s), n / 10)
        return len(only(got, "frame")), len(only(got, "receiver_refused"))

    assert passed([(1, 1), (2, 2), (1, 3), (2, 4), (1, 5), (2, 6)]) == (4, 1)
    assert passed([(1, 1), (2, 9), (1, 2), (2, 10), (1, 3), (2, 11)]) == (6, 0)


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("skew_s", [660, 0.3, -0.3, -660])
def test_skew_is_measured_allowed_for_and_reported(genuine, skew_s, live):
    hub, got = Hub(), []
    for n, frame in enumerate(genuine[:100]):
        now_s = 1e9 + n / 10
        for name, time_s in ("a", now_s), ("b", now_s + skew_s):
            sent = message([replace(frame, time=time_s)], name, 1, n, n, time_s, live)
            got += hub.take(sent, n / 10, now_s + 0.002)
    (alert,) = only(got, "clock_skew")
    assert (alert.receiver, alert.skew_s) == ("b", pytest.approx(skew_s, abs=0.02))
    assert hub.counters["heard_twice"] == 100
    assert got[-1].time == pytest.approx(got[-2].time, abs=0.01)


def test_a_backlog_is_not_taken_for_skew(genuine):
    hub, got = Hub(), []
    for n in range(200):  # the link is cut from 5 s to 15 s
        arrival_s = 15 + n / 1e4 if 50 <= n < 150 else n / 10 + 0.02
        sent = message([genuine[n]], "a", 1, n, n, 1e9 + n / 10, True)
        got += hub.take(sent, arrival_s, 1e9 + arrival_s)
    assert only(got, "clock_skew") == []


@pytest.mark.parametrize("ppm", [2.5, -20])
def test_a_radios_time_follows_the_pc_without_a_step(ppm):
    clock = ClockFollower(step_s=5)
    for n in range(2 * 86400):
        lag_s = ppm * 1e-6 * n
        assert not clock.observe(lag_s + 0.002 + 0.1 * (n % 7 == 0), n)
    assert clock.offset_s == pytest.approx(lag_s, abs=0.05)


def test_counters_add_up_for_a_verifier_that_joins_late_and_a_receiver_that_is_killed(genuine):
    hub = Hub()
    status = replace(STATUS, last=False, counters={"frames_decoded": 903, "preambles": 903})
    hub.take(message(genuine[:3], sequence=50, before=900), 0)
    hub.take(wire.pack(wire.Envelope(wire.STATUS, 1, 51, 903, "a"), [wire.encode_other(status)]), 0)
    hub.take(message(genuine[:2], sequence=52, before=903), 0)
    assert hub.status().counters["frames_decoded"] == hub.status().counters["preambles"] == 5


def test_under_overload_enrolled_addresses_come_first(genuine):
    backlog, shed = Backlog(lambda name: True), 0
    backlog.is_enrolled = lambda frame: frame.source == genuine[0].source
    flood = [replace(genuine[0], source="0x9999")] * 99
    for _ in range(500):
        shed += backlog.add([*flood, genuine[0]])
    waiting = backlog.peek(MOST_WAITING)
    assert (sum(map(backlog.is_enrolled, waiting)), len(waiting) + shed) == (500, 50_000)


def test_a_burst_whose_start_a_gap_has_cut_accuses_nobody(model_path, genuine):
    frames = [replace(frame) for frame in genuine * 2]
    edges = [n for n, name in enumerate(IMPAIRMENT_NAMES) if name.startswith("ramp")]
    for frame in frames[-8:]:
        frame.impairments = frame.impairments.copy()
        frame.impairments[edges] = [0, 0, 0, 0, 0, 0.3, 1.3]
    assert [e.kind for e in verify(Model.load(model_path), frames) if isinstance(e, Alert)] == []


@pytest.mark.skipif(not can_unshare("-m"), reason="no mount namespace can be made")
@pytest.mark.parametrize("has_run", [True, False])
def test_a_monitor_starts_on_a_full_disk(plant, tmp_path, has_run):
    (disk := tmp_path / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=8m none {disk}
        {'"$@" --duration=1.5 > /dev/null' * has_run}
        cat /dev/zero > {disk}/filler
        "$@" --duration=5
    """
    command = *MONITOR, plant / "attack", *LIVE, "--model", plant / "site.onnx", "--jsonl=-"
    done = run(["unshare", "-m", "sh", "-c", script, "-"], *command, "--state", disk / "state")
    kinds = {json.loads(line).get("kind") for line in done.stdout.splitlines()}
    assert {"output_failed", "resumed" if has_run else "identity_mismatch"} <= kinds, done.stderr


def test_a_clock_that_has_jumped_a_second_ahead_is_set_back_at_once():
    follower = ClockFollower(5.0)
    for n in range(40):
        follower.observe(0.01 - (n >= 20), n / 4)
    assert follower.offset_s == pytest.approx(-0.99, abs=0.02)
