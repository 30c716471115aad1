"""The verifier's end of the link: many receivers' messages, as one stream."""

from collections import Counter, OrderedDict
from dataclasses import dataclass, field

from ..errors import RffError
from ..phy import Message
from . import wire
from .health import ADVICE, Health

MOST_RECEIVERS = 256
_SAME_TRANSMISSION_S = 0.25
_REMEMBERED_FRAMES = 16384


@dataclass
class _Receiver:
    heard_s: float
    session: int | None = None
    sequence: int = 0
    frame_count: int = 0
    silent: bool = False
    ended: bool = False
    status: Message = field(default_factory=dict)
    health: Health = field(default_factory=Health)


class Hub:
    """`clock_s` is monotonic time, and `now_s` is UTC; they serve only to notice silence."""

    def __init__(self, silence_s: float = 0, may_overlap: bool = True) -> None:
        self.counters = Counter(
            dict.fromkeys(
                (
                    "messages_malformed",
                    "messages_lost",
                    "frames_lost",
                    "heard_twice",
                    "keys_refused",
                ),
                0,
            )
        )
        self._silence_s, self._may_overlap = silence_s, may_overlap
        self._receivers: dict[str, _Receiver] = {}
        self._recent: OrderedDict[tuple[int, bytes], tuple[float, Counter[str]]] = OrderedDict()
        self._time_s = 0.0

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
        except RffError:
            self.counters["messages_malformed"] += 1
            return []
        receiver = self._receivers.get(name) or self._receivers.setdefault(name, _Receiver(clock_s))
        self._account(receiver, envelope, len(items) if envelope.kind == wire.FRAMES else 0)
        if envelope.kind == wire.FRAMES:
            # Under overload a status may be shed or late, but frames show life too.
            receiver.heard_s = clock_s
            for frame in items:
                frame["receiver"] = name
            return (
                items
                if len(self._receivers) == 1 and not self._may_overlap
                else [f for f in items if self._is_news(f)]
            )
        return self._take_status(name, receiver, items[0], clock_s) if items else []

    def _account(self, receiver: _Receiver, envelope: wire.Envelope, frame_count: int) -> None:
        if receiver.session == envelope.session:
            self.counters["messages_lost"] += min(
                max(envelope.sequence - receiver.sequence, 0), 1 << 32
            )
            self.counters["frames_lost"] += min(
                max(envelope.frames_before - receiver.frame_count, 0), 1 << 32
            )
        else:
            self.counters.update(receiver.status.pop("counters", {}))
            receiver.session, receiver.health = envelope.session, Health()
        receiver.sequence = envelope.sequence + 1
        receiver.frame_count = envelope.frames_before + frame_count
        receiver.ended = envelope.kind == wire.END

    def _is_news(self, frame: Message) -> bool:
        """A retry has the same bytes too, but then one receiver has heard them twice."""
        key = frame["channel"], frame["psdu"]
        time_s, hearings = self._recent.pop(key, (frame["time"], Counter()))
        if abs(frame["time"] - time_s) > _SAME_TRANSMISSION_S:
            hearings = Counter()
        is_news = hearings[frame["receiver"]] == max(hearings.values(), default=0)
        hearings[frame["receiver"]] += 1
        self._recent[key] = frame["time"], hearings
        if len(self._recent) > _REMEMBERED_FRAMES:
            self._recent.popitem(last=False)
        self.counters["heard_twice"] += not is_news
        return is_news

    def _take_status(
        self, name: str, receiver: _Receiver, status: Message, clock_s: float
    ) -> list[Message]:
        events: list[Message] = []
        self._time_s = status["time"]
        counted = receiver.status.get("counters", {}).get("samples", 0)
        receiver.status = status
        # A radio that is reopened and stalls again sends a status too, but no samples.
        if status["counters"]["samples"] > counted and not (status["last"] and status["live"]):
            receiver.heard_s = clock_s
            if receiver.silent:
                receiver.silent = False
                events.append(_event("notice", "listening_again", name, self._time_s))
        health, state_before = receiver.health, receiver.health.state
        if health.update(status, clock_s):
            events.append(
                _event(
                    "alert",
                    "samples_missing",
                    name,
                    self._time_s,
                    coverage=round(health.coverage, 3),
                )
            )
        if health.state != state_before and not status["last"]:
            advice = ADVICE.get(health.state)
            events.append(
                _event("notice", "health", name, self._time_s, state=health.state, advice=advice)
            )
        return [*events, self.status()]

    def check_silence(self, clock_s: float, now_s: float) -> list[Message]:
        alerts = []
        for name, receiver in self._receivers.items():
            silent_s = clock_s - receiver.heard_s
            played_out = receiver.ended and not receiver.status.get("live", True)
            if (
                self._silence_s
                and silent_s > self._silence_s
                and not (receiver.silent or played_out)
            ):
                receiver.silent = True
                alerts.append(
                    _event("alert", "not_listening", name, now_s, silent_s=round(silent_s, 1))
                )
        return [*alerts, self.status()] if alerts else []

    def status(self) -> Message:
        counters = self.counters.copy()
        counters.update(dict.fromkeys(wire.COUNTERS, 0))
        receivers = []
        for name, receiver in self._receivers.items():
            counters.update(receiver.status.get("counters", {}))
            heard = receiver.status and not receiver.silent
            receivers.append(
                {"name": name, "health": receiver.health.state if heard else "no_samples"}
                | {key: receiver.status.get(key) for key in ("level_dbfs", "time_estimated")}
            )
        return {"time": self._time_s, "counters": dict(counters), "receivers": receivers}


def _event(event: str, kind: str, receiver: str, time_s: float, **details: object) -> Message:
    subject = {"network": None, "source": None, "receiver": receiver}
    return {"event": event, "time": time_s, "kind": kind, **subject, **details}
