"""The window's plots."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PyQt5 import QtCore  # before pyqtgraph, which takes whichever Qt is loaded

import pyqtgraph  # isort: skip

from .. import rff_python as native
from ..phy import CHANNELS, IMPAIRMENT_NAMES, WINDOW_RATE_HZ, Message

GOOD, BAD, NEUTRAL = "#4caf7d", "#ef5350", "#7f9cc4"
_REDRAW_MS = 250


pyqtgraph.setConfigOption("foreground", "#c9cfdb")


def redraw_regularly(widget: Any, redraw: Callable[[], None]) -> None:
    timer = QtCore.QTimer(widget)
    timer.timeout.connect(redraw)
    timer.start(_REDRAW_MS)


def make_plot(title: str, bottom: str, left: str) -> Any:
    plot = pyqtgraph.PlotWidget(
        title=title, labels={"bottom": bottom, "left": left}, background="#161a22"
    )
    plot.setMouseEnabled(False, False)
    plot.setMenuEnabled(False)
    plot.hideButtons()
    # Its own hint is so tall that the window would scroll.
    plot.sizeHint = lambda: QtCore.QSize(300, 200)
    plot.setMinimumHeight(170)
    return plot


class WaterfallPlot:
    def __init__(self, sample_rate_hz: float, center_hz: float, span_s: float) -> None:
        self.widget = make_plot("Band", "MHz", "seconds")
        self._image = pyqtgraph.ImageItem(axisOrder="row-major", colorMap="viridis")
        self.widget.addItem(self._image)
        self._area = QtCore.QRectF(
            (center_hz - sample_rate_hz / 2) / 1e6, -span_s, sample_rate_hz / 1e6, span_s
        )
        self.widget.setRange(self._area, padding=0)

    def show(self, powers: np.ndarray) -> None:
        levels_db = 10 * np.log10(powers + 1e-30)
        floor_db = float(np.median(levels_db[-8:]))
        self._image.setImage(levels_db, levels=(floor_db - 3, floor_db + 35), rect=self._area)


class ActivityPlot:
    def __init__(self) -> None:
        self.widget = make_plot("Activity by channel (red: mismatches)", "channel", "frames")
        self.widget.getAxis("bottom").setTicks([[(c, str(c)) for c in CHANNELS[::2]]])
        self._bars = [
            pyqtgraph.BarGraphItem(x=list(CHANNELS), height=0, width=0.7, brush=c, pen=c)
            for c in (NEUTRAL, BAD)
        ]
        for bars in self._bars:
            self.widget.addItem(bars)

    def show(self, counts: np.ndarray) -> None:
        for bars, heights in zip(self._bars, counts, strict=True):
            bars.setOpts(height=heights.copy())
        self.widget.setYRange(0, max(counts.max(), 1))


class PreamblePlot:
    """The latest preamble's phase error, and its terms against those enrolled."""

    def __init__(self) -> None:
        self.widget = make_plot("Latest preamble", "microseconds", "phase error (rad)")
        self._phase = self.widget.plot()
        self.terms = make_plot("Against the enrolled fingerprint", "", "sigma")
        groups = [name.split("_")[0] for name in IMPAIRMENT_NAMES]
        middles = {
            g: float(np.mean([i for i, own in enumerate(groups) if own == g])) for g in groups
        }
        names = {"modulation": "", "phase": "", "leakage": "leak", "tail": ""}
        self.terms.getAxis("bottom").setTicks(
            [[(at, names.get(g, g)) for g, at in middles.items()]]
        )
        self.terms.addItem(
            pyqtgraph.LinearRegionItem(
                (-3, 3), "horizontal", "#4caf7d30", "#4caf7d60", movable=False
            )
        )
        self._sigmas = pyqtgraph.BarGraphItem(x=np.arange(len(groups)), height=0, width=0.7)
        self.terms.addItem(self._sigmas)
        self.terms.setYRange(-10, 10)
        self._ideal = native.ideal_window()

    def show(self, frame: Message, sigmas: np.ndarray | None) -> None:
        colour = {"match": GOOD, "mismatch": BAD}.get(frame["verdict"], NEUTRAL)
        self.widget.setTitle(f"Preamble: {frame['source']}, {frame['verdict']}")
        if "preamble" in frame:
            per_us = round(WINDOW_RATE_HZ * 1e-6)
            turned = (frame["preamble"] * self._ideal.conj())[: 160 * per_us].reshape(-1, per_us)
            self._phase.setData(np.unwrap(np.angle(turned.sum(1))), pen=colour)
        heights = np.zeros(len(IMPAIRMENT_NAMES)) if sigmas is None else np.clip(sigmas, -10, 10)
        self._sigmas.setOpts(height=heights, brush=colour, pen=colour)
