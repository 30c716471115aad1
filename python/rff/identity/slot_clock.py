"""The slot clock witness: whether a WirelessHART frame fits its network's clock.

The sequence byte is the low byte of the 10 ms slot's number, so for every frame of a network

    phase = (time - 10 ms * sequence) modulo 2.56 s

is the same. The MIC covers the whole slot number, so honest frames never repeat their bytes.
"""

import math
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

from ..messages import Frame
from ..protocol.acks import is_ack
from ..protocol.wirelesshart import SLOT_S

CYCLE_S = 256 * SLOT_S
MISFIT_NATS = math.log(1e7)
"""An honest frame is taken to miss a steady clock once in ten million."""
STEADY_FRAMES = 12
"""So many in a row on one phase make a clock. By chance, each fits once in 200."""
ACK_DELAY_S = 3.5e-3
"""An ACK starts 1.7 to 5.3 ms after the frame that it answers."""
_TOLERANCE_S, _JITTER_SIGMAS, _RATE_ERROR = 5.5e-3, 6.0, 100e-6
_OLD_CLOCK_LIFE_S, _SHAKY_S = 600.0, 60.0
_REMEMBERED_FRAMES = 1 << 16
_MOST_PENDING = 64


class Misfit(NamedTuple):
    device: str
    receiver: str
    time_s: float
    sample: int
    error_s: float
    is_repeat: bool


@dataclass
class Phase:
    phase_s: float
    time_s: float
    frames: int = 1
    jitter_variance: float = 0.0

    def error_s(self, phase_s: float) -> float:
        return (phase_s - self.phase_s + CYCLE_S / 2) % CYCLE_S - CYCLE_S / 2

    def fits(self, error_s: float, time_s: float) -> bool:
        tolerance_s = max(_TOLERANCE_S, _JITTER_SIGMAS * math.sqrt(self.jitter_variance))
        return abs(error_s) <= tolerance_s + _RATE_ERROR * abs(time_s - self.time_s)

    def follow(self, error_s: float, time_s: float) -> None:
        # The two clocks may part by 100 ppm, so after 20 s the new phase counts in full.
        gain = min(max(1 / min(self.frames + 1, 8), abs(time_s - self.time_s) / 20), 1)
        self.jitter_variance += (min(error_s**2, 25e-6) * (1 - gain) - self.jitter_variance) / 32
        self.phase_s, self.time_s, self.frames = (
            self.phase_s + gain * error_s,
            time_s,
            self.frames + 1,
        )


class TimeBase:
    """A receiver without time stamps loses samples unawares, and later sets its time right. The
    frames in between are off the slot clock through no fault of their senders."""

    def __init__(self) -> None:
        self._first = self._last = (0, math.nan)
        self._stepped_s = -math.inf

    def is_shaky(self, time_s: float) -> bool:
        """Losses come in spells, and a frame beside one may be timed on the wrong side of it."""
        return abs(time_s - self._stepped_s) < _SHAKY_S

    def has_stepped(self, frame: Frame) -> bool:
        (first_sample, first_s), (last_sample, last_s) = self._first, self._last
        period_s = (last_s - first_s) / (last_sample - first_sample or math.nan)
        error_s = frame.time - last_s - period_s * (frame.sample - last_sample)
        has_stepped = abs(error_s) > 2e-3 + _RATE_ERROR * abs(frame.time - last_s)
        has_stepped |= math.isnan(last_s) or (frame.sample < last_sample) != (frame.time < last_s)
        self._last = frame.sample, frame.time
        if has_stepped:
            self._first = self._last
            self._stepped_s = -math.inf if math.isnan(last_s) else frame.time
        return has_stepped


@dataclass
class SlotClock:
    """A frame off the clock is held against its address only once a later, fresh frame shows
    that the clock still runs. A network that restarts moves the clock for good."""

    clock: Phase | None = None
    candidate: Phase | None = None
    """What the latest frames off the clock agree on."""
    old_clock: Phase | None = None
    """The one before a restart. If it runs on, the restart was a run of replayed frames."""
    pending: list[Misfit] = field(default_factory=list)
    since_restart: list[Misfit] = field(default_factory=list)
    heard: dict[int, float] = field(default_factory=dict)
    """The times of recent frames, by a checksum of their bytes."""
    repeat_share: float = 0.0

    def _is_repeat(self, frame: Frame) -> bool:
        # A CRC-32 with the frame's own last four bytes, which hold part of its MIC.
        key = zlib.crc32(frame.psdu) << 31 ^ int.from_bytes(frame.psdu[-4:], "little")
        is_repeat = abs(self.heard.setdefault(key, frame.time) - frame.time) > CYCLE_S / 2
        if len(self.heard) > _REMEMBERED_FRAMES:
            self.heard = dict(list(self.heard.items())[_REMEMBERED_FRAMES // 4 :])
        self.repeat_share += (is_repeat - self.repeat_share) / 32
        return is_repeat

    def observe(self, frame: Frame, device: str) -> list[Misfit]:
        """Returns the earlier frames that this one shows to have been off the clock."""
        time_s = frame.time
        phase_s = time_s - SLOT_S * frame.psdu[2] - ACK_DELAY_S * is_ack(frame)
        is_repeat, clock = self._is_repeat(frame), self.clock
        if clock is None:
            self._consider(phase_s, time_s)
            return []
        error_s = clock.error_s(phase_s)
        misfit = Misfit(device, frame.receiver, time_s, frame.sample, error_s, is_repeat)
        if not clock.fits(error_s, time_s):
            if not is_repeat and (shown := self._old_clock_runs_on(phase_s, time_s)):
                return shown
            self.pending = [*self.pending[1 - _MOST_PENDING :], misfit]
            self._consider(phase_s, time_s)
            return []
        if is_repeat:
            # In a recording that is played in a loop, every frame is a repeat.
            is_rare = self.repeat_share < 0.5
            self.pending = [*self.pending[1 - _MOST_PENDING :], misfit] if is_rare else []
        clock.follow(error_s, time_s)
        if is_repeat or not self.pending:
            return []
        self.candidate = None
        shown = [earlier for earlier in self.pending if earlier.time_s < time_s]
        self.pending = [later for later in self.pending if later.time_s >= time_s]
        return shown

    def forget_misfits(self) -> None:
        self.pending, self.since_restart, self.old_clock = [], [], None

    def _consider(self, phase_s: float, time_s: float) -> None:
        candidate = self.candidate
        if not (candidate and candidate.fits(error_s := candidate.error_s(phase_s), time_s)):
            self.candidate = Phase(phase_s, time_s)
            if len(self.pending) >= _MOST_PENDING:  # there is no steady clock any more
                self.clock, self.old_clock, self.pending = None, None, []
            return
        candidate.follow(error_s, time_s)
        if candidate.frames >= STEADY_FRAMES:
            self.old_clock, self.clock, self.candidate = self.clock, candidate, None
            self.since_restart, self.pending = self.pending, []
            if self.old_clock:
                self.old_clock.frames = 0

    def _old_clock_runs_on(self, phase_s: float, time_s: float) -> list[Misfit]:
        old = self.old_clock
        if not (old and 0 < time_s - old.time_s < _OLD_CLOCK_LIFE_S):
            return []
        if not old.fits(error_s := old.error_s(phase_s), time_s):
            return []
        old.follow(error_s, time_s)
        if old.frames < 3:
            return []
        self.clock, self.old_clock, self.candidate, self.pending = old, None, None, []
        return self.since_restart
