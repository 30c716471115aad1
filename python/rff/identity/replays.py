"""The slot clock's part of the sequential test, and its incidents."""

import math
from collections import defaultdict, deque
from typing import TYPE_CHECKING

from ..messages import Event, Frame
from ..messages.identity_events import Replayed
from .card import Device
from .hardware import log_add
from .incidents import KeepEvidence, closing, subject
from .site_state import Incident, Replays
from .slot_clock import MISFIT_NATS, STEADY_FRAMES, Misfit, SlotClock, TimeBase
from .tracker import Tracker

if TYPE_CHECKING:
    from .model import Model

_REPLAYED_SHARE = 0.01
"""Each frame that fits the clock multiplies the odds by one less this."""
_CLEARING_FRAMES = 400
_KEPT_MISFITS = 32


class ReplayWatch:
    def __init__(
        self,
        model: "Model",
        tracker: Tracker,
        keep_evidence: KeepEvidence | None,
        untimed: set[str],
    ) -> None:
        self._model, self._tracker, self._keep_evidence = model, tracker, keep_evidence
        self._cases = tracker.state.replays
        self._untimed = untimed
        self._time_bases: dict[str, TimeBase] = defaultdict(TimeBase)
        self._recent: dict[str, deque[Frame]] = {}
        self._context: dict[str, dict[float, Frame]] = {}
        """By device: the network's frames around its misfits, which show the clock."""

    def observe(self, frame: Frame, device: Device) -> list[Event]:
        clocks, network = self._tracker.receiver(frame.receiver).clocks, str(device.network)
        clock = clocks.get(network) or clocks.setdefault(network, SlotClock())
        if frame.receiver in self._untimed and self._time_bases[frame.receiver].has_stepped(frame):
            for each in clocks.values():
                each.forget_misfits()
        misfits, raised = clock.observe(frame, device.key), []
        # Without time stamps, a short loss of samples puts every sender off the clock alike.
        if (
            misfits
            and frame.receiver in self._untimed
            and (
                len({misfit.device for misfit in misfits}) > 1
                or self._time_bases[frame.receiver].is_shaky(frame.time)
            )
        ):
            misfits = [misfit for misfit in misfits if misfit.is_repeat]
        if self._keep_evidence:
            recent = self._recent.setdefault(frame.receiver, deque(maxlen=4 * STEADY_FRAMES))
            recent.append(frame)
            for misfit in misfits:
                self._context.setdefault(misfit.device, {}).update((f.time, f) for f in recent)
        for misfit in misfits:
            if misfit.device in self._model.numbers:
                raised += self._count(misfit, frame)
        if (case := self._cases.get(device.key)) and not frame.duplicate:
            case.frames_since += 1
            if case.frames_since > _CLEARING_FRAMES:
                raised += self.drop(device.key, frame.time, "matches_again")
        return raised

    def _count(self, misfit: Misfit, frame: Frame) -> list[Event]:
        key, name = misfit.device, frame.receiver
        case, device = (
            self._cases.setdefault(key, Replays()),
            self._model.card.devices[self._model.numbers[key]],
        )
        if any(
            abs(other.time_s - misfit.time_s) < 0.25 and other.receiver != name
            for other in case.misfits
        ):
            return []  # another receiver's copy
        interval_s = self._tracker.link(device, name).interval_s
        prior = math.log(interval_s * self._tracker.parameters.attacks_per_s)
        faded = case.log_odds + case.frames_since * math.log1p(-_REPLAYED_SHARE)
        case.log_odds = log_add(faded, prior) + MISFIT_NATS * (1 + misfit.is_repeat)
        case.misfits = [*case.misfits[1 - _KEPT_MISFITS :], misfit]
        case.count, case.frames_since = case.count + 1, 0
        if case.incident or case.log_odds < 0:
            if case.incident:
                self._context.pop(key, None)
            return []
        alert = Replayed(
            **subject(device, name, frame.time),
            since=case.misfits[0].time_s,
            mismatches=case.count,
            samples=[other.sample for other in case.misfits],
            witnesses={"slot_clock": round(case.log_odds - prior, 1)},
            clock_error_s=round(misfit.error_s, 4),
            repeats=sum(other.is_repeat for other in case.misfits),
        )
        alert.incident = alert.id
        case.incident = Incident(alert.id, alert.kind, alert.since, name)
        if self._keep_evidence:
            self._keep_evidence(alert, list(self._context.pop(key).values()), self._model, None)
        return [alert]

    def drop(self, key: str, time_s: float, reason: str) -> list[Event]:
        case = self._cases.pop(key, None)
        self._context.pop(key, None)
        if not (case and case.incident):
            return []
        about = subject(
            self._model.card.devices[self._model.numbers[key]], case.incident.receiver, time_s
        )
        return [closing(case.incident, about, case.count, reason)]
