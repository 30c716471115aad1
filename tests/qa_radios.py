"""The real gr-uhd and gr-soapy sources on a fake device, where no broadcast can leave."""

import time

import pytest

from gnuradio.rff.identity.model import Model
from gnuradio.rff.service.tuning import best_center_hz
from helpers import (
    MONITOR,
    RFF,
    assert_refused,
    logged,
    needs_namespaces,
    needs_uhd_bridge,
    only,
    run,
    running,
    stop,
    truth,
    wait_until,
)

ISOLATED = ["unshare", "-n"]
DRIVERS = [pytest.param("uhd", marks=needs_uhd_bridge), "soapy"]


def radio(driver, recording, faults=""):
    bridge = "type=soapy," if driver == "uhd" else ""
    return f"--{driver}={bridge}driver=fake,file={recording}.sigmf-data{faults}"


def listen(fake_radio, log, *arguments):
    return running(
        *ISOLATED, *MONITOR, "--channels=17-20", "--jsonl", log, *arguments, env=fake_radio
    )


@needs_namespaces
@pytest.mark.parametrize("driver", DRIVERS)
def test_a_live_radio_gives_the_recordings_frames_and_its_alert(
    fake_radio, plant, tmp_path, driver
):
    log, began_s = tmp_path / "events.jsonl", time.time()
    rate = "--sample-rate=21e6" if driver == "uhd" else "--gain=10"
    model = ["--model", plant / "site.onnx", "--allow-simulated-model"]
    with listen(fake_radio, log, radio(driver, plant / "attack"), rate, *model) as process:
        wait_until(lambda: len(only(logged(log), "frame")) > 800)
        errors = stop(process)
    assert "20 MS/s at 2442.5 MHz: channels 17-20; missed: 11-16, 21-26" in errors
    events = logged(log)
    assert {e["psdu"] for e in only(events, "frame")} == {
        a["rff:psdu"] for a in truth(plant / "attack")
    }
    assert began_s < events[0]["time"] < time.time()
    assert [alert["source"] for alert in only(events, "identity_mismatch")] == ["0x0005"]
    assert events[-1]["frames"] == events[-1]["frames_decoded"] == len(only(events, "frame"))
    assert events[-1]["receivers"][0]["time_estimated"] == (driver == "soapy")


@needs_namespaces
@needs_uhd_bridge
def test_after_an_overflow_the_loss_is_counted_and_times_are_right(fake_radio, plant, tmp_path):
    log = tmp_path / "events.jsonl"
    with listen(fake_radio, log, radio("uhd", plant / "clean", ",overflow_at=1.5")) as process:
        wait_until(lambda: len(only(logged(log), "frame")) > 1500)
        stop(process)
    events = logged(log)
    assert events[-1]["gaps"] >= 1
    assert events[-1]["samples_lost"] >= 2e6 - 1
    # The file repeats each second, so every frame keeps its place within the second.
    sent_s = {a["rff:psdu"]: a["core:sample_start"] / 20e6 for a in truth(plant / "clean")}
    offsets_s = [frame["time"] - sent_s[frame["psdu"]] for frame in only(events, "frame")]
    assert max(abs((offset - offsets_s[0] + 0.5) % 1 - 0.5) for offset in offsets_s) < 5e-6


@needs_namespaces
@pytest.mark.parametrize("driver", DRIVERS)
def test_an_unplugged_radio_raises_an_alert_and_is_reopened(fake_radio, plant, tmp_path, driver):
    log, plug = tmp_path / "events.jsonl", tmp_path / "unplugged"
    with listen(
        fake_radio, log, radio(driver, plant / "clean", f",unplugged={plug}"), "--silence=1.5"
    ) as process:
        wait_until(lambda: only(logged(log), "frame"))
        plug.touch()
        wait_until(lambda: only(logged(log), "not_listening"))
        while "cannot open the radio" not in (line := process.stderr.readline()):
            assert line
        plug.unlink()
        wait_until(lambda: only(logged(log), "listening_again"))
        count = len(only(logged(log), "frame"))
        wait_until(lambda: len(only(logged(log), "frame")) > count)
        stop(process, 2)
    events = logged(log)
    assert len(only(events, "not_listening")) == 1
    assert events[-1]["frames"] == events[-1]["frames_decoded"]


@needs_namespaces
def test_a_radio_that_silently_drops_a_fifth_is_reported(fake_radio, plant, tmp_path):
    log = tmp_path / "events.jsonl"
    with listen(fake_radio, log, radio("soapy", plant / "clean", ",drop=0.2")) as process:
        (alert,) = wait_until(lambda: only(logged(log), "samples_missing"))
        stop(process)
    assert alert["coverage"] < 0.85
    assert logged(log)[-1]["samples_lost"] > 0
    assert time.time() - logged(log)[-1]["time"] < 5


@needs_namespaces
@needs_uhd_bridge
def test_a_model_that_is_too_slow_is_reported_and_its_shedding_adds_up(fake_radio, plant, tmp_path):
    pytest.importorskip("torch")
    from gnuradio.rff.research.networks import build_network, export_network

    log, card = tmp_path / "events.jsonl", Model.load(plant / "site.onnx").card
    Model(export_network(build_network("hccnn", 8)), card).save(tmp_path / "slow.onnx")
    slow = ["--model", tmp_path / "slow.onnx", "--allow-simulated-model", "--duration=6"]
    with listen(fake_radio, log, radio("uhd", plant / "clean"), *slow) as process:
        errors = process.communicate(timeout=200)[1]
    assert process.returncode == 0, errors
    assert "this model verifies about" in errors
    summary = logged(log)[-1]
    assert summary["frames_shed"] > 0
    assert only(logged(log), "not_listening") == []
    assert summary["frames_decoded"] == summary["frames"] + summary["frames_shed"]


@needs_namespaces
def test_enrols_live_for_a_set_time(fake_radio, plant, tmp_path):
    done = run(
        [*ISOLATED, *RFF],
        "enroll",
        radio("soapy", plant / "clean"),
        "--channels=17-20",
        "--duration=2",
        "-o",
        tmp_path / "m.onnx",
        env=fake_radio,
    )
    assert "8 real radios" in done.stdout, done.stderr


@needs_namespaces
@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--soapy=driver=absent", "no driver 'absent'"),
        ("--soapy=driver=fake", "cannot open the radio"),
        ("--uhd=type=soapy,driver=fake", "cannot open the radio"),
    ],
)
def test_a_missing_driver_and_a_missing_radio_are_told_apart(fake_radio, argument, cause):
    assert_refused(run([*ISOLATED, *MONITOR], argument, env=fake_radio), cause)


@pytest.mark.parametrize(
    ("rate_hz", "channels", "center_mhz"),
    [
        (100e6, range(11, 27), 2442.5),
        (20e6, [15, 16, 17, 18], 2432.5),
        (4e6, [15], 2425),
        (20e6, [15], 2422.5),
        (10e6, [11, 20, 21], 2452.5),
    ],
)
def test_the_best_centre_covers_most_and_keeps_dc_off_the_channels(rate_hz, channels, center_mhz):
    assert best_center_hz(rate_hz, channels) == center_mhz * 1e6


@needs_namespaces
@pytest.mark.parametrize("driver", DRIVERS)
def test_a_running_monitor_can_be_retuned(fake_radio, plant, driver):
    program = """
import sys
from gnuradio import rff

class Retune(rff.Output):
    channels = set()
    def write(self, events):
        if events and not self.channels:
            monitor.set_gain_db(20)
            monitor.set_center_hz(2417.5e6)
        Retune.channels |= {event.channel for event in events if event.event == "frame"}
        if self.channels >= {12, 13, 14, 15}:
            monitor.stop()

driver, _, arguments = sys.argv[1][2:].partition("=")
config = rff.MonitorConfig(**{driver: arguments}, center_hz=2442.5e6, duration_s=60)
monitor = rff.Monitor(config, [Retune()])
print(monitor.run().counters["retunes"], min(Retune.channels), max(Retune.channels) > 16)
"""
    done = run(
        [*ISOLATED, MONITOR[0], "-c", program], radio(driver, plant / "clean"), env=fake_radio
    )
    assert done.stdout.split()[-3:] == ["1", "12", "True"], done.stderr
