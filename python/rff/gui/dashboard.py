"""Shows alerts, devices and their bursts."""

import contextlib
from typing import TYPE_CHECKING

from PyQt5 import QtCore

from ..blocks.base import MessageBlock
from ..errors import RffError
from ..files.model_file import ModelFile
from ..stages.reporting import Reporting
from .bench import Bench
from .panel import Panel
from .plots import redraw_regularly
from .window import adopt

if TYPE_CHECKING:
    from ..identity.model import Model


class dashboard(MessageBlock):
    """Takes the identity verifier's output. Alerts stay until they are acknowledged.

    The block only stores; drawing happens four times a second, on Qt's thread.
    """

    def __init__(self, model_path: str = "") -> None:
        self.bench = Bench()
        super().__init__(Reporting([self.bench]), has_output=False)
        self._file = ModelFile(model_path) if model_path else None
        self.panel = Panel(self.bench, self._current_model)
        self.widget = self.panel.widget
        redraw_regularly(self.widget, self.panel.redraw)
        QtCore.QTimer.singleShot(0, lambda: adopt(self.widget.window()))

    def _current_model(self) -> "Model | None":
        if not self._file:
            return None
        with contextlib.suppress(RffError, OSError):  # the verifier raises the alert
            self._file.reload()
        return self._file.model
