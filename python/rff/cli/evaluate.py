"""rff evaluate"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from .. import words
from ..files.dataset import Dataset
from ..identity.model import Model
from ..research.evaluation import evaluate
from ..research.examples import Examples

EXAMPLES = ("rff evaluate mda.onnx other-bursts", "rff evaluate site.onnx other-bursts --json")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="ONNX")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--json", action="store_true", help="print JSON, which has the ROC too")
    parser.add_argument(
        "--allow-simulated-model",
        action="store_true",
        help="apply a model of simulated radios to real bursts",
    )


def _rates_table(heading: str, groups: dict[str, dict[str, Any]]) -> str:
    return words.table(
        (heading, "bursts", "MCC", "genuine accepted", "forgeries rejected"),
        (
            (
                group, r["bursts"], "undefined" if r["mcc"] is None else f"{r['mcc']:.3f}",
                words.percent(r["genuine_accepted"]), words.percent(r["forgeries_rejected"]),
            )
            for group, r in groups.items()
        ),
    )  # fmt: skip


def run(options: argparse.Namespace) -> None:
    model, dataset = Model.load(options.model), Dataset(options.dataset)
    model.card.check_origin(dataset.all_simulated or options.allow_simulated_model)
    report = evaluate(model, Examples(dataset, np.arange(len(dataset))))
    if options.json:
        print(json.dumps(report))
        return
    if share := report["trained_share"]:
        print(f"these hold about {share:.0%} of its training bursts, so the figures flatter it\n")
    names = report["devices"]
    print(
        _rates_table("radios", {report["origin"]: report}),
        "equal error rate: " + ("-" if report["eer"] is None else f"{report['eer']:.2%}"),
        _rates_table("channel", report["by_channel"]),
        _rates_table("SNR dB from", report["by_snr_db"]),
        words.table(
            ("sent by \\ taken for", *(name.rpartition("/")[2] for name in names)),
            ([name, *row] for name, row in zip(names, report["confusion"], strict=True)),
        ),
        sep="\n\n",
    )
