"""rff replay"""

import argparse
from pathlib import Path

from ..errors import RffError
from ..files.dataset import Dataset
from ..files.evidence import ALERT_FILE, MODEL_FILE
from ..identity.model import Model
from ..identity.verifier import Verifier
from ..messages import Event
from ..messages.json_form import to_json

EXAMPLES = (
    "rff replay evidence/20270102T101500Z-1229-0x0005-*",
    "rff replay bursts --model site.onnx --json",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="EVIDENCE")
    parser.add_argument(
        "--model", type=Path, metavar="ONNX", help="default: the one kept with the evidence"
    )
    parser.add_argument("--json", action="store_true", help="print every event as JSON Lines")


def run(options: argparse.Namespace) -> None:
    if options.dataset.name == ALERT_FILE:
        options.dataset = options.dataset.parent
    if kept := sorted(options.dataset.glob(f"*/{ALERT_FILE}")):
        raise RffError(f"name one alert's folder, such as {kept[-1].parent}")
    dataset = Dataset(options.dataset)
    model = Model.load(options.model or options.dataset / MODEL_FILE)
    # A model kept as evidence was allowed when the alert was raised.
    model.card.check_origin(dataset.all_simulated or not options.model)
    verifier = Verifier(model, allow_simulated=True)
    for frames in dataset.frames("preamble" in model.columns):
        for event in verifier.process(frames):
            if options.json:
                print(to_json(event))
            elif isinstance(event, Event):
                print(event.line)
    if not options.json:
        print(", ".join(f"{name} {count}" for name, count in verifier.counters.items() if count))
