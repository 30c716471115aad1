"""One receiver, as the verifier sees it: its sessions, its clock and whether it hears."""

import math
from collections import Counter

from ..messages import Event, ReceiverState, Status, events
from . import wire
from .clocks import ClockFollower, CommonFrames
from .health import ADVICE, FrameHabit, Health
from .session import Session

SAME_TRANSMISSION_S = 0.25
_SKEW_S = 0.15
_HANDOVER_S = 2.0
"""A killed receiver's last messages may arrive for so long beside its successor's first."""


class NameClash(Exception):
    """Two senders run at once under one name."""


class Remote:
    def __init__(self, name: str, clock_s: float) -> None:
        self.name, self.heard_s = name, clock_s
        self.session: Session | None = None
        self.status: Status | None = None
        self.common_frames = CommonFrames(SAME_TRANSMISSION_S)
        self.clock = ClockFollower(_SKEW_S)
        self.is_silent = False
        self._previous: Session | None = None
        self._refused: int | None = None
        self._settled: Counter[str] = Counter()
        self._health, self._habit = Health(), FrameHabit()
        self._is_deaf = self._is_new_session = False
        self._short_s, self._listened_s = -math.inf, 0.0

    def admit(self, envelope: wire.Envelope, clock_s: float) -> Session:
        """The message's session. Of two that run at once, the later raises NameClash."""
        current, previous = self.session, self._previous
        if current and envelope.session == current.id:
            return current
        if current and previous and envelope.session == previous.id != self._refused:
            if envelope.sent_s <= current.first_sent_s and clock_s - current.began_s < _HANDOVER_S:
                return previous
            self.session, self._previous, self._refused = previous, current, current.id
            return previous
        is_taken = current and not current.has_ended and clock_s - current.heard_s < _HANDOVER_S
        if envelope.session == self._refused and is_taken:
            raise NameClash
        if previous:
            self._settled.update(previous.counters())
        self._previous, self.session, self._refused = current, Session(envelope, clock_s), None
        self._health, self._is_new_session = Health(), True
        return self.session

    def counters(self) -> Counter[str]:
        totals = self._settled.copy()
        for session in filter(None, (self._previous, self.session)):
            totals.update(session.counters())
        return totals

    def skew_event(self, time_s: float) -> Event:
        skew_s = round(-self.clock.offset_s, 2)
        if abs(skew_s) < _SKEW_S / 2:
            return events.ClockAgrees(time=time_s, receiver=self.name)
        return events.ClockSkew(time=time_s, receiver=self.name, skew_s=skew_s)

    def take_status(self, status: Status, clock_s: float, is_watched: bool) -> list[Event]:
        """Sets the status's `listened_s`. Only a watched receiver's deafness is an alert."""
        assert self.session
        news = Counter(status.counters) - self.session.latest
        status.listened_s = min(news["samples"] / status.input_rate_hz, 60)
        self._listened_s += status.listened_s
        raised = self._note_restart(status, news["samples"]) if self._is_new_session else []
        self.session.report(status.counters)
        self.status, was_unwell = status, self.is_silent or self._is_deaf
        # A radio that is reopened and stalls again sends a status too, but no samples.
        if news["samples"] and not (status.last and status.live):
            self.heard_s, self.is_silent = clock_s, False
        raised += self._watch_health(status, clock_s)
        is_overdue = self._habit.is_overdue(status.listened_s, news["frames_decoded"] > 0)
        is_blank = self._health.state == "no_samples"
        if news["frames_decoded"]:
            self._is_deaf = False
        elif is_watched and (is_overdue or is_blank) and not self._is_deaf:
            self._is_deaf = True
            raised.append(
                events.NotListening(
                    time=status.time,
                    receiver=self.name,
                    silent_s=round(self._habit.quiet_s, 1),
                    advice=ADVICE.get(self._health.state, ADVICE["noise_only"]),
                )
            )
        if was_unwell and not (self.is_silent or self._is_deaf):
            raised.append(events.ListeningAgain(time=status.time, receiver=self.name))
        return raised

    def _note_restart(self, status: Status, samples: int) -> list[Event]:
        self._is_new_session = False
        if not (self.status and status.live):
            return []
        gap_s = max(status.time - samples / status.input_rate_hz - self.status.time, 0)
        self._settled.update(restarts=1, gaps=1, samples_lost=round(gap_s * status.input_rate_hz))
        return [
            events.ReceiverRestarted(time=status.time, receiver=self.name, gap_s=round(gap_s, 1))
        ]

    def _watch_health(self, status: Status, clock_s: float) -> list[Event]:
        health, before, raised = self._health, self._health.state, list[Event]()
        if health.update(status, clock_s) and clock_s - self._short_s > events.REPEAT_S:
            self._short_s, coverage = clock_s, round(health.coverage, 3)
            raised.append(
                events.SamplesMissing(time=status.time, receiver=self.name, coverage=coverage)
            )
        if health.state != before and not status.last:
            advice = ADVICE.get(health.state)
            raised.append(
                events.HealthChanged(
                    time=status.time, receiver=self.name, state=health.state, advice=advice
                )
            )
        return raised

    def state(self) -> ReceiverState:
        status, health = self.status, self._health.state
        if self.is_silent or not status:
            health = "no_samples"
        elif self._is_deaf and health == "ok":
            health = "noise_only"
        return ReceiverState(
            name=self.name,
            health=health,
            level_dbfs=status.level_dbfs if status else None,
            time_estimated=status.time_estimated if status else None,
            listened_s=round(self._listened_s, 3),
        )
