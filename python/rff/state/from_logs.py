"""Fills a site's state from event logs, so that they can be reported on."""

from collections import Counter

from ..messages import Alert, Event, Frame, Message, Summary
from ..messages.stream import LATEST_TIME_S
from ..protocol.claims import Identity
from . import writing
from .casebook import Casebook
from .database import HOUR_S, Database, set_meta
from .tally import Tally

_FLUSH_FRAMES = 50_000


class LogReader:
    """Takes the logs' lines in any order, and an event that comes twice only once."""

    def __init__(self, database: Database) -> None:
        self._database, self._tally = database, Tally()
        self._events: dict[str, Event] = {}
        self._enrolled: dict[str, str | None] = {}
        self._counters: Counter[str] = Counter()
        self._time_s, self._frame_count, self._is_simulated = 0.0, 0, False

    def add(self, message: Message) -> None:
        """Raises ValueError, LookupError or TypeError for one with a bad value."""
        if not isinstance(message, Frame | Event | Summary):
            return
        if not abs(message.time) < LATEST_TIME_S:
            raise ValueError("its time is out of range")
        if isinstance(message, Frame):
            self._add_frame(message)
        elif isinstance(message, Event):
            _check_types(
                message, kind=str, severity=str, source=str, tag=str, receiver=str, network=int
            )
            _check_types(message, id=str, incident=str)
            message.message = message.sentence
            self._events[message.id] = message
        else:
            self._counters.update(message.counters)
            for state in message.receivers:
                hour = int(message.time // HOUR_S) * HOUR_S
                self._tally.sums.listening[hour, str(state["name"])] += state.get("listened_s", 0)
        self._time_s = max(self._time_s, message.time)

    def _add_frame(self, frame: Frame) -> None:
        _check_types(
            frame, source=str, tag=str, receiver=str, verdict=str, protocol=str, network=int
        )
        frame.snr_db, frame.cfo_hz = float(frame.snr_db), float(frame.cfo_hz)
        frame.level_dbfs, frame.score = float(frame.level_dbfs), frame.score and float(frame.score)
        key = str(Identity(frame.network, frame.source)) if frame.source else None
        self._tally.add_frame(frame, key)
        if key and frame.verdict != "unenrolled":
            self._enrolled[key] = frame.tag
        self._is_simulated |= bool(frame.simulated)
        self._frame_count += 1
        if self._frame_count % _FLUSH_FRAMES == 0:
            writing.add_sums(self._database, self._tally.take())

    def finish(self) -> None:
        database, casebook = self._database, Casebook()
        writing.add_sums(database, self._tally.take())
        database.executemany(
            "UPDATE devices SET enrolled = 1, tag = ? WHERE device = ?",
            [(tag, key) for key, tag in self._enrolled.items()],
        )
        events = sorted(self._events.values(), key=lambda event: event.time)
        for event in events:
            if isinstance(event, Alert) and event.incident not in casebook.cases:
                event.incident = event.id  # its opening alert is in no log at hand
            elif event.kind == "incident_closed" and not event.incident:  # of release 0.1
                case = casebook.find(
                    "identity_mismatch", str(Identity(event.network, event.source or ""))
                )
                event.incident = case.alert.id if case else None
            casebook.file(event)
        writing.add_events(database, events)
        set_meta(database, "monitor", {"time": self._time_s, "counters": self._counters})
        set_meta(database, "simulated", self._is_simulated)


def _check_types(message: Message, **types: type) -> None:
    for name, kind in types.items():
        if not isinstance(value := getattr(message, name), kind | None) or (
            isinstance(value, int) and abs(value) > 0xFFFF
        ):
            raise TypeError(f"its {name} is no {kind.__name__}")
