"""Every adjustable number of the sequential test. docs/identity.md has the equations."""

import math
from dataclasses import dataclass, fields

from ..errors import RffError

DAY_S = 86400.0
YEAR_S = 365.25 * DAY_S


@dataclass(frozen=True)
class Parameters:
    """A model's card holds these. `benchmarks/identity.py ablation` varies them one at a time."""

    false_alerts_per_year: float = 1.0
    """The budget of false `identity_mismatch` alerts, for every 100 devices."""
    days_per_false_move: float = 100.0
    """The budget of false `moved` alerts: one in so many days of one device."""

    hardware_drift_s: float = 6 * 3600.0
    """Impairments may drift by a season's standard deviation in this time."""
    hardware_outlier_share: float = 1e-5
    """Of frames whose terms are three times as noisy as the meter says."""

    crystal_walk_ppm: float = 0.05
    """In one minute, before the site's own frames say otherwise."""
    crystal_jump_ppm: float = 1.5
    """The mean size of an honest crystal's sudden step."""
    receiver_drift_devices: int = 5
    """The receiver's drift is the median over so many devices; 0 leaves it in."""

    other_receiver_weight: float = 0.6
    """Of the place evidence at each further receiver; passers-by can disturb them all."""

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            if not 0 <= getattr(self, name) < math.inf:
                raise RffError(f"the test's {name} must be a number from 0 up")
        if not 1e-6 <= self.false_alerts_per_year <= 1e8:
            raise RffError("the false-alert budget must be 1e-6 to 1e8 a year")
        scales = self.days_per_false_move, self.hardware_drift_s, self.crystal_jump_ppm
        if self.hardware_outlier_share >= 1 or min(scales) == 0:
            raise RffError("the test's parameters are out of range")

    @property
    def attacks_per_s(self) -> float:
        """The prior rate of attacks on one device that makes the budget hold."""
        return self.false_alerts_per_year / (100 * YEAR_S)

    @property
    def moves_per_s(self) -> float:
        return 1 / (self.days_per_false_move * DAY_S)
