"""What one receiver's counters say about it."""

from collections import Counter, deque

from ..messages import Status

_WINDOW_S = 10.0
_LEAST_COVERAGE = 0.9
_FIRST_WAIT_S, _FEWEST_HEARINGS = 300.0, 4
ADVICE = {
    "no_samples": "no samples arrive, or all are zero; check the radio and its cable",
    "swapped_iq": "preambles arrive mirrored; I and Q are swapped (for a recording: --swap-iq)",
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
        """Takes a status that arrived at `clock_s`. True while samples are going missing."""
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
        expected = max(clock_s - then_s, 1e-3) * status.input_rate_hz
        self.coverage = min(counts["samples"] / expected, 1.0)
        return self.coverage < _LEAST_COVERAGE


class FrameHabit:
    """How long a receiver may go without a frame. Times count the signal that it has delivered."""

    def __init__(self) -> None:
        self.quiet_s = 0.0
        self._listened_s = self._longest_s = 0.0
        self._hearings = 0

    def is_overdue(self, listened_s: float, has_frames: bool) -> bool:
        """After 20 mean gaps (a Poisson process outlasts that once in 5e8) and 3 longest."""
        self.quiet_s += listened_s
        if has_frames:
            self._listened_s += self.quiet_s
            self._hearings += 1
            # An outage must not pass for a habit.
            self._longest_s = max(0.999 * self._longest_s, min(self.quiet_s, _FIRST_WAIT_S))
            self.quiet_s = 0.0
        if self._hearings < _FEWEST_HEARINGS:
            return self.quiet_s > _FIRST_WAIT_S
        mean_s = self._listened_s / self._hearings
        return self.quiet_s > max(_WINDOW_S, 20 * mean_s, 3 * self._longest_s)
