"""An experiment's results as CSV and as a page with the paper's kinds of plot."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..files.dataset import Dataset
from ..outputs.page import Page
from ..words import channel_list, percent
from .experiments import EXPERIMENTS, Plan
from .grids import TABLE_4
from .recipe import TITLES

Result = dict[str, Any]
Table = tuple[list[str], list[list[object]]]
_COLOURS = {model: f"C{n}" for n, model in enumerate(TITLES)}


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
                writer.writerow((*cell, _as_text(group), *(rates[measure] for measure in measures)))


def _by_model(results: list[Result]) -> Iterator[tuple[str, list[Result]]]:
    for model in dict.fromkeys(r["model"] for r in results):
        yield model, [r for r in results if r["model"] == model]


def _mean_mcc(results: list[Result]) -> dict[int, float]:
    counts = sorted({len(r["channels"]) for r in results})
    return {
        n: float(np.mean([r["mcc"] for r in results if len(r["channels"]) == n])) for n in counts
    }


def _noise_curves(results: list[Result]) -> tuple[list[str], np.ndarray, np.ndarray]:
    single, multi = (
        [r["mcc"] for r in results if (len(r["channels"]) > 1) == wide] for wide in (False, True)
    )
    levels = [str(r["snr_db"] or "max") for r in results if len(r["channels"]) == 1]
    return levels, np.array(single), np.array(multi)


def summary_table(experiment: str, results: list[Result]) -> Table:
    models = dict(_by_model(results))
    if experiment in ("a", "b"):
        means = {model: _mean_mcc(own) for model, own in models.items()}

        def entry(model: str, count: int) -> str:
            paper = TABLE_4.get(count, {}).get(model)
            return f"{means[model][count]:.3f}" + (f" (paper {paper:.3f})" if paper else "")

        rows = [[count, *(entry(model, count) for model in models)] for count in _mean_mcc(results)]
        return ["training channels", *(TITLES[model] for model in models)], rows
    if experiment == "c":
        curves = [_noise_curves(own) for own in models.values()]
        return ["SNR dB", *(f"{TITLES[model]}: single, multi, difference" for model in models)], [
            [
                level,
                *(
                    f"{single[i]:.3f}, {multi[i]:.3f}, {multi[i] - single[i]:+.3f}"
                    for _, single, multi in curves
                ),
            ]
            for i, level in enumerate(curves[0][0])
        ]
    return [
        "model",
        "trained on",
        "scored on",
        "bursts",
        "MCC",
        "genuine accepted",
        "forgeries rejected",
    ], [
        [
            TITLES[r["model"]],
            ", ".join(r["receivers"]),
            group,
            rates["bursts"],
            f"{rates['mcc']:.3f}",
            percent(rates["genuine_accepted"]),
            percent(rates["forgeries_rejected"]),
        ]
        for r in results
        for group, rates in r["groups"].items()
    ]


def _plot_channels(page: Page, results: list[Result]) -> None:
    sets = list(dict.fromkeys(tuple(r["channels"]) for r in results))
    page.paragraph("MCC on each channel. Shading marks the channels trained on.")
    with page.plots("MCC by channel for each training set", len(sets), 3, 2.1) as plots:
        for plot, channels in zip(plots, sets, strict=True):
            for r in (r for r in results if tuple(r["channels"]) == channels):
                mccs = [rates["mcc"] for rates in r["groups"].values()]
                plot.plot(
                    list(map(int, r["groups"])),
                    mccs,
                    ".-",
                    color=_COLOURS[r["model"]],
                    label=TITLES[r["model"]],
                )
            for channel in channels:
                plot.axvspan(channel - 0.5, channel + 0.5, color="0.92", linewidth=0)
            plot.set(
                title=f"trained on {channel_list(list(channels))}",
                ylim=(-0.15, 1.05),
                xlabel="channel",
                ylabel="MCC",
            )
            plot.locator_params(axis="x", integer=True)
        max(plots, key=lambda plot: len(plot.lines)).legend(fontsize=7, ncols=2, loc="lower center")


def _plot_table_4(page: Page, results: list[Result]) -> None:
    with page.plots("Mean MCC by the number of training channels") as (plot,):
        for model, own in _by_model(results):
            means = _mean_mcc(own)
            plot.plot(
                list(map(str, means)),
                list(means.values()),
                "o-",
                color=_COLOURS[model],
                label=TITLES[model],
            )
        plot.set(xlabel="training channels", ylabel="mean MCC")
        plot.legend()


def _plot_noise(page: Page, results: list[Result]) -> None:
    models = dict(_by_model(results))
    with page.plots(
        "MCC by SNR, and multi-channel less single-channel", len(models) + 1, 2
    ) as plots:
        for plot, (model, own) in zip(plots, models.items(), strict=False):
            levels, single, multi = _noise_curves(own)
            plot.plot(levels, single, ".--", color=_COLOURS[model], label="single-channel")
            plot.plot(levels, multi, ".-", color=_COLOURS[model], label="multi-channel")
            plot.set(title=TITLES[model], xlabel="SNR (dB)", ylabel="MCC", ylim=(-0.05, 1.05))
            plot.legend()
            plots[-1].plot(levels, multi - single, ".-", color=_COLOURS[model], label=TITLES[model])
        plots[-1].axhline(0, color="0.6", linewidth=0.8)
        plots[-1].set(
            title="multi-channel less single-channel", xlabel="SNR (dB)", ylabel="MCC difference"
        )
        plots[-1].legend()


def _plot_receivers(page: Page, results: list[Result]) -> None:
    with page.plots("MCC and genuine bursts accepted, by receiver", 2, 2, 3.6) as plots:
        for plot, measure in zip(plots, ("mcc", "genuine_accepted"), strict=True):
            for r in results:
                pooled = len(r["receivers"]) > 1
                plot.plot(
                    list(r["groups"]),
                    [rates[measure] for rates in r["groups"].values()],
                    "o--" if pooled else "o-",
                    color=_COLOURS[r["model"]],
                    label=TITLES[r["model"]] + ", pooled" * pooled,
                )
            plot.set(
                ylabel="MCC" if measure == "mcc" else "genuine bursts accepted", ylim=(-0.05, 1.05)
            )
            plot.tick_params(axis="x", rotation=20)
        plots[0].legend()


def write_page(path: Path, plan: Plan, dataset: Dataset, results: list[Result]) -> None:
    page = Page(EXPERIMENTS[plan.experiment])
    origin = (
        "Simulated radios, which are no evidence about real ones"
        if dataset.simulated
        else "Real recordings"
    )
    page.paragraph(
        f"{origin}: {len(dataset):,} bursts from {len(dataset.identities)} devices, at a mean "
        f"SNR of "
        f"{dataset.labels['snr_db'].mean():.1f} dB. Size {plan.size}, seed {plan.seed}, split "
        f"by {plan.split_by}."
    )
    page.heading("Results")
    page.table(*summary_table(plan.experiment, results))
    if plan.experiment == "b":
        _plot_table_4(page, results)
    {"a": _plot_channels, "b": _plot_channels, "c": _plot_noise}.get(
        plan.experiment, _plot_receivers
    )(page, results)
    page.heading("Size of this run")
    page.table(
        ("model", "models trained", "training bursts", "bursts scored", "CPU minutes"),
        (
            (
                TITLES[model],
                len(own),
                max(r["training_bursts"] for r in own),
                max(r["bursts"] for r in own),
                f"{sum(r['cpu_s'] for r in own) / 60:.1f}",
            )
            for model, own in _by_model(results)
        ),
    )
    page.save(path)
