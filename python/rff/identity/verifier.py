"""From frames to verdicts and alerts."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..messages import Event, Frame, from_fields
from ..protocol.claims import Identity
from .common_shift import CommonShift
from .incidents import ALERT_EVIDENCE, QUIET_S, Suspicion
from .inputs import to_columns
from .newcomers import Newcomers
from .priors import PRIOR
from .residuals import Shift
from .senders import FEWEST_BURSTS, strangest_group
from .verdicts import flaw, judge, out_of_range

if TYPE_CHECKING:
    from .model import Model

VERDICTS = ("match", "mismatch", "undecided", "unenrolled", "anonymous")
_MOST_HELD_BURSTS = 12
_NOTABLE_SIGMA = 3.0
_CLEAR_MARGIN = 1.0


class Verifier:
    """Gives the same events however the frames are batched. `model` may be None."""

    def __init__(
        self, model: "Model | None", allow_simulated: bool = False, keep_evidence: Any = None
    ) -> None:
        self.counters = Counter(dict.fromkeys(("frames", *VERDICTS), 0))
        self._allow_simulated = allow_simulated
        self._suspicions: dict[Identity, Suspicion] = defaultdict(Suspicion)
        self._keep = keep_evidence
        self.use(model)

    def use(self, model: "Model | None", time_s: float = 0) -> list[Any]:
        """Changes the model. Incidents stay open until the new model's verdicts close them."""
        self._model: Any = model
        self.model = model
        self._index = model.index if model else {}
        self._shifts: dict[str, CommonShift] = defaultdict(CommonShift)
        self._newcomers = Newcomers()
        for identity in self._suspicions.keys() - self._index.keys():
            del self._suspicions[identity]
        return []

    def process(self, frames: Sequence[Frame]) -> list[Frame]:
        """Each frame as a `frame` event, followed by any alert that it completes."""
        devices = [self._screen(frame) for frame in frames]
        judged: list[tuple[Frame, Any]] = [
            (f, n) for f, n in zip(frames, devices, strict=True) if f.verdict is None
        ]
        results = iter(
            self._score([f for f, _ in judged], [n for _, n in judged]) if judged else ()
        )
        events = []
        for frame, device in zip(frames, devices, strict=True):
            events.append(frame)
            if device is not None:
                if frame.verdict is None:
                    events += self._weigh(frame, device, *next(results))
                events += self._watch_majorities(frame)
            elif self._model and frame.source:
                events += self._recognise(frame)
            self.counters[frame.verdict] += 1
        self.counters["frames"] += len(frames)
        return events

    def advance(self, time_s: float, last: bool = False) -> list[Frame]:
        """Closes the incidents that have been quiet for long."""
        return [
            self._close(identity, time_s, "quiet")
            for identity, suspicion in self._suspicions.items()
            if suspicion.is_open and time_s - suspicion.latest_s > QUIET_S
        ]

    def _watch_majorities(self, frame: Frame) -> list[Frame]:
        """A forger could hide among undecided bursts, or within what drift might explain."""
        suspicion = self._suspicions[Identity(frame.network, frame.source)]
        if suspicion.undecided.begins(frame.verdict == "undecided"):
            return [self._event("alert", "unverifiable", frame, reason=frame.reason)]
        if suspicion.mismatching.begins(frame.verdict == "mismatch" and not suspicion.is_open):
            return [self._event("notice", "drifted", frame)]
        return []

    def _obstacle(self, frame: Frame) -> str | None:
        card = self._model.card
        if card.origin == "simulated" and not (frame.simulated or self._allow_simulated):
            return "simulated_model"
        if any(getattr(frame, name) is None for name in self._model.columns - {"psdu_bytes"}):
            return "missing_input"
        return flaw(frame) or out_of_range(frame, card)

    def _screen(self, frame: Frame) -> int | None:
        """Gives every verdict that needs no score, and returns the claimed device's number."""
        frame.verdict, frame.score = None, None
        device = self._index.get(Identity(frame.network, frame.source))
        if device is None:
            frame.verdict = "unenrolled" if frame.source else "anonymous"
            return None
        if tag := self._model.card.devices[device].tag:
            frame.tag = tag
        if reason := self._obstacle(frame):
            frame.verdict, frame.reason = "undecided", reason
        return int(device)

    def _score(self, frames: Sequence[Frame], devices: Sequence[int]) -> list[tuple[float, float]]:
        """Each frame's score and information."""
        results = self._model.run(to_columns(frames, self._model.columns), np.array(devices))
        information = results.get("information", np.full(len(frames), math.inf))
        return list(zip(results["scores"].tolist(), information.tolist(), strict=True))

    def _rescore(self, frame: Frame, device: int, shift: Shift | None, forgiving: bool) -> float:
        columns = to_columns([frame], self._model.columns)
        shifted = shift.removed_from(columns) if shift else columns
        return float(self._model.run(shifted, np.array([device]), 1, forgiving)["scores"][0])

    def _weigh(self, frame: Frame, device: int, score: float, information: float) -> list[Frame]:
        model = self._model
        threshold = model.card.devices[device].threshold
        common = self._shifts[frame.receiver]
        verdict, reason = judge(score - threshold, information)
        frame.score = score if math.isfinite(score) else None
        if verdict == "mismatch" and common.shift:
            score = max(score, self._rescore(frame, device, common.shift, forgiving=False))
            if score >= threshold:
                verdict, reason = "undecided", "receiver_changed"
        frame.verdict = verdict
        if reason:
            frame.reason = reason
            return []

        common.observe(device, frame)
        identity = Identity(frame.network, frame.source)
        suspicion = self._suspicions[identity]
        forgiving = score
        if model.can_pool and score < threshold - model.card.pooling.slack:
            # Drift repeats in every burst, so a sum would make an alert of even a little.
            forgiving = max(score, self._rescore(frame, device, common.shift, forgiving=True))
        evidence = model.card.pooling.evidence(forgiving - threshold)
        doubtful = suspicion.add(frame, evidence, score - threshold if model.can_pool else None)
        if doubtful and len(suspicion.bursts) >= FEWEST_BURSTS:
            group = strangest_group(model, device, list(suspicion.bursts), common.shift)
            if group.evidence >= ALERT_EVIDENCE:
                suspicion.convict(group.frames)
        if suspicion.is_open and suspicion.evidence == 0:
            return [self._close(identity, frame.time, "matches_again")]
        return self._raise_alert(frame, device, suspicion, common) if suspicion.is_due else []

    def _raise_alert(
        self, frame: Frame, device: int, suspicion: Suspicion, common: CommonShift
    ) -> list[Frame]:
        bursts = list(suspicion.suspects)
        answer, shift = common.test(self._model, device, bursts)
        if answer == "perhaps" and suspicion.mismatches < _MOST_HELD_BURSTS:
            return []
        columns = to_columns(bursts, self._model.columns)
        differs = _differences(self._model.run(columns, np.full(len(bursts), device)))
        if answer == "yes":
            known_already, common.shift = common.shift is not None, shift
            for other in self._suspicions.values():
                if not other.is_open:
                    other.clear()
            alert = self._event("alert", "receiver_changed", frame, differs=differs)
            alert.network = alert.source = alert.tag = None
            return [] if known_already else [alert]

        suspicion.is_open = True
        resembled = self._resembled(bursts)
        alerts = [
            self._event(
                "alert",
                "identity_mismatch",
                frame,
                since=suspicion.since_s,
                mismatches=suspicion.mismatches,
                genuine_still_heard=suspicion.genuine_still_heard,
                differs=differs,
                resembles=self._describe(None if resembled == device else resembled),
                samples=[burst.sample for burst in bursts],
            )
        ]
        if self._keep:
            self._keep(alerts[0], list(suspicion.bursts), self._model)
        return alerts

    def _close(self, identity: Identity, time_s: float, reason: str) -> Frame:
        suspicion = self._suspicions[identity]
        suspicion.clear()
        subject = Event(time=time_s, **identity._asdict())
        subject.tag = self._model.card.devices[self._index[identity]].tag
        return self._event(
            "notice", "incident_closed", subject,
            since=suspicion.since_s, mismatches=suspicion.mismatches, reason=reason,
        )  # fmt: skip

    def _resembled(self, frames: Sequence[Frame]) -> int | None:
        """The enrolled radio that these bursts fit best, if they match it."""
        results = self._model.run(to_columns(frames, self._model.columns))
        best = int(np.argmax(np.median(results.get("fit", results["scores"]), axis=0)))
        margin = np.median(results["scores"][:, best]) - self._model.card.devices[best].threshold
        information = math.inf
        if "information" in results:
            # Among many devices, one is bound to pass narrowly.
            margin -= _CLEAR_MARGIN
            information = np.median(results["information"][:, best])
        return best if judge(float(margin), float(information))[0] == "match" else None

    def _recognise(self, frame: Frame) -> list[Frame]:
        identity = Identity(frame.network, frame.source)
        # A classifier names one of its own devices for any stranger.
        open_set = "information" in self._model.outputs
        # A clipped burst is judged so loosely that it passes for its whole make.
        unfit = frame.clipped or self._obstacle(frame)
        if not open_set or unfit or self._newcomers.is_settled(identity):
            return []
        device = self._newcomers.vote(identity, self._resembled([frame]), frame.time)
        if device is None:
            return []
        return [
            self._event("alert", "known_radio_new_address", frame, resembles=self._describe(device))
        ]

    def _describe(self, device: int | None) -> Frame | None:
        if device is None:
            return None
        enrolled = self._model.card.devices[device]
        return {"network": enrolled.network, "source": enrolled.source, "tag": enrolled.tag}

    @staticmethod
    def _event(event: str, kind: str, subject: Frame, **details: object) -> Frame:
        named = {key: getattr(subject, key) for key in ("network", "source", "tag", "receiver")}
        return from_fields({"event": event, "time": subject.time, "kind": kind, **named, **details})


def _differences(results: dict[str, np.ndarray]) -> dict[str, float]:
    """The groups of impairments that stand out, in standard deviations, largest first."""
    if "residuals" not in results:
        return {}
    sigmas = np.abs(np.median(results["residuals"] / np.sqrt(results["tolerances"]), axis=0))
    worst: dict[str, float] = {}
    for term in np.argsort(-sigmas):
        if not worst or sigmas[term] >= _NOTABLE_SIGMA:
            worst.setdefault(str(PRIOR.label[term]), round(float(sigmas[term]), 1))
    return worst
