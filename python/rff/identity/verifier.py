"""From frames to verdicts and alerts."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, get_args

import numpy as np

from ..messages import Event, Frame
from ..messages.identity_events import Drifted, Unverifiable
from ..messages.stream import Verdict
from .baseline import muted_witnesses
from .card import Device
from .incidents import Incidents, KeepEvidence, subject
from .inputs import to_columns
from .newcomers import Newcomers
from .readings import Scored, is_channel_effect, score_frames
from .receiver_change import shifted_track
from .replays import ReplayWatch
from .site_state import Checkpoint, SiteState
from .tracker import Tracker
from .verdicts import SIMULATED_MODEL, judge, obstacle

if TYPE_CHECKING:
    from .model import Model

_RECEIVER_CHANGED = "receiver_changed"


@dataclass
class _Majority:
    share: float = 0.0
    holds: bool = False

    def begins(self, vote: bool) -> bool:
        """True once 60% of the last 50 or so votes are, and again only after under 10% were."""
        self.share += (vote - self.share) / 50
        before, self.holds = self.holds, self.share > (0.1 if self.holds else 0.6)
        return self.holds and not before


class Verifier:
    """Gives the same events however the frames are batched. `model` may be None.

    `state` carries on from an earlier verifier's; saved.py turns it into JSON and back.
    `false_alerts_per_year` overrules the model's budget.
    """

    _incidents: Incidents
    _replays: ReplayWatch

    def __init__(
        self,
        model: "Model | None",
        allow_simulated: bool = False,
        keep_evidence: KeepEvidence | None = None,
        false_alerts_per_year: float | None = None,
        state: SiteState | None = None,
    ) -> None:
        self.counters = Counter(dict.fromkeys(("frames", *get_args(Verdict)), 0))
        self.state = state or SiteState()
        self.model: Model | None = None
        self._allow_simulated, self._keep_evidence = allow_simulated, keep_evidence
        self._false_alerts_per_year = false_alerts_per_year
        self.untimed: set[str] = set()
        """Live receivers whose radios give no time stamps."""
        self._newcomers = Newcomers()
        self._undecided: dict[str, _Majority] = defaultdict(_Majority)
        self._mismatching: dict[str, _Majority] = defaultdict(_Majority)
        if model:
            self.use(model, 0.0)

    def use(self, model: "Model", time_s: float) -> list[Event]:
        """Changes the model. Devices that it leaves alone keep their tracks and incidents."""
        closed: list[Event] = []
        parameters = model.card.test
        if self._false_alerts_per_year is not None:
            parameters = replace(parameters, false_alerts_per_year=self._false_alerts_per_year)
        if not self.model:
            self._tracker = Tracker(model.card, parameters, self.state, bool(self._keep_evidence))
        devices = {device.key: device for device in model.card.devices}
        for key, revision in list(self.state.revisions.items()):
            if key in devices and devices[key].revision == revision:
                for name, link in self._tracker.links(key):
                    link.muted = muted_witnesses(devices[key], name)
                    if link.is_moved and devices[key].mobile and self.model:
                        closed += self._incidents.drop(key, time_s)
                continue
            if self.model:
                closed += self._incidents.drop(key, time_s)
                closed += self._replays.drop(key, time_s, "model_changed")
            self.state.incidents.pop(key, None)
            self.state.replays.pop(key, None)
            self._tracker.forget(key)
        self.model = model
        self._tracker.card, self._tracker.parameters = model.card, parameters
        self._incidents = Incidents(model, self._tracker, self._keep_evidence)
        self._replays = ReplayWatch(model, self._tracker, self._keep_evidence, self.untimed)
        return closed

    def process(self, frames: Sequence[Frame]) -> list[Frame | Event]:
        """Each frame with its verdict, followed by any alert or notice that it completes."""
        model = self.model
        numbers = [self._screen(frame) for frame in frames]
        open_ = [
            (frame, number)
            for frame, number in zip(frames, numbers, strict=True)
            if number is not None and frame.verdict is None
        ]
        scores = iter(score_frames(model, *zip(*open_, strict=True)) if model and open_ else ())
        results: list[Frame | Event] = []
        for frame, number in zip(frames, numbers, strict=True):
            results.append(frame)
            if model and number is not None:
                scored = next(scores) if frame.verdict is None else None
                results += self._weigh(model, frame, number, scored)
            elif model and frame.source and not frame.duplicate:
                results += self._newcomers.observe(
                    frame, model, self._tracker, self._allow_simulated
                )
            if not frame.duplicate:
                self.counters[str(frame.verdict)] += 1
                self.counters["frames"] += 1
        return results

    def advance(self, time_s: float, is_last: bool = False) -> list[Event]:
        """Lets time pass without a frame. At the end of the input, nothing more is waited for."""
        return self._incidents.review(time_s, is_last) if self.model else []

    def open_incidents(self) -> dict[str, list[str]]:
        """The devices of each, by its id."""
        state = self.state
        found = {incident.id: [key] for key, incident in state.incidents.items()}
        found |= {case.incident.id: [key] for key, case in state.replays.items() if case.incident}
        if group := state.readdressing:
            found[group.incident.id] = list(group.radios)
        return found

    def dismiss(self, incident: str) -> None:
        """Drops the evidence of an incident, so a cause that lasts opens a new one."""
        state = self.state
        for key in self.open_incidents().get(incident, ()):
            if (case := state.replays.get(key)) and case.incident and case.incident.id == incident:
                del state.replays[key]
                continue
            state.incidents.pop(key, None)
            for tracks in state.receivers.values():
                if link := tracks.links.get(key):
                    link.acquit()
        if state.readdressing and state.readdressing.incident.id == incident:
            state.readdressing = None

    def forget_clocks(self, receiver: str) -> None:
        """Its times have been stepped, so the networks' slot clocks have to be found again."""
        if tracks := self.state.receivers.get(receiver):
            tracks.clocks.clear()

    def replay(self, frames: Sequence[Frame], checkpoint: Checkpoint) -> list[Frame | Event]:
        """Judges an alert's bursts again, from the state that its link was in before them."""
        self._tracker.resume(checkpoint)
        reference = self._tracker.receiver(checkpoint.receiver).reference
        results: list[Frame | Event] = []
        for frame, reference.ppm in zip(frames, checkpoint.references_ppm, strict=False):
            results += self.process([frame])
        return results

    def _screen(self, frame: Frame) -> int | None:
        """Gives every verdict that needs no score, and returns the claimed device's number."""
        frame.verdict = frame.score = None
        number = self.model.claimed_by(frame) if self.model and frame.source else None
        if not self.model or number is None:
            frame.verdict = "unenrolled" if frame.source else "anonymous"
            return None
        if tag := self.model.card.devices[number].tag:
            frame.tag = tag
        if reason := obstacle(frame, self.model, self._allow_simulated):
            frame.verdict, frame.reason = "undecided", reason
        return number

    def _weigh(
        self, model: "Model", frame: Frame, number: int, scored: Scored | None
    ) -> list[Event]:
        device, raised = model.card.devices[number], []
        shift = self._tracker.receiver(frame.receiver).shift
        if scored:
            self._give_verdict(model, frame, number, scored, shift)
        if frame.reason != SIMULATED_MODEL:
            if (
                shift is not None
                and (fresh := self._tracker.link(device, frame.receiver)).hardware is None
            ):
                fresh.hardware = shifted_track(model, number, shift)
            reading = scored.reading if scored else None
            margin = scored.score - device.threshold if scored and shift is None else -math.inf
            link = self._tracker.observe(frame, device, reading, margin)
            is_unopposed = frame.verdict == "mismatch" and not link.doubts_sender
            if is_unopposed and is_channel_effect(model, frame, number):
                frame.verdict, frame.reason = "undecided", "channel_not_enrolled"
            if link.accused:
                raised += self._incidents.follow(device.key, frame.receiver, link, frame.time)
            if frame.protocol == "wirelesshart":
                raised += self._replays.observe(frame, device)
            if self.state.suspects:
                raised += self._incidents.review(frame.time)
        return raised + self._watch_majorities(frame, device)

    def _give_verdict(
        self, model: "Model", frame: Frame, number: int, scored: Scored, shift: np.ndarray | None
    ) -> None:
        threshold = model.card.devices[number].threshold
        frame.verdict, reason = judge(scored.score - threshold, scored.information)
        frame.score = None if scored.reading is None else scored.score
        if frame.verdict == "mismatch" and shift is not None:
            columns = to_columns([frame], model.columns)
            columns["impairments"] = columns["impairments"] - shift
            columns["impairment_variance"] = columns["impairment_variance"] + (0.3 * shift) ** 2
            if model.run(columns, np.array([number]), ("scores",))["scores"][0] >= threshold:
                frame.verdict, reason = "undecided", _RECEIVER_CHANGED
        if reason:
            frame.reason = reason

    def _watch_majorities(self, frame: Frame, device: Device) -> list[Event]:
        """Tells a person when the hardware witness has long had little to say of a device."""
        key = device.key
        if frame.reason == _RECEIVER_CHANGED or (frame.duplicate and frame.verdict == "undecided"):
            return []
        if self._undecided[key].begins(frame.verdict == "undecided"):
            return [
                Unverifiable(**subject(device, frame.receiver, frame.time), reason=frame.reason)
            ]
        is_unexplained = frame.verdict == "mismatch" and not any(
            link.accused for _, link in self._tracker.links(key)
        )
        if self._mismatching[key].begins(is_unexplained):
            return [Drifted(**subject(device, frame.receiver, frame.time))]
        return []
