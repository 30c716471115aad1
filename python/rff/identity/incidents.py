"""Pools one address's verdicts into incidents."""

from collections import deque
from dataclasses import dataclass, field

from ..messages import Frame
from .card import Pooling

ALERT_EVIDENCE = 16.0
"""In nats. It takes at least four bursts."""
QUIET_S = 600.0
_KEPT_BURSTS = 256
_KEPT_SUSPECTS = 32
# Doubt grows from scores that are merely low.
_DOUBTFUL_MARGIN = 1.25
_DOUBT = Pooling(0.15, 2.5, 4.5, 0.0)
_ENOUGH_DOUBT = 3.0


def _bounded(total: float) -> float:
    """Room above the threshold keeps an incident from closing between two forgeries."""
    return min(max(total, 0.0), 2 * ALERT_EVIDENCE)


@dataclass
class Majority:
    share: float = 0.0
    holds: bool = False

    def begins(self, vote: bool) -> bool:
        """True once when most of the last 50 or so votes are, and again only after few were."""
        self.share += (vote - self.share) / 50
        before, self.holds = self.holds, self.share > (0.1 if self.holds else 0.6)
        return self.holds and not before


@dataclass
class Suspicion:
    """Cumulative sums, which a genuine radio that keeps sending lowers only slowly."""

    evidence: float = 0.0
    doubt: float = 0.0
    """Says when the bursts are worth looking at together."""
    is_open: bool = False
    since_s: float = 0.0
    latest_s: float = 0.0
    mismatches: int = 0
    bursts: deque[Frame] = field(default_factory=lambda: deque(maxlen=_KEPT_BURSTS))
    """All that the sums rest on, so that a replay decides the same."""
    suspects: deque[Frame] = field(default_factory=lambda: deque(maxlen=_KEPT_SUSPECTS))
    clear_matches: deque[Frame] = field(default_factory=lambda: deque(maxlen=4))
    """A close stranger's bursts may match too, but narrowly."""
    undecided: Majority = field(default_factory=Majority)
    mismatching: Majority = field(default_factory=Majority)

    def add(self, frame: Frame, evidence: float, margin: float | None) -> bool:
        """Returns whether to look for a group. A model that cannot pool gives no margin."""
        if evidence > 0:
            if self.evidence == 0:
                self.since_s, self.mismatches = frame.time, 0
            self.latest_s = frame.time
            self.mismatches += 1
            self.suspects.append(frame)
        self.evidence = _bounded(self.evidence + evidence)
        doubt = 0.0 if margin is None else _DOUBT.evidence(margin - _DOUBTFUL_MARGIN)
        self.doubt = _bounded(self.doubt + doubt)
        if frame.verdict == "match" and doubt <= 0:
            self.clear_matches.append(frame)
        if self.evidence == 0:
            self.suspects.clear()
        if self.evidence > 0 or self.doubt > 0:
            self.bursts.append(frame)
        else:
            self.bursts.clear()
        return doubt > 0 and self.doubt > _ENOUGH_DOUBT and self.evidence < ALERT_EVIDENCE

    def convict(self, group: list[Frame]) -> None:
        """These bursts together are evidence enough."""
        if self.is_open:
            self.mismatches += sum(frame.time > self.latest_s for frame in group)
        else:
            self.since_s, self.mismatches = group[0].time, len(group)
            self.suspects = deque(group, _KEPT_SUSPECTS)
        self.evidence, self.latest_s = ALERT_EVIDENCE, max(self.latest_s, group[-1].time)

    @property
    def genuine_still_heard(self) -> bool:
        suspected = set(map(id, self.suspects))
        return any(f.time >= self.since_s and id(f) not in suspected for f in self.clear_matches)

    @property
    def is_due(self) -> bool:
        return not self.is_open and self.evidence >= ALERT_EVIDENCE

    def clear(self) -> None:
        self.evidence, self.doubt, self.is_open = 0.0, 0.0, False
        self.bursts.clear()
        self.suspects.clear()
