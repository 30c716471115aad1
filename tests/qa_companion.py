"""Every shipped flowgraph, compiled by grcc and run, with real Qt under Xvfb."""

import inspect
import os
import re
import sys
from pathlib import Path

import pytest
import yaml
from gnuradio import rff

from gnuradio.rff import rff_python as native
from gnuradio.rff.messages import Event, Frame, Status, specs
from helpers import (
    RFF,
    logged,
    monitor,
    needs,
    needs_namespaces,
    needs_uhd_bridge,
    only,
    run,
    running,
)

pytestmark = needs("grcc")
FLOWGRAPHS = {"rff_demo", "rff_file_monitor", "rff_receiver", "rff_usrp_monitor", "rff_verifier"}
NARROW = ("--samp-rate=20e6", "--center-freq=2442.5e6")
WINDOW = [
    "xvfb-run",
    "-a",
    "-s",
    "-screen 0 1280x1024x24",
    sys.executable,
    Path(__file__).with_name("watch_window.py"),
]


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flowgraphs")
    done = run(RFF, "companion", "--compile", cwd=folder, env=os.environ | {"HOME": str(folder)})
    assert {path.stem for path in folder.glob("*.py")} == FLOWGRAPHS, done.stdout + done.stderr
    return folder


@pytest.fixture(scope="module")
def real_model(plant, tmp_path_factory):
    """Enrolled from the bare samples, which do not say that they are simulated."""
    folder = tmp_path_factory.mktemp("raw")
    (folder / "raw").symlink_to(plant / "clean.sigmf-data")
    run(
        RFF,
        "enroll",
        folder / "raw",
        "--format=ci16",
        "--sample-rate=20e6",
        "--center-freq=2442.5e6",
        "-o",
        folder / "m.onnx",
    )
    return folder / "m.onnx"


def usrp(plant):
    return f"--address=type=soapy,driver=fake,file={plant}/attack.sigmf-data"


def assert_alarm(done):
    assert done.returncode == 0, done.stdout + done.stderr
    (banner,) = [line for line in done.stdout.splitlines() if line.startswith("BANNER")]
    assert "identity_mismatch" in banner
    assert "0x0005" in banner
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("name", rff.NATIVE_BLOCKS + rff.PYTHON_BLOCKS + rff.QT_BLOCKS)
def test_every_block_is_defined_with_its_own_parameters_and_defaults(name):
    definition = yaml.safe_load((rff.SHARE / "grc" / f"rff_{name}.block.yml").read_text())
    parameters, keys = definition["documentation"].split("\nParameters:\n")[1].split("\nKeys:\n")
    declared = {key for cls in (Frame, Status, Event) for key in specs(cls)}
    assert set(re.findall(r"\w+_\w+", keys)) <= declared | {"rx_time", "rx_freq"}
    for port in definition.get("inputs", []) + definition.get("outputs", []):
        assert port.get("label") != "activity" or port["vlen"] == native.ACTIVITY_BYTES
    block = getattr(rff, name)
    for parameter in definition.get("parameters", []):
        assert f"- {parameter['label']}: " in parameters
        if name in rff.NATIVE_BLOCKS:
            assert f"{parameter['id']}:" in block.__init__.__doc__
        elif parameter["id"] != "gui_hint":
            default = inspect.signature(block.__init__).parameters[parameter["id"]].default
            assert parameter["dtype"] != "bool" or parameter["default"] == str(default)


def test_the_file_flowgraph_gives_the_monitors_events(compiled, plant, tmp_path):
    model, log = plant / "site.onnx", tmp_path / "log"
    done = run(
        [sys.executable, compiled / "rff_file_monitor.py"],
        *NARROW,
        "--recording",
        plant / "attack",
        "--model",
        model,
        "--simulated=1",
        "--jsonl",
        log,
    )
    assert done.returncode == 0, done.stderr
    assert logged(log) == monitor(plant / "attack", "--model", model)
    assert only(logged(log), "identity_mismatch")


@needs("xvfb-run")
def test_the_demo_needs_no_radio(compiled, tmp_path):
    assert_alarm(run(WINDOW, compiled / "rff_demo.py", "--jsonl", tmp_path / "log"))
    events = logged(tmp_path / "log")
    assert [alert["source"] for alert in only(events, "alert")] == ["0x0005"]
    # Closing the window drained the flowgraph.
    assert events[-1]["frames_decoded"] == events[-1]["frames"] == len(only(events, "frame"))


@needs("xvfb-run")
@needs_namespaces
@needs_uhd_bridge
def test_the_usrp_monitor(compiled, plant, real_model, fake_radio):
    assert_alarm(
        run(
            ["unshare", "-n", *WINDOW],
            compiled / "rff_usrp_monitor.py",
            *NARROW,
            usrp(plant),
            "--model",
            real_model,
            env=fake_radio,
        )
    )


@needs("xvfb-run")
@needs_namespaces
@needs_uhd_bridge
def test_the_receiver_and_verifier_pair(compiled, plant, real_model, fake_radio, tmp_path):
    link = f"--endpoint=ipc://{tmp_path}/link"
    with running(
        "unshare",
        "-n",
        sys.executable,
        compiled / "rff_receiver.py",
        *NARROW,
        usrp(plant),
        link,
        env=fake_radio,
    ):
        assert_alarm(run(WINDOW, compiled / "rff_verifier.py", link, "--model", real_model))
