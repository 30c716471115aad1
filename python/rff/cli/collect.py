"""rff collect"""

import argparse
import math
from pathlib import Path

from ..errors import RffError
from ..files.recorder import Recorder
from . import common
from .sources import add_source_options, gather

EXAMPLES = ("rff collect monday.sigmf-meta tuesday.sigmf-meta -o bursts --expect 0x0002,0x0005",)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="*", metavar="RECORDING")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DATASET",
        help="created, or appended to",
    )
    add(
        "--expect",
        type=common.words,
        default=[],
        metavar="ADDRESSES",
        help="keep only these, as the paper does",
    )
    add("--whole-bursts", action="store_true", help="keep each whole uncorrected burst too")
    add_source_options(parser)


def run(options: argparse.Namespace) -> None:
    if any(Path(path).resolve() == options.output.resolve() for path in options.inputs):
        raise RffError(f"{options.output} cannot be appended to itself")
    with Recorder(options.output, options.expect, math.inf) as recorder:
        gather(options, recorder.take, keep_preamble=True, keep_samples=options.whole_bursts)
    counts = recorder.counters
    if not counts["frames_recorded"] + recorder.repeats:
        others = counts["frames_unexpected"]
        raise RffError(
            f"no burst to keep: all {others} are from addresses that --expect lacks"
            if others
            else "no burst to keep: no frame names a sender; rff_monitor.py will say why"
        )
    repeats = f", {recorder.repeats} already there" * bool(recorder.repeats)
    unexpected = (
        f", {counts['frames_unexpected']} from other addresses left out" if options.expect else ""
    )
    print(
        f"{options.output}: {counts['frames_recorded']} bursts added{repeats}{unexpected}; "
        f"{recorder.count} in all"
    )
