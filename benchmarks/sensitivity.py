"""Frames lost against Eb/N0 and in collisions, and frames made up from noise."""

import sys

import numpy as np
import rig
from matplotlib.figure import Figure
from scipy import stats

sys.path.append(str(rig.ROOT / "tests"))
from air import SYMBOLS, Air, overlapping  # a transmitter that shares no code with the receiver
from helpers import heard, receive

LEVELS_DB = (6, 6.5, 7, 7.5, 8, 9, 10)
FRAMES = {20: 1500, 127: 600}
RATES_HZ = (4e6, 8e6, 15.9e6, 20e6, 31e6, 61.44e6, 100e6)
BATCH, PAIRS = 150, 900


def loss(size: int, ebn0_db: float, count: int, rate_hz: float, tuned_hz: float) -> float:
    """Carrier and chip clock are each up to 40 ppm off; the channel is idle between frames."""
    lost, spacing_s = 0, (6 + size) * 32e-6 + 2.5e-3
    for seed in range(count // BATCH):
        air = Air(0.01 + BATCH * spacing_s, rate_hz, tuned_hz, seed + int(100 * ebn0_db))
        for start_s in 0.01 + spacing_s * np.arange(BATCH) + air.rng.uniform(0, 1e-4, BATCH):
            carrier_ppm, clock_ppm = air.rng.uniform(-40, 40, 2)
            air.frame(start_s, 18, ebn0_db, size, carrier_ppm * 2440, clock_ppm)
        lost += len(set(air.sent) - set(heard(receive(air))))
    return lost / count


def ideal_loss(size: int, ebn0_db: np.ndarray) -> np.ndarray:
    """The union bound for coherent detection with perfect timing."""
    distances = (SYMBOLS[0] != SYMBOLS[1:]).sum(1)
    symbol_error = stats.norm.sf(np.sqrt(np.outer(10 ** (ebn0_db / 10), distances) / 4)).sum(1)
    return 1 - (1 - symbol_error) ** (2 * size + 2)


def collisions(apart_db: tuple[float, float], weak_db: tuple[float, float]) -> None:
    strong = weak = 0
    for seed in range(100, 100 + PAIRS // BATCH):
        air = overlapping(BATCH, seed, apart_db, weak_db)
        frames = set(heard(receive(air)))
        strong += len(frames.intersection(air.sent[::2]))
        weak += len(frames.intersection(air.sent[1::2]))
    print(
        f"{PAIRS} collisions, {apart_db} dB apart, the weaker at {weak_db} dB: "
        f"{strong / PAIRS:.1%} of the stronger, {weak / PAIRS:.1%} of the weaker",
        flush=True,
    )


def main() -> None:
    print(rig.machine())
    figure = Figure((6.5, 3.6), layout="constrained")
    plot = figure.add_subplot(
        yscale="log", xlabel="Eb/N0 (dB)", ylabel="frames lost (simulated)", ylim=(5e-4, 1)
    )
    for colour, (size, count) in zip(("C0", "C1"), FRAMES.items(), strict=True):
        losses = np.array([loss(size, db, count, 12.5e6, 2442.5e6) for db in LEVELS_DB])
        print(
            f"{size} bytes, {count} frames:",
            *(f"{db} dB {p:.2%};" for db, p in zip(LEVELS_DB, losses, strict=True)),
            flush=True,
        )
        plot.plot(
            LEVELS_DB,
            np.ma.masked_equal(losses, 0),
            "o-",
            color=colour,
            label=f"gr-rff, {size} bytes",
        )
        fine = np.linspace(6, 10)
        plot.plot(
            fine, ideal_loss(size, fine), ":", color=colour, label=f"ideal coherent, {size} bytes"
        )
    plot.axhline(0.01, color="0.7", linewidth=0.8)
    plot.legend(frameon=False)
    plot.spines[["top", "right"]].set_visible(False)
    rig.FOLDER.mkdir(parents=True, exist_ok=True)
    figure.savefig(rig.FOLDER / "sensitivity.png", dpi=110)
    for rate_hz in RATES_HZ:
        lost = loss(20, 7, 600, rate_hz, 2440e6 if rate_hz < 10e6 else 2442.5e6)
        print(f"at {rate_hz / 1e6:g} MS/s, 20 bytes, 7 dB, 600 frames: {lost:.2%}", flush=True)
    for apart_db in (0, 6), (6, 20), (20, 30):
        for weak_db in (15, 15), (15, 40):
            collisions(apart_db, weak_db)

    # With no gaps to compare with, a narrow band is searched the most.
    found = sum(receive(Air(2, 4e6, 2440e6, seed)).totals["preambles"] for seed in range(30))
    print(f"a minute of noise at 4 MS/s: {found} preambles")


if __name__ == "__main__":
    main()
