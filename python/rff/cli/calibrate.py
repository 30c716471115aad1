"""rff calibrate"""

import argparse
from pathlib import Path

import numpy as np

from ..errors import RffError
from ..files.dataset import Dataset
from ..files.model_file import save_model
from ..identity.model import read_graph
from ..protocol.claims import only_identity
from ..research.examples import Examples
from ..research.training import calibrate
from . import common

EXAMPLES = ("rff calibrate mine.onnx held-out-bursts -o ready.onnx",)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "graph",
        type=Path,
        metavar="ONNX",
        help="takes documented inputs, and gives 'scores' for each device",
    )
    add("dataset", type=Path, help="bursts that it was not trained on")
    add("-o", "--output", type=Path, required=True, metavar="ONNX")
    add(
        "--devices",
        type=common.words,
        metavar="ADDRESSES",
        help="in the order of the scores; default: the dataset's, sorted",
    )


def run(options: argparse.Namespace) -> None:
    common.check_output(options.output, ".onnx")
    dataset = Dataset(options.dataset)
    if not len(dataset):
        raise RffError(f"{options.dataset} is empty")
    identities = [
        only_identity(text, dataset.identities, "is not in the dataset")
        for text in options.devices or ()
    ]
    examples = Examples(dataset, np.arange(len(dataset)))
    graph = read_graph(options.graph)
    try:
        model = calibrate(graph, "own", identities or dataset.identities, examples)
    except RffError as error:
        raise RffError(f"{options.graph}: {error}") from error
    save_model(model, options.output)
    print(f"{options.output}: thresholds set for {len(model.index)} {model.card.origin} radios")
