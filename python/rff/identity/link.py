"""One device as one receiver hears it: its tracks, and the rivals that could explain them."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..messages import Frame
from ..phy import air_time_s
from .crystal import (
    Carrier,
    CrystalTrack,
    is_jump,
    other_unit_density,
    read_carrier,
    spread_ppm,
    step_bin,
)
from .gains import PlaceReading, read_place
from .habits import BINS, CARRIER_ROW, SCALE_ROW, STAYS_BIN, Habits
from .hardware import HardwareReading, HardwareTrack, Innovation, log_add
from .parameters import DAY_S, Parameters
from .place import Fit, PlaceTrack
from .rival import CRYSTAL, HARDWARE, PLACE, Rival

LONGEST_INTERVAL_S = 600.0
"""A longer gap does not lower the threshold any further."""
_SHORTEST_INTERVAL_S = 0.01
_CUT_BURST_NATS = 10.0
"""For what a cut burst explains: enough to open a rival, and too little to accuse."""
_OPENING_NATS = 1.5
"""A rival starts at a frame where one witness says so much. Leaving out the other onsets only
lowers the odds, so the budget of false alerts still holds."""
_MOST_RIVALS, _STRONG_RIVAL_NATS = 3, 6.0
_NOTCH_DB_PER_MHZ = 10.0
"""A steeper path has a null within the channel, which spoils the meter's turn-on terms."""
_ROUTINE_S, _FIRST_FRAMES = 1.0, 16
_SETTLE_FRAMES, _LONGEST_UNSETTLED_FRAMES = 32, 512
_SEASON_PPM = 8.0
"""A crystal moves about this far over the change of temperature that makes a season."""
_LOG_HALF = math.log(0.5)


class Collision(NamedTuple):
    """When and where a frame was on the air that overlapped another."""

    channel: int
    start_s: float
    end_s: float

    def overlaps(self, other: "Collision") -> bool:
        return (
            self.channel == other.channel
            and self.start_s < other.end_s
            and other.start_s < self.end_s
        )


@dataclass(slots=True)
class Observation:
    """One frame as the witnesses read it, and its densities under the honest hypothesis.

    A density of 0 stands for a witness that has nothing to say of this frame.
    """

    time_s: float
    carrier: Carrier
    place: PlaceReading | None
    hardware: HardwareReading | None
    opening: list[float]
    """By witness, log p(frame | a sender not heard before) / p(frame | honest)."""
    innovation: Innovation | None = None
    crystal_density: float = 0.0
    crystal_cell: int = -1
    """The habits' row * BINS + bin; unread, it acts as a jump that has stayed."""
    place_density: float = 0.0
    place_fit: Fit | None = None
    starts_far: bool = False
    collision: Collision | None = None
    is_doubled: bool = False
    """Whether it overlaps the link's last frame, which no single radio can do."""

    @property
    def is_unusual(self) -> bool:
        return self.starts_far or self.is_doubled or max(self.opening) >= _OPENING_NATS


class Step(NamedTuple):
    """A jump of the carrier, or its change over a long gap."""

    ppm: float
    sigma_ppm: float
    time_s: float


@dataclass
class Link:
    habits: Habits = field(default_factory=Habits)
    crystal: CrystalTrack = field(default_factory=CrystalTrack)
    place: PlaceTrack = field(default_factory=PlaceTrack)
    hardware: HardwareTrack | None = None
    muted: list[int] = field(default_factory=list)
    """Witnesses that the site does not bear out for this device."""
    rivals: list[Rival] = field(default_factory=list)
    accused: Rival | None = None
    """The rival that an open incident is about. Its frames do not move the tracks."""
    is_moved: bool = False
    """Whether that incident is only about the place."""
    step: Step | None = None
    time_s: float | None = None
    interval_s: float = LONGEST_INTERVAL_S
    frames: int = 0
    unsettled_frames: int = 0
    collision: Collision | None = None
    """The latest."""

    def passes_routinely(self, frame: Frame, reference_ppm: float, parameters: Parameters) -> bool:
        """Counts a frame that could start no rival, if the tracks followed one in the last second.

        Tracks gain nothing from more than that, and this takes a tenth of the time.
        """
        anchor = self.crystal.anchor
        if not anchor or not 0 <= frame.time - anchor.time_s < _ROUTINE_S:
            return False
        if self.rivals or self.accused or self.crystal.jump or self.frames < _FIRST_FRAMES:
            return False
        if frame.collision:
            return False
        place = step_bin(anchor, read_carrier(frame, reference_ppm), parameters)
        reading = None if PLACE in self.muted else read_place(frame)
        if place > 2 or (reading and not self.place.is_routine(reading, self.habits)):
            return False
        self.habits.fresh[CARRIER_ROW][place] += 1
        self.habits.fresh[SCALE_ROW][STAYS_BIN] += reading is not None
        self._keep_time(frame.time)
        return True

    def read(
        self,
        frame: Frame,
        reference_ppm: float,
        reading: HardwareReading | float | None,
        is_plain_match: bool,
        parameters: Parameters,
    ) -> Observation:
        """The frame's densities. It changes nothing that a second call would not.

        `reading` is a site model's, or a classifier's evidence in nats, or None.
        """
        if self.time_s is not None and abs(frame.time - self.time_s) > 20 * self.interval_s:
            self.place.unsettle()
        if abs(frame.tilt_db_per_mhz) > _NOTCH_DB_PER_MHZ:
            reading = None
        seen = Observation(
            frame.time,
            read_carrier(frame, reference_ppm),
            None if PLACE in self.muted else read_place(frame),
            reading if isinstance(reading, HardwareReading) else None,
            [reading if isinstance(reading, float) else 0.0, 0.0, 0.0],
        )
        if frame.collision:
            end_s = frame.time + air_time_s(len(frame.psdu))
            seen.collision = Collision(frame.channel, frame.time, end_s)
            seen.is_doubled = bool(self.collision and self.collision.overlaps(seen.collision))
        self._read_crystal_and_place(seen, parameters)
        is_quiet = not (
            self.accused or seen.is_unusual or any(r.doubts_hardware for r in self.rivals)
        )
        if seen.hardware and not (is_quiet and is_plain_match):  # which spares most frames 20 us
            self._read_hardware(seen, seen.hardware, parameters)
        return seen

    def take(self, seen: Observation, parameters: Parameters) -> None:
        """Weighs the frame under every rival, and then follows it."""
        if self.rivals or self.accused or seen.is_unusual:
            self._weigh_rivals(seen, parameters)
        self._follow(seen, parameters)
        self._keep_time(seen.time_s)
        self.collision = seen.collision or self.collision

    def _gap_s(self, seen: Observation) -> float:
        """Before the first frame of a run, it is taken to be long."""
        return (
            DAY_S if self.time_s is None else max(abs(seen.time_s - self.time_s), self.interval_s)
        )

    def _keep_time(self, time_s: float) -> None:
        if self.time_s is not None:
            gap_s = min(max(abs(time_s - self.time_s), _SHORTEST_INTERVAL_S), LONGEST_INTERVAL_S)
            gaps = self.frames + (self.interval_s < LONGEST_INTERVAL_S)  # enrolment counts as one
            self.interval_s += (gap_s - self.interval_s) / min(max(gaps, 1), 16)
        self.time_s = time_s
        self.frames += 1
        self.unsettled_frames += 1

    def _read_crystal_and_place(self, seen: Observation, parameters: Parameters) -> None:
        if (anchor := self.crystal.anchor) and CRYSTAL not in self.muted:
            density, seen.crystal_cell = self.crystal.density(seen.carrier, self.habits, parameters)
            seen.crystal_density = density
            stranger = other_unit_density(seen.carrier.ppm - anchor.ppm)
            seen.opening[CRYSTAL] = math.log(stranger / density)
        if seen.place and seen.place.channel in self.place.profile:
            seen.place_fit = fit = self.place.fit(seen.place, self.habits, self._gap_s(seen))
            seen.place_density = density = fit.density
            has_tilt = not math.isnan(fit.deviation.slope)
            stranger = self.place.elsewhere_density(seen.place.gain, has_tilt, self.place.mean_db)
            seen.opening[PLACE] = math.log(stranger / density)

    def _read_hardware(
        self, seen: Observation, reading: HardwareReading, parameters: Parameters
    ) -> None:
        self.hardware = self.hardware or HardwareTrack.fresh(reading.spreads)
        seen.innovation = new = self.hardware.innovation(reading, seen.time_s, parameters)
        stranger = log_add(new.same_make, new.any_make) + _LOG_HALF
        most = max(stranger - new.honest_or_cut, _CUT_BURST_NATS)
        seen.opening[HARDWARE] = min(stranger - new.honest, most)
        seen.starts_far = self.hardware.starts_far(new)

    def _weigh_rivals(self, seen: Observation, parameters: Parameters) -> None:
        if self.accused:
            self.accused.weigh(self, seen, parameters)
            if not self.is_moved:
                return
            # The place is known to differ, so only the other witnesses can add to that.
            seen = replace(seen, opening=[*seen.opening[:PLACE], 0.0], place_density=0.0)
        for rival in self.rivals:
            rival.weigh(self, seen, parameters)
        self.rivals = [rival for rival in self.rivals if rival.is_alive]
        if seen.is_unusual:
            self.rivals.append(Rival.starting(self, seen))
        for rival in self.rivals if seen.is_doubled else ():
            rival.weigh_overlap()
        if len(self.rivals) > 1:
            self.rivals.sort(key=lambda rival: -rival.nats)
            del self.rivals[_MOST_RIVALS:]

    def _follow(self, seen: Observation, parameters: Parameters) -> None:
        other = self.accused if self.accused and self.accused.took_last else None
        if other and not self.is_moved:
            return
        anchor, cell = self.crystal.anchor, seen.crystal_cell
        if anchor and (anchor.variance > 1 or is_jump(cell) or seen.time_s > anchor.time_s + 1800):
            sigma_ppm = spread_ppm(anchor, seen.carrier, parameters)
            self.step = Step(seen.carrier.ppm - anchor.ppm, sigma_ppm, seen.time_s)
        self.crystal.follow(seen.carrier, cell, parameters)
        # Over a longer gap the weather hides the crystal's walk, so the habits would be too tight.
        if anchor and cell >= 0 and abs(seen.time_s - anchor.time_s) < LONGEST_INTERVAL_S:
            self.habits.fresh[cell // BINS][cell % BINS] += 1
        if seen.place and self.place.follow(
            seen.place, seen.place_fit, self.habits, self.interval_s, not other
        ):
            self.rivals = [r for r in self.rivals if not (r.differs(PLACE) and r.is_same_radio)]
        if seen.hardware:
            track = self.hardware = self.hardware or HardwareTrack.fresh(seen.hardware.spreads)
            if anchor and cell % BINS == STAYS_BIN and seen.crystal_density:
                track.loosen(
                    seen.hardware.spreads, ((seen.carrier.ppm - anchor.ppm) / _SEASON_PPM) ** 2
                )
            if track.is_due(seen.time_s):
                track.follow(seen.hardware, seen.time_s, parameters)

    @property
    def can_settle(self) -> bool:
        """The histograms wait while a strong rival stands, so that an attack does not widen them.

        A restless device always has weak ones, and has the most to learn.
        """
        if any(rival.nats > _STRONG_RIVAL_NATS for rival in self.rivals):
            return self.unsettled_frames >= _LONGEST_UNSETTLED_FRAMES
        return self.unsettled_frames >= min(
            _SETTLE_FRAMES + self.frames // 16, self.frames // 2 + 1, 128
        )

    def settle(self, site_counts: np.ndarray) -> None:
        self.habits.learn(site_counts)
        self.place.summarise()
        self.unsettled_frames = 0

    def accuse(self, rival: Rival, is_moved: bool) -> None:
        """Takes the rival's frames back out of the tracks, as far as they can be."""
        self.accused, self.is_moved, self.rivals = rival, is_moved, []
        self.habits.discard_fresh()
        if not is_moved:
            self.place.forget_disturbance()
            self.crystal = CrystalTrack(rival.genuine_carrier)
            self.hardware = rival.genuine_hardware and rival.genuine_hardware.copy()

    def acquit(self) -> None:
        self.accused, self.is_moved, self.rivals = None, False, []

    @property
    def doubts_sender(self) -> bool:
        """Whether the last frame is put down to another radio."""
        rivals = [*self.rivals, *([self.accused] if self.accused else [])]
        return any(rival.took_last and not rival.is_same_radio for rival in rivals)

    @property
    def genuine_carrier(self) -> Carrier | None:
        """The enrolled radio's, even if another sender has since drawn the track away."""
        rival = self.accused or next((r for r in self.rivals if r.differs(CRYSTAL)), None)
        return rival.genuine_carrier if rival and rival.differs(CRYSTAL) else self.crystal.anchor

    def is_in_place_since(self, since_s: float) -> bool:
        """Whether it has been heard since then, and its place shows no disturbance."""
        is_heard = self.time_s is not None and self.time_s > since_s
        is_known = PLACE not in self.muted and self.frames > _FIRST_FRAMES
        return is_heard and is_known and 3 * len(self.place.disturbed) < len(self.place.last)

    def level_change_db(self, rival: Rival) -> float:
        """The rms difference of the rival's levels from the profile."""
        profile = self.place.profile
        steps = [g.level_db - profile[c].level_db for c, g in rival.gains.items() if c in profile]
        return math.sqrt(sum(step**2 for step in steps) / max(len(steps), 1))

    @property
    def is_cleared(self) -> bool:
        """Whether the genuine radio alone has sent for 8 times the forgeries' spacing."""
        if not (rival := self.accused):
            return False
        spacing = (rival.later_frames - rival.genuine_run + 1) / rival.own_frames
        return (
            rival.genuine_run >= max(30, 8 * spacing, 400 / rival.own_frames**2)
            and not rival.took_last
        )
