"""rff train"""

import argparse
from pathlib import Path

from tqdm import tqdm

from .. import words
from ..files.dataset import Dataset
from ..files.model_file import save_model
from ..research.recipe import PAPER_MODELS, TITLES, Epoch, Recipe
from ..research.splits import FEWEST_BURSTS
from ..research.training import train
from . import common

EXAMPLES = ("rff train bursts --model mda -o mda.onnx",)
_ADVISED_HELD_OUT = 50


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path)
    add("--model", choices=PAPER_MODELS, required=True)
    add("-o", "--output", type=Path, required=True, metavar="ONNX")
    add("--seed", type=common.seed, default=0)
    add = parser.add_argument_group(
        "networks; an interrupted run goes on from ONNX.checkpoint"
    ).add_argument
    add(
        "--epochs",
        type=common.count,
        default=Recipe.most_epochs,
        help="at most; default: %(default)s",
    )
    add("--patience", type=common.count, default=Recipe.patience, help="default: %(default)s")
    add("--batch-size", type=common.count, default=Recipe.batch_size, help="default: %(default)s")
    add(
        "--learning-rate",
        type=common.positive,
        default=Recipe.learning_rate,
        help="default: %(default)s",
    )
    add(
        "--device", default=Recipe.device, help="cpu, cuda or cuda:N; default: CUDA if there is one"
    )


def _show(epoch: Epoch) -> None:
    tqdm.write("epoch {}: loss {:.4f}; held out: loss {:.4f}, MCC {:.3f}".format(*epoch))


def run(options: argparse.Namespace) -> None:
    common.check_output(options.output, ".onnx")
    recipe = Recipe(
        options.learning_rate,
        options.batch_size,
        options.patience,
        options.epochs,
        options.seed,
        options.device,
    )
    checkpoint = Path(f"{options.output}.checkpoint")
    dataset = Dataset(options.dataset)
    model = train(dataset, options.model, recipe, checkpoint, _show)
    save_model(model, options.output)
    checkpoint.unlink(missing_ok=True)
    if left_out := [identity for identity in dataset.identities if identity not in model.index]:
        print(f"left out, with fewer than {FEWEST_BURSTS} usable bursts: {words.some(left_out)}")
    if few := [d.identity for d in model.card.devices if d.bursts < _ADVISED_HELD_OUT]:
        print(
            f"thresholds rest on under {_ADVISED_HELD_OUT} held-out bursts, so expect mismatches "
            f"of genuine ones, and slow alerts: {words.some(few)}"
        )
    print(
        f"{options.output}: {TITLES[options.model]} of {len(model.index)} {model.card.origin} "
        f"radios"
    )
