"""An experiment's results as CSV and as tables."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from ..words import percent
from .grids import TABLE_4
from .recipe import TITLES

Result = dict[str, Any]
Table = tuple[list[str], list[list[object]]]


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name


def write_csv(path: Path, results: list[Result], origin: str) -> None:
    measures = ("bursts", "mcc", "genuine_accepted", "forgeries_rejected")
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(
            (
                "origin",
                "model",
                "training_channels",
                "training_receivers",
                "training_bursts",
                "snr_db",
                "evaluated_on",
                *measures,
                "seed",
            )
        )
        for r in results:
            cell = (
                origin,
                r["model"],
                " ".join(map(str, r["channels"])),
                _as_text("; ".join(r["receivers"])),
                r["training_bursts"],
                r["snr_db"],
            )
            for group, rates in {"all": r, **r["groups"]}.items():
                writer.writerow(
                    (*cell, _as_text(group), *(rates[measure] for measure in measures), r["seed"])
                )


def title(model: str) -> str:
    return TITLES.get(model, model)


def _stacked(repeats: list[Result]) -> Result:
    """Each measure as an array over the repeats, with NaN where it is undefined."""
    measures = ("mcc", "genuine_accepted", "forgeries_rejected")
    return repeats[0] | {m: np.array([r[m] for r in repeats], float) for m in measures}


def by_model(results: list[Result]) -> dict[str, list[Result]]:
    """One result for each cell."""
    cells: dict[Any, list[Result]] = {}
    for r in results:
        cells.setdefault((r["model"], *r["channels"], r["snr_db"], *r["receivers"]), []).append(r)
    models: dict[str, list[Result]] = {}
    for (model, *_), repeats in cells.items():
        groups = {
            name: _stacked([r["groups"][name] for r in repeats if name in r["groups"]])
            for name in repeats[0]["groups"]
        }
        models.setdefault(model, []).append(_stacked(repeats) | {"groups": groups})
    return models


def standard_error(repeats: np.ndarray) -> float:
    return float(repeats.std(ddof=1) / len(repeats) ** 0.5) if len(repeats) > 1 else 0.0


def _figure(repeats: np.ndarray, sign: str = "") -> str:
    return f"{repeats.mean():{sign}.3f}" + f" ± {standard_error(repeats):.3f}" * (len(repeats) > 1)


def mcc_by_channel_count(cells: list[Result]) -> dict[int, np.ndarray]:
    counts = sorted({len(r["channels"]) for r in cells})
    return {n: np.mean([r["mcc"] for r in cells if len(r["channels"]) == n], 0) for n in counts}


def noise_curves(cells: list[Result]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The SNRs; and single- and multi-channel MCC, by SNR and repeat."""
    single, multi = ([r for r in cells if (len(r["channels"]) > 1) == w] for w in (False, True))
    levels = [str(r["snr_db"] or "max") for r in single]
    return levels, np.array([r["mcc"] for r in single]), np.array([r["mcc"] for r in multi])


def training_sizes(results: list[Result]) -> str:
    sizes = (
        f"{title(model)} {' or '.join(map(str, sorted({r['training_bursts'] for r in cells})))}"
        for model, cells in by_model(results).items()
    )
    count = len({r["seed"] for r in results})
    return f"Training bursts: {', '.join(sizes)}. " + (
        f"± is the standard error over {count} repeats." if count > 1 else "One repeat."
    )


def summary_table(experiment: str, results: list[Result]) -> Table:
    models = by_model(results)
    if experiment in ("a", "b"):
        means = {model: mcc_by_channel_count(cells) for model, cells in models.items()}
        is_like_paper = len(results[0]["evaluation_channels"]) >= 15

        def entry(model: str, count: int) -> str:
            paper = is_like_paper and TABLE_4.get(count, {}).get(model)
            return _figure(means[model][count]) + (f" (paper {paper:.3f})" if paper else "")

        return ["training channels", *map(title, models)], [
            [count, *(entry(model, count) for model in models)]
            for count in means[results[0]["model"]]
        ]
    if experiment == "c":
        curves = list(map(noise_curves, models.values()))

        def both(single: np.ndarray, multi: np.ndarray) -> str:
            return f"{single.mean():.3f}, {multi.mean():.3f}, {_figure(multi - single, '+')}"

        return ["SNR dB", *(f"{title(model)}: single, multi, difference" for model in models)], [
            [level, *(both(single[i], multi[i]) for _, single, multi in curves)]
            for i, level in enumerate(curves[0][0])
        ]
    return ["model", "trained on", "scored on", "bursts",
            "MCC", "genuine accepted", "forgeries rejected"], [
        [
            title(model), ", ".join(r["receivers"]), group, rates["bursts"], _figure(rates["mcc"]),
            percent(rates["genuine_accepted"].mean()), percent(rates["forgeries_rejected"].mean()),
        ]
        for model, cells in models.items()
        for r in cells
        for group, rates in r["groups"].items()
    ]  # fmt: skip
