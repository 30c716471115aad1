"""gr-rff beside the stock baseline, in one run.

python benchmarks/speed.py [scenes] [inputs] [latency] [radio] [captures] [memory] [blocks]
[flowgraph] [models]
"""

import contextlib
import io
import json
import os
import runpy
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import rig
from baseline import run_baseline
from gnuradio import blocks, gr, rff
from matplotlib.figure import Figure

from gnuradio.rff import rff_python as native
from gnuradio.rff.messages import Event, Frame, from_fields
from gnuradio.rff.outputs import Output
from gnuradio.rff.phy import air_time_s
from gnuradio.rff.recordings.sigmf import sigmf_paths

SCENES = ("plant", "wifi", "saturated")
BASELINE_SAMPLES = 20_000_000


def scene(name: str) -> tuple[Path, Path]:
    return rig.scene(name, "--scene", name), rig.site_model(30 if name == "saturated" else 8)


@cache
def baseline_speed() -> float:
    job = partial(run_baseline, sigmf_paths(scene("plant")[0])[1], BASELINE_SAMPLES)
    speed = BASELINE_SAMPLES / 1e6 / rig.least_cpu_s([job])[0]
    print(f"{'stock baseline':24}{speed:7.1f} MS per CPU second")
    return speed


def report(label: str, timing: rig.Timing, samples: int, rate_hz: float) -> float:
    speed = samples / 1e6 / timing.cpu_s
    ratio = speed / baseline_speed()
    real_time = samples / rate_hz / timing.wall_s
    print(
        f"{label:24}{speed:7.1f} MS per CPU second  {ratio:5.1f} x baseline  {real_time:5.1f} x "
        f"real time",
        flush=True,
    )
    return ratio


def scenes() -> None:
    ratios = {name: report(name, *rig.time_monitor(*scene(name)), 100e6) for name in SCENES}
    figure = Figure((6.5, 2.3), layout="constrained")
    plot = figure.add_subplot()
    labels = ["stock baseline", "plant", "Wi-Fi", "saturated"]
    bars = plot.barh(
        labels, [baseline_speed() * r for r in (1, *ratios.values())], color=["0.6", *["C0"] * 3]
    )
    plot.bar_label(bars, ["", *(f" {ratio:.0f} x" for ratio in ratios.values())])
    plot.axvline(50, color="0.3", linestyle=":", label="100 MS/s on two cores")
    plot.set(xlabel="MS per CPU second (simulated input)")
    plot.invert_yaxis()
    plot.legend(frameon=False, loc="upper right")
    plot.spines[["top", "right"]].set_visible(False)
    figure.savefig(rig.FOLDER / "speed.png", dpi=110)


def inputs() -> None:
    for sample_format in "cf32", "ci8":
        recording = rig.scene(sample_format, "--format", sample_format, copies=2)
        report(f"plant, {sample_format}", *rig.time_monitor(recording, rig.site_model()), 100e6)
    for rate_hz, center_hz in (
        (4e6, 2425e6),
        (20e6, 2442.5e6),
        (56e6, 2442.5e6),
        (61.44e6, 2442.5e6),
    ):
        recording = rig.scene(
            f"{rate_hz:.0f}", "--sample-rate", rate_hz, "--center-freq", center_hz
        )
        report(
            f"plant, {rate_hz / 1e6:g} MS/s",
            *rig.time_monitor(recording, rig.site_model()),
            rate_hz,
        )


class Stopwatch(Output):
    """When each frame's verdict came, less when the frame ended."""

    def __init__(self) -> None:
        self.offsets_s: list[float] = []

    def write(self, events: Sequence[Frame | Event]) -> None:
        now_s = time.monotonic()
        self.offsets_s += [
            now_s - e.time - air_time_s(len(e.psdu)) for e in events if isinstance(e, Frame)
        ]


def latency() -> None:
    recording, model = scene("plant")
    rig.run_monitor(recording, model)  # into the page cache
    stopwatch = Stopwatch()
    config = replace(rig.monitor_config(recording, model), paced=True, repeat=True, duration_s=10)
    monitor = rff.Monitor(config, [stopwatch])
    began_s = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        played_s = monitor.run().time
    cores = (time.process_time() - began_s) / played_s
    delays_ms = (np.array(stopwatch.offsets_s) - monitor.stream.block.began_s()) * 1e3
    median, tail = np.percentile(delays_ms, [50, 99])
    print(
        f"paced plant: end of frame to verdict {median:.1f} ms, 99% {tail:.1f} ms; {cores:.2f} "
        f"cores"
    )


def thread_cpu_s(pid: int) -> dict[tuple[str, Path], float]:
    """Of a process and its children, by each thread's name and folder."""
    family = subprocess.check_output(["ps", "-o", "pid=", "--pid", str(pid), "--ppid", str(pid)])
    return {
        ((task / "comm").read_text(), task): int((task / "schedstat").read_text().split()[0]) / 1e9
        for member in family.decode().split()
        for task in Path("/proc", member, "task").iterdir()
    }


def radio(settling_s: float = 8, span_s: float = 8) -> None:
    if subprocess.run(["unshare", "-n", "true"], capture_output=True).returncode:
        print("gr-uhd: skipped, since no network namespace can be made")
        return
    log = rig.FOLDER / "radio.jsonl"
    process = rig.on_fake_usrp(sigmf_paths(scene("plant")[0])[1], log, settling_s + span_s + 1)
    time.sleep(settling_s)
    before = thread_cpu_s(process.pid)
    time.sleep(span_s)
    cores = {key: (s - before.get(key, 0)) / span_s for key, s in thread_cpu_s(process.pid).items()}
    process.wait()
    driver = sum(share for (name, _), share in cores.items() if name.startswith("usrp"))
    lost = json.loads(log.read_text().splitlines()[-1])["samples_lost"]
    print(
        f"plant through gr-uhd: {sum(cores.values()) - driver:.2f} cores, and {driver:.2f} in the "
        f"driver's thread; {lost} samples lost"
    )


def captures() -> None:
    """A capture for each frame, with a retune."""
    recording, model = rig.FOLDER / "captures", rig.FOLDER / "captures.onnx"
    if not model.exists():
        rig.rff("simulate", "-o", recording, "--radios=40", "--hours", 0, 1)
        rig.rff("enroll", recording, "-o", model)
        rig.rff("simulate", "-o", recording, "--radios=40", "--hours", 1, 9.35)
    count = len(json.loads(sigmf_paths(recording)[0].read_text())["captures"])
    timing = rig.timed(lambda: rig.run_monitor(recording, model))
    print(f"{count} short captures: {timing.cpu_s / count * 1e3:.2f} ms of CPU each")


def as_process(*arguments: object) -> tuple[float, float]:
    """Wall time in seconds, and peak memory in MB."""
    began_s = time.monotonic()
    command = [
        "time",
        "-f%M",
        sys.executable,
        rig.SCRIPT,
        *map(str, arguments),
        f"--jsonl={os.devnull}",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.monotonic() - began_s, int(done.stderr.split()[-1]) / 1024


def memory() -> None:
    for name in SCENES:
        recording, model = scene(name)
        short_s, short_mb = as_process(recording, "--model", model)
        _, long_mb = as_process(
            recording, "--model", model, "--repeat", f"--duration={10 * (short_s - 0.35)}"
        )
        print(f"{name:10} peak memory {short_mb:.0f} MB; about ten times as long, {long_mb:.0f} MB")
    (rig.FOLDER / "nothing").touch()
    empty = [rig.FOLDER / "nothing", "--format=ci16", "--sample-rate=100e6", "--center-freq=2440e6"]
    with_model = as_process(*empty, "--model", rig.site_model(), "--allow-simulated-model")[0]
    print(f"start-up and exit: {as_process(*empty)[0]:.2f} s; with a model, {with_model:.2f} s")


def each_block() -> None:
    recording, model = scene("saturated")
    data = np.fromfile(sigmf_paths(recording)[1], np.int16, 2 * 20_000_000)
    plan = native.BandPlan(100e6, 2440e6)
    makers = {
        "CFO corrector": native.cfo_stage,
        "preamble correlator": partial(native.preamble_stage, False),
        "O-QPSK decoder": native.decoder_stage,
        "impairment meter": native.impairment_stage,
    }

    def chain(count: int) -> int:
        stages = [make() for make in list(makers.values())[:count]]
        return len(native.process_samples(data, "ci16", plan, stages, True, False))

    def play(*chain: Any) -> None:
        top, source = gr.top_block(), rff.recording_source(str(recording))
        top.connect(source, *chain)
        top.run()

    def detect() -> None:
        play(rff.burst_detector("ci16", 100e6, 2440e6), blocks.null_sink(native.ACTIVITY_BYTES))

    read_s, both_s = np.divide(rig.least_cpu_s([lambda: play(blocks.null_sink(4)), detect]), 2)
    totals_s = rig.least_cpu_s([partial(chain, count) for count in range(len(makers) + 1)])
    bursts = chain(len(makers))
    print(
        f"recording source {100 / read_s:.0f}, with the detector {100 / both_s:.0f}; detector and "
        f"channelizer on 15 busy channels {20 / totals_s[0]:.0f} MS per CPU second"
    )
    for name, cpu_s in zip(makers, np.diff(totals_s), strict=True):
        print(f"{name:24}{cpu_s / bursts * 1e6:5.0f} us a burst")
    python_blocks(model)


def sample_frames(count: int) -> list[Frame]:
    from gnuradio.rff.sim.bursts import Conditions, simulate_bursts
    from gnuradio.rff.sim.plant import Site

    batches = simulate_bursts(Site(), Conditions(snr_db=(17, 37)), -(-count // 120))
    return [frame for batch in batches for frame in batch][:count]


def per_burst_us(process: Callable[[list[Frame]], object], frames: list[Frame]) -> float:
    def job() -> None:
        for begin in range(0, len(frames), 32):
            process(frames[begin : begin + 32])

    return rig.timed(job).cpu_s / len(frames) * 1e6


def python_blocks(model: Path) -> None:
    from gnuradio.rff.identity.model import Model
    from gnuradio.rff.identity.verifier import Verifier
    from gnuradio.rff.link import wire
    from gnuradio.rff.outputs.json_lines import JsonLines
    from gnuradio.rff.stages.parsing import Parsing

    frames = [replace(frame, preamble=None) for frame in sample_frames(1920)]

    def link(batch: list[Frame]) -> None:
        wire.unpack(
            wire.pack(wire.Envelope(wire.FRAMES, 0, 0, 0, "a"), [*map(wire.encode_frame, batch)])
        )

    def as_pdus(batch: list[Frame]) -> None:
        for frame in batch:
            from_fields(native.pdu_to_dict(native.dict_to_pdu(frame.as_fields())))

    for name, process in {
        "to a PDU and back": as_pdus,
        "frame parser": Parsing().process,
        "burst sink and source": link,
        "identity verifier": Verifier(Model.load(model)).process,
        "event sink": JsonLines(os.devnull).write,
    }.items():
        print(f"{name:24}{per_burst_us(process, frames):5.0f} us a burst")


def flowgraph() -> None:
    recording, model = scene("plant")
    command = [sys.executable, str(rig.ROOT / "gr-rff" / "rff"), "companion", "--compile"]
    subprocess.run(command, cwd=rig.FOLDER, capture_output=True, check=True)
    graph = runpy.run_path(str(rig.FOLDER / "rff_file_monitor.py"))["rff_file_monitor"]
    timings = []
    for _ in range(5):
        with contextlib.redirect_stdout(io.StringIO()):
            top = graph(recording=str(recording), model=str(model), jsonl=os.devnull, simulated=1)
            timings.append(rig.timed(top.run, 1))
    report("Companion flowgraph", sorted(timings)[2], top.events.summary.counters["samples"], 100e6)


def models() -> None:
    """A network's speed does not depend on its weights, so the HCCNN is untrained."""
    from gnuradio.rff.identity.model import Model
    from gnuradio.rff.identity.verifier import Verifier

    loaded = {name: Model.load(rff.shipped_model(name)) for name in ("site", "mda", "ann", "lccnn")}
    loaded["site, 250 devices"] = Model.load(rig.site_model(250))
    if find_spec("torch"):
        from gnuradio.rff.research.networks import build_network, export_network

        loaded["hccnn"] = Model(export_network(build_network("hccnn", 8)), loaded["ann"].card)
    frames = sample_frames(960)
    for name, model in loaded.items():
        cost_us = per_burst_us(Verifier(model).process, frames[:32] if name == "hccnn" else frames)
        print(f"{name:24}{1e6 / cost_us:8.0f} bursts a second on one core")


if __name__ == "__main__":
    parts = {
        "scenes": scenes,
        "inputs": inputs,
        "latency": latency,
        "radio": radio,
        "captures": captures,
        "memory": memory,
        "blocks": each_block,
        "flowgraph": flowgraph,
        "models": models,
    }
    print(rig.machine())
    baseline_speed()
    for part in sys.argv[1:] or parts:
        parts[part]()
