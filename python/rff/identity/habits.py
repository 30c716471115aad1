"""How far an honest radio's carrier and path stray, as the site's own frames show.

Each habit is a histogram. A device's own counts are joined with the whole site's, and those
with a broad prior, so a witness speaks only as far as the frames seen so far bear it out.
"""

from dataclasses import dataclass, field

import numpy as np

BINS = 8
CARRIER_ROW, SCALE_ROW, TILT_ROW, POWER_ROW, ROWS = 0, 2, 3, 4, 5
"""Rows 0 and 1: the carrier's step, after a usual frame and after a jump, in standard
deviations under 0.5, 1, 2, 4, 8 and 16, or a jump; or the carrier stays
where it jumped to. Row 2: the place's noise scale changes to each
of 7 values, or stays. Row 3: a path's change in tilt over that in level, in octaves.
Row 4: a frame has the usual transmit power, or one of its own, as under power control."""
JUMP_BIN, STAYS_BIN = 6, 7
LOWEST_TILT_OCTAVE = -5
_PRIOR = np.array(
    [
        [0.3, 0.25, 0.2, 0.15, 0.07, 0.027, 0.003, 0],
        [0.1, 0.1, 0.1, 0.1, 0.05, 0.05, 0.5, 0.004],
        [0.05, 0.06, 0.06, 0.06, 0.06, 0.05, 0.03, 0.63],
        [0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.2, 0.1],
        [0.9, 0.1, 0, 0, 0, 0, 0, 0],
    ]
)
_SITE_PRIOR_FRAMES, _LINK_PRIOR_FRAMES = 10.0, 100.0
_LINK_MEMORY_FRAMES, _SITE_MEMORY_FRAMES = 600.0, 100_000.0
_TAIL_RATIO = 0.25
"""Short of a jump, a step twice as large stays at least this share as likely. Crystals differ
several times in ppm per degree, and the site's counts come mostly from its busiest senders."""


def no_counts() -> np.ndarray:
    return np.zeros((ROWS, BINS))


@dataclass
class Habits:
    """Of one device at one receiver."""

    counts: np.ndarray = field(default_factory=no_counts)
    fresh: list[list[float]] = field(default_factory=lambda: no_counts().tolist())
    """Counts that learn() has yet to take in."""
    shares: list[list[float]] = field(default_factory=list)
    tilt_ratio: float = 1.0

    @property
    def restlessness(self) -> float:
        """From 0 in a still room, to 1 where one frame in 50 starts a swing of 2 dB or more."""
        return min(50 * sum(self.shares[SCALE_ROW][STAYS_BIN - 2 : STAYS_BIN]), 1.0)

    def learn(self, site_counts: np.ndarray) -> None:
        """Adds the fresh counts here and to `site_counts`, and renews the shares."""
        fresh = np.array(self.fresh)
        self.discard_fresh()
        for counts, memory in (
            (self.counts, _LINK_MEMORY_FRAMES),
            (site_counts, _SITE_MEMORY_FRAMES),
        ):
            counts += fresh
            counts *= np.minimum(memory / (counts.sum(1, keepdims=True) + 1e-9), 1)
        site = site_counts + _SITE_PRIOR_FRAMES * _PRIOR
        own = self.counts + _LINK_PRIOR_FRAMES * site / site.sum(1, keepdims=True)
        self.shares = (own / own.sum(1, keepdims=True)).tolist()
        steps = self.shares[CARRIER_ROW]
        for place in range(1, JUMP_BIN):
            steps[place] = max(steps[place], _TAIL_RATIO * steps[place - 1])
        mean_octave = sum(place * share for place, share in enumerate(self.shares[TILT_ROW]))
        self.tilt_ratio = 2 ** (LOWEST_TILT_OCTAVE + mean_octave)

    def discard_fresh(self) -> None:
        self.fresh = [[0.0] * BINS for _ in range(ROWS)]
