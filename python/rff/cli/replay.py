"""rff replay"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import RffError
from ..files.dataset import Dataset
from ..files.evidence import ALERT_FILE, MODEL_FILE, TRACKS_FILE
from ..identity.model import Model
from ..identity.saved import load_state
from ..identity.verifier import Verifier
from ..messages import Event, Frame
from ..messages.json_form import to_json
from . import common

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
    parser.add_argument(
        "--allow-simulated-model", action="store_true", help="let one judge real bursts"
    )
    parser.add_argument(
        "--false-alerts-per-year", type=common.positive, metavar="N", help="for every 100 devices"
    )


def _judged(
    verifier: Verifier, batches: Iterable[list[Frame]], tracks: Path | None
) -> Iterator[Frame | Event]:
    if tracks and tracks.exists():
        frames = [frame for batch in batches for frame in batch]
        yield from verifier.replay(frames, load_state(tracks.read_text()))
    else:
        frames = []
        for frames in batches:
            yield from verifier.process(frames)
    yield from verifier.advance(frames[-1].time if frames else 0.0, is_last=True)


def run(options: argparse.Namespace) -> None:
    if options.dataset.name == ALERT_FILE:
        options.dataset = options.dataset.parent
    if kept := sorted(options.dataset.glob(f"*/{ALERT_FILE}")):
        raise RffError(f"name one alert's folder, such as {kept[-1].parent}")
    dataset = Dataset(options.dataset)
    model = Model.load(options.model or options.dataset / MODEL_FILE)
    # A model kept as evidence was allowed when the alert was raised.
    is_allowed = options.allow_simulated_model or not options.model
    model.card.check_origin(dataset.all_simulated or is_allowed)
    verifier = Verifier(model, True, false_alerts_per_year=options.false_alerts_per_year)
    # The tracks that an alert started from are those of the model kept with it.
    tracks = None if options.model else options.dataset / TRACKS_FILE
    for event in _judged(verifier, dataset.frames("preamble" in model.columns), tracks):
        if options.json:
            print(to_json(event))
        elif isinstance(event, Event):
            print(event.line)
    if not options.json:
        print(", ".join(f"{name} {count}" for name, count in verifier.counters.items() if count))
