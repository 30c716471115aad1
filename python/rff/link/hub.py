"""The verifier's end of the link: many receivers' messages, as one stream."""

import math
from collections import Counter, OrderedDict
from typing import Any

from ..errors import RffError
from ..messages import Event, Frame, Message, Status, events
from . import wire
from .remote import SAME_TRANSMISSION_S, NameClash, Remote

MOST_RECEIVERS = 256
COUNTERS = (
    "samples", "samples_clipped", "samples_lost", "gaps", "retunes", "restarts",
    "bursts_detected", "bursts_shed", "bursts_not_oqpsk", "bursts_oqpsk", "tones_cancelled",
    "carriers", "carriers_no_preamble", "carriers_with_preamble", "mirrored_preambles",
    "preambles", "bad_fcs", "truncated", "duplicates", "ghosts", "frames_decoded", "collisions",
    "frames_shed", "acks_without_frame", "malformed_pdus",
    "messages_malformed", "messages_lost", "messages_refused", "frames_lost", "heard_twice",
    "keys_refused",
)  # fmt: skip
"""In every summary, even before a receiver has reported."""
_REMEMBERED_FRAMES = 16384
_UNIQUE_BYTES = 16
"""A frame this long has a counter or a MIC, so its bytes do not recur by chance."""
_LOAD_WINDOW_S, _MOST_SHED_SHARE = 3.0, 0.05


class Hub:
    """`clock_s` is monotonic time, and `now_s` is UTC. With `silence_s` above 0, a receiver
    that stops or goes deaf is an alert."""

    def __init__(self, silence_s: float = 0, may_overlap: bool = True) -> None:
        self.counters = Counter(dict.fromkeys(COUNTERS, 0))
        self._silence_s, self._may_overlap = silence_s, may_overlap
        self._receivers: dict[str, Remote] = {}
        self._recent: OrderedDict[tuple[int, bytes], tuple[float, str, Counter[str]]] = (
            OrderedDict()
        )
        self._time_s, self._timekeeper = 0.0, ""
        self._reported_s: dict[str, float] = {}
        self._began_s: float | None = None
        self._has_missed_all = False
        self._load = -math.inf, 0, 0

    def expect(self, name: str, clock_s: float) -> None:
        """Raises the alarm for this receiver even if it never sends anything."""
        self._receivers.setdefault(name, Remote(name, clock_s))

    @property
    def all_ended(self) -> bool:
        receivers = self._receivers.values()
        return bool(receivers) and all(r.session and r.session.has_ended for r in receivers)

    def is_live(self, name: str) -> bool:
        session = self._receivers[name].session
        return bool(session and session.is_live)

    @property
    def has_live(self) -> bool:
        return any(map(self.is_live, self._receivers))

    def _is_due(self, topic: str, clock_s: float) -> bool:
        if clock_s - self._reported_s.get(topic, -math.inf) < events.REPEAT_S:
            return False
        self._reported_s[topic] = clock_s
        return True

    def refuse(
        self, counter: str, reason: str, clock_s: float, now_s: float, name: str | None = None
    ) -> list[Message]:
        self.counters[counter] += 1
        if not self._is_due(f"{counter} {name}", clock_s):
            return []
        return [events.ReceiverRefused(time=now_s, receiver=name, reason=reason)]

    def take(
        self, message: bytes, clock_s: float, now_s: float = 0.0, proven_name: str | None = None
    ) -> list[Message]:
        try:
            envelope, items = wire.unpack(message)
            name = proven_name or envelope.receiver
            if name not in self._receivers and len(self._receivers) == MOST_RECEIVERS:
                raise RffError("too many receivers")
            remote = self._receivers.get(name) or Remote(name, clock_s)
            self._receivers[name], before = remote, remote.session
            session = remote.admit(envelope, clock_s)
        except wire.OtherVersion as error:
            reason = f"{error}; run the same release of gr-rff on every host"
            return self.refuse("messages_malformed", reason, clock_s, now_s)
        except NameClash:
            reason = f"two of them are called {name}; give each its own --name, or its own keys"
            return self.refuse("messages_refused", reason, clock_s, now_s, name)
        except RffError:
            self.counters["messages_malformed"] += 1
            return []
        session.account(envelope, len(items) if envelope.kind == wire.FRAMES else 0, clock_s)
        passed: list[Message] = []
        if self._has_missed_all and before is None:
            self._has_missed_all = False
            passed.append(events.ListeningAgain(time=now_s))
        is_timed = session.is_live and self._may_overlap and session is remote.session
        if is_timed and remote.clock.observe(now_s - envelope.sent_s, clock_s):
            passed.append(remote.skew_event(now_s))
        for item in items:
            assert isinstance(item, Frame | Status | Event)
            item.receiver = name
            item.time += remote.clock.offset_s
            if isinstance(item, Frame):
                # Under overload a status may be shed or late, but frames show life too.
                remote.heard_s, self._timekeeper = clock_s, name
                if self._may_overlap or len(self._receivers) > 1:
                    passed += self._mark_copy(remote, item)
                passed.append(item)
            elif isinstance(item, Event):
                passed.append(item)
            elif session is remote.session:
                passed += self._take_status(remote, item, clock_s)
            else:
                session.report(item.counters)
        return passed

    def _mark_copy(self, remote: Remote, frame: Frame) -> list[Message]:
        """Marks another receiver's copy of a transmission that has been passed on.

        A retry has the same bytes too, but then one receiver has heard them twice.
        """
        key, name, raised = (frame.channel, frame.psdu), remote.name, list[Message]()
        time_s, hearer, hearings = self._recent.pop(key, (frame.time, name, Counter()))
        is_copy = hearings[name] < max(hearings.values(), default=0)
        lead_s = frame.time - time_s
        is_telling = is_copy and hearer != name and len(frame.psdu) >= _UNIQUE_BYTES
        if is_telling:
            skew_s = remote.common_frames.observe(lead_s)
            if skew_s and not (self.is_live(name) and self.is_live(hearer)):
                remote.clock.offset_s -= skew_s
                frame.time -= skew_s
                raised.append(remote.skew_event(frame.time))
        if abs(lead_s) > SAME_TRANSMISSION_S and (
            remote.common_frames.is_aligned or not is_telling
        ):
            is_copy, hearings = False, Counter()
        hearings[name] += 1
        self._recent[key] = frame.time, name, hearings
        if len(self._recent) > _REMEMBERED_FRAMES:
            self._recent.popitem(last=False)
        if is_copy:
            frame.duplicate = True
            self.counters["heard_twice"] += 1
        return raised

    def _take_status(self, remote: Remote, status: Status, clock_s: float) -> list[Message]:
        raised = remote.take_status(status, clock_s, self._silence_s > 0)
        # An idle recording's clock cannot be checked, so it does not set the site's time.
        if status.live or self._timekeeper in ("", remote.name):
            self._time_s = status.time
        merged = self.status()
        merged.receiver, merged.band = remote.name, status.band
        merged.listened_s = status.listened_s
        return [*raised, *self._check_load(merged.counters, clock_s), merged]

    def _check_load(self, counters: dict[str, int], clock_s: float) -> list[Message]:
        then_s, shed_before, offered_before = self._load
        if clock_s - then_s < _LOAD_WINDOW_S:
            return []
        shed = counters["bursts_shed"] + counters["frames_shed"]
        offered = counters["bursts_shed"] + counters["frames_decoded"]
        self._load = clock_s, shed, offered
        shed -= shed_before
        if shed <= _MOST_SHED_SHARE * (offered - offered_before):
            return []
        is_due = self._is_due("load", clock_s)
        return [events.Overloaded(time=self._time_s, shed=shed)] if is_due else []

    def check_silence(self, clock_s: float, now_s: float) -> list[Message]:
        self._began_s = clock_s if self._began_s is None else self._began_s
        waited_s, alerts = clock_s - self._began_s, list[Message]()
        if 0 < 3 * self._silence_s < waited_s and not (self._receivers or self._has_missed_all):
            self._has_missed_all = True
            alerts.append(events.NotListening(time=now_s, silent_s=round(waited_s, 1)))
        for name, remote in self._receivers.items():
            silent_s = clock_s - remote.heard_s
            if 0 < self._silence_s < silent_s and not remote.is_silent:
                remote.is_silent = True
                alerts.append(
                    events.NotListening(time=now_s, receiver=name, silent_s=round(silent_s, 1))
                )
        return [*alerts, self.status()] if alerts else []

    def idle_status(self, now_s: float) -> Status:
        """Lets time pass downstream while nothing arrives."""
        if self.has_live or not self._timekeeper:
            self._time_s = now_s
        return self.status()

    def status(self, last: bool = False) -> Status:
        counters = self.counters.copy()
        extra: dict[str, Any] = {}
        for remote in self._receivers.values():
            for name, count in remote.counters().items():
                if name in counters or len(counters) < wire.MOST_COUNTERS:
                    counters[name] += count
            extra |= (remote.status and remote.status.extra) or {}
        return Status(
            time=self._time_s,
            counters=dict(counters),
            receivers=[remote.state() for remote in self._receivers.values()],
            last=last,
            live=self.has_live,
            extra=extra,
        )
