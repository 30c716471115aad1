"""Fading: how the echoes from one place change as people pass and steel is moved."""

import math
from collections.abc import Sequence

import numpy as np

from ..phy import HART_CHANNELS, channel_center_hz
from .plant import Site
from .room import Place

DAY_S = 86400.0
# Fading, as rms changes of the echoes' sum against the mean amplitude of the path. These make
# levels step by about 0.3, 2 and 7 dB (median, 90%, 99%) between visits to a channel, which
# lies between the office and the laboratories of the published traces.
TREMOR, PASSER, PASSER_SIGMA = 0.035, 0.22, 0.5
SPELL_S, SPELL_SHARE = 240.0, 0.2
CHANGES_PER_DAY, _CHANGED_SHARE = 2.0, 0.1


def _complex_normal(rng: np.random.Generator, count: int) -> np.ndarray:
    return np.asarray(rng.standard_normal(2 * count).view(complex) / math.sqrt(2))


class _Spells:
    """Times when people or vehicles pass, each with a strength of its own."""

    def __init__(self, seed: Sequence[int], share: float, days: int) -> None:
        rng, time_s = np.random.default_rng(seed), 0.0
        edges_s, self._strengths = [], [0.0]
        while time_s < days * DAY_S:
            begin_s = time_s + rng.exponential(SPELL_S * (1 - share) / share)
            time_s = begin_s + rng.exponential(SPELL_S)
            edges_s += [begin_s, time_s]
            self._strengths += [PASSER * rng.lognormal(0, PASSER_SIGMA), 0.0]
        self._edges_s = np.array(edges_s)

    def strength(self, time_s: float) -> float:
        return self._strengths[int(np.searchsorted(self._edges_s, time_s))]


class Path:
    """The echoes from one place to one receiver, over time."""

    def __init__(self, site: Site, address: int, elsewhere: int, receiver: int, days: int) -> None:
        place = [site.seed, site.layout, address, elsewhere]
        self._seed = [*place, receiver]
        rng = np.random.default_rng([*self._seed, 1])
        first = Place.draw(site.room, rng)
        carriers_hz = channel_center_hz(np.array(HART_CHANNELS))
        gains = first.gains / np.sqrt(np.mean(np.abs(first.response(carriers_hz)) ** 2))
        self._delays_s, self._gains, self.changes_s = first.delays_s, [gains], []
        time_s, echo_rms = 0.0, np.sqrt(np.mean(np.abs(gains[1:]) ** 2))
        while (time_s := time_s + rng.exponential(DAY_S / CHANGES_PER_DAY)) < days * DAY_S:
            changed = np.append(False, rng.random(len(gains) - 1) < _CHANGED_SHARE)
            gains = np.where(changed, echo_rms * _complex_normal(rng, len(gains)), gains)
            self._gains.append(gains)
            self.changes_s.append(time_s)
        # Half of those who pass are near the sender, and so disturb it at every receiver.
        self._spells = [
            _Spells(seed, SPELL_SHARE / 2, days) for seed in ([*place, 0, 2], [*self._seed, 3])
        ]

    def steady(self, time_s: float) -> Place:
        """With nobody passing."""
        return Place(self._delays_s, self._gains[int(np.searchsorted(self.changes_s, time_s))])

    def at(self, time_s: float, slot: int) -> Place:
        gains = self.steady(time_s).gains.copy()
        size = math.hypot(TREMOR, *(spells.strength(time_s) for spells in self._spells))
        rng = np.random.default_rng([*self._seed, slot, 4])
        gains[1:] += size * _complex_normal(rng, len(gains) - 1) / math.sqrt(len(gains) - 1)
        return Place(self._delays_s, gains)
