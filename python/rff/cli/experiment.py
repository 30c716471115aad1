"""rff experiment"""

import argparse
from pathlib import Path

from .. import words
from ..errors import RffError
from ..research import result_page, results
from ..research.experiments import EXPERIMENTS, Plan, run_experiment
from ..research.grids import SIZES
from ..research.own_models import OwnModel
from ..research.recipe import PAPER_MODELS, TITLES
from . import common
from .simulate import add_site_options, site_from

EXAMPLES = (
    "rff experiment a --size tiny --models mda",
    "rff experiment b my-dataset -o results --size paper --scheduler tcp://127.0.0.1:8786",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("experiment", choices=EXPERIMENTS, type=str.lower)
    add("dataset", nargs="?", type=Path, help="default: the simulator")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("results"),
        metavar="DIR",
        help="a run that was interrupted goes on from here (default: results)",
    )
    add(
        "--models",
        type=common.words,
        metavar="LIST",
        help=f"of {','.join(TITLES)}; default: the paper's four, or mda,site for aci and "
        "receivers. FILE.py:CLASS is your own",
    )
    add("--repeats", type=common.count, help="each with its own split; default: 3, or 1 if tiny")
    add("--size", choices=SIZES, default="reduced", help="default: %(default)s")
    add("--split-by", choices=("burst", "day", "receiver"), default="burst")
    add("--scheduler", metavar="ADDRESS", help="of a Dask cluster whose workers see the same paths")
    add(
        "--snr",
        type=common.finite,
        default=41.0,
        metavar="DB",
        help="of simulated bursts; default: 41",
    )
    add_site_options(parser, "bench")


def run(options: argparse.Namespace) -> None:
    name = options.experiment
    models = list(
        dict.fromkeys(
            options.models or (PAPER_MODELS if name in ("a", "b", "c") else ("mda", "site"))
        )
    )
    own = {text: OwnModel.named(text) for text in models if ":" in text}
    if unknown := set(models) - set(TITLES) - own.keys():
        raise RffError(
            f"there is no model {min(unknown)!r}; choose from {', '.join(TITLES)} or FILE.py:CLASS"
        )
    models = [own[text].name if text in own else text for text in models]
    if len(set(models)) < len(models):
        raise RffError("two models have the same name")
    plan = Plan(
        name,
        options.output,
        models,
        options.size,
        options.dataset,
        site_from(options),
        options.snr,
        options.seed,
        options.split_by,
        options.scheduler,
        options.repeats,
        list(own.values()),
    )
    dataset, cells = run_experiment(plan)
    origin = "simulated" if dataset.simulated else "real"
    stem = options.output / f"experiment_{name}"
    results.write_csv(stem.with_suffix(".csv"), cells, origin)
    result_page.write_page(stem.with_suffix(".html"), plan, dataset, cells)
    print(f"{EXPERIMENTS[name]}, on {origin} radios")
    print(words.table(*results.summary_table(name, cells)))
    print(results.training_sizes(cells))
    print(f"{stem}.html\n{stem}.csv")
