"""The place witness: a link's profile over the channels, and how honest frames stray from it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from .gains import NEPERS_PER_DB, Deviation, Gain, PlaceReading, amplitude_of
from .habits import BINS, LOWEST_TILT_OCTAVE, POWER_ROW, SCALE_ROW, STAYS_BIN, TILT_ROW, Habits
from .parameters import DAY_S

_SCALES = tuple(sigma**2 for sigma in (0.005, 0.012, 0.027, 0.06, 0.12, 0.22, 0.4))
"""Variances of a; from a still room, at 0.04 dB, to one in which little of the profile holds."""
_LASTING_SHARE, _SURELY_LASTING = 0.005, 0.995
"""The least and greatest belief that a disturbance is for good, as when steel is moved."""
_TWICE = tuple(2 * variance for variance in _SCALES)
_RARE_OWN_POWER = 0.02
_CHANGE_SCALES = [0.02, 0.1, 0.2, 0.2, 0.13, 0.12, 0.15, 0.08]
"""Shares of the five largest scales, and of the three largest with twice the slope."""
_AGEING = 0.004**2
"""Added to a channel's variance at each visit."""
_POWER_STEP_DB, _POWER_STEPS_PER_DAY = 9.0, 1.0
_ADOPTED_SHARE = 0.99
_UNSETTLED = tuple(1 / len(_SCALES) for _ in _SCALES)


def _dot(first: list[float] | tuple[float, ...], second: list[float]) -> float:
    return sum(map(float.__mul__, first, second)) + 1e-300


def _posterior(prior: list[float], densities: list[float]) -> list[float]:
    total = _dot(prior, densities)
    return [share * density / total for share, density in zip(prior, densities, strict=True)]


def _logistic(value: float, sigma: float) -> float:
    scale = 0.55 * sigma
    tail = math.exp(-abs(value) / scale)
    return tail / (scale * (1 + tail) ** 2)


def predicted(scales: list[float], habits: Habits) -> list[float]:
    """One step of the hidden Markov chain: the scale stays, or is drawn anew."""
    shares = habits.shares[SCALE_ROW]
    stays = shares[STAYS_BIN]
    return [stays * now + anew for now, anew in zip(scales, shares, strict=False)]


def usual_scales(habits: Habits) -> list[float]:
    shares = habits.shares[SCALE_ROW]
    return [share / (1 - shares[STAYS_BIN]) for share in shares[:STAYS_BIN]]


@dataclass
class PowerStep:
    """The honest hypothesis that transmit power or receiver gain stepped, on all channels."""

    share: float
    step_db: float
    frames: int = 1


class Fit(NamedTuple):
    """A frame under the honest hypothesis, whose three branches `density` adds up."""

    density: float
    deviation: Deviation
    by_scale: list[float]
    """Its densities about the profile."""
    by_change: list[float]
    passing: float
    lasting: float
    stepped: float
    repeated: float
    """The part of the density in which the frame repeats its channel's last visit."""
    own_power: float
    """The posterior that the frame was sent at a power of its own."""


@dataclass
class PlaceTrack:
    profile: dict[int, Gain] = field(default_factory=dict)
    scales: list[float] = field(default_factory=lambda: list(_UNSETTLED))
    """The posterior of the present noise scale."""
    last: dict[int, Gain] = field(default_factory=dict)
    """The last visit to each channel."""
    disturbed: dict[int, int] = field(default_factory=dict)
    """Channels whose last visit was far from the profile, and how often that has repeated."""
    lasting_share: float = _LASTING_SHARE
    """The posterior that echoes have changed for good, so that visits repeat the last ones."""
    change_scales: list[float] = field(default_factory=list)
    """The posterior of that change's size, once it is likely."""
    lasting_visits: list[int] = field(default_factory=list)
    """The channels visited since that became likely."""
    step: PowerStep | None = None
    recent_own_power: float = 0.0
    """The share of the last few frames that kept their tilt, but had a power of their own."""
    mean_db: float = 0.0
    spread_db: float = 4.0
    slope_spread: float = 0.1

    def summarise(self) -> None:
        """Renews what the profile says of any place on this site."""
        if not (gains := list(self.profile.values())):
            return
        self.mean_db = sum(gain.level_db for gain in gains) / len(gains)
        squares = sum((gain.level_db - self.mean_db) ** 2 for gain in gains)
        self.spread_db = math.sqrt((squares + 6 * 4.0**2) / (len(gains) + 5))
        slopes = [u * u for gain in gains if not math.isnan(u := self._coordinates(gain)[1])]
        self.slope_spread = math.sqrt((sum(slopes) + 0.1**2) / (len(slopes) + 1))

    def unsettle(self) -> None:
        """After a long gap."""
        self.scales = list(_UNSETTLED)

    def _coordinates(self, gain: Gain) -> tuple[float, float]:
        amplitude = amplitude_of(gain.level_db - self.mean_db)
        # The tilt compares two points 1 MHz apart, so u = 2 a (high - low) / (high + low).
        return amplitude, 2 * amplitude * math.tanh(NEPERS_PER_DB * gain.tilt_db_per_mhz / 2)

    def deviation(self, heard: Gain, expected: Gain, habits: Habits) -> Deviation:
        (a, u), (expected_a, expected_u) = self._coordinates(heard), self._coordinates(expected)
        # In a fade, d also turns the phase of H, which moves the slope further.
        unit = habits.tilt_ratio * math.sqrt(0.7 + 0.3 / max(a * expected_a, 0.05))
        variance = heard.variance * a * a * (1 + 2 / unit**2) + expected.variance
        return Deviation(a - expected_a, (u - expected_u) / unit, unit, variance)

    def _own_power_share(self, habits: Habits) -> float:
        return max(habits.shares[POWER_ROW][1], self.recent_own_power)

    def _own_power_densities(
        self, heard: Gain, expected: Gain, habits: Habits, variances: tuple[float, ...]
    ) -> list[float]:
        """For each variance, of a frame at any power, so that only its tilt shows the path."""
        step_db = heard.level_db - expected.level_db
        density = _logistic(step_db, _POWER_STEP_DB) / (
            NEPERS_PER_DB * self._coordinates(heard)[0] + 1e-300
        )
        _, slope, unit, own = self.deviation(heard.at(expected.level_db), expected, habits)
        if math.isnan(slope):
            return [density] * len(variances)
        density /= unit * amplitude_of(step_db)
        return [density * d for d in Deviation(slope, math.nan, 1.0, own).densities(variances)]

    def repeat_density(self, heard: Gain, earlier: Gain, habits: Habits) -> float:
        """That one place gives `earlier`, and then this; a passer-by may disturb either."""
        usual, varying = usual_scales(habits), self._own_power_share(habits)
        density = (1 - varying) * _dot(
            usual, self.deviation(heard, earlier, habits).densities(_TWICE)
        )
        if varying > _RARE_OWN_POWER:
            own = self._own_power_densities(heard, earlier, habits, _TWICE)
            density += varying * _dot(usual, own)
        return density

    def elsewhere_density(self, heard: Gain, has_tilt: bool, mean_db: float) -> float:
        """In a and u, of a frame from another place, most likely at about `mean_db`."""
        amplitude, slope = self._coordinates(heard)
        away_db = heard.level_db - mean_db
        per_db = 0.85 * _logistic(away_db, self.spread_db) + 0.15 * _logistic(away_db, 12.0)
        density = per_db / (NEPERS_PER_DB * amplitude + 1e-300)
        if has_tilt:
            spread = self.slope_spread * amplitude_of(mean_db - self.mean_db)
            wide = 3 * self.slope_spread * max(amplitude, 1)
            density *= 0.85 * _logistic(slope, spread + 1e-30) + 0.15 * _logistic(slope, wide)
        return density + 1e-300

    def fit(self, reading: PlaceReading, habits: Habits, gap_s: float) -> Fit:
        channel, heard = reading
        expected = self.profile[channel]
        deviation = self.deviation(heard, expected, habits)
        by_scale = deviation.densities(_SCALES)
        prior, own_power = predicted(self.scales, habits), 0.0
        near = _dot(prior, by_scale)
        varying = self._own_power_share(habits)
        steady = 1 - varying
        if varying > _RARE_OWN_POWER or by_scale[-2] > 0.1 * near:
            own = self._own_power_densities(heard, expected, habits, _SCALES)
            by_scale = [steady * a + varying * b for a, b in zip(by_scale, own, strict=True)]
            near = _dot(prior, by_scale)
            own_power = varying * _dot(prior, own) / near
        share, is_far = self.lasting_share, by_scale[-2] > 0.1 * near and varying < 0.5
        by_change = by_scale[2:] + [0.0] * 3
        if is_far or self.change_scales:  # one late echo tilts the path more than many do
            steeper = deviation._replace(
                slope=deviation.slope / 2, slope_unit=2 * deviation.slope_unit
            )
            by_change[5:] = steeper.densities(_SCALES[4:])
        changed = _dot(self.change_scales or _CHANGE_SCALES, by_change)
        repeated = stepped = chance = alone = 0.0
        if channel in self.disturbed or channel in self.lasting_visits:
            chance = 0.98 if channel in self.lasting_visits else 0.8  # that it followed the change
            repeated = self.repeat_density(heard, self.last[channel], habits)
            if channel in self.disturbed:  # a small change may show only where the path fades
                alone = 0.7 if self.disturbed[channel] else 0.03
        rest = 1.0
        if is_far or (self.step and varying < 0.5):
            step_share = self.step.share if self.step else step_hazard(gap_s)
            stepped = step_share * self._step_density(heard, expected, habits)
            rest = max(1 - step_share, 1e-9)
        passing = rest * (1 - share) * ((1 - alone) * near + alone * repeated)
        lasting = rest * share * ((1 - chance) * changed + chance * repeated)
        repeated *= rest * ((1 - share) * alone + share * chance)
        density = passing + lasting + stepped
        return Fit(
            density, deviation, by_scale, by_change, passing, lasting, stepped, repeated, own_power
        )

    def is_routine(self, reading: PlaceReading, habits: Habits) -> bool:
        """Whether the frame lies within 2.5 standard deviations of an undisturbed profile."""
        expected = self.profile.get(reading.channel)
        if not expected or self.step or reading.channel in self.disturbed:
            return False
        heard = (
            reading.gain.at(expected.level_db)
            if self._own_power_share(habits) > 0.5
            else reading.gain
        )
        amplitude, slope, _, own = self.deviation(heard, expected, habits)
        square = amplitude * amplitude + (0 if math.isnan(slope) else slope * slope)
        return square < 6.25 * (own + _SCALES[self.scales.index(max(self.scales))])

    def _step_density(self, heard: Gain, expected: Gain, habits: Habits) -> float:
        if not self.step:
            return _dot(
                usual_scales(habits), self._own_power_densities(heard, expected, habits, _SCALES)
            )
        density = self.repeat_density(
            heard.at(heard.level_db - self.step.step_db), expected, habits
        )
        dimensions = 1 if math.isnan(heard.tilt_db_per_mhz + expected.tilt_db_per_mhz) else 2
        return density / amplitude_of(self.step.step_db) ** dimensions

    def follow(
        self, reading: PlaceReading, fit: Fit | None, habits: Habits, gap_s: float, learns: bool
    ) -> bool:
        """Whether a new profile was adopted. Unless it `learns`, profile and habits stay."""
        channel, heard = reading
        self.last[channel] = heard
        if fit is None:
            if learns:
                variance = _dot(usual_scales(habits), list(_SCALES))
                self.profile[channel] = heard._replace(variance=variance)
                self.summarise()
            return False
        far_ratio = 2 if fit.own_power > 0.5 else 10  # by its tilt alone, or with its level
        is_far = _dot(usual_scales(habits), fit.by_scale) < far_ratio * fit.by_scale[-2]
        repeats = self.disturbed.pop(channel, 0)
        if is_far:
            self.disturbed[channel] = repeats + 1 if 2 * fit.repeated > fit.density else 0
        weight = learns * (1 - (fit.repeated + fit.stepped) / fit.density)
        self._follow_scale(fit, habits, weight)
        if not math.isnan(fit.deviation.slope):
            self.recent_own_power += (0.95 * fit.own_power - self.recent_own_power) / 4
        share = fit.lasting / (fit.passing + fit.lasting + 1e-300)
        self.lasting_share = min(max(share, _LASTING_SHARE), _SURELY_LASTING)
        if learns:
            self._follow_step(heard.level_db - self.profile[channel].level_db, fit, gap_s)
            self._follow_channel(reading, fit, weight)
        self._follow_lasting_change(channel, fit, learns)
        return not self.last

    def _follow_scale(self, fit: Fit, habits: Habits, weight: float) -> None:
        """The chain's forward step, with one step of expectation-maximisation on its habits."""
        shares, counts, by_scale = habits.shares[SCALE_ROW], habits.fresh[SCALE_ROW], fit.by_scale
        before, prior = self.scales, predicted(self.scales, habits)
        total = _dot(prior, by_scale)
        self.scales = _posterior(prior, by_scale)
        for place, density in enumerate(by_scale):
            counts[place] += weight * shares[place] * density / total
        counts[STAYS_BIN] += weight * shares[STAYS_BIN] * _dot(before, by_scale) / total
        habits.fresh[POWER_ROW][0] += weight * (1 - fit.own_power)
        habits.fresh[POWER_ROW][1] += weight * fit.own_power
        amplitude, slope, _, _ = fit.deviation
        if amplitude and slope and not math.isnan(slope) and fit.own_power < 0.5:
            octave = (
                round(math.log2(abs(slope / amplitude) * habits.tilt_ratio)) - LOWEST_TILT_OCTAVE
            )
            habits.fresh[TILT_ROW][min(max(octave, 0), BINS - 1)] += weight

    def _follow_channel(self, reading: PlaceReading, fit: Fit, weight: float) -> None:
        """A Kalman update, averaged over the scales. Four far visits that agree replace it."""
        channel, heard = reading
        if self.disturbed.get(channel, 0) >= 3 and not self.change_scales:
            self.profile[channel] = heard._replace(variance=_SCALES[3])
            del self.disturbed[channel]
            return
        level_db, tilt, variance = self.profile[channel]
        own = fit.deviation.variance
        gain = weight * variance * _dot(self.scales, [1 / (v + own) for v in _SCALES])
        level_gain = gain + fit.own_power * (weight / 16 - gain)
        new_tilt = heard.tilt_db_per_mhz
        self.profile[channel] = Gain(
            level_db + level_gain * (heard.level_db - level_db),
            new_tilt if math.isnan(tilt) else tilt + gain * (new_tilt - tilt),
            variance * (1 - gain) + _AGEING,
        )

    def _follow_step(self, step_db: float, fit: Fit, gap_s: float) -> None:
        """Drops a power step that has lost its prior share, and adopts one that is sure."""
        if fit.stepped <= fit.density * step_hazard(gap_s) / 10:
            self.step = None
            return
        step = self.step = self.step or PowerStep(0.0, step_db, 0)
        step.share, step.frames = fit.stepped / fit.density, step.frames + 1
        step.step_db += (step_db - step.step_db) / step.frames
        if step.share > _ADOPTED_SHARE and step.frames >= 4:
            self.profile = {c: g.at(g.level_db + step.step_db) for c, g in self.profile.items()}
            self.forget_disturbance()

    def _follow_lasting_change(self, channel: int, fit: Fit, learns: bool) -> None:
        """Adopts it once most channels have been heard twice."""
        if self.lasting_share < 0.3:
            self.lasting_visits, self.change_scales = [], []
            return
        if channel not in self.lasting_visits:
            sizes = _posterior(self.change_scales or _CHANGE_SCALES, fit.by_change)
            self.change_scales = [
                0.9 * a + 0.1 * b for a, b in zip(sizes, _CHANGE_SCALES, strict=True)
            ]
        if learns or channel not in self.lasting_visits:
            self.lasting_visits.append(channel)
        if learns and len(self.lasting_visits) >= max(2 * len(self.profile), 8):
            self.profile = {
                channel: self.last[channel]._replace(variance=_SCALES[3])
                if channel in self.lasting_visits
                else gain._replace(variance=_SCALES[5])
                for channel, gain in self.profile.items()
            }
            self.forget_disturbance()

    def forget_disturbance(self) -> None:
        self.step, self.last, self.disturbed, self.lasting_visits = None, {}, {}, []
        self.lasting_share, self.change_scales = _LASTING_SHARE, []
        self.unsettle()
        self.summarise()


def step_hazard(gap_s: float) -> float:
    return min(_POWER_STEPS_PER_DAY * (gap_s / DAY_S + 1e-6), 0.2)
