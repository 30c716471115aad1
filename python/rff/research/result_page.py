"""An experiment's results as a page, with the paper's kinds of plot."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..files.dataset import Dataset
from ..outputs.page import Page
from ..words import channel_list
from .experiments import EXPERIMENTS, Plan
from .overview import origin_of
from .results import (
    Result,
    by_model,
    mcc_by_channel_count,
    noise_curves,
    standard_error,
    summary_table,
    title,
    training_sizes,
)

Models = dict[str, list[Result]]


def _curve(
    plot: Any,
    x: Sequence[Any],
    repeats: Iterable[np.ndarray],
    colour: int,
    label: str,
    style: str = ".-",
) -> None:
    means, errors = zip(
        *((values.mean(), standard_error(values)) for values in repeats), strict=True
    )
    plot.errorbar(x, means, errors, fmt=style, color=f"C{colour}", label=label)


def _plot_matrices(page: Page, models: Models) -> None:
    with page.plots("MCC by training and test channel", len(models), 2, 4) as plots:
        for plot, (model, cells) in zip(plots, models.items(), strict=True):
            singles = [r for r in cells if len(r["channels"]) == 1]
            rows = [[rates["mcc"].mean() for rates in r["groups"].values()] for r in singles]
            plot.figure.colorbar(plot.imshow(rows, vmin=0, vmax=1), label="MCC")
            plot.set_xticks(range(len(rows[0])), list(singles[0]["groups"]))
            plot.set_yticks(range(len(rows)), [r["channels"][0] for r in singles])
            plot.set(title=title(model), xlabel="test channel", ylabel="training channel")


def _plot_channels(page: Page, models: Models) -> None:
    _plot_matrices(page, models)
    sets = list(dict.fromkeys(tuple(r["channels"]) for cells in models.values() for r in cells))
    page.paragraph("MCC on each channel. Shading marks the channels trained on.")
    with page.plots("MCC by channel for each training set", len(sets), 3, 2.1) as plots:
        for plot, channels in zip(plots, sets, strict=True):
            for n, (model, cells) in enumerate(models.items()):
                for groups in (r["groups"] for r in cells if tuple(r["channels"]) == channels):
                    mccs = (rates["mcc"] for rates in groups.values())
                    _curve(plot, list(map(int, groups)), mccs, n, title(model))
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


def _plot_table_4(page: Page, models: Models) -> None:
    with page.plots("Mean MCC by the number of training channels") as (plot,):
        for n, (model, cells) in enumerate(models.items()):
            means = mcc_by_channel_count(cells)
            _curve(plot, list(map(str, means)), means.values(), n, title(model), "o-")
        plot.set(xlabel="training channels", ylabel="mean MCC")
        plot.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _plot_noise(page: Page, models: Models) -> None:
    with page.plots(
        "MCC by SNR, and multi-channel less single-channel", len(models) + 1, 2
    ) as plots:
        for n, (model, cells) in enumerate(models.items()):
            levels, single, multi = noise_curves(cells)
            _curve(plots[n], levels, single, n, "single-channel", ".--")
            _curve(plots[n], levels, multi, n, "multi-channel")
            plots[n].set(title=title(model), xlabel="SNR (dB)", ylabel="MCC", ylim=(-0.05, 1.05))
            plots[n].legend()
            _curve(plots[-1], levels, multi - single, n, title(model))
        plots[-1].axhline(0, color="0.6", linewidth=0.8)
        plots[-1].set(
            title="multi-channel less single-channel", xlabel="SNR (dB)", ylabel="MCC difference"
        )
        plots[-1].legend()


def _plot_receivers(page: Page, models: Models) -> None:
    measures = {"mcc": "MCC", "genuine_accepted": "genuine bursts accepted"}
    with page.plots("MCC and genuine bursts accepted, by receiver", 2, 2, 3.6) as plots:
        for plot, (measure, label) in zip(plots, measures.items(), strict=True):
            for n, (model, cells) in enumerate(models.items()):
                for r in cells:
                    pooled, values = len(r["receivers"]) > 1, r["groups"].values()
                    _curve(
                        plot,
                        list(r["groups"]),
                        (rates[measure] for rates in values),
                        n,
                        title(model) + ", pooled" * pooled,
                        "o--" if pooled else "o-",
                    )
            plot.set(ylabel=label, ylim=(-0.05, 1.05))
            plot.tick_params(axis="x", rotation=20)
        plots[0].legend()


def _plot_training(page: Page, models: Models) -> None:
    page.heading("Training")
    page.paragraph("The last model of each kind. Dashes are the loss on the training bursts.")
    with page.plots("Loss and held-out MCC by epoch", 2, 2) as (losses, mccs):
        for n, (model, cells) in enumerate(models.items()):
            if cells[-1]["epochs"]:
                numbers, loss, held_out_loss, mcc = zip(*cells[-1]["epochs"], strict=True)
                losses.plot(numbers, loss, f"C{n}--", numbers, held_out_loss, f"C{n}-")
                mccs.plot(numbers, mcc, f"C{n}-", label=title(model))
        losses.set(xlabel="epoch", ylabel="loss")
        mccs.set(xlabel="epoch", ylabel="held-out MCC")
        mccs.legend()


def write_page(path: Path, plan: Plan, dataset: Dataset, results: list[Result]) -> None:
    page, models = Page(EXPERIMENTS[plan.experiment]), by_model(results)
    page.paragraph(
        f"{origin_of(dataset)} Size {plan.size}, seed {plan.seed}, split by {plan.split_by}."
    )
    page.heading("Results")
    page.table(*summary_table(plan.experiment, results))
    page.paragraph(training_sizes(results))
    if plan.experiment == "b":
        _plot_table_4(page, models)
    plotters = {"a": _plot_channels, "b": _plot_channels, "c": _plot_noise}
    plotters.get(plan.experiment, _plot_receivers)(page, models)
    if any(cells[-1]["epochs"] for cells in models.values()):
        _plot_training(page, models)
    page.heading("Size of this run")
    runs = {model: [r for r in results if r["model"] == model] for model in models}
    page.table(
        ("model", "models trained", "bursts scored", "CPU minutes"),
        (
            (
                title(model),
                len(own),
                max(r["bursts"] for r in own),
                f"{sum(r['cpu_s'] for r in own) / 60:.1f}",
            )
            for model, own in runs.items()
        ),
    )
    page.save(path)
