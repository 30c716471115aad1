"""The gain and tilt of a path on one channel, and how far two of them are apart.

A change d in the sum of the echoes adds to the path's complex response H(f). So we work
with the amplitude a = |H| and its slope u = d|H|/df, in which d acts alike on every channel, and
not with decibels, which swing most in a fade. Amplitudes are relative to the link's mean.
"""

import math
from typing import NamedTuple

from ..messages import Frame

NEPERS_PER_DB = math.log(10) / 20
_FREEDOM = 8.0


class Gain(NamedTuple):
    """The path on one channel. The tilt is NaN where only levels were logged."""

    level_db: float
    tilt_db_per_mhz: float
    variance: float
    """Of the amplitude."""

    def at(self, level_db: float) -> "Gain":
        return Gain(level_db, self.tilt_db_per_mhz, self.variance)


class PlaceReading(NamedTuple):
    channel: int
    gain: Gain


def read_place(frame: Frame) -> PlaceReading | None:
    """Clipping flattens both level and tilt."""
    if frame.clipped or math.isnan(frame.level_dbfs):
        return None
    variance = 0.006 * 10 ** (-0.1 * frame.snr_db) / (len(frame.psdu) + 6)
    return PlaceReading(frame.channel, Gain(frame.level_dbfs, frame.tilt_db_per_mhz, variance))


class Deviation(NamedTuple):
    """Of a frame from an expected gain."""

    amplitude: float
    slope: float
    """In the unit that makes it as large as the amplitude's; NaN without a tilt."""
    slope_unit: float
    variance: float
    """What the two gains' own errors add."""

    def densities(self, variances: tuple[float, ...]) -> list[float]:
        """Student's t in a and u, for each variance."""
        amplitude, slope, unit, own = self
        if math.isnan(slope):
            square = amplitude * amplitude / _FREEDOM
            return [
                0.387 / math.sqrt(v + own) * (1 + square / (v + own)) ** -4.5 for v in variances
            ]
        square, scale = (amplitude * amplitude + slope * slope) / _FREEDOM, 1 / (2 * math.pi * unit)
        return [scale / (v + own) * (1 + square / (v + own)) ** -5 for v in variances]


def amplitude_of(level_db: float) -> float:
    return math.exp(NEPERS_PER_DB * min(max(level_db, -200), 200))
