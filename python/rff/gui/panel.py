"""The dashboard's widget: the banner, the device table, the buttons and the plots."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PyQt5 import QtCore, QtGui, QtWidgets

from ..errors import RffError, one_line, printable
from ..identity.inputs import to_columns
from ..messages import Frame
from ..outputs.roster import Roster
from ..protocol.claims import Identity
from .bench import Bench, Level
from .plots import QUANTITIES, SERIES, ActivityPlot, BurstPlots, ChannelPlot, TermsPlot

if TYPE_CHECKING:
    from ..identity.model import Model

COLOURS: dict[Level, str] = {
    "alarm": "#c62828",
    "warning": "#9a5b00",
    "neutral": "#4a5568",
    "ok": "#2e6b4f",
}
_HINT = "Click a device to plot it; Ctrl-click a second to compare."


def _label() -> Any:
    label = QtWidgets.QLabel()
    label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def _row(*widgets: Any, stretched: Any = None) -> Any:
    layout = QtWidgets.QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget, stretched in (None, widget))
    return layout


class DeviceTable(QtCore.QAbstractTableModel):
    """Qt asks only for the cells in view, so thousands of devices cost little."""

    def __init__(self) -> None:
        super().__init__()
        self.identities: list[Identity] = []
        self._rows: Sequence[Sequence[object]] = []
        self._colours: dict[Identity, str] = {}

    def show(self, roster: Roster, chosen: Sequence[Identity]) -> None:
        self.layoutAboutToBeChanged.emit()
        self.identities, self._rows = roster.ordered(), roster.rows()
        self._colours = {i: "#f8c9c6" for i, entry in roster.entries.items() if entry.incidents}
        self._chosen = dict(zip(chosen, SERIES, strict=False))
        self.layoutChanged.emit()

    def rowCount(self, _parent: Any = None) -> int:
        return len(self._rows)

    def columnCount(self, _parent: Any = None) -> int:
        return len(Roster.HEADINGS)

    def headerData(self, column: int, _orientation: Any, role: int = 0) -> str | None:
        is_text = role == QtCore.Qt.ItemDataRole.DisplayRole and column < len(Roster.HEADINGS)
        return Roster.HEADINGS[column] if is_text else None

    def data(self, index: Any, role: int = 0) -> Any:
        roles, identity = QtCore.Qt.ItemDataRole, self.identities[index.row()]
        if role == roles.DisplayRole:
            return printable(str(self._rows[index.row()][index.column()]))
        names_it = Roster.HEADINGS[index.column()] in ("network", "source")
        colour = (names_it and self._chosen.get(identity)) or self._colours.get(identity)
        if colour and role in (roles.BackgroundRole, roles.ForegroundRole):
            return QtGui.QColor(colour if role == roles.BackgroundRole else "black")
        return None


class Panel:
    def __init__(self, bench: Bench, model: Callable[[], "Model | None"]) -> None:
        self._bench, self._model = bench, model
        self.chosen: list[Identity] = []
        self._enrolling: threading.Thread | None = None
        self.widget: Any = QtWidgets.QWidget()
        self.banner, self.remark = _label(), _label()
        self.acknowledge, self.record, self.enrol = (
            QtWidgets.QPushButton(text) for text in ("Acknowledge", "Record…", "Enrol…")
        )
        self.quantity = QtWidgets.QComboBox()
        self.quantity.addItems(QUANTITIES)
        self._devices = DeviceTable()
        self.table = self._make_table()
        self.activity, self.bursts = ActivityPlot(), BurstPlots()
        self.channels, self.terms = ChannelPlot(), TermsPlot()

        self.acknowledge.clicked.connect(bench.acknowledge)
        self.record.clicked.connect(self._toggle_recording)
        self.enrol.clicked.connect(self._start_enrolling)
        layout = QtWidgets.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(_row(self.banner, self.acknowledge, stretched=self.banner))
        layout.addWidget(self.table, 1)
        controls = self.remark, self.quantity, self.record, self.enrol
        layout.addLayout(_row(*controls, stretched=self.remark))
        for plots in (
            (self.bursts.waveform, self.bursts.spectrum, self.bursts.constellation),
            (self.channels, self.terms, self.activity),
        ):
            layout.addLayout(_row(*(plot.widget for plot in plots)), 1)

    def _make_table(self) -> Any:
        table = QtWidgets.QTableView()
        table.setModel(self._devices)
        table.horizontalHeader().setSectionResizeMode(QtWidgets.QHeaderView.ResizeToContents)
        table.horizontalHeader().setResizeContentsPrecision(20)
        table.horizontalHeader().setStretchLastSection(True)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(22)
        # Rows move as incidents open, so the choice is kept by address and not by row.
        table.setSelectionMode(QtWidgets.QAbstractItemView.NoSelection)
        table.clicked.connect(self._choose)
        table.activated.connect(self._choose)
        table.setMinimumHeight(140)
        table.sizeHint = lambda: QtCore.QSize(600, 205)
        return table

    def _choose(self, index: Any) -> None:
        identity = self._devices.identities[index.row()]
        if QtWidgets.QApplication.keyboardModifiers():
            others = [other for other in self.chosen if other != identity]
            self.chosen = others if identity in self.chosen else [*others[:1], identity]
        else:
            self.chosen = [identity]
        self.redraw()

    def _ask_path(self, verb: str, suggestion: str) -> Path | None:
        whom = " and ".join(map(str, self.chosen)) or "every device"
        name, _ = QtWidgets.QFileDialog.getSaveFileName(self.widget, f"{verb} {whom}", suggestion)
        return Path(name) if name else None

    def _attempt(self, action: Callable[..., None], *arguments: object) -> None:
        try:
            action(*arguments)
        except (RffError, OSError) as error:
            self._bench.remark = one_line(error)

    def _toggle_recording(self) -> None:
        if self._bench.is_recording:
            self._bench.stop_recording()
        elif folder := self._ask_path("Dataset in which to record", "bursts"):
            self._attempt(self._bench.start_recording, folder, self.chosen)

    def _start_enrolling(self) -> None:
        if path := self._ask_path("Model in which to enrol", "site.onnx"):
            self._bench.remark = "Enrolling…"
            job = self._bench.enrol, path, list(self.chosen)
            self._enrolling = threading.Thread(target=self._attempt, args=job)
            self._enrolling.start()

    def redraw(self) -> None:
        bench = self._bench
        with bench.lock:
            condition = bench.condition(time.monotonic())
            shown = self.chosen or bench.roster.ordered()[:1]
            self._devices.show(bench.roster, shown)
            latest = [bench.latest[identity] for identity in shown]
            histories = [list(bench.history[identity]) for identity in shown]
            activity = bench.activity.copy()
        self.banner.setText(condition.text)
        self.banner.setStyleSheet(
            f"color:white;font-weight:bold;padding:8px;background:{COLOURS[condition.level]}"
        )
        self.acknowledge.setEnabled(bench.has_alerts)
        if bench.has_alerts:
            QtWidgets.QApplication.alert(self.widget)
        self.remark.setText(printable(bench.remark) or _HINT)
        self.record.setText("Stop recording" if bench.is_recording else "Record…")
        self.enrol.setEnabled(not (self._enrolling and self._enrolling.is_alive()))
        self.activity.show(activity)
        self.bursts.show(latest)
        self.channels.show(self.quantity.currentText(), histories)
        if len(shown) == 2:
            title = f"{shown[0].source} less {shown[1].source}"
            self.terms.show(title, _difference_sigmas(*histories))
        else:
            self._show_against_model(latest[0] if latest else None)

    def _show_against_model(self, frame: Frame | None) -> None:
        model = self._model()
        device = frame and model and model.index.get(Identity(frame.network, frame.source or ""))
        if not (frame and model and device is not None and "residuals" in model.outputs):
            self.terms.show("No enrolled fingerprint; Ctrl-click to compare", None)
        elif frame.impairments is not None:
            results = model.run(to_columns([frame], model.columns), np.array([device]))
            self.terms.show(
                f"{frame.source} against its enrolment: {frame.verdict}",
                results["residuals"][0] / np.sqrt(results["tolerances"][0]),
                frame.verdict == "mismatch",
            )


def _difference_sigmas(first: Sequence[Frame], second: Sequence[Frame]) -> np.ndarray | None:
    """(median_1 - median_2) / sqrt((variance_1 + variance_2) / 2), for each impairment."""
    terms = [[f.impairments for f in part if f.impairments is not None] for part in (first, second)]
    if min(map(len, terms)) < 3:
        return None
    spread = np.sqrt((np.var(terms[0], 0) + np.var(terms[1], 0)) / 2) + 1e-12
    return np.asarray((np.median(terms[0], 0) - np.median(terms[1], 0)) / spread)
