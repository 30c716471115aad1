"""The window's plots."""

import html
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from PyQt5 import QtCore  # before pyqtgraph, which takes whichever Qt is loaded
from scipy import signal

import pyqtgraph  # isort: skip

from ..messages import Frame
from ..phy import CHANNELS, CHIP_RATE_HZ, IMPAIRMENT_NAMES, WINDOW_RATE_HZ, channel_center_hz

BAD, NEUTRAL = "#ef5350", "#7f9cc4"
SERIES = ("#4fc3f7", "#ffb74d")
"""The colours of the first and the second device chosen."""
_REDRAW_MS = 250
_CHANNEL_TICKS = [[(channel, str(channel)) for channel in CHANNELS[::2]]]

pyqtgraph.setConfigOption("foreground", "#c9cfdb")


class Quantity(NamedTuple):
    unit: str
    read: Callable[[Frame], float]


def _term(place: int) -> Quantity:
    return Quantity("", lambda f: np.nan if f.impairments is None else f.impairments[place])


QUANTITIES = {
    **{name: _term(place) for place, name in enumerate(IMPAIRMENT_NAMES)},
    "carrier offset": Quantity("ppm", lambda f: 1e6 * f.cfo_hz / channel_center_hz(f.channel)),
    "level": Quantity("dBFS", lambda f: f.level_dbfs),
    "tilt": Quantity("dB/MHz", lambda f: f.tilt_db_per_mhz),
}


def redraw_regularly(widget: Any, redraw: Callable[[], None]) -> None:
    timer = QtCore.QTimer(widget)
    timer.timeout.connect(redraw)
    timer.start(_REDRAW_MS)


class Plot:
    def __init__(self, title: str, bottom: str, left: str) -> None:
        self.widget = pyqtgraph.PlotWidget(
            labels={"bottom": bottom, "left": left}, background="#161a22"
        )
        self.set_title(title)
        self.widget.setMouseEnabled(False, False)
        self.widget.setMenuEnabled(False)
        self.widget.hideButtons()
        self.widget.getAxis("left").enableAutoSIPrefix(False)
        # Its own hint is so tall that the window would scroll.
        self.widget.sizeHint = lambda: QtCore.QSize(280, 170)
        self.widget.setMinimumSize(200, 150)

    def set_title(self, title: str) -> None:
        self.title = title
        self.widget.setTitle(html.escape(title), size="9pt")
        self.widget.plotItem.titleLabel.setMinimumWidth(0)

    def add_points(self, colour: str, size: int = 4) -> Any:
        return self.widget.plot(
            pen=None, symbol="o", symbolSize=size, symbolPen=None, symbolBrush=colour
        )

    def add_bars(self, colour: str) -> Any:
        self.widget.addItem(bars := pyqtgraph.BarGraphItem(x=[0], height=0, width=0.7))
        bars.setOpts(brush=colour, pen=pyqtgraph.mkPen(None))
        return bars


class WaterfallPlot(Plot):
    def __init__(self, sample_rate_hz: float, span_s: float) -> None:
        super().__init__("Band", "MHz", "seconds")
        self._image = pyqtgraph.ImageItem(axisOrder="row-major", colorMap="viridis")
        self.widget.addItem(self._image)
        self._width_mhz, self._span_s = sample_rate_hz / 1e6, span_s

    def show(self, powers: np.ndarray, center_hz: float) -> None:
        lowest_mhz = center_hz / 1e6 - self._width_mhz / 2
        area = QtCore.QRectF(lowest_mhz, -self._span_s, self._width_mhz, self._span_s)
        levels_db = 10 * np.log10(powers + 1e-30)
        floor_db = float(np.median(levels_db[-8:]))
        self._image.setImage(levels_db, levels=(floor_db - 3, floor_db + 35), rect=area)
        self.widget.setRange(area, padding=0)


class ActivityPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Frames (red: mismatches)", "channel", "frames")
        self.widget.getAxis("bottom").setTicks(_CHANNEL_TICKS)
        self.widget.setXRange(CHANNELS[0] - 0.5, CHANNELS[-1] + 0.5)
        self._bars = [self.add_bars(colour) for colour in (NEUTRAL, BAD)]

    def show(self, counts: np.ndarray) -> None:
        for bars, heights in zip(self._bars, counts, strict=True):
            bars.setOpts(x=list(CHANNELS), height=heights.astype(float))
        self.widget.setYRange(0, max(counts.max(), 1))


class BurstPlots:
    """The latest burst of each chosen device: I and Q, spectrum and constellation."""

    _SHOWN_US = 16

    def __init__(self) -> None:
        self.waveform = Plot("I and Q", "µs from the first chip", "amplitude")
        self.spectrum = Plot("Spectrum", "MHz from the carrier", "dB")
        self.constellation = Plot("Constellation", "I", "Q, a chip later")
        self.waveform.widget.setRange(xRange=(0, self._SHOWN_US), yRange=(-1.3, 1.3))
        self.spectrum.widget.setRange(xRange=(-3, 3), yRange=(-55, 2))
        self.constellation.widget.setRange(xRange=(-1.4, 1.4), yRange=(-1.4, 1.4))
        dotted = QtCore.Qt.PenStyle.DotLine
        self._curves = [
            (
                self.waveform.widget.plot(pen=colour),
                self.waveform.widget.plot(pen=pyqtgraph.mkPen(colour, style=dotted)),
                self.spectrum.widget.plot(pen=colour),
                self.constellation.add_points(colour, 3),
            )
            for colour in SERIES
        ]

    def show(self, frames: Sequence[Frame]) -> None:
        for curves in self._curves:
            for curve in curves:
                curve.setData([], [])
        if frames and frames[0].preamble is None:
            self.waveform.set_title("Needs the correlator's Keep preamble")
        elif frames:
            self.waveform.set_title(f"I and Q (dotted) of {frames[0].source}")
        for frame, (in_phase, quadrature, spectrum, points) in zip(
            frames, self._curves, strict=False
        ):
            if (window := frame.preamble) is None:
                continue
            start = window[: round(self._SHOWN_US * 1e-6 * WINDOW_RATE_HZ)]
            time_us = np.arange(len(start)) * 1e6 / WINDOW_RATE_HZ
            in_phase.setData(time_us, start.real)
            quadrature.setData(time_us, start.imag)
            whole = frame.samples is not None
            hz, power = signal.welch(
                frame.samples if whole else window,
                frame.sample_rate_hz if whole else WINDOW_RATE_HZ,
                nperseg=64,
                detrend=False,
                return_onesided=False,
            )
            level_db = 10 * np.log10(power / (power.max() + 1e-30) + 1e-12)
            spectrum.setData(np.fft.fftshift(hz) / 1e6, np.fft.fftshift(level_db))
            # A chip's half sine peaks one chip period in. Even chips are on I, and odd on Q.
            peaks = window[:: round(WINDOW_RATE_HZ / CHIP_RATE_HZ)][1:]
            points.setData(peaks[0::2].real, peaks[1::2].imag)


class ChannelPlot(Plot):
    """One quantity of each chosen device's recent frames, against the channel."""

    def __init__(self) -> None:
        super().__init__("Across the channels", "channel", "")
        self.widget.getAxis("bottom").setTicks(_CHANNEL_TICKS)
        self.widget.setXRange(CHANNELS[0] - 0.5, CHANNELS[-1] + 0.5)
        self._points = [self.add_points(colour) for colour in SERIES]

    def show(self, name: str, histories: Sequence[Sequence[Frame]]) -> None:
        self.set_title(f"{name} across the channels")
        self.widget.setLabel("left", QUANTITIES[name].unit or name)
        for place, points in enumerate(self._points):
            frames = histories[place] if place < len(histories) else ()
            shift = 0.3 * place - 0.15 * (len(histories) > 1)
            values = np.array([QUANTITIES[name].read(frame) for frame in frames], float)
            channels = np.array([frame.channel + shift for frame in frames])
            points.setData(channels[np.isfinite(values)], values[np.isfinite(values)])


class TermsPlot(Plot):
    """A difference in each of the 35 impairments, in standard deviations of one burst."""

    _LIMIT = 10

    def __init__(self) -> None:
        super().__init__("", "", "sigma")
        groups = np.array([name.split("_")[0] for name in IMPAIRMENT_NAMES])
        labelled = ("image", "cubic", "settling", "ramp", "lead")
        self.widget.getAxis("bottom").setTicks(
            [[(np.flatnonzero(groups == group).mean(), group) for group in labelled]]
        )
        self._tolerance = pyqtgraph.LinearRegionItem(
            (-3, 3), "horizontal", "#4caf7d30", "#4caf7d60", movable=False
        )
        self.widget.addItem(self._tolerance)
        self._bars = self.add_bars(NEUTRAL)
        self.widget.setRange(xRange=(-1, len(groups)), yRange=(-self._LIMIT, self._LIMIT))

    def show(self, title: str, sigmas: np.ndarray | None, is_bad: bool = False) -> None:
        self.set_title(title)
        self._tolerance.setVisible(sigmas is not None)
        self._bars.setVisible(sigmas is not None)
        if sigmas is not None:
            heights = np.clip(np.nan_to_num(sigmas), -self._LIMIT, self._LIMIT)
            self._bars.setOpts(
                x=np.arange(len(sigmas)), height=heights, brush=BAD if is_bad else NEUTRAL
            )
