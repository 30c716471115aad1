"""The accounts of one run of one receiver."""

from collections import Counter

from . import wire

_MOST_LOST = 1 << 32


class Session:
    """Its counters add up even if it is killed between two statuses, or began before we did."""

    def __init__(self, first: wire.Envelope, clock_s: float) -> None:
        self.id, self.is_live = first.session, first.live
        self.first_sent_s, self.began_s, self.heard_s = first.sent_s, clock_s, clock_s
        self.has_ended = False
        self.latest: Counter[str] = Counter()
        self._next_sequence, self._next_frame = first.sequence, first.frames_before
        self._first_frame = first.frames_before
        self._base: Counter[str] | None = None if first.sequence else Counter()
        self._losses: Counter[str] = Counter()

    def account(self, envelope: wire.Envelope, frame_count: int, clock_s: float) -> None:
        for name, gap in (
            ("messages_lost", envelope.sequence - self._next_sequence),
            ("frames_lost", envelope.frames_before - self._next_frame),
        ):
            if gap > 0:
                self._losses[name] += min(gap, _MOST_LOST)
        self._next_sequence = envelope.sequence + 1
        self._next_frame = envelope.frames_before + frame_count
        self.heard_s, self.has_ended = clock_s, envelope.kind == wire.END

    def report(self, counters: dict[str, int]) -> None:
        self.latest = Counter(counters)
        if self._base is None:
            self._base = self.latest

    def counters(self) -> Counter[str]:
        totals = self.latest.copy()
        totals.subtract(self._base or {})
        reported = totals["frames_decoded"] - totals["frames_shed"]
        unreported = max(self._next_frame - self._first_frame - reported, 0)
        totals.update(self._losses, frames_decoded=unreported, preambles=unreported)
        return totals
