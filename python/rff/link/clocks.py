"""Ties a radio's clock to its PC's, and a receiver's to the verifier's."""

import statistics
from collections import deque

_TIME_CONSTANT_S = 1800.0
_MOST_SLEW = 60e-6
"""The slot clock witness allows 100 ppm."""
_WINDOW_S = 1.5
_FEWEST_READINGS = 3
_MOST_LEAD_S = 0.5
"""A lag may be a backlog, but nothing arrives before it is sent."""


class ClockFollower:
    """Finds the `offset_s` that turns a distant clock's times into ours.

    Each reading is the offset plus a delay that is never negative, so the least of a window is
    taken. An error over `step_s` is removed at once. A smaller one decays with a time constant of
    half an hour, which leaves 36 ms of a 20 ppm crystal.
    """

    def __init__(self, step_s: float) -> None:
        self.offset_s = 0.0
        self._step_s = step_s
        self._began_s: float | None = None
        self._lags_s: list[float] = []
        self._rate = self._clock_s = 0.0

    def observe(self, lag_s: float, clock_s: float) -> bool:
        """Takes our time less theirs, at the monotonic time `clock_s`. True after a step."""
        self.offset_s += self._rate * min(clock_s - self._clock_s, _WINDOW_S)
        self._clock_s = clock_s
        # No delay explains a time from the future, or one that is days old.
        if self._began_s is None and not -self._step_s < lag_s < 86400:
            self.offset_s, self._began_s = lag_s, clock_s
            return True
        if not self._lags_s:
            self._began_s = clock_s
        self._lags_s.append(lag_s)
        assert self._began_s is not None
        if clock_s - self._began_s < _WINDOW_S or len(self._lags_s) < _FEWEST_READINGS:
            return False
        error_s, latest_error_s = min(self._lags_s) - self.offset_s, lag_s - self.offset_s
        self._lags_s.clear()
        if -min(self._step_s, _MOST_LEAD_S) <= error_s <= self._step_s:
            self._rate = max(-_MOST_SLEW, min(error_s / _TIME_CONSTANT_S, _MOST_SLEW))
        elif abs(latest_error_s - error_s) < self._step_s:  # else a backlog is still changing
            self.offset_s += error_s
            return True
        return False

    def shift(self, step_s: float) -> None:
        """Our own clock has been set forward by so much."""
        self.offset_s += step_s
        self._lags_s = [lag_s + step_s for lag_s in self._lags_s]


class CommonFrames:
    """How far a receiver's times are from another's, going by the frames that both have heard."""

    def __init__(self, tolerance_s: float) -> None:
        self._tolerance_s = tolerance_s
        self._leads_s: deque[float] = deque(maxlen=5)

    @property
    def is_aligned(self) -> bool:
        return sum(abs(lead_s) <= self._tolerance_s for lead_s in self._leads_s) >= 3

    def observe(self, lead_s: float) -> float:
        """Returns the skew once five frames in a row agree on one, and otherwise 0."""
        leads_s = self._leads_s
        leads_s.append(lead_s)
        if len(leads_s) < 5 or abs(lead_s) <= self._tolerance_s:
            return 0.0
        if max(leads_s) - min(leads_s) > 0.01:
            return 0.0
        skew_s = statistics.median(leads_s)
        leads_s.clear()
        return skew_s
