"""Pools one address's verdicts into incidents."""

from collections import deque
from dataclasses import dataclass, field

from ..phy import Message

ALERT_EVIDENCE = 16.0
"""In nats. It takes at least four bursts."""
QUIET_S = 600.0
_KEPT_BURSTS = 256
_KEPT_SUSPECTS = 32
_KEPT_MATCHES = 6
_SAME_WEATHER_S = 300.0


@dataclass
class Suspicion:
    """A cumulative sum, which a genuine radio that keeps sending lowers only slowly."""

    evidence: float = 0.0
    is_open: bool = False
    since_s: float = 0.0
    latest_s: float = 0.0
    mismatches: int = 0
    matches: int = 0
    bursts: deque[Message] = field(default_factory=lambda: deque(maxlen=_KEPT_BURSTS))
    """All that the evidence rests on, so that a replay decides the same."""
    suspects: deque[Message] = field(default_factory=lambda: deque(maxlen=_KEPT_SUSPECTS))
    latest_matches: deque[Message] = field(default_factory=lambda: deque(maxlen=_KEPT_MATCHES))
    undecided_share: float = 0.0
    reported_unverifiable: bool = False

    def recent_matches(self, time_s: float) -> list[Message]:
        """Those so recent that the radio's temperature has hardly changed since."""
        return [
            frame for frame in self.latest_matches if abs(time_s - frame["time"]) < _SAME_WEATHER_S
        ]

    def add(self, frame: Message, evidence: float) -> None:
        if evidence > 0:
            if self.evidence == 0:
                self.since_s, self.mismatches, self.matches = frame["time"], 0, 0
                self.bursts.extend(self.latest_matches)
            self.latest_s = frame["time"]
            self.mismatches += 1
            self.suspects.append(frame)
        if frame["verdict"] == "match":
            self.matches += 1
            self.latest_matches.append(frame)
        # Room above the threshold keeps an incident from closing between two forgeries.
        self.evidence = min(max(self.evidence + evidence, 0.0), 2 * ALERT_EVIDENCE)
        if self.evidence > 0 and not self.is_open:
            self.bursts.append(frame)
        elif self.bursts:
            self._forget_bursts()

    def _forget_bursts(self) -> None:
        self.bursts.clear()
        self.suspects.clear()

    @property
    def is_due(self) -> bool:
        return not self.is_open and self.evidence >= ALERT_EVIDENCE

    def clear(self) -> None:
        self.evidence, self.is_open = 0.0, False
        self._forget_bursts()

    def becomes_unverifiable(self, undecided: bool) -> bool:
        """True once when most recent bursts get no verdict: a forger could hide there."""
        self.undecided_share += (undecided - self.undecided_share) / 50
        before = self.reported_unverifiable
        self.reported_unverifiable = self.undecided_share > (0.1 if before else 0.6)
        return self.reported_unverifiable and not before
