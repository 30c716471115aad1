"""rff dataset"""

import argparse
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import RffError
from ..files.dataset import Dataset
from ..files.dataset_layout import Damaged
from ..files.dataset_writer import DatasetWriter
from ..progress import progress

EXAMPLES = ("rff dataset salvage bursts -o intact",)


def add_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    action = actions.add_parser("salvage", help="copy the intact bursts of a damaged dataset")
    action.add_argument("dataset", type=Path, metavar="DATASET")
    action.add_argument("-o", "--output", type=Path, required=True, metavar="NEW")


def _whole_burst(dataset: Dataset, row: int) -> np.ndarray:
    with suppress(Damaged, OSError):
        return dataset.whole_burst(row)
    return np.zeros(0, "<c8")


def _salvage(options: argparse.Namespace) -> None:
    if options.output.exists():
        raise RffError(f"{options.output} exists; name a new folder")
    dataset = Dataset(options.dataset, salvaging=True)
    rows = dataset.intact_rows()
    with DatasetWriter(options.output) as writer:
        for batch in progress(np.array_split(rows, len(rows) // 256 + 1), "copying"):
            wholes = [_whole_burst(dataset, row) for row in batch]
            writer.append(dataset.frames_at(batch, with_preambles=True), wholes)
    print(f"{options.output}: {len(rows)} of {max(len(dataset), dataset.manifest.rows)} bursts")


def run(options: argparse.Namespace) -> None:
    _salvage(options)
