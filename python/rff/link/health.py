"""What one receiver's counters say about it."""

from collections import Counter, deque

from ..messages import Status

_WINDOW_S = 10.0
_LEAST_COVERAGE = 0.9
ADVICE = {
    "no_samples": "no samples arrive, or all are zero; check the radio and its cable",
    "swapped_iq": "preambles arrive mirrored; I and Q are swapped",
    "clipping": "the input clips; lower the gain",
    "bad_fcs": "preambles are found but their frames fail the FCS; too weak, or interference",
    "noise_only": "no 802.15.4 signal is heard; check antenna, gain, rate and centre frequency",
}


def diagnose(counts: Counter[str], level_dbfs: float) -> str:
    """Why there were no frames in the span that `counts` covers, or "ok"."""
    if counts["frames_decoded"]:
        return "ok"
    if not counts["samples"] or level_dbfs < -250:
        return "no_samples"
    if counts["mirrored_preambles"]:
        return "swapped_iq"
    if counts["samples_clipped"] > 0.01 * counts["samples"]:
        return "clipping"
    return "bad_fcs" if counts["bad_fcs"] else "noise_only"


class Health:
    def __init__(self) -> None:
        self.state = "ok"
        self.coverage = 1.0
        self._recent: deque[tuple[float, Counter[str]]] = deque()

    def update(self, status: Status, clock_s: float) -> bool:
        """Takes a status that arrived at `clock_s`. True if samples have begun to go missing."""
        counts: Counter[str] = Counter(status.counters)
        window = _WINDOW_S * status.input_rate_hz
        self._recent.append((clock_s, counts))
        if status.last:
            self.state = diagnose(counts, status.level_dbfs)
            return False
        then_s, before = self._recent[0]
        if counts["samples"] - before["samples"] < window and len(self._recent) < 64:
            return False
        self._recent.popleft()
        counts = counts - before
        self.state = diagnose(counts, status.level_dbfs)
        if not status.live:
            return False
        was_covered = self.coverage >= _LEAST_COVERAGE
        expected = max(clock_s - then_s, 1e-3) * status.input_rate_hz
        coverage = min(counts["samples"] / expected, 1.0)
        # Hysteresis: reported under 90%, and again only after it has passed 95%.
        if was_covered or coverage > (1 + _LEAST_COVERAGE) / 2:
            self.coverage = coverage
        return was_covered and coverage < _LEAST_COVERAGE
