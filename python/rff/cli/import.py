"""rff import"""

import argparse
import math
from pathlib import Path

from ..errors import RffError
from ..files.recorder import Recorder
from ..recordings.recording import Stated
from ..research.importing import Importer
from ..research.labels import KINDS, Labeller
from .sources import add_recording_options

EXAMPLES = (
    "rff import bursts.npz -o dataset --sample-rate 10e6 --center-freq 2440e6",
    "rff import day*/*.mat -o dataset --label-from name --day-from folder",
    "rff import *.complex -o dataset --pattern '(?P<label>[A-Za-z]+)_Data_Packet_(?P<day>[0-9]+)'",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="FILE", help="arrays of bursts, or recordings")
    add("-o", "--output", type=Path, required=True, metavar="DATASET", help="or appended to")
    add("--whole-bursts", action="store_true", help="keep each whole uncorrected burst too")
    add("--simulated", action="store_true", help="the radios are not real")
    add_recording_options(parser, has_swap=False)
    add = parser.add_argument_group("labels, where the file lacks them").add_argument
    for kind in KINDS:
        add(f"--{kind}-from", choices=("name", "folder"))
    add("--pattern", default="", help="for the path, with groups named label, day or receiver")
    add("--labels", type=Path, metavar="CSV", help="file or index, then label, day or receiver")


def run(options: argparse.Namespace) -> None:
    sources = {kind: source for kind in KINDS if (source := getattr(options, f"{kind}_from"))}
    labeller = Labeller(sources, options.pattern, options.labels)
    stated = Stated(options.sample_format, options.sample_rate_hz, options.center_hz)
    with Recorder(options.output, (), math.inf) as recorder:
        importer = Importer(recorder, labeller, options.simulated, options.whole_bursts)
        for path in options.inputs:
            importer.take(path, stated)
    counts = importer.counts
    if counts["read"] == counts["no_preamble"]:
        raise RffError(
            f"none of {counts['read']} bursts has a whole preamble and SFD, which take 160 us; "
            "check the sample rate and the centre frequency"
        )
    remarks = {
        "cut short": counts["fragments"], "already there": recorder.repeats,
        "without a frame": counts["no_preamble"],
    }  # fmt: skip
    print(
        f"{options.output}: {recorder.counters['frames_recorded']} bursts added"
        + "".join(f", {count} {remark}" for remark, count in remarks.items() if count)
        + f"; {recorder.count} in all"
    )
