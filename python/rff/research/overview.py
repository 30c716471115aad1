"""A dataset at a glance: the paper's Table 2, and its Figures 2 to 4."""

from pathlib import Path

import numpy as np

from ..files.dataset import Dataset
from ..outputs.page import Page
from ..phy import WINDOW_LENGTH, WINDOW_RATE_HZ
from .splits import split

_MOST_PLOTTED = 40


def origin_of(dataset: Dataset) -> str:
    kind = "Simulated radios, which are no evidence about real ones"
    return (
        f"{kind if dataset.simulated else 'Real recordings'}: {len(dataset):,} bursts from "
        f"{len(dataset.identities)} devices, at a mean SNR of "
        f"{dataset.labels['snr_db'].mean():.1f} dB."
    )


def counts_table(dataset: Dataset) -> tuple[list[str], list[list[object]]]:
    """Bursts by device and channel."""
    channels, places = np.unique(dataset.labels["channel"], return_inverse=True)
    counts = np.zeros((len(dataset.identities), len(channels)), int)
    np.add.at(counts, (dataset.devices, places), 1)
    totals = counts.sum(1)
    snrs_db = np.bincount(dataset.devices, dataset.labels["snr_db"]) / totals
    return ["device", "bursts", "SNR dB", *(f"ch {channel}" for channel in channels)], [
        [name, int(total), f"{snr_db:.1f}", *row]
        for name, total, snr_db, row in zip(
            dataset.names, totals, snrs_db, counts.tolist(), strict=True
        )
    ]


def _plot_one_burst(page: Page, dataset: Dataset) -> None:
    row = int(dataset.labels["snr_db"].argmax())
    window = dataset.columns(np.array([row]), ["preamble"])["preamble"][0]
    whole = dataset.whole_burst(row)
    with page.plots("The strongest burst", 1 + bool(len(whole)), 1, 2.4) as plots:
        for rail, name in zip(window, "IQ", strict=True):
            plots[0].plot(np.arange(WINDOW_LENGTH) / WINDOW_RATE_HZ * 1e6, rail, lw=0.7, label=name)
        plots[0].set(title="The strongest burst's preamble, corrected", xlabel="µs", ylim=(-1.5, 2))
        plots[0].legend(ncols=2, loc="upper right")
        if len(whole):
            power_db = 20 * np.log10(np.abs(whole) + 1e-9)
            plots[1].plot(np.arange(len(whole)) / WINDOW_RATE_HZ * 1e6, power_db, lw=0.5)
            plots[1].set(
                title="The whole burst, after its noise window", xlabel="µs", ylabel="dBFS"
            )


def write_overview(path: Path, dataset: Dataset) -> None:
    page = Page(f"Dataset {dataset.folder.resolve().name}")
    page.paragraph(origin_of(dataset))
    page.table(*counts_table(dataset))
    if (np.bincount(dataset.devices) >= 20).sum() > 1:
        sizes = ", ".join(
            f"{len(rows):,} for {part}" for part, rows in split(dataset)._asdict().items()
        )
        page.paragraph(f"The experiments take {sizes}.")
    _plot_one_burst(page, dataset)
    names = dataset.names[:_MOST_PLOTTED]
    with page.plots("Carrier offset and SNR by device", 2, 1) as plots:
        for plot, field, scale, label in zip(
            plots, ("cfo_hz", "snr_db"), (1e3, 1), ("carrier offset (kHz)", "SNR (dB)"), strict=True
        ):
            values = [
                dataset.labels[field][dataset.devices == n] / scale for n in range(len(names))
            ]
            plot.boxplot(values, whis=(0, 100), showmeans=True)
            plot.set_xticks(range(1, len(names) + 1), names, rotation=30, ha="right")
            plot.set(ylabel=label)
    page.save(path)
