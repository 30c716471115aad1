"""Names the cause once a test has passed its threshold, and keeps each incident up to date."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..messages import Event, Frame
from ..messages import identity_events as events
from . import receiver_change
from .card import Device
from .link import Link
from .readings import differences, score_frames
from .resemblance import LIKELY, Match, best_match
from .rival import CRYSTAL, HARDWARE, WITNESSES, Rival
from .site_state import Checkpoint, Incident, Readdressing, Suspect
from .tracker import Tracker
from .verdicts import obstacle

if TYPE_CHECKING:
    from .model import Model

KeepEvidence = Callable[[events.DeviceAlert, Sequence[Frame], "Model", Checkpoint | None], None]

_ACCUSING_NATS = 2.0
_LONGEST_WAIT_S = 300.0
_QUORUM = 4
"""Other devices that have to change alike for a receiver to be blamed without waiting."""
_NAMING_FRAMES = 12
_ONE_CHANGE_S = 3600.0
_UPDATE_INTERVAL_S = 10.0


def subject(device: Device, receiver: str | None, time_s: float) -> dict[str, Any]:
    names = {"network": device.network, "source": device.source, "tag": device.tag}
    return {"time": time_s, "receiver": receiver, **names}


def resemblance(device: Device, probability: float) -> events.Resemblance:
    return events.Resemblance(
        network=device.network, source=device.source, tag=device.tag, probability=probability
    )


def closing(incident: Incident, about: dict[str, Any], frames: int, reason: str) -> Event:
    return events.IncidentClosed(
        **about, incident=incident.id, since=incident.since_s, mismatches=frames, reason=reason
    )


def _accusing(rival: Rival) -> dict[str, float]:
    pairs = list(zip(WITNESSES, rival.witness_nats, strict=True))
    if rival.overlap_nats:
        pairs.append(("overlap", rival.overlap_nats))
    # The strongest is always named: senders that take turns may leave each sum small.
    least_nats = min(_ACCUSING_NATS, max(nats for _, nats in pairs))
    return {name: round(nats, 1) for name, nats in pairs if nats >= least_nats}


class Incidents:
    def __init__(
        self, model: "Model", tracker: Tracker, keep_evidence: KeepEvidence | None
    ) -> None:
        self._model, self._tracker, self._state = model, tracker, tracker.state
        self._keep_evidence = keep_evidence
        self._matches: dict[str, tuple[tuple[int, bool], Match | None]] = {}

    def _device(self, key: str) -> Device:
        return self._model.card.devices[self._model.numbers[key]]

    def _link(self, key: str, name: str) -> Link:
        return self._tracker.receiver(name).links[key]

    def review(self, time_s: float, is_last: bool = False) -> list[Event]:
        """Raises the alert of each suspect whose cause is clear, or can be waited for no longer.

        One frame of another device usually shows that the receiver has not changed.
        """
        raised: list[Event] = []
        for key in list(self._state.suspects):
            if suspect := self._state.suspects.get(key):
                raised += self._decide(key, suspect, time_s, is_last)
        return raised + self._report_moves(time_s, is_last)

    def _decide(self, key: str, suspect: Suspect, time_s: float, is_last: bool) -> list[Event]:
        link, name = self._link(key, suspect.receiver), suspect.receiver
        rival, incident = link.accused, self._state.incidents.get(key)
        if not rival or (incident and (link.is_moved or incident.kind != events.Moved.kind)):
            del self._state.suspects[key]
            return []
        if not rival.is_instead:
            return self._raise(key, suspect, time_s)
        waited_s = math.inf if is_last else abs(time_s - suspect.time_s)
        if self._undoes_receiver_change(key, name):
            return []
        others = receiver_change.poll(self._model, self._tracker, key, name)
        others_s, typical_s = self._intervals_s(key, name)
        is_early = waited_s < min(4 * typical_s, _LONGEST_WAIT_S)
        if 3 * others.dissenting <= len(others.agreeing) and len(self._model.numbers) > 1:
            needed = min(_QUORUM if is_early else 2, len(self._model.numbers) - 1)
            if len(others.agreeing) >= needed:
                return self._blame_receiver(key, name, others.agreeing, time_s)
            if is_early if others.agreeing else waited_s < min(5 * others_s, _LONGEST_WAIT_S):
                return []
        if link.is_moved:
            return self._raise(key, suspect, time_s)

        # Many addresses change at once when a gateway renumbers its devices.
        is_widespread = bool(self._state.readdressing) or (others.dissenting > 0 == others.as_usual)
        match = self._match(key, name, is_widespread)
        owner = self._model.card.devices[match.device] if match else None
        if match and owner and owner.key != key and not self._is_heard(owner.key, rival.since_s):
            if (
                match.probability >= LIKELY
                and (moved := self._join_readdressing(key, time_s)) is not None
            ):
                return moved
            if match.probability > 0.2 and is_early:
                return []
        if (
            is_widespread
            and rival.own_frames < _NAMING_FRAMES
            and waited_s < min(3 * _NAMING_FRAMES * typical_s, 4 * _LONGEST_WAIT_S)
        ):
            return []
        return self._raise(key, suspect, time_s)

    def _intervals_s(self, key: str, name: str) -> tuple[float, float]:
        """Between frames of any other device at the receiver, and of a typical one of them."""
        links = self._tracker.receiver(name).links
        known = {
            d.key: b.interval_s
            for d in self._model.card.devices[:64]
            if (b := d.baselines.get(name))
        }
        known |= {other: link.interval_s for other, link in links.items() if link.frames > 1}
        known.pop(key, None)
        if not known:
            return 0.6 * links[key].interval_s, links[key].interval_s
        return 1 / sum(1 / s for s in known.values()), float(np.median(list(known.values())))

    def _is_heard(self, key: str, since_s: float) -> bool:
        """Whether this radio has been recognised under its own address since then."""
        if self._state.readdressing and key in self._state.readdressing.radios:
            return False
        for _, link in self._tracker.links(key):
            rival = link.accused or next((r for r in link.rivals if r.is_instead), None)
            heard_s = rival.genuine_s if rival else link.time_s
            if heard_s is not None and heard_s > since_s:
                return True
        return False

    def _readable(self, key: str, name: str) -> list[Frame]:
        frames = self._tracker.suspect_frames(key, name)
        return [frame for frame in frames if not obstacle(frame, self._model, True)]

    def _match(self, key: str, name: str, is_widespread: bool = False) -> Match | None:
        frames = self._readable(key, name)
        asked = min(len(frames), _NAMING_FRAMES), is_widespread
        if key not in self._matches or self._matches[key][0] != asked:
            share = 0.9 if is_widespread else 0.2
            self._matches[key] = asked, best_match(self._model, self._tracker, frames, share)
        return self._matches[key][1]

    def _raise(self, key: str, suspect: Suspect, time_s: float) -> list[Event]:
        device, name = self._device(key), suspect.receiver
        link = self._link(key, name)
        rival, frames = link.accused, self._tracker.suspect_frames(key, name)
        assert rival
        common: dict[str, Any] = subject(device, name, time_s) | {
            "since": rival.since_s,
            "mismatches": rival.own_frames,
            "samples": [frame.sample for frame in frames],
            "witnesses": _accusing(rival),
        }
        alert: events.DeviceAlert
        if link.is_moved:
            alert = events.Moved(**common, level_change_db=round(link.level_change_db(rival), 1))
        else:
            alert = self._mismatch(key, name, rival, common)
        alert.incident = alert.id
        if self._keep_evidence:
            checkpoint = self._tracker.checkpoint(key, suspect)
            self._keep_evidence(alert, self._tracker.frames(key, name), self._model, checkpoint)
        superseded = self._close(key, time_s, "superseded", acquits=False)
        self._state.incidents[key] = Incident(
            alert.id, alert.kind, rival.since_s, name, rival.genuine_frames > 0
        )
        del self._state.suspects[key]
        self._matches.pop(key, None)
        return [*superseded, alert]

    def _mismatch(
        self, key: str, name: str, rival: Rival, common: dict[str, Any]
    ) -> events.IdentityMismatch:
        alert = events.IdentityMismatch(
            **common,
            genuine_still_heard=rival.genuine_frames > 0,
            genuine_last_heard=rival.genuine_s,
        )
        if WITNESSES[HARDWARE] in alert.witnesses:
            alert.differs = differences(
                self._model, self._readable(key, name), self._model.numbers[key]
            )
        if WITNESSES[CRYSTAL] in alert.witnesses and rival.genuine_carrier:
            alert.carrier_step_ppm = round(rival.carrier.ppm - rival.genuine_carrier.ppm, 2)
        match = self._match(key, name)
        if match and match.probability >= LIKELY and match.device != self._model.numbers[key]:
            alert.resembles = resemblance(self._model.card.devices[match.device], match.probability)
        return alert

    def follow(self, key: str, name: str, link: Link, time_s: float) -> list[Event]:
        """After a frame of a link that stands accused."""
        incident, rival = self._state.incidents.get(key), link.accused
        if key in self._state.suspects or not rival:
            return []
        if link.is_cleared:
            if incident and incident.receiver == name:
                return self._close(key, time_s, "matches_again")
            link.acquit()
            return self._leave_readdressing(key, time_s, "matches_again")
        if (
            incident
            and rival.genuine_frames > 1
            and not (incident.is_genuine_heard or link.is_moved)
        ):
            incident.is_genuine_heard = True
            if rival.took_last:
                about = subject(self._device(key), name, time_s)
                return [
                    events.IncidentUpdated(**about, incident=incident.id, genuine_still_heard=True)
                ]
            incident.is_genuine_heard = False  # until the other sender is heard after it
        return []

    def _close(self, key: str, time_s: float, reason: str, acquits: bool = True) -> list[Event]:
        if not (incident := self._state.incidents.pop(key, None)):
            return []
        rival = self._link(key, incident.receiver).accused
        for _, link in self._tracker.links(key) if acquits else ():
            link.acquit()
        about = subject(self._device(key), incident.receiver, time_s)
        return [closing(incident, about, rival.own_frames if rival else 0, reason)]

    def drop(self, key: str, time_s: float) -> list[Event]:
        """For a device that the next model has replaced or removed."""
        closed = self._close(key, time_s, "model_changed")
        return closed + self._leave_readdressing(key, time_s, "model_changed")

    def _blame_receiver(self, key: str, name: str, others: list[str], time_s: float) -> list[Event]:
        tracks, rival = self._tracker.receiver(name), self._link(key, name).accused
        assert rival
        alert = events.ReceiverChanged(time=time_s, receiver=name, witnesses=_accusing(rival))
        if WITNESSES[HARDWARE] in alert.witnesses:
            alert.differs = differences(
                self._model, self._readable(key, name), self._model.numbers[key]
            )
        closed = [
            event
            for other in others
            if (incident := self._state.incidents.get(other)) and not incident.is_genuine_heard
            if incident.kind == events.Moved.kind or not self._link(key, name).is_moved
            for event in self._close(other, time_s, "superseded")
        ]
        receiver_change.adopt_change(self._model, self._tracker, key, name, others)
        is_news = tracks.changed_s is None or abs(time_s - tracks.changed_s) > _ONE_CHANGE_S
        tracks.changed_s = time_s
        return [*[alert] * is_news, *closed]

    def _undoes_receiver_change(self, key: str, name: str) -> bool:
        """A device that sounds just as it did at enrolment shows that the receiver is the same."""
        tracks, rival = self._tracker.receiver(name), self._link(key, name).accused
        frames = self._readable(key, name) if tracks.shift is not None else []
        if not (frames and rival and rival.witness_nats[HARDWARE] > _ACCUSING_NATS):
            return False
        scored = score_frames(self._model, frames, [self._model.numbers[key]] * len(frames))
        if np.median([frame.score for frame in scored]) < 0:
            return False
        tracks.shift = tracks.changed_s = None
        receiver_change.restart_links(self._tracker, name, forgets_places=False)
        return True

    def _join_readdressing(self, key: str, time_s: float) -> list[Event] | None:
        """None if this is, so far, the only enrolled radio under another's address."""
        named = {
            other: match
            for other in self._state.suspects
            if (match := self._matches.get(other, (0, None))[1])
            and match.probability >= LIKELY
            and match.device != self._model.numbers[other]
        }
        state, devices = self._state, self._model.card.devices
        is_new = state.readdressing is None
        if is_new and len({match.device for match in named.values()}) < 2:
            return None
        name = state.suspects[key].receiver
        alert = events.Readdressed(time=time_s, receiver=name)
        group = state.readdressing = state.readdressing or Readdressing(
            Incident(alert.id, alert.kind, time_s, name), {}, {}, 0, time_s
        )
        for other in named if is_new else [key]:
            group.radios[other] = devices[named[other].device].key
            group.probabilities[other] = named[other].probability
            del state.suspects[other], self._matches[other]
        if not is_new:
            return []
        alert.incident, alert.moves, group.reported = (
            alert.id,
            self._moves(group),
            len(group.radios),
        )
        return [alert]

    def _moves(self, group: Readdressing) -> list[events.Move]:
        return [
            events.Move(
                **resemblance(self._device(radio), group.probabilities[address]),
                now=self._device(address).source,
            )
            for address, radio in group.radios.items()
            if radio in self._model.numbers
        ]

    def _report_moves(self, time_s: float, is_last: bool) -> list[Event]:
        group = self._state.readdressing
        if not group or len(group.radios) <= group.reported:
            return []
        if not is_last and abs(time_s - group.reported_s) < _UPDATE_INTERVAL_S:
            return []
        group.reported, group.reported_s = len(group.radios), time_s
        return [
            events.IncidentUpdated(
                time=time_s, incident=group.incident.id, moves=self._moves(group)
            )
        ]

    def _leave_readdressing(self, key: str, time_s: float, reason: str) -> list[Event]:
        group = self._state.readdressing
        if not (group and group.radios.pop(key, None)) or group.radios:
            return []
        self._state.readdressing = None
        return [closing(group.incident, {"time": time_s}, 0, reason)]
