"""The hypothesis that a second sender began under an address at one particular frame."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from . import crystal, hardware, place
from .gains import Gain
from .habits import CARRIER_ROW
from .hardware import log_add
from .parameters import Parameters

if TYPE_CHECKING:
    from .link import Link, Observation

HARDWARE, CRYSTAL, PLACE = range(3)
WITNESSES = ("hardware", "crystal", "place")
_LOG_HALF = math.log(0.5)
_LOG_UNSTEADY = math.log(1 / 9)
"""One frame in ten may be like a new sender's."""
_BRIEF_S, _BRIEF_NATS = 60.0, 5.0
"""A vehicle can mask a path for this long, so a briefer move needs this much more."""
_LOG_CHANGES_PER_MOVE = math.log(20)
"""Lasting changes as large as a move are this much more common than moves."""
_OVERLAP_NATS = math.log(1e9)
"""One radio is taken to seem to overlap itself once in so many frames."""
_KEPT_FRAMES = 32
_LIFE_FRAMES = 64
_SURE_NATS = 3.0
_CLEARED_NATS = -6.0
"""Below this the hardware is taken to be the enrolled radio's, and is weighed no further."""


def _softplus(nats: float) -> float:
    return log_add(0.0, nats)


def opening_nats(ratios: list[float]) -> float:
    """For each witness the sender differs, or has copied it, with probability 1/2 each:
    sum of log(1/2 + exp(ratio) / 2). So no witness takes away more than 0.69 nats."""
    return sum(_softplus(ratio) + _LOG_HALF for ratio in ratios)


@dataclass
class Rival:
    """Evidence is in nats: the log of a likelihood ratio against the honest hypothesis."""

    since_s: float
    interval_s: float
    """The link's mean time between frames; the prior weight of this onset is in proportion."""
    witness_nats: list[float]
    """By witness, that the sender differs in it."""
    instead_nats: float
    """That every frame since the onset is the second sender's."""
    beside_nats: float
    """That some share of them is, with the share learned as they come."""

    carrier: crystal.Carrier
    other_hardware: hardware.OtherHardware | None
    gains: dict[int, Gain]
    level_sum_db: float
    level_count: int
    genuine_carrier: crystal.Carrier | None
    genuine_scales: list[float]
    """The genuine radio's crystal and place as of its own last frame."""

    genuine_hardware: hardware.HardwareTrack | None = None
    """The track as it was before the onset."""
    crystal_step_ppm: float = 0.0
    later_frames: int = 0
    own_frames: int = 1
    times_s: list[float] = field(default_factory=list)
    """Of the latest frames that are taken to be the second sender's."""
    genuine_gains: dict[int, Gain] = field(default_factory=dict)
    """Of channels whose last frame was taken to be the genuine radio's."""
    genuine_frames: int = 0
    genuine_streak: int = 0
    own_streak: int = 0
    genuine_s: float | None = None
    """When the genuine radio was last recognised."""
    genuine_run: int = 0
    """Frames since the last that was surely the second sender's."""
    took_last: bool = True
    overlap_nats: float = 0.0

    @classmethod
    def starting(cls, link: "Link", seen: "Observation") -> "Rival":
        nats, anchor = opening_nats(seen.opening), link.crystal.anchor
        other = None
        if seen.innovation and seen.hardware and link.hardware:
            other = hardware.OtherHardware.after(
                seen.innovation, link.hardware, seen.hardware.spreads
            )
        reading = seen.place
        return cls(
            seen.time_s, link.interval_s, list(seen.opening), nats, nats, seen.carrier, other,
            {reading.channel: reading.gain} if reading else {},
            reading.gain.level_db if reading else 0.0, int(reading is not None),
            anchor, link.place.scales,
            genuine_hardware=link.hardware and link.hardware.copy(),
            crystal_step_ppm=seen.carrier.ppm - anchor.ppm if anchor else 0.0,
            times_s=[seen.time_s], genuine_s=link.time_s,
        )  # fmt: skip

    @property
    def nats(self) -> float:
        return max(self.instead_nats, self.beside_nats)

    @property
    def is_alive(self) -> bool:
        """The longer the genuine radio alone sends, the more each forgery would have to show."""
        least_nats = 1.5 * math.log(max(self.genuine_run / 3, 1)) - 1.5
        return self.nats > least_nats and self.own_frames < _LIFE_FRAMES

    @property
    def is_instead(self) -> bool:
        return self.instead_nats >= self.beside_nats

    def differs(self, witness: int) -> bool:
        return self.witness_nats[witness] > 0

    def _log_same_radio(self) -> float:
        """log P(neither hardware nor crystal differs)."""
        return -_softplus(self.witness_nats[HARDWARE]) - _softplus(self.witness_nats[CRYSTAL])

    @property
    def doubts_hardware(self) -> bool:
        return self.witness_nats[HARDWARE] > _CLEARED_NATS

    @property
    def is_same_radio(self) -> bool:
        return self._log_same_radio() > 3 * _LOG_HALF

    def moved_log_odds(self, parameters: Parameters, further_nats: float = 0.0) -> float:
        """Of the enrolled radio in another place, against honest."""
        prior = math.log(self.interval_s * parameters.moves_per_s)
        elsewhere = -_softplus(-self.witness_nats[PLACE])
        return prior + self.instead_nats + further_nats + self._log_same_radio() + elsewhere

    def elsewhere_log_odds(self, parameters: Parameters, further_nats: float = 0.0) -> float:
        """Of any radio in another place, by the place witness alone."""
        prior = math.log(self.interval_s * parameters.moves_per_s)
        prior -= _BRIEF_NATS * (abs(self.times_s[-1] - self.since_s) < _BRIEF_S)
        return prior + min(self.witness_nats[PLACE] + _LOG_HALF, self.instead_nats) + further_nats

    def attack_log_odds(self, parameters: Parameters, further_nats: float = 0.0) -> float:
        """Of another radio, beside or instead, against honest or moved. It alerts at 0."""
        prior = math.log(self.interval_s * parameters.attacks_per_s / 2)
        other_radio = math.log(-math.expm1(self._log_same_radio()) + 1e-300)
        nats = log_add(self.beside_nats, self.instead_nats + other_radio) + further_nats
        changed = self.moved_log_odds(parameters, further_nats) + _LOG_CHANGES_PER_MOVE
        return prior + nats - _softplus(changed)

    def _ratios(self, link: "Link", seen: "Observation", parameters: Parameters) -> list[float]:
        """By witness, log p(frame | this sender, who differs) / p(frame | honest)."""
        ratios = list(seen.opening)
        if not self.doubts_hardware:
            ratios[HARDWARE] = 0.0
        elif self.other_hardware and seen.innovation and seen.hardware:
            own = self.other_hardware.log_density(
                seen.innovation, seen.hardware.spreads, parameters
            )
            # The longer this sender alone is heard, the closer the honest track has come to it.
            drawn = 0.0 if self is link.accused else self.own_streak / (self.own_streak + 3)
            own = log_add(own - seen.innovation.honest, ratios[HARDWARE] + _LOG_UNSTEADY)
            ratios[HARDWARE] = log_add(own + math.log(0.9 * (1 - drawn)), math.log(drawn + 1e-300))
        if seen.crystal_density:
            own = crystal.step_density(
                self.carrier, seen.carrier, link.habits, CARRIER_ROW, parameters
            )[0]
            # A sender may also change its carrier on purpose, from frame to frame.
            own = 0.9 * own + 0.1 * math.exp(ratios[CRYSTAL]) * seen.crystal_density
            ratios[CRYSTAL] = math.log(own / seen.crystal_density)
        if seen.place_density:
            ratios[PLACE] = self._place_ratio(link, seen, self.gains)
        return ratios

    def _place_ratio(self, link: "Link", seen: "Observation", gains: dict[int, Gain]) -> float:
        assert seen.place and seen.place_fit
        track = link.place
        mean_db = (self.level_sum_db + 12 * track.mean_db) / (self.level_count + 12)
        has_tilt = not math.isnan(seen.place_fit.deviation.slope)
        own = track.elsewhere_density(seen.place.gain, has_tilt, mean_db)
        if earlier := gains.get(seen.place.channel):
            own = 0.1 * own + 0.9 * track.repeat_density(seen.place.gain, earlier, link.habits)
            if not has_tilt or seen.place_fit.own_power > 0.5:
                # Real levels do take turns between values; only a tilt shows a second path.
                own = min(own, seen.place_density)
        return math.log(own / seen.place_density)

    def _second_nats(self, ratios: list[float]) -> float:
        return sum(
            _softplus(nats + ratio) - _softplus(nats)
            for nats, ratio in zip(self.witness_nats, ratios, strict=True)
        )

    def _genuine_joint(self, link: "Link", fit: place.Fit) -> list[float]:
        return list(
            map(float.__mul__, place.predicted(self.genuine_scales, link.habits), fit.by_scale)
        )

    def _genuine_ratio(self, link: "Link", seen: "Observation", parameters: Parameters) -> float:
        """log p(frame | the genuine radio, without the other's frames) / p(frame | honest)."""
        nats = 0.0
        if self.genuine_streak > 2:  # by now the honest tracks have forgotten the other's frames
            return nats
        if seen.crystal_density and self.genuine_carrier and self.differs(CRYSTAL):
            own = crystal.step_density(
                self.genuine_carrier, seen.carrier, link.habits, CARRIER_ROW, parameters
            )
            nats += math.log(own[0] / seen.crystal_density)
        if seen.place_density and seen.place_fit and self.differs(PLACE):
            density = sum(self._genuine_joint(link, seen.place_fit))
            nats += math.log(density / seen.place_density + 1e-300)
        return nats

    def weigh(self, link: "Link", seen: "Observation", parameters: Parameters) -> None:
        ratios = self._ratios(link, seen, parameters)
        second = alone = self._second_nats(ratios)
        if seen.place and seen.place_density and seen.place.channel in self.genuine_gains:
            alone = self._second_nats(
                [*ratios[:PLACE], self._place_ratio(link, seen, self.genuine_gains)]
            )
        share = (self.own_frames - 0.5) / (self.later_frames + 1)  # Krichevsky and Trofimov's
        as_second = math.log(share) + second
        as_genuine = math.log(1 - share) + self._genuine_ratio(link, seen, parameters)
        self.instead_nats += alone
        self.beside_nats += log_add(as_second, as_genuine)
        self.later_frames += 1
        self.took_last = as_second > as_genuine
        self.genuine_run = 0 if as_second > as_genuine + _SURE_NATS else self.genuine_run + 1
        self.genuine_streak = 0 if self.took_last else self.genuine_streak + 1
        self.own_streak = self.own_streak + 1 if self.took_last else 0
        if self.took_last:
            self._take(seen, ratios, link, parameters)
            return
        self.genuine_frames += as_genuine > as_second + _SURE_NATS / 2
        self.genuine_carrier, self.genuine_s = seen.carrier, seen.time_s
        if seen.place and seen.place_fit:
            self.genuine_gains[seen.place.channel] = seen.place.gain
            joint = self._genuine_joint(link, seen.place_fit)
            total = sum(joint) + 1e-300
            self.genuine_scales = [part / total for part in joint]

    def weigh_overlap(self) -> None:
        """After two frames at once, of which one must be a second sender's."""
        self.overlap_nats += _OVERLAP_NATS
        self.beside_nats = self.nats + _OVERLAP_NATS
        self.genuine_frames += 1
        self.genuine_run = 0

    def _take(
        self, seen: "Observation", ratios: list[float], link: "Link", parameters: Parameters
    ) -> None:
        self.own_frames += 1
        self.times_s = [*self.times_s[1 - _KEPT_FRAMES :], seen.time_s]
        self.witness_nats = [sum(pair) for pair in zip(self.witness_nats, ratios, strict=True)]
        self.carrier = seen.carrier
        if self.doubts_hardware and seen.innovation and seen.hardware and link.hardware:
            spreads = seen.hardware.spreads
            if self.other_hardware:
                self.other_hardware.follow(seen.innovation, spreads)
            else:
                self.other_hardware = hardware.OtherHardware.after(
                    seen.innovation, link.hardware, spreads
                )
        if seen.place:
            self.gains[seen.place.channel] = seen.place.gain
            self.genuine_gains.pop(seen.place.channel, None)
            self.level_sum_db += seen.place.gain.level_db
            self.level_count += 1
