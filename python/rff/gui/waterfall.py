"""Shows the whole band."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from ..blocks.base import MessageBlock
from ..messages import Message, Spectrum
from .plots import WaterfallPlot, redraw_regularly

_ROWS = 150
_ROW_S = 4e-3


class SpectrumHistory:
    """The latest spectra since the last retune."""

    def __init__(self, center_hz: float) -> None:
        self.center_hz = center_hz
        self.rows: deque[np.ndarray] = deque(maxlen=_ROWS)

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        for spectrum in (message for message in messages if isinstance(message, Spectrum)):
            if spectrum.center_hz != self.center_hz:
                self.rows.clear()
                self.center_hz = spectrum.center_hz
            self.rows.append(spectrum.samples)
        return ()

    def close(self) -> None:
        """Nothing is held open."""


class waterfall(MessageBlock):
    """Draws the spectra that the burst detector has made anyway, so it costs no samples.

    Each spectrum says where it was tuned; `center_hz` serves until the first one comes.
    """

    def __init__(self, sample_rate_hz: float, center_hz: float) -> None:
        self.history = SpectrumHistory(center_hz)
        super().__init__(self.history, has_output=False)
        self._plot = WaterfallPlot(sample_rate_hz, _ROWS * _ROW_S)
        self.widget = self._plot.widget
        redraw_regularly(self.widget, self._redraw)

    def _redraw(self) -> None:
        rows = list(self.history.rows) or [np.zeros(1)]
        self._plot.show(np.pad(rows, ((_ROWS - len(rows), 0), (0, 0))), self.history.center_hz)
