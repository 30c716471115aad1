"""Shows alerts, devices and fingerprints."""

import threading
from collections import deque

import numpy as np

from ..gui.panel import Panel
from ..gui.plots import redraw_regularly
from ..identity.inputs import to_columns
from ..identity.model import Model
from ..outputs import words
from ..outputs.roster import Roster
from ..phy import CHANNELS, Message
from ..protocol.claims import Identity
from .base import MessageBlock

_SHOWN_ALERTS = 3


class dashboard(MessageBlock):
    """Takes the identity verifier's output. Alerts stay until they are acknowledged.

    The block only tallies; drawing happens four times a second, on Qt's thread.
    """

    def __init__(self, model_path: str = "") -> None:
        super().__init__(has_output=False)
        self._model = Model.load(model_path) if model_path else None
        self._lock = threading.Lock()
        self._roster = Roster()
        self._counts = np.zeros((2, len(CHANNELS)))
        self._alerts: deque[str] = deque(maxlen=_SHOWN_ALERTS)
        self._unacknowledged = 0
        self._latest: Message | None = None
        self.panel = Panel()
        self.widget = self.panel.widget
        self.panel.acknowledge.clicked.connect(self._acknowledge)
        redraw_regularly(self.widget, self._redraw)

    def process(self, messages: list[Message]) -> list[Message]:
        with self._lock:
            for event in (message for message in messages if "event" in message):
                self._roster.add(event)
                if event["event"] == "alert":
                    self._alerts.append(words.line(event))
                    self._unacknowledged += 1
                elif event["event"] == "frame":
                    self._counts[:, event["channel"] - CHANNELS[0]] += (
                        1,
                        event["verdict"] == "mismatch",
                    )
                    # Of the frames between two redraws, a mismatch is the one to see.
                    if event["source"] and (self._latest or {}).get("verdict") != "mismatch":
                        self._latest = event
        return []

    def _acknowledge(self) -> None:
        with self._lock:
            self._alerts.clear()
            self._unacknowledged = 0

    def _sigmas(self, frame: Message) -> np.ndarray | None:
        identity = Identity(frame["network"], frame["source"])
        if (
            not self._model
            or "residuals" not in self._model.outputs
            or identity not in self._model.index
        ):
            return None
        results = self._model.run(
            to_columns([frame], self._model.columns), np.array([self._model.index[identity]])
        )
        return np.asarray(results["residuals"][0] / np.sqrt(results["tolerances"][0]))

    def _redraw(self) -> None:
        with self._lock:
            rows, alerts, earlier = (
                self._roster.rows(),
                list(self._alerts),
                self._unacknowledged - len(self._alerts),
            )
            frame, self._latest = self._latest, None
        alerts += [f"and {earlier} earlier alerts"] * (earlier > 0)
        self.panel.show_alerts(alerts, f"No new alerts. {len(rows)} addresses heard.")
        self.panel.show_devices(rows)
        self.panel.activity.show(self._counts)
        if frame:
            self.panel.preamble.show(frame, self._sigmas(frame))
