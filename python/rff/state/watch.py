"""The site as a whole: incidents, silent and new devices, and jamming. It needs no database."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..messages import Alert, Event, Frame, Message, Status, events, site_events
from ..messages import identity_events as identity
from ..protocol.claims import Identity
from .casebook import Case, Casebook, device_of
from .jamming import JamWatch
from .presence import Presence

if TYPE_CHECKING:
    from ..identity.model import Model

_ABOUT_STRANGERS = (site_events.NewDevice.kind, identity.KnownRadioNewAddress.kind)
_ABOUT_THE_RUN = (events.OutputFailed.kind, events.RecordLimit.kind, events.BlockFailed.kind)
_DECIDED_RUN = 50


class SiteWatch:
    def __init__(self, cases: Sequence[Case] = (), saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self.casebook, self._presence = Casebook(cases), Presence(saved.get("presence"))
        self._jam: dict[str, JamWatch] = defaultdict(JamWatch)
        self._revisions: dict[str, str] = saved.get("revisions", {})
        self._model: Model | None = None
        self._keys: dict[tuple[int | None, str | None], str] = {}
        self._decided_runs: dict[str, int] = {}
        self._is_new = True
        for case in cases:
            self._follow_up(case.alert)
            if case.alert.kind == site_events.Jamming.kind:
                name = str(case.alert.receiver)
                self._jam[name] = JamWatch(dict(saved.get("floors", {}).get(name, [])), True)

    def saved(self) -> dict[str, Any]:
        floors = {name: list(watch.usual_dbfs.items()) for name, watch in self._jam.items()}
        return {"presence": self._presence.saved(), "floors": floors, "revisions": self._revisions}

    def use(self, model: "Model", time_s: float) -> list[Event]:
        """Closes the incidents that a new model has settled."""
        before, devices = self._revisions, model.card.devices
        self._model, self._revisions = model, {device.key: device.revision for device in devices}
        self._keys = {i: device.key for device in devices for i in device.identities}
        self._presence.use(model.card)
        changed = {key for key, revision in before.items() if self._revisions.get(key) != revision}

        def is_settled(case: Case) -> bool:
            alert = case.alert
            if alert.kind in _ABOUT_STRANGERS:
                return (alert.network, alert.source) in self._keys
            if isinstance(alert, identity.ReceiverChanged):
                return 2 * len(changed) > len(before)
            if isinstance(alert, identity.Readdressed):
                return all(str(Identity(m["network"], m["now"])) in changed for m in alert.moves)
            return alert.kind == events.ModelUnusable.kind or device_of(alert) in changed

        return self.casebook.close(is_settled, time_s, "model_changed")

    def key_of(self, frame: Frame) -> str | None:
        """The enrolled device that the frame claims to be, or else its address."""
        if not frame.source or (key := self._keys.get((frame.network, frame.source))):
            return frame.source and key
        if self._model and frame.verdict != "unenrolled":
            number = self._model.claimed_by(frame)
            if number is not None:
                return self._model.card.devices[number].key
        return str(Identity(frame.network, frame.source))

    def dismiss(self, incident: str) -> Case | None:
        """A person has closed it. A raised noise floor is then taken as the usual one."""
        case = self.casebook.forget(incident)
        if case and case.alert.kind == site_events.Jamming.kind:
            self._jam.pop(str(case.alert.receiver), None)
        return case

    def process(self, messages: Sequence[Message]) -> list[Message]:
        passed: list[Message] = []
        for message in messages:
            if isinstance(message, Frame):
                passed.append(message)
                if self._model and (raised := self._observe(message)):
                    passed += self._file(raised)
            elif isinstance(message, Event):
                passed += self._file([message])
            elif isinstance(message, Status):
                passed += [*self._take_status(message), message]
                message.open_incidents = self.casebook.count_by_severity()
            else:
                passed.append(message)
        return passed

    def _observe(self, frame: Frame) -> list[Event]:
        key = self.key_of(frame)
        raised = self._presence.observe(frame, key)
        if key in self._decided_runs and not frame.duplicate:
            run = self._decided_runs[key]
            self._decided_runs[key] = max(run - 9, 0) if frame.verdict == "undecided" else run + 1
            if run >= _DECIDED_RUN:
                del self._decided_runs[key]
                case = self.casebook.find(identity.Unverifiable.kind, key)
                raised += self.casebook.close(lambda other: other is case, frame.time, "cause_gone")
        return raised

    def _file(self, raised: Sequence[Event]) -> list[Event]:
        filed: list[Event] = []
        for event in raised:
            self.casebook.file(event)
            self._follow_up(event)
            filed.append(event)
            case = self.casebook.cases.get(event.incident or "")
            if case and isinstance(case.alert, identity.Readdressed):
                case.alert.moves = getattr(event, "moves", None) or case.alert.moves
            if isinstance(event, identity.IncidentUpdated) and event.genuine_still_heard:
                filed += self.casebook.release(str(event.incident), event.time)
        return filed

    def _follow_up(self, event: Event) -> None:
        if isinstance(event, Alert) and (key := device_of(event)):
            if isinstance(event, identity.KnownRadioNewAddress):
                radio = Identity(event.resembles["network"], event.resembles["source"])
                self._presence.note_rejoin(key, str(radio), event.time)
            elif isinstance(event, site_events.NewDevice | site_events.DeviceSilent):
                self._presence.note_reported(key)
            elif event.kind == identity.Unverifiable.kind:
                self._decided_runs[key] = 0

    def _take_status(self, status: Status) -> list[Event]:
        book, time_s = self.casebook, status.time
        raised = self._file(self._jam[status.receiver].observe(status))
        if self._is_new:
            self._is_new = False
            raised += book.close(
                lambda case: case.is_inherited and case.alert.kind in _ABOUT_THE_RUN,
                time_s,
                "restarted",
            )
        # The burst source knows only of the deafness that it has seen begin.
        if status.listened_s and status.counters.get("frames_decoded"):
            well = {state["name"] for state in status.receivers if state["health"] == "ok"}
            for name in (status.receiver, None) if status.receiver in well else ():
                case = book.find(events.NotListening.kind, name)
                if case and case.is_inherited:
                    raised += self._file([events.ListeningAgain(time=time_s, receiver=name)])
        return raised + book.review(time_s)
