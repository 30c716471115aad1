"""The crystal witness: a sender's carrier offset, followed over time."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ..messages import Frame
from ..phy import channel_center_hz
from .habits import BINS, CARRIER_ROW, JUMP_BIN, STAYS_BIN, Habits
from .parameters import Parameters

UNKNOWN_GAP_PPM = 5.0
"""How far weather and a receiver's warm-up move a carrier, however long the gap."""
_WEATHER_PPM_PER_S = 1.5 / 3600
_BIN_WIDTHS = (1.0, 1.0, 2.0, 4.0, 8.0, 16.0)
"""In standard deviations, both signs together. A larger step is a jump, sized in ppm."""
_UNIT_SPREADS_PPM = (3.0, 12.0)


class Carrier(NamedTuple):
    """A measured offset, less the receiver's drift."""

    ppm: float
    variance: float
    time_s: float


def read_carrier(frame: Frame, reference_ppm: float = 0.0) -> Carrier:
    """Allows 0.015 ppm at high SNR, and 0.15 ppm at -2 dB."""
    ppm = 1e6 * frame.cfo_hz / channel_center_hz(frame.channel) - reference_ppm
    return Carrier(ppm, 0.015**2 + 0.014 * 10 ** (-0.1 * frame.snr_db), frame.time)


def spread_ppm(earlier: Carrier, later: Carrier, parameters: Parameters) -> float:
    """sqrt(both measurements' variances + walk^2 t / 60 s + (1.5 ppm/h * t)^2), at most 5."""
    gap_s = abs(later.time_s - earlier.time_s)
    drift = parameters.crystal_walk_ppm**2 * gap_s / 60 + (_WEATHER_PPM_PER_S * gap_s) ** 2
    return min(math.sqrt(earlier.variance + later.variance + drift), UNKNOWN_GAP_PPM)


def _laplace(value: float, scale: float) -> float:
    return math.exp(-abs(value) / scale) / (2 * scale)


def _bin(sigmas: float) -> int:
    return max(math.frexp(sigmas)[1] + 1, 0) if sigmas else 0


def step_bin(earlier: Carrier, later: Carrier, parameters: Parameters) -> int:
    return _bin((later.ppm - earlier.ppm) / spread_ppm(earlier, later, parameters))


def step_density(
    earlier: Carrier, later: Carrier, habits: Habits, row: int, parameters: Parameters
) -> tuple[float, int]:
    """Per ppm, that one crystal goes from `earlier` to `later`; and the deviation's bin."""
    step_ppm, sigma_ppm = later.ppm - earlier.ppm, spread_ppm(earlier, later, parameters)
    place = _bin(step_ppm / sigma_ppm)
    if place < JUMP_BIN:
        return habits.shares[row][place] / (_BIN_WIDTHS[place] * sigma_ppm), place
    beyond_ppm, scale = abs(step_ppm) - 16 * sigma_ppm, parameters.crystal_jump_ppm + 4 * sigma_ppm
    size = 0.98 * _laplace(beyond_ppm, scale) + 0.02 * _laplace(beyond_ppm, 4 * scale)
    if row != CARRIER_ROW:  # a carrier that keeps jumping may land anywhere
        size = (size + other_unit_density(step_ppm)) / 2
    return habits.shares[row][JUMP_BIN] * size + 1e-300, JUMP_BIN


def other_unit_density(step_ppm: float) -> float:
    """Per ppm, that another unit's crystal lies so far from this one's."""
    near, far = _UNIT_SPREADS_PPM
    return (_laplace(step_ppm, near) + _laplace(step_ppm, far)) / 2 + 1e-300


def followed(earlier: Carrier, later: Carrier, parameters: Parameters) -> Carrier:
    """The Kalman update, with a gain of at least a half."""
    gain = max(1 - later.variance / spread_ppm(earlier, later, parameters) ** 2, 0.5)
    return Carrier(
        earlier.ppm + gain * (later.ppm - earlier.ppm), gain * later.variance, later.time_s
    )


@dataclass
class CrystalTrack:
    anchor: Carrier | None = None
    jump: Carrier | None = None
    """The last frame's carrier, if that was far from the anchor. A second there adopts it."""

    def density(
        self, carrier: Carrier, habits: Habits, parameters: Parameters
    ) -> tuple[float, int]:
        """Under the honest hypothesis; and the cell that the frame falls in."""
        assert self.anchor
        row = CARRIER_ROW + (self.jump is not None)
        density, place = step_density(self.anchor, carrier, habits, row, parameters)
        if self.jump is None:
            return density, row * BINS + place
        again, again_place = step_density(self.jump, carrier, habits, CARRIER_ROW, parameters)
        if again_place < JUMP_BIN <= place:
            place = STAYS_BIN
        return density + habits.shares[row][STAYS_BIN] * again, row * BINS + place

    def follow(self, carrier: Carrier, cell: int, parameters: Parameters) -> None:
        if self.anchor is None or cell % BINS == STAYS_BIN:
            self.anchor, self.jump = carrier, None
        elif is_jump(cell):
            self.jump = carrier
        else:
            self.anchor, self.jump = followed(self.anchor, carrier, parameters), None

    def forget_time(self) -> None:
        """After a gap of unknown length, or a change of receiver."""
        self.jump = None
        if self.anchor:
            self.anchor = self.anchor._replace(variance=UNKNOWN_GAP_PPM**2)


def is_jump(cell: int) -> bool:
    return cell % BINS >= JUMP_BIN


@dataclass
class Reference:
    """The drift that all devices share at one receiver, which is the receiver's own."""

    ppm: float = 0.0
    time_s: float = -1e18
    estimates: dict[str, float] = field(default_factory=dict)

    def observe(self, device: str, step_ppm: float, time_s: float, parameters: Parameters) -> None:
        """Moves by the smallest step of any device, if all stepped the same way. A median would
        pass restless crystals on to calm ones. At most once a second, so noise does not pile up.
        """
        if not parameters.receiver_drift_devices:
            return
        self.estimates[device] = self.ppm + step_ppm
        if (
            len(self.estimates) >= parameters.receiver_drift_devices
            and abs(time_s - self.time_s) > 1
        ):
            low, high = min(self.estimates.values()), max(self.estimates.values())
            self.ppm, self.time_s = min(max(self.ppm, low), high), time_s
            self.estimates = {}
