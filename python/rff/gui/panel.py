"""The dashboard's widget: the alarm, the plots and the device table."""

from collections.abc import Sequence
from typing import Any

from PyQt5 import QtCore, QtGui, QtWidgets

from ..errors import printable
from ..outputs.roster import Roster
from .plots import ActivityPlot, PreamblePlot

_MOST_ROWS = 40
_BANNER = "color:white;font-size:15px;font-weight:bold;padding:10px;background:"
_ALARM_COLOURS, _CALM_COLOUR = ("#c62828", "#8e1616"), "#2e6b4f"


class Panel:
    def __init__(self) -> None:
        self.widget: Any = QtWidgets.QWidget()
        self.activity, self.preamble = ActivityPlot(), PreamblePlot()
        self.banner = QtWidgets.QLabel()
        self.banner.setTextFormat(QtCore.Qt.TextFormat.PlainText)
        self.banner.setWordWrap(True)
        self.acknowledge = QtWidgets.QPushButton("Acknowledge")
        self.table: Any = QtWidgets.QTableWidget(0, len(Roster.HEADINGS))
        self.table.setHorizontalHeaderLabels(Roster.HEADINGS)
        self.table.horizontalHeader().setSectionResizeMode(QtWidgets.QHeaderView.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(22)
        self.table.setEditTriggers(QtWidgets.QAbstractItemView.NoEditTriggers)
        self.table.setMinimumHeight(205)
        self._blink = 0

        alarm = QtWidgets.QHBoxLayout()
        alarm.addWidget(self.banner, 1)
        alarm.addWidget(self.acknowledge)
        plots = QtWidgets.QHBoxLayout()
        for plot in self.activity.widget, self.preamble.widget, self.preamble.terms:
            plots.addWidget(plot, 1)
        layout = QtWidgets.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(alarm)
        layout.addWidget(self.table, 1)
        layout.addLayout(plots, 1)

    def show_alerts(self, alerts: Sequence[str], calm_text: str) -> None:
        self._blink ^= 1
        self.banner.setText("\n".join(alerts) or calm_text)
        self.banner.setStyleSheet(
            _BANNER + (_ALARM_COLOURS[self._blink] if alerts else _CALM_COLOUR)
        )
        self.acknowledge.setEnabled(bool(alerts))
        if alerts:
            QtWidgets.QApplication.alert(self.widget)

    def show_devices(self, rows: Sequence[Sequence[object]]) -> None:
        self.table.setRowCount(min(len(rows), _MOST_ROWS))
        for r, row in enumerate(rows[:_MOST_ROWS]):
            for c, value in enumerate(row):
                item = QtWidgets.QTableWidgetItem(printable(str(value)))
                if row[-1] == "IMPERSONATED":
                    item.setBackground(QtGui.QColor("#f8c9c6"))
                    item.setForeground(QtGui.QColor("black"))
                self.table.setItem(r, c, item)
