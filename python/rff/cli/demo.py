"""rff demo"""

import argparse
import tempfile
from pathlib import Path

from ..errors import RffError
from ..files.model_file import save_model
from ..identity import enrolment
from ..service.collection import gather_frames
from ..service.config import InputConfig, MonitorConfig
from ..service.monitor import Monitor
from ..sim.day_files import write_days
from ..sim.days import Attack, Days
from ..sim.plant import Site, Traffic
from ..sim.receiver import Receiver
from ..sim.scene import write_plant

EXAMPLES = ("rff demo", "rff demo --console", "rff demo --keep demo")
_TWINNED, _CLONED = 0x0005, 0x0003


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--console", action="store_true", help="open the console on a plant with a week behind it"
    )
    parser.add_argument("--listen", default="127.0.0.1:0", metavar="HOST:PORT", help="for that")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="leave the recordings and models here (0.8 GB)"
    )


def _say(title: str) -> None:
    print(f"\n== {title}", flush=True)


def _enrol(recording: Path, model: Path) -> None:
    print(f"$ rff enroll {recording} -o {model}", flush=True)
    heard = enrolment.Candidates()
    gather_frames([str(recording)], InputConfig(), heard.add)
    save_model(enrolment.enrol(heard.bursts(), heard.simulated), model)


def _watch(recording: Path, model: Path) -> None:
    print(f"$ rff_monitor.py {recording} --model {model}", flush=True)
    summary = Monitor(MonitorConfig(recording=recording, model=model, view="devices")).run()
    if not summary.counters["alerts"]:
        raise RffError("the impostor was not caught")


def _twin(folder: Path) -> None:
    first, second, model = folder / "enrolment", folder / "attack", folder / "site.onnx"
    site, receiver = Site(), Receiver.draw(0)
    _say("Eight simulated radios hop over 15 channels, heard at 100 MS/s")
    write_plant(first, site, Traffic(duration_s=0.8, links=4), receiver)
    _enrol(first, model)
    _say(f"A twin: on a warmer day, another radio of the same make also sends as 0x{_TWINNED:04x}")
    traffic = Traffic(1, 1.0, 3, warming_c=5, impostor=_TWINNED, impostor_start_s=0.1)
    write_plant(second, site, traffic, receiver)
    _watch(second, model)


def _clone(folder: Path) -> None:
    first, second, model = folder / "night", folder / "morning", folder / "hall.onnx"
    days = Days(attacks=[Attack("clone", _CLONED, start_hour=2.25, frames=40)])
    _say("Two simulated hours in a hall where people pass; each radio sends once a minute")
    write_days(first, days, (0, 2))
    _enrol(first, model)
    _say(f"A clone: an SDR copies the waveform and carrier of 0x{_CLONED:04x}, from another place")
    write_days(second, days, (2, 3))
    _watch(second, model)


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory(prefix="rff-demo-") as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if options.console:
            from .demo_console import run_console_demo

            if any(folder.iterdir()):
                raise RffError(f"{folder} is not empty")
            run_console_demo(folder.absolute(), options.listen)
            return
        _twin(folder)
        _clone(folder)
