"""rff demo"""

import argparse
import tempfile
from pathlib import Path

from ..errors import RffError
from ..service.config import MonitorConfig
from ..service.monitor import Monitor
from . import main

EXAMPLES = ("rff demo", "rff demo --keep demo")
IMPERSONATED = "0x0005"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="leave the recordings and the model here (0.7 GB)"
    )


def _step(title: str, *arguments: object) -> list[str]:
    typed = [str(argument) for argument in arguments]
    print(f"\n== {title}\n$ {' '.join(typed)}", flush=True)
    return typed[1:]


def prepare(folder: Path) -> tuple[Path, Path]:
    """Enrols a simulated plant, and records it on another day with an impostor."""
    folder.mkdir(parents=True, exist_ok=True)
    first, second, model = folder / "enrolment", folder / "attack", folder / "site.onnx"
    steps: dict[str, list[object]] = {
        "Eight simulated radios hop over 15 channels, heard at 100 MS/s": [
            *("simulate", "-o", first, "--duration=0.8", "--links=4"),
        ],
        "Enrol them": ["enroll", first, "-o", model],
        f"Another day, 5 degrees warmer: a radio of the same make also sends as {IMPERSONATED}": [
            *("simulate", "-o", second, "--duration=1", "--links=3", "--day=1", "--warming=5"),
            *(f"--impostor={IMPERSONATED}", "--impostor-start=0.1"),
        ],
    }
    for title, arguments in steps.items():
        main.dispatch(_step(title, "rff", *arguments))
    return second, model


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory(prefix="rff-demo-") as scratch:
        recording, model = prepare(options.keep or Path(scratch))
        summary = Monitor(MonitorConfig(recording=recording, model=model, view="devices")).run()
    if not summary.counters["alerts"]:
        raise RffError("the impostor was not caught")
