"""rff dataset"""

import argparse
from contextlib import suppress
from pathlib import Path

import numpy as np

from .. import words
from ..errors import RffError
from ..files.dataset import Dataset
from ..files.dataset_layout import Damaged
from ..files.dataset_writer import DatasetWriter
from ..progress import progress
from ..research.exporting import export
from ..research.overview import counts_table, origin_of, write_overview
from . import common

EXAMPLES = (
    "rff dataset summary bursts -o bursts.html",
    "rff dataset export bursts -o bursts.npz",
    "rff dataset salvage bursts -o intact",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, purpose, output in (
        ("summary", "count its bursts, and with -o plot them", "HTML"),
        ("export", "write its preambles and labels as .npz, .mat or .h5", "FILE"),
        ("salvage", "copy the intact bursts of a damaged one", "NEW"),
    ):
        add = actions.add_parser(name, help=purpose).add_argument
        add("dataset", type=Path, metavar="DATASET")
        add("-o", "--output", type=Path, required=name != "summary", metavar=output)


def _whole_burst(dataset: Dataset, row: int) -> np.ndarray:
    with suppress(Damaged, OSError):
        return dataset.whole_burst(row)
    return np.zeros(0, "<c8")


def _salvage(options: argparse.Namespace) -> None:
    dataset = Dataset(options.dataset, salvaging=True)
    rows = dataset.intact_rows()
    with DatasetWriter(options.output) as writer:
        for batch in progress(np.array_split(rows, len(rows) // 256 + 1), "copying"):
            wholes = [_whole_burst(dataset, row) for row in batch]
            writer.append(dataset.frames_at(batch, with_preambles=True), wholes)
    print(f"{options.output}: {len(rows)} of {max(len(dataset), dataset.manifest.rows)} bursts")


def run(options: argparse.Namespace) -> None:
    if options.action != "summary" and options.output.exists():
        raise RffError(f"{options.output} exists; give a new name")
    if options.action == "salvage":
        _salvage(options)
    elif not len(dataset := Dataset(options.dataset)):
        raise RffError(f"{options.dataset} is empty")
    elif options.action == "export":
        export(dataset, options.output)
        print(f"{options.output}: {len(dataset)} bursts")
    else:
        print(origin_of(dataset), words.table(*counts_table(dataset)), sep="\n")
        if options.output:
            common.check_output(options.output, ".html")
            write_overview(options.output, dataset)
