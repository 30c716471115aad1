"""The verifier's end of the link: many receivers' messages, as one stream."""

import logging
from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from typing import Any

from ..errors import RffError
from ..messages import Event, Frame, Message, ReceiverState, Status, events
from . import wire
from .health import ADVICE, Health

MOST_RECEIVERS = 256
COUNTERS = (
    "samples", "samples_clipped", "samples_lost", "gaps", "retunes",
    "bursts_detected", "bursts_shed", "bursts_not_oqpsk", "bursts_oqpsk", "tones_cancelled",
    "carriers", "carriers_no_preamble", "carriers_with_preamble", "mirrored_preambles",
    "preambles", "bad_fcs", "truncated", "duplicates", "ghosts", "frames_decoded",
    "frames_shed", "acks_without_frame", "malformed_pdus",
    "messages_malformed", "messages_lost", "frames_lost", "heard_twice", "keys_refused",
)  # fmt: skip
"""In every summary, even before a receiver has reported."""
_SAME_TRANSMISSION_S = 0.25
_REMEMBERED_FRAMES = 16384
_log = logging.getLogger(__name__)


@dataclass
class _Receiver:
    heard_s: float
    session: int | None = None
    sequence: int = 0
    frame_count: int = 0
    silent: bool = False
    ended: bool = False
    status: Status | None = None
    health: Health = field(default_factory=Health)


class Hub:
    """`clock_s` is monotonic time, and `now_s` is UTC; they serve only to notice silence."""

    def __init__(self, silence_s: float = 0, may_overlap: bool = True) -> None:
        self.counters = Counter(dict.fromkeys(COUNTERS, 0))
        self._silence_s, self._may_overlap = silence_s, may_overlap
        self._receivers: dict[str, _Receiver] = {}
        self._recent: OrderedDict[tuple[int, bytes], tuple[float, Counter[str]]] = OrderedDict()
        self._time_s = 0.0
        self._has_named_version = False

    def expect(self, name: str, clock_s: float) -> None:
        """Raises the alarm for this receiver even if it never sends anything."""
        self._receivers.setdefault(name, _Receiver(clock_s))

    @property
    def all_ended(self) -> bool:
        return bool(self._receivers) and all(r.ended for r in self._receivers.values())

    def take(self, message: bytes, clock_s: float, proven_name: str | None = None) -> list[Message]:
        try:
            envelope, items = wire.unpack(message)
            name = proven_name or envelope.receiver
            if name not in self._receivers and len(self._receivers) == MOST_RECEIVERS:
                raise RffError("too many receivers")
        except RffError as error:
            self.counters["messages_malformed"] += 1
            if isinstance(error, wire.OtherVersion) and not self._has_named_version:
                self._has_named_version = True
                _log.warning("%s; run the same release of gr-rff on every host", error)
            return []
        receiver = self._receivers.get(name) or self._receivers.setdefault(name, _Receiver(clock_s))
        self._account(receiver, envelope, len(items) if envelope.kind == wire.FRAMES else 0)
        passed: list[Message] = []
        for item in items:
            if isinstance(item, Frame):
                # Under overload a status may be shed or late, but frames show life too.
                receiver.heard_s, item.receiver = clock_s, name
                if (len(self._receivers) > 1 or self._may_overlap) and not self._is_news(item):
                    item.duplicate = True
                passed.append(item)
            elif isinstance(item, Status):
                passed += self._take_status(name, receiver, item, clock_s)
            elif isinstance(item, Event):
                item.receiver = name
                passed.append(item)
        return passed

    def _account(self, receiver: _Receiver, envelope: wire.Envelope, frame_count: int) -> None:
        if receiver.session == envelope.session:
            self.counters["messages_lost"] += min(
                max(envelope.sequence - receiver.sequence, 0), 1 << 32
            )
            self.counters["frames_lost"] += min(
                max(envelope.frames_before - receiver.frame_count, 0), 1 << 32
            )
        else:
            if receiver.status:  # a restarted receiver counts from 0 again
                _add(self.counters, receiver.status.counters)
                receiver.status.counters = {}
            receiver.session, receiver.health = envelope.session, Health()
        receiver.sequence = envelope.sequence + 1
        receiver.frame_count = envelope.frames_before + frame_count
        receiver.ended = envelope.kind == wire.END

    def _is_news(self, frame: Frame) -> bool:
        """False for another receiver's copy of a transmission that has been passed on.

        A retry has the same bytes too, but then one receiver has heard them twice.
        """
        key = frame.channel, frame.psdu
        time_s, hearings = self._recent.pop(key, (frame.time, Counter()))
        if abs(frame.time - time_s) > _SAME_TRANSMISSION_S:
            hearings = Counter()
        is_news = hearings[frame.receiver] == max(hearings.values(), default=0)
        hearings[frame.receiver] += 1
        self._recent[key] = frame.time, hearings
        if len(self._recent) > _REMEMBERED_FRAMES:
            self._recent.popitem(last=False)
        self.counters["heard_twice"] += not is_news
        return is_news

    def _take_status(
        self, name: str, receiver: _Receiver, status: Status, clock_s: float
    ) -> list[Message]:
        raised: list[Message] = []
        self._time_s = time_s = status.time
        counted = receiver.status.counters.get("samples", 0) if receiver.status else 0
        receiver.status = status
        # A radio that is reopened and stalls again sends a status too, but no samples.
        if status.counters.get("samples", 0) > counted and not (status.last and status.live):
            receiver.heard_s = clock_s
            if receiver.silent:
                receiver.silent = False
                raised.append(events.ListeningAgain(time=time_s, receiver=name))
        health, state_before = receiver.health, receiver.health.state
        if health.update(status, clock_s):
            coverage = round(health.coverage, 3)
            raised.append(events.SamplesMissing(time=time_s, receiver=name, coverage=coverage))
        if health.state != state_before and not status.last:
            raised.append(
                events.HealthChanged(
                    time=time_s, receiver=name, state=health.state, advice=ADVICE.get(health.state)
                )
            )
        return [*raised, self.status()]

    def check_silence(self, clock_s: float, now_s: float) -> list[Message]:
        alerts: list[Message] = []
        for name, receiver in self._receivers.items():
            silent_s = clock_s - receiver.heard_s
            played_out = receiver.ended and receiver.status and not receiver.status.live
            if 0 < self._silence_s < silent_s and not (receiver.silent or played_out):
                receiver.silent = True
                alerts.append(
                    events.NotListening(time=now_s, receiver=name, silent_s=round(silent_s, 1))
                )
        return [*alerts, self.status()] if alerts else []

    def status(self, last: bool = False) -> Status:
        counters = self.counters.copy()
        states = []
        extra: dict[str, Any] = {}
        for name, receiver in self._receivers.items():
            if status := receiver.status:
                _add(counters, status.counters)
                extra |= status.extra or {}
            states.append(
                ReceiverState(
                    name=name,
                    health=receiver.health.state
                    if status and not receiver.silent
                    else "no_samples",
                    level_dbfs=status.level_dbfs if status else None,
                    time_estimated=status.time_estimated if status else None,
                )
            )
        return Status(
            time=self._time_s, counters=dict(counters), receivers=states, last=last, extra=extra
        )


def _add(totals: Counter[str], counters: dict[str, int]) -> None:
    for name, count in counters.items():
        if name in totals or len(totals) < wire.MOST_COUNTERS:
            totals[name] += count
