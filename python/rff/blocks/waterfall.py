"""Shows the whole band."""

from collections import deque

import numpy as np

from ..gui.plots import WaterfallPlot, redraw_regularly
from ..phy import Message
from .base import MessageBlock

_ROWS = 150
_ROW_S = 4e-3


class waterfall(MessageBlock):
    """Draws the spectra that the burst detector has made anyway, so it costs no samples."""

    def __init__(self, sample_rate_hz: float, center_hz: float) -> None:
        super().__init__(has_output=False)
        self._rows: deque[np.ndarray] = deque(maxlen=_ROWS)
        self._plot = WaterfallPlot(sample_rate_hz, center_hz, _ROWS * _ROW_S)
        self.widget = self._plot.widget
        redraw_regularly(self.widget, self._redraw)

    def process(self, messages: list[Message]) -> list[Message]:
        self._rows.extend(message["samples"] for message in messages)
        return []

    def _redraw(self) -> None:
        if rows := list(self._rows):
            self._plot.show(np.pad(rows, ((_ROWS - len(rows), 0), (0, 0))))
