"""Groups alerts into incidents, and closes those whose cause has gone."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..messages import Alert, Event, events
from ..messages.identity_events import IdentityMismatch, IncidentClosed, Replayed
from ..messages.site_events import MaintenanceOver
from ..protocol.claims import Identity

_LAPSE_S = 4.5 * events.REPEAT_S


class Maintenance(NamedTuple):
    id: int
    begins_s: float
    ends_s: float
    devices: list[str]
    """Empty for the whole site."""


@dataclass
class Case:
    alert: Event
    """The one that opened it."""
    latest_s: float
    is_inherited: bool = False
    """From an earlier run."""


def device_of(event: Event) -> str | None:
    return str(Identity(event.network, event.source)) if event.source else None


def _subject(kind: str, event: Event) -> tuple[str, str | None]:
    return kind, device_of(event) or event.receiver


class Casebook:
    def __init__(self, cases: Iterable[Case] = ()) -> None:
        self.cases: dict[str, Case] = {}
        self.maintenance: Sequence[Maintenance] = ()
        self._by_subject: dict[tuple[str, str | None], str] = {}
        for case in cases:
            self._open(case)

    def _open(self, case: Case) -> None:
        self.cases[case.alert.id] = case
        self._by_subject[_subject(case.alert.kind, case.alert)] = case.alert.id

    def find(self, kind: str, subject: str | None) -> Case | None:
        return self.cases.get(self._by_subject.get((kind, subject), ""))

    def forget(self, incident: str) -> Case | None:
        if case := self.cases.pop(incident, None):
            subject = _subject(case.alert.kind, case.alert)
            if self._by_subject.get(subject) == incident:
                del self._by_subject[subject]
        return case

    def file(self, event: Event) -> None:
        """Gives an alert its incident, and a notice the one that it ends."""
        if event.ends:
            event.incident = event.incident or self._by_subject.get(_subject(event.ends, event))
            self.forget(event.incident or "")
        elif isinstance(event, Alert):
            subject = _subject(event.kind, event)
            event.incident = event.incident or self._by_subject.get(subject, event.id)
            if case := self.cases.get(event.incident):
                case.latest_s, case.is_inherited = event.time, False
            elif event.incident == event.id:
                self._hold_if_planned(event)
                self._open(Case(event, event.time))

    def _covering(self, alert: Event, time_s: float) -> Maintenance | None:
        device = device_of(alert)
        return next(
            (
                window
                for window in self.maintenance
                if window.begins_s <= time_s < window.ends_s
                and (not window.devices or device in window.devices)
            ),
            None,
        )

    def _hold_if_planned(self, alert: Alert) -> None:
        """No planned work makes two senders, or a replay."""
        is_beside = isinstance(alert, IdentityMismatch) and alert.genuine_still_heard
        if is_beside or isinstance(alert, Replayed | events.OutputFailed):
            return
        if window := self._covering(alert, alert.time):
            alert.maintenance, alert.severity = window.id, "info"

    def release(self, incident: str, time_s: float) -> list[Event]:
        """Gives an incident that maintenance had held its own severity back."""
        if not ((case := self.cases.get(incident)) and getattr(case.alert, "maintenance", None)):
            return []
        alert = case.alert
        assert isinstance(alert, Alert)
        alert.maintenance, alert.severity = None, type(alert).severity
        about: dict = _about(alert) | {"severity": alert.severity, "time": time_s}
        return [MaintenanceOver(**about, about=alert.message or alert.describe())]

    def close(self, is_over: Callable[[Case], bool], time_s: float, reason: str) -> list[Event]:
        over = [case.alert for case in self.cases.values() if is_over(case)]
        for alert in over:
            self.forget(alert.id)
        return [closing(alert, time_s, reason) for alert in over]

    def review(self, time_s: float) -> list[Event]:
        raised = self.close(
            lambda case: (
                getattr(case.alert, "is_repeated", False) and time_s - case.latest_s > _LAPSE_S
            ),
            time_s,
            "cause_gone",
        )
        for case in self.cases.values():
            if getattr(case.alert, "maintenance", None) and not self._covering(case.alert, time_s):
                raised += self.release(case.alert.id, time_s)
        return raised

    def count_by_severity(self) -> dict[str, int]:
        return dict(Counter(case.alert.severity for case in self.cases.values()))


def _about(alert: Event) -> dict:
    names = "network", "source", "tag", "receiver"
    return {name: getattr(alert, name) for name in names} | {"incident": alert.id}


def closing(alert: Event, time_s: float, reason: str) -> IncidentClosed:
    return IncidentClosed(**_about(alert), time=time_s, since=alert.time, reason=reason)
