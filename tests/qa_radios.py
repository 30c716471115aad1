"""The real gr-uhd and gr-soapy sources on a fake device, where no broadcast can leave."""

import re
import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gnuradio.rff.identity.model import Model
from gnuradio.rff.service import host_checks
from gnuradio.rff.service.radios import hackrf_stages_db
from gnuradio.rff.service.tuning import best_center_hz
from helpers import (
    MONITOR,
    PATIENCE_S,
    RFF,
    ROOT,
    assert_adds_up,
    assert_refused,
    logged,
    needs_namespaces,
    needs_uhd_bridge,
    only,
    rff,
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
    # A starved driver lags, and times then slew to the PC's: at 60 ppm, for up to 1.5 s at once.
    steps_s = sorted(abs((b - a + 0.5) % 1 - 0.5) for a, b in pairwise(offsets_s))
    assert steps_s[-1] < 5e-6 + 60e-6 * 1.5
    assert steps_s[len(steps_s) * 9 // 10] < 5e-6


@needs_namespaces
@pytest.mark.parametrize("driver", DRIVERS)
def test_an_unplugged_radio_raises_an_alert_and_is_reopened(fake_radio, plant, tmp_path, driver):
    log, plug = tmp_path / "events.jsonl", tmp_path / "unplugged"
    with listen(
        fake_radio, log, radio(driver, plant / "clean", f",fault={plug}"), "--silence=1.5"
    ) as process:
        wait_until(lambda: only(logged(log), "frame"))
        plug.write_text("unplug")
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
        errors = process.communicate(timeout=PATIENCE_S)[1]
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


def journal_of(path):
    return dict(line.split() for line in path.read_text().splitlines())


@needs_namespaces
@pytest.mark.parametrize(
    ("name", "model", "rate_hz", "center_mhz", "channels", "settings"),
    [
        pytest.param(
            "X310", "x310", 100e6, 2442.5, "11-26", {"port": "RX2"}, marks=needs_uhd_bridge
        ),
        pytest.param(
            "B210", "b200", 56e6, 2427.5, "11-20", {"port": "RX2"}, marks=needs_uhd_bridge
        ),
        ("bladeRF", "", 61.44e6, 2427.5, "11-20", {"filter_hz": "5.6e+07", "agc": "0"}),
        ("HackRF", "", 20e6, 2412.5, "11-14", {"filter_hz": "2e+07", "AMP": "0", "LNA": "24"}),
        ("Pluto", "", 4e6, 2405, "11", {"filter_hz": "4e+06", "agc": "0"}),
    ],
)
def test_each_radio_of_the_manual_is_set_up_as_its_driver_requires(
    fake_radio, tmp_path, name, model, rate_hz, center_mhz, channels, settings
):
    manual = (ROOT / "docs" / "hardware.md").read_text()
    option, arguments = re.search(rf"^\|[^|]*{name}[^|]*\| `(\S+) (\S+)`", manual, re.M).groups()
    if model:  # UHD reaches a SoapySDR device only under that type
        arguments = f"type=soapy,driver=fake,model={model}," + arguments.replace("type=b200", "")
    air, log, journal = tmp_path / "air", tmp_path / "log", tmp_path / "journal"
    band = "--sample-rate", rate_hz, "--center-freq", 1e6 * center_mhz
    rff("simulate", "-o", air, "--duration", 0.05, *band)
    environment = fake_radio | {"RFF_FAKE_RADIO": f"file={air}.sigmf-data,journal={journal}"}
    began_s = time.time()
    with running(
        *ISOLATED, *MONITOR, option, arguments, "--jsonl", log, env=environment
    ) as process:
        frames = wait_until(lambda: only(logged(log), "frame"))
        errors = stop(process)
    assert f"{rate_hz / 1e6:g} MS/s at {center_mhz} MHz: channels {channels};" in errors
    assert re.search("; filter .* MHz; gain .* dB; port ", errors)
    assert began_s < frames[0]["time"] < time.time()
    assert journal_of(journal).items() >= settings.items()
    assert float(journal_of(journal)["buffer_s"]) > 0.03
    assert only(logged(log), "clock_skew") == []


@needs_namespaces
@pytest.mark.parametrize("fault", ["abort", "hang", "throw", "zeros"])
def test_a_failing_driver_costs_an_alert_and_a_counted_gap(fake_radio, plant, tmp_path, fault):
    log, switch = tmp_path / "log", tmp_path / "fault"
    arguments = radio("soapy", plant / "clean", f",fault={switch}")
    with listen(fake_radio, log, arguments, "--silence=1.5") as process:
        wait_until(lambda: len(only(logged(log), "frame")) > 1500)
        switch.write_text(fault)
        if fault == "throw":  # which shows only at the next start
            run(["pkill", "-KILL", "-P"], process.pid)
        (alert,) = wait_until(lambda: only(logged(log), "not_listening"))
        switch.unlink()
        wait_until(lambda: only(logged(log), "listening_again"))
        stop(process)
    summary = logged(log)[-1]
    assert_adds_up(summary)
    if fault == "zeros":
        assert "all are zero" in alert["message"]
    else:
        assert summary["restarts"] >= 1
        assert summary["samples_lost"] > 20e6


@needs_namespaces
def test_a_live_enrolment_outlives_its_driver(fake_radio, plant, tmp_path):
    switch, journal = tmp_path / "fault", tmp_path / "journal"
    arguments = radio("soapy", plant / "clean", f",fault={switch},journal={journal}")
    command = (
        *RFF,
        "enroll",
        arguments,
        "--channels=17-20",
        "--duration=5",
        "-o",
        tmp_path / "m.onnx",
    )
    with running(*ISOLATED, *command, env=fake_radio) as process:
        wait_until(journal.exists)
        time.sleep(2)
        switch.write_text("abort")
        assert process.wait(PATIENCE_S) == 0
        assert "driver has crashed" in process.stderr.read()
    assert len(Model.load(tmp_path / "m.onnx").index) == 8


@needs_namespaces
@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(("option", "cause"), [("--gain=99", "0 to 30"), ("--antenna=X", "RX2")])
def test_a_setting_that_the_radio_lacks_is_refused(fake_radio, plant, driver, option, cause):
    done = run([*ISOLATED, *MONITOR], radio(driver, plant / "clean"), option, env=fake_radio)
    assert_refused(done, cause)


@needs_namespaces
def test_a_drivers_log_does_not_reach_wireshark(fake_radio, plant, tmp_path):
    (tmp_path / "fault").write_text("chatter")
    arguments = radio("soapy", plant / "clean", f",fault={tmp_path}/fault")
    capture = MONITOR[0], "-m", "gnuradio.rff.cli.extcap", "--capture", "--fifo", tmp_path / "out"
    with running(
        *ISOLATED, *capture, arguments, "--center-freq=2442.5e6", env=fake_radio
    ) as process:
        wait_until(lambda: (tmp_path / "out").exists() and (tmp_path / "out").stat().st_size > 9999)
        assert stop(process) == ""


@given(st.integers(0, 116))
def test_a_hackrfs_stages_are_in_range_and_add_up(gain_db):
    lna_db, vga_db, amp_db = hackrf_stages_db(gain_db).values()
    assert (lna_db in range(0, 41, 8), vga_db in range(0, 63, 2)) == (True, True)
    assert abs(lna_db + vga_db + amp_db - gain_db) <= 1
    assert bool(amp_db) == (gain_db > 102)


def test_doctor_names_what_a_plugged_in_radio_lacks(tmp_path, monkeypatch):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    monkeypatch.delenv("UHD_IMAGES_DIR", raising=False)
    write("sys/bus/usb/devices/1-1/idVendor", "2500")
    write("sys/bus/usb/devices/1-1/idProduct", "0020")
    state, text = dict(host_checks.usb_radios(tmp_path))["USRP B200 or B210"]
    assert (state, "udev" in text, "uhd_images_downloader" in text) == ("FAIL", True, True)
    write("lib/udev/rules.d/60-uhd.rules", 'ATTRS{idVendor}=="2500", ATTRS{idProduct}=="0020"')
    write("usr/share/uhd/4.3.0/images/usrp_b200_fw.hex", "")
    assert [state for _, (state, _) in host_checks.usb_radios(tmp_path)] == ["ok", *["note"] * 3]
    for name, text in ("speed", "10000"), ("mtu", "1500"), ("device", ""):
        write(f"sys/class/net/enp1/{name}", text)
    assert "ip link set enp1 mtu 9000" in host_checks.network(tmp_path)[1]
