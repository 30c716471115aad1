"""Notices enrolled devices that fall silent, and strangers that stay."""

import math
from collections import OrderedDict
from dataclasses import astuple, dataclass
from typing import Any

from ..identity.card import Card, Device
from ..identity.link import LONGEST_INTERVAL_S
from ..messages import Event, Frame
from ..messages.site_events import DeviceHeard, DeviceSilent, NewDevice

_MEAN_GAPS, _MEAN_GAPS_AT_FIRST, _LONGEST_GAPS = 20, 60, 3
"""A Poisson sender outlasts 20 mean gaps once in 5e8."""
_KNOWN_FRAMES, _SHORTEST_SILENCE_S, _REVIEW_S = 16, 60.0, 10.0
_UNKNOWN_INTERVAL_S = 3600.0
_NEW_FRAMES, _SLOW_FRAMES, _SLOW_S = 10, 5, 600.0
_MOST_STRANGERS, _MOST_NEW_PER_HOUR = 8192, 100


@dataclass(slots=True)
class _Hearing:
    """A receiver's own clock, which runs only while it hears frames. So a time when it was off,
    deaf or between two captures is nobody's silence."""

    time_s: float
    mean_gap_s: float
    heard_s: float = 0.0


@dataclass(slots=True)
class _Habit:
    receiver: str
    heard_s: float
    """On that receiver's own clock."""
    time_s: float
    mean_gap_s: float
    longest_gap_s: float = 0.0
    frames: int = 0
    is_reported: bool = False


def _enrolled_interval_s(device: Device) -> float:
    interval_s = min((b.interval_s for b in device.baselines.values()), default=math.inf)
    return interval_s if interval_s < 0.9 * LONGEST_INTERVAL_S else _UNKNOWN_INTERVAL_S


class Presence:
    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self._hearings = {n: _Hearing(*row) for n, row in saved.get("hearings", {}).items()}
        self.habits = {key: _Habit(*row) for key, row in saved.get("habits", {}).items()}
        self._strangers: OrderedDict[str, list[float]] = OrderedDict(saved.get("strangers", {}))
        """Each one's first time and count of frames, which is -1 once it has been reported."""
        self._rejoins: dict[str, tuple[str, float]] = {}
        self._devices: dict[str, Device] = {}
        self._networks: set[int | None] = set()
        self._reviewed_s, self._unreviewed_frames = -math.inf, 0
        self._hour, self._new_in_hour = 0, 0

    def saved(self) -> dict[str, Any]:
        return {
            "hearings": {name: astuple(hearing) for name, hearing in self._hearings.items()},
            "habits": {
                key: [getattr(habit, name) for name in habit.__slots__]
                for key, habit in self.habits.items()
            },
            "strangers": {key: list(s) for key, s in self._strangers.items() if s[1] != 1},
        }

    def use(self, card: Card) -> None:
        self._devices = {device.key: device for device in card.devices}
        self._networks = {device.network for device in card.devices}
        self.habits = {key: habit for key, habit in self.habits.items() if key in self._devices}
        for key in self._devices.keys() & self._strangers.keys():
            del self._strangers[key]

    def observe(self, frame: Frame, key: str | None) -> list[Event]:
        """`key` is the enrolled device's, or else the address."""
        time_s = frame.time
        hearing = self._hearings.get(frame.receiver) or self._start_hearing(frame)
        gap_s = min(abs(time_s - hearing.time_s), _MEAN_GAPS * hearing.mean_gap_s)
        hearing.mean_gap_s += (max(gap_s, 1e-4) - hearing.mean_gap_s) / 64
        hearing.heard_s, hearing.time_s = hearing.heard_s + gap_s, time_s
        raised: list[Event] = []
        if key in self._devices:
            raised = self._hear_device(self._devices[key], frame, hearing)
        elif key and frame.network in self._networks and not frame.duplicate:
            raised = self._hear_stranger(key, frame)
        self._unreviewed_frames += 1
        is_due = abs(time_s - self._reviewed_s) > _REVIEW_S
        if is_due and 16 * self._unreviewed_frames > len(self._devices):
            raised += self._review(frame)
        return raised

    def _start_hearing(self, frame: Frame) -> _Hearing:
        rate_hz = sum(1 / _enrolled_interval_s(device) for device in self._devices.values())
        return self._hearings.setdefault(frame.receiver, _Hearing(frame.time, 1 / (rate_hz or 1)))

    def _start_habit(self, device: Device, frame: Frame) -> _Habit:
        name = next((n for n in device.baselines if n in self._hearings), frame.receiver)
        habit = _Habit(name, self._hearings[name].heard_s, frame.time, _enrolled_interval_s(device))
        return self.habits.setdefault(device.key, habit)

    def _hear_device(self, device: Device, frame: Frame, hearing: _Hearing) -> list[Event]:
        habit = self.habits.get(device.key) or self._start_habit(device, frame)
        gap_s, was_reported = (
            self._hearings[habit.receiver].heard_s - habit.heard_s,
            habit.is_reported,
        )
        if habit.frames and not frame.duplicate:
            gap_s = min(gap_s, self._patience_s(habit))  # an outage is no habit
            habit.mean_gap_s += (gap_s - habit.mean_gap_s) / min(habit.frames + 1, 64)
            habit.longest_gap_s = max(gap_s, 0.9999 * habit.longest_gap_s)
        habit.receiver, habit.heard_s, habit.time_s = frame.receiver, hearing.heard_s, frame.time
        habit.frames, habit.is_reported = habit.frames + 1, False
        return [DeviceHeard(**_about(device, frame.time, frame.receiver))] if was_reported else []

    @staticmethod
    def _patience_s(habit: _Habit) -> float:
        gaps = _MEAN_GAPS if habit.frames >= _KNOWN_FRAMES else _MEAN_GAPS_AT_FIRST
        return max(gaps * habit.mean_gap_s, _LONGEST_GAPS * habit.longest_gap_s)

    def _review(self, frame: Frame) -> list[Event]:
        self._reviewed_s, self._unreviewed_frames = frame.time, 0
        raised: list[Event] = []
        for key, device in self._devices.items():
            habit = self.habits.get(key) or self._start_habit(device, frame)
            hearing = self._hearings[habit.receiver]
            if habit.is_reported or hearing.time_s - habit.time_s < _SHORTEST_SILENCE_S:
                continue
            if hearing.heard_s - habit.heard_s > self._patience_s(habit):
                habit.is_reported = True
                raised.append(
                    DeviceSilent(
                        **_about(device, frame.time, habit.receiver),
                        last_heard=habit.time_s if habit.frames else None,
                        usual_interval_s=round(habit.mean_gap_s, 2),
                    )
                )
        return raised

    def note_reported(self, key: str) -> None:
        """An incident about it is open already."""
        if habit := self.habits.get(key):
            habit.is_reported = True
        elif key not in self._devices:
            self._strangers[key] = [0.0, -1]

    def note_rejoin(self, key: str, radio: str, time_s: float) -> None:
        """The address is no new device, unless that radio goes on sending under its own."""
        if len(self._rejoins) < _MOST_STRANGERS:
            self._rejoins[key] = radio, time_s

    def _hear_stranger(self, key: str, frame: Frame) -> list[Event]:
        stranger = self._strangers.setdefault(key, [frame.time, 0])
        self._strangers.move_to_end(key)
        if len(self._strangers) > _MOST_STRANGERS:
            self._strangers.popitem(last=False)
        if stranger[1] < 0:
            return []
        stranger[1] += 1
        first_s, frames = stranger
        if frames < (_SLOW_FRAMES if frame.time - first_s > _SLOW_S else _NEW_FRAMES):
            return []
        if rejoin := self._rejoins.get(key):
            own = self.habits.get(rejoin[0])
            if not (own and own.frames and own.time_s > rejoin[1]):
                return []
        if (hour := int(frame.time // 3600)) != self._hour:
            self._hour, self._new_in_hour = hour, 0
        if self._new_in_hour >= _MOST_NEW_PER_HOUR:
            return []
        self._new_in_hour, stranger[1] = self._new_in_hour + 1, -1
        about: dict[str, Any] = {n: getattr(frame, n) for n in ("network", "source", "receiver")}
        return [NewDevice(**about, time=frame.time, since=first_s, frames=int(frames))]


def _about(device: Device, time_s: float, receiver: str) -> dict[str, Any]:
    names = {"network": device.network, "source": device.source, "tag": device.tag}
    return names | {"time": time_s, "receiver": receiver}
