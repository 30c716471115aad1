"""A unit's antenna and its matching, as the load that its amplifier and synthesizer see."""

from dataclasses import dataclass

import numpy as np

_BAND_CENTER_HZ = 2440e6


@dataclass(frozen=True)
class Antenna:
    """One resonance, behind a feed and a filter that turn the reflection as the carrier moves."""

    resonance_hz: float
    quality: float
    resistance: float
    """At resonance, over the line's."""
    round_trip_s: float
    phase_rad: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Antenna":
        """Units differ from one design by their parts' tolerances and their assembly."""
        quality, resistance, round_trip = rng.lognormal(0, (0.04, 0.06, 0.04))
        resonance_hz, phase_rad = rng.normal((_BAND_CENTER_HZ, 0), (4e6, 0.2))
        return cls(resonance_hz, 22 * quality, resistance, 1.5e-9 * round_trip, phase_rad)

    def reflection(self, carrier_hz: float) -> complex:
        impedance = self.resistance * (1 + 2j * self.quality * (carrier_hz / self.resonance_hz - 1))
        turn_rad = self.phase_rad + 2 * np.pi * (carrier_hz - _BAND_CENTER_HZ) * self.round_trip_s
        return complex((impedance - 1) / (impedance + 1) * np.exp(-1j * turn_rad))
