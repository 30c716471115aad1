"""What the benchmarks share: scenes on disk, and timing without start-up."""

import contextlib
import io
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gnuradio.rff.cli import main  # first: it sets up logging and threads
from gnuradio.rff.recordings.sigmf import sigmf_paths
from gnuradio.rff.service.config import MonitorConfig
from gnuradio.rff.service.monitor import Monitor

ROOT = Path(__file__).parents[1]
FOLDER = Path(os.environ.get("RFF_BENCH_DIR", ROOT / "build" / "bench"))
SCRIPT = str(ROOT / "gr-rff" / "rff_monitor.py")


class Timing(NamedTuple):
    cpu_s: float
    wall_s: float


def rff(*arguments: object) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main.dispatch([str(argument) for argument in arguments])
    return printed.getvalue()


def machine() -> str:
    from gnuradio import gr

    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = named[1] if named else platform.machine()
    return f"{cpu}, {len(os.sched_getaffinity(0))} cores, GNU Radio {gr.version()}; simulated input"


def scene(name: str, *options: object, copies: int = 4) -> Path:
    """Half a second of `rff simulate`, several times over. Made once."""
    path = FOLDER / name
    meta_path, data_path = sigmf_paths(path)
    if not meta_path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        draft_meta, draft_data = sigmf_paths(FOLDER / "draft")
        rff("simulate", "-o", draft_meta, "--duration", 0.5, "--day", 1, *options)
        with data_path.open("wb") as data:
            for _ in range(copies):
                with draft_data.open("rb") as draft:
                    shutil.copyfileobj(draft, data)
        meta = json.loads(draft_meta.read_text())
        meta["global"]["rff:frames"] = copies * len(meta["annotations"])
        meta_path.write_text(json.dumps(meta))
        draft_data.unlink()
    return path


def build_library(name: str, path: Path, *flags: str) -> None:
    """One of the tests' shared libraries."""
    code = ROOT / "tests" / f"{name}.cc"
    subprocess.run(
        ["g++", "-O2", "-std=c++17", "-shared", "-fPIC", code, *flags, "-o", path], check=True
    )


def on_fake_usrp(samples: Path, log: Path, duration_s: float) -> subprocess.Popen:
    """The monitor at 100 MS/s through gr-uhd, in packets of 1,996 samples. Needs `unshare -n`."""
    (plugins := FOLDER / "soapy").mkdir(exist_ok=True)
    build_library("fake_radio", plugins / "fake.so", "-lSoapySDR")
    log.unlink(missing_ok=True)
    options = [
        f"--uhd=type=soapy,driver=fake,model=x310,file={samples}", "--center-freq=2440e6",
        f"--model={site_model()}", "--allow-simulated-model", f"--jsonl={log}", "--view=none",
        f"--state={tempfile.mkdtemp(dir=FOLDER)}", f"--duration={duration_s}",
    ]  # fmt: skip
    return subprocess.Popen(
        ["unshare", "-n", sys.executable, SCRIPT, *options],
        env=os.environ | {"SOAPY_SDR_PLUGIN_PATH": str(plugins)},
    )


def header(recording: Path) -> dict[str, Any]:
    return json.loads(sigmf_paths(recording)[0].read_text())["global"]


def site_model(radios: int = 8) -> Path:
    path = FOLDER / f"site-{radios}.onnx"
    if not path.exists():
        bursts = FOLDER / f"bursts-{radios}"
        rff(
            "simulate",
            "-o",
            bursts,
            "--radios",
            radios,
            "--dataset",
            6 if radios < 100 else 2,
            "--snr",
            17,
            37,
        )
        rff("enroll", bursts, "-o", path)
        shutil.rmtree(bursts)
    return path


def timed(job: Callable[[], object], runs: int = 3) -> Timing:
    """The median run's CPU time, over all threads, and wall time."""
    timings = []
    for _ in range(runs):
        began = time.process_time(), time.monotonic()
        job()
        timings.append((time.process_time() - began[0], time.monotonic() - began[1]))
    return Timing(*map(statistics.median, zip(*timings, strict=True)))


def least_cpu_s(jobs: Sequence[Callable[[], object]], rounds: int = 9) -> list[float]:
    """Each job's best run. They take turns, so that a busy moment does not fall on one."""
    runs = [[timed(job, 1).cpu_s for job in jobs] for _ in range(rounds)]
    return list(map(min, zip(*runs, strict=True)))


def monitor_config(recording: Path, model: Path) -> MonitorConfig:
    """What `rff_monitor.py RECORDING --model MODEL --jsonl LOG --state DIR` runs, afresh."""
    log = FOLDER / "events.jsonl"
    log.unlink(missing_ok=True)
    shutil.rmtree(state := FOLDER / "state", ignore_errors=True)
    return MonitorConfig(recording=recording, model=model, jsonl=log, view="devices", state=state)


def run_monitor(recording: Path, model: Path) -> dict[str, int]:
    with contextlib.redirect_stdout(io.StringIO()):
        counters: dict[str, int] = Monitor(monitor_config(recording, model)).run().counters
    return counters


def time_monitor(recording: Path, model: Path) -> tuple[Timing, int]:
    """Less the same run on no samples. Fails if a frame is lost."""
    empty_meta, empty_data = sigmf_paths(FOLDER / "empty")
    shutil.copyfile(sigmf_paths(recording)[0], empty_meta)
    empty_data.touch()
    summary = run_monitor(recording, model)
    if summary["frames"] != header(recording)["rff:frames"]:
        raise SystemExit(
            f"{recording.name}: {summary['frames']} of {header(recording)['rff:frames']} frames"
        )
    idle = timed(lambda: run_monitor(empty_meta, model))
    busy = timed(lambda: run_monitor(recording, model), 5)
    return Timing(busy.cpu_s - idle.cpu_s, busy.wall_s - idle.wall_s), summary["samples"]
