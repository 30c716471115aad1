"""rff_monitor.py as a process: its main job, and how it ends."""

import os
import signal
import socket
import subprocess

import pytest

from gnuradio.rff import SHARE, Monitor, MonitorConfig, Output
from gnuradio.rff.cli import monitor as cli
from gnuradio.rff.errors import RffError
from gnuradio.rff.files.dataset import Dataset
from gnuradio.rff.stages import parsing
from helpers import (
    MONITOR,
    PATIENCE_S,
    RFF,
    assert_refused,
    logged,
    monitor,
    monitor_here,
    needs,
    only,
    rff,
    run,
    running,
    stop,
    truth,
    wait_until,
)


def test_the_demo_catches_the_twin_the_clone_and_nobody_else(tmp_path):
    shown = run(RFF, "demo", "--keep", tmp_path).stdout
    twin, clone = [line for line in shown.splitlines() if "ALERT" in line]
    assert all(part in twin for part in ("identity_mismatch", "0x0005"))
    assert all(part in clone for part in ("identity_mismatch", "0x0003", "another place"))
    frames = only(monitor(tmp_path / "attack"), "frame")
    sent = [(a["rff:channel"], a["rff:psdu"]) for a in truth(tmp_path / "attack")]
    assert sorted((frame["channel"], frame["psdu"]) for frame in frames) == sorted(sent)
    assert {frame["channel"] for frame in frames} == set(range(11, 26))
    for data in tmp_path.glob("*.sigmf-data"):
        data.unlink()


def test_events_agree_with_the_truth_at_any_replay_speed(plant):
    events = monitor(plant / "attack", "--model", plant / "site.onnx")
    sent = {annotation["rff:psdu"]: annotation for annotation in truth(plant / "attack")}
    assert sorted(frame["psdu"] for frame in only(events, "frame")) == sorted(sent)
    for frame in only(events, "frame"):
        true = sent[frame["psdu"]]
        assert (frame["protocol"], frame["network"], frame["source"]) == (
            "wirelesshart",
            1229,
            true["rff:source"],
        )
        assert frame["sample"] == pytest.approx(true["core:sample_start"], abs=6)
        assert frame["cfo_hz"] == pytest.approx(true["rff:cfo_hz"], abs=200)
    assert [(a["kind"], a["source"]) for a in only(events, "alert")] == [
        ("identity_mismatch", "0x0005")
    ]
    assert events[-1]["event"] == "summary"
    assert monitor(plant / "attack", "--model", plant / "site.onnx", "--paced") == events


def test_no_port_is_opened_unasked(plant, tmp_path):
    log = tmp_path / "log"
    with running(
        *MONITOR,
        plant / "clean",
        "--repeat",
        "--paced",
        "--model",
        plant / "site.onnx",
        "--jsonl",
        log,
    ) as process:
        wait_until(lambda: logged(log))
        held = [os.readlink(entry) for entry in os.scandir(f"/proc/{process.pid}/fd")]
        stop(process)
    assert not [name for name in held if name.startswith("socket:")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_and_closes_every_output(plant, tmp_path, number):
    log, outputs = tmp_path / "log", ["--record", tmp_path / "set", "--pcap", tmp_path / "pcap"]
    with running(*MONITOR, plant / "clean", "--repeat", "--jsonl", log, *outputs) as process:
        wait_until(lambda: len(logged(log)) > 100)
        stop(process, number)
    *frames, summary = logged(log)
    assert len(frames) == summary["frames_decoded"] == len(Dataset(tmp_path / "set"))
    assert (tmp_path / "pcap").read_bytes().count(b"verdict=") == len(frames)


def test_a_signal_ends_a_wait_on_a_silent_pipe():
    raw = ["--format=ci16", "--sample-rate=4e6", "--center-freq=2405e6"]
    with running(*MONITOR, "-", *raw, "--duration=0.5", stdin=subprocess.PIPE) as process:
        assert process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("option", ["--jsonl", "--pcap"])
def test_a_full_disk(plant, option):
    assert_refused(run(MONITOR, plant / "clean", "--repeat", option, "/dev/full"), "No space left")


def test_a_closed_pipe(plant):
    with running(
        *MONITOR, plant / "clean", "--repeat", "--jsonl=-", "--view=none", stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(PATIENCE_S) == 1
        assert process.stderr.read().splitlines()[1:] == [
            "rff_monitor.py: standard output: Broken pipe"
        ]


def test_an_exception_in_a_block_ends_the_run(plant, monkeypatch, capsys):
    monkeypatch.setattr(parsing, "parse_claim", lambda psdu: 1 / 0)
    assert cli.main([str(plant / "clean"), "--repeat", "--view=none"]) == 1
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_a_changed_model_is_picked_up_without_losing_a_burst(plant, tmp_path):
    log, model = tmp_path / "log", tmp_path / "site.onnx"
    model.write_bytes((plant / "site.onnx").read_bytes())
    with running(
        *MONITOR, plant / "clean", "--repeat", "--paced", "--model", model, "--jsonl", log
    ) as process:
        wait_until(lambda: logged(log))
        rff("devices", "remove", model, "0x0003")
        wait_until(lambda: any(e.get("verdict") == "unenrolled" for e in logged(log)))
        model.write_text("damaged")
        wait_until(lambda: only(logged(log), "model_unusable"))
        stop(process)
    events = logged(log)
    assert only(events, "model_reloaded")[0]["devices"] == 7
    assert (
        events[-1]["frames"] == events[-1]["frames_decoded"] >= int(events[-1]["time"] - 0.02) * 600
    )
    assert {e["source"] for e in events if e.get("verdict") == "unenrolled"} == {"0x0003"}


def test_recording_stops_at_its_limit_with_an_alert(plant, tmp_path):
    events = monitor(
        plant / "clean", "--paced", "--record", tmp_path / "set", "--record-limit-gb=0.001"
    )
    assert len(only(events, "record_limit")) == 1
    assert events[-1]["frames_recorded"] + events[-1]["frames_past_record_limit"] == 600
    assert len(Dataset(tmp_path / "set")) == events[-1]["frames_recorded"] < 600


def test_unusable_models_get_one_line(plant, tmp_path):
    (tmp_path / "text.onnx").write_text("not a model")
    assert_refused(
        run(MONITOR, plant / "clean", "--model", tmp_path / "text.onnx"), "not an ONNX model"
    )
    assert_refused(
        run(MONITOR, plant / "clean", "--model", tmp_path / "absent.onnx"), "No such file"
    )
    raw = tmp_path / "raw"
    raw.write_bytes(bytes(800))
    options = [
        "--format=ci16",
        "--sample-rate=4e6",
        "--center-freq=2405e6",
        "--model",
        plant / "site.onnx",
    ]
    assert_refused(run(MONITOR, raw, *options), "simulated radios")


def test_an_input_is_never_written_to(plant):
    with pytest.raises(RffError, match="cannot be an output"):
        cli.parse_config([str(plant / "clean"), f"--jsonl={plant}/clean.sigmf-data"])


def test_a_toml_file_holds_any_option_and_the_command_line_wins(tmp_path):
    config = tmp_path / "monitor.toml"
    config.write_text(
        '\ufeffsoapy = "driver=x"\r\nsample_rate = 20e6\nchannels = [15, 20]\nsyslog = '
        'true\nmodel = "m.onnx"\ngain = 3\n'
    )
    options = cli.parse_config(["--config", str(config), "--gain=9"])
    assert (options.sample_rate_hz, options.channels, options.syslog, options.gain_db) == (
        20e6,
        [15, 20],
        True,
        9,
    )
    assert options.model == str(tmp_path / "m.onnx")
    assert cli.parse_config(["--config", str(config), "file.sigmf-meta"]).soapy is None
    for text, cause in (
        ("gian = 3", "no option 'gian'"),
        ('syslog = "no"', "true or false"),
        ("silence = -1", "positive"),
        ("gain = ", "line 1"),
    ):
        config.write_text(text + "\n")
        with pytest.raises(RffError, match=cause):
            cli.parse_config(["--config", str(config)])
    assert cli.parse_config(["--config", str(SHARE / "gr-rff" / "monitor.toml")]).uhd


def test_systemd_hears_ready_watchdog_and_stopping(plant, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(tmp_path / "notify"))
        listener.settimeout(PATIENCE_S)
        with running(
            *MONITOR,
            plant / "clean",
            "--repeat",
            "--paced",
            env=os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify")},
        ) as process:
            assert [listener.recv(99), listener.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            process.terminate()
            wait_until(lambda: listener.recv(99) == b"STOPPING=1")


@needs("systemd-analyze")
@pytest.mark.parametrize("name", ["monitor", "console"])
def test_the_unit_is_hardened(name):
    unit = SHARE / "gr-rff" / f"rff-{name}.service"
    done = run(["systemd-analyze"], "security", "--offline=true", "--threshold=25", unit)
    assert done.returncode == 0, done.stdout + done.stderr


def test_doctor_reports_every_check():
    shown = run(RFF, "doctor", "--sample-rate=20e6").stdout
    assert "ok    bindings" in shown
    assert "times real time at 20 MS/s" in shown
    assert len(shown.splitlines()) == 14


def test_duration_cuts_a_recording_by_its_own_time(plant):
    summary = monitor_here(plant / "clean", "--duration=0.1", "--view=none")
    assert (summary["samples"], summary["frames"]) == (2_000_000, 60)


def test_events_are_not_appended_to_another_kind_of_file(plant, model_path):
    content = model_path.read_bytes()
    with pytest.raises(RffError, match="not JSON Lines"):
        monitor_here(plant / "clean", f"--jsonl={model_path}")
    assert model_path.read_bytes() == content


def test_the_monitor_class_takes_outputs_and_stops_from_another_thread(plant, capfd):
    class StopAtAlert(Output):
        def write(self, events):
            self.alerts = getattr(self, "alerts", []) + only(events, "alert")
            if self.alerts:
                running.stop()

    output = StopAtAlert()
    config = MonitorConfig(recording=plant / "attack", model=plant / "site.onnx", repeat=True)
    running = Monitor(config, [output])
    summary = running.run()
    assert [(a.kind, a.source) for a in output.alerts] == [("identity_mismatch", "0x0005")]
    counters = summary.counters
    assert counters["frames"] + counters["frames_shed"] == counters["frames_decoded"]
    assert capfd.readouterr().out == ""
    with pytest.raises(RffError, match="no radio"):
        running.set_gain_db(3)
    with pytest.raises(RffError, match="give one input"):
        MonitorConfig()
