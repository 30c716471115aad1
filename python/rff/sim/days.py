"""Days on a site: instruments that report every minute or so, weather, fading and attacks.

Every process is seeded by the site and runs from hour 0, so any span of hours can be made on
its own, and agrees with the spans before and after it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy import signal

from ..errors import RffError
from ..phy import HART_CHANNELS, channel_center_hz
from ..protocol.wirelesshart import SLOT_S
from .air import Transmission
from .paths import DAY_S, Path
from .plant import SLOT_JITTER_S, TRANSMIT_OFFSET_S, Site
from .receiver import Receiver
from .transmitter import Transmitter

HOUR_S = 3600.0
EPOCH_S = 1_767_225_600
"""Hour 0 is the start of 2026."""
MOST_HOURS = 24 * 400
AttackKind = Literal["other-make", "twin", "twin-on-carrier", "twin-in-place", "clone", "replay"]
ATTACK_KINDS: tuple[AttackKind, ...] = get_args(AttackKind)

_FRAME_BYTES = (19, *range(26, 61))
_NETWORK_CLOCK_PPM = 20
_WANDER_C, _WANDER_S, _WANDER_STEP_S = 3.0, 2 * HOUR_S, 10.0
_WARM_UP_PPM, _WARM_UP_S, _RECEIVER_PPM_PER_C = 1.5, 600.0, 0.03
_OTHER_MAKE = 7


@dataclass(frozen=True)
class Attack:
    """Forged frames under one address, as often as the genuine radio sends and at its power."""

    kind: AttackKind
    address: int
    start_hour: float
    frames: int = 10
    silences: bool = False
    """Whether the genuine radio is silent meanwhile."""
    share: float = 1.0
    """Forged frames for each genuine one."""
    number: int = 1
    """Chooses the attacker's radio and place."""

    def __post_init__(self) -> None:
        if self.kind not in ATTACK_KINDS:
            raise RffError(f"an attack is one of {', '.join(ATTACK_KINDS)}, not {self.kind!r}")


class Sending(NamedTuple):
    time_s: float
    slot: int
    address: int
    attack: Attack | None
    listener: int = 0
    is_ack: bool = False


@dataclass(frozen=True)
class Days:
    site: Site = field(default_factory=lambda: Site(room="hall"))
    period_s: float = 60.0
    swing_c: float = 16.0
    """From the night's lowest temperature to the day's highest."""
    snr_db: tuple[float, float] = (17.0, 27.0)
    """The range of the radios' mean SNRs."""
    channels: Sequence[int] = HART_CHANNELS
    attacks: Sequence[Attack] = ()

    def __post_init__(self) -> None:
        if not 0.1 <= self.period_s <= HOUR_S:
            raise RffError(f"radios send every 0.1 to 3600 s, not every {self.period_s:g}")
        for attack in self.attacks:
            if not 1 <= attack.address <= self.site.radios:
                raise RffError(f"the plant has no radio 0x{attack.address:04x} to impersonate")

    def schedule(self, first_hour: float, last_hour: float) -> list[Sending]:
        """Each radio sends once in every period, in a slot drawn at random."""
        if not 0 <= first_hour < last_hour <= MOST_HOURS:
            raise RffError(f"hours run forwards, from 0 to {MOST_HOURS}")
        begin_s, end_s = first_hour * HOUR_S, last_hour * HOUR_S
        sendings = [sending for attack in self.attacks for sending in self._forgeries(attack)]
        for period in range(int(begin_s / self.period_s), math.ceil(end_s / self.period_s)):
            phases = np.random.default_rng([self.site.seed, period, 60]).random(self.site.radios)
            for address, phase in enumerate(phases.tolist(), 1):
                time_s = (period + phase) * self.period_s
                if not any(self._silences(attack, address, time_s) for attack in self.attacks):
                    sendings.append(_in_slot(time_s, address, None))
        return sorted((s for s in sendings if begin_s <= s.time_s < end_s), key=lambda s: s[:3])

    def _forgeries(self, attack: Attack) -> Iterator[Sending]:
        rng = np.random.default_rng([self.site.seed, attack.address, attack.number, 666])
        for count, phase in enumerate(rng.random(attack.frames).tolist()):
            time_s = attack.start_hour * HOUR_S + (count + phase) * self.period_s / attack.share
            yield _in_slot(time_s, attack.address, attack)

    def _silences(self, attack: Attack, address: int, time_s: float) -> bool:
        elapsed_s = time_s - attack.start_hour * HOUR_S
        during = 0 <= elapsed_s < attack.frames * self.period_s / attack.share
        return attack.silences and attack.address == address and during

    def air_c(self, time_s: float) -> float:
        return -self.swing_c / 2 * math.cos(2 * math.pi * (time_s / DAY_S - 4 / 24))

    def receiver(self, number: int, time_s: float) -> Receiver:
        """It warms up from hour 0, and then follows the weather a little."""
        drawn = _receiver(number)
        drift_ppm = _WARM_UP_PPM * -math.expm1(-time_s / _WARM_UP_S)
        drift_ppm += _RECEIVER_PPM_PER_C * self.air_c(time_s)
        return replace(drawn, reference_ppm=drawn.reference_ppm + drift_ppm)

    def transmission(self, sending: Sending, receiver: int) -> Transmission:
        """As the numbered receiver hears it."""
        time_s, slot, address, attack, listener, is_ack = sending
        sent = sending
        if attack and attack.kind == "replay":
            hour = max(time_s / HOUR_S - 0.5, 0)
            earlier = replace(self, attacks=()).schedule(hour, hour + 2 * self.period_s / HOUR_S)
            sent = next(other for other in earlier if other.address == address)
        rng = np.random.default_rng([self.site.seed, sent.slot, address, bool(sent.attack)])
        link = listener if is_ack else address
        channel = self.channels[(sent.slot + link) % len(self.channels)]
        sizes = _FRAME_BYTES[:1] if is_ack else _FRAME_BYTES[bool(listener) :]
        psdu = self.site.frame(address, listener, sent.slot, int(rng.choice(sizes)), rng)

        elsewhere = attack.number if attack and attack.kind != "twin-in-place" else 0
        place = _path(self.site, address, elsewhere, receiver, _horizon(time_s)).at(time_s, slot)
        band_hz = channel_center_hz(channel) + np.linspace(-0.7e6, 0.7e6, 5)
        fade_db = 10 * math.log10(np.mean(np.abs(place.response(band_hz)) ** 2))
        mean_db = np.random.default_rng([self.site.seed, address, receiver, 17]).uniform(
            *self.snr_db
        )
        radio, warming_c = self._radio(address, attack, time_s)
        start_s = time_s + rng.uniform(-SLOT_JITTER_S, SLOT_JITTER_S)
        return Transmission(
            start_s, channel, psdu, mean_db + fade_db, radio, place, warming_c, bool(attack)
        )

    def _radio(
        self, address: int, attack: Attack | None, time_s: float
    ) -> tuple[Transmitter, float]:
        def warming_c(unit: int) -> float:
            wander = _wander_c(self.site.seed, address, unit, _horizon(time_s))
            return self.air_c(time_s) + float(wander[int(time_s / _WANDER_STEP_S)])

        genuine = self.site.transmitters[address]
        if not attack or attack.kind in ("clone", "replay"):
            return genuine, warming_c(0)
        other, own_c = self.site.transmitter(address, attack.number), warming_c(attack.number)
        if attack.kind == "other-make":
            make = _OTHER_MAKE + attack.number
            other = Transmitter.draw(self.site.seed, make, address, self.site.family)
        elif attack.kind == "twin-on-carrier":
            retuning_ppm = genuine.ppm(warming_c(0)) - other.ppm(own_c)
            other = replace(other, crystal_ppm=other.crystal_ppm + retuning_ppm)
        return other, own_c


def _in_slot(time_s: float, address: int, attack: Attack | None) -> Sending:
    slot = int(time_s / SLOT_S)
    start_s = slot * SLOT_S * (1 + _NETWORK_CLOCK_PPM * 1e-6) + TRANSMIT_OFFSET_S
    return Sending(start_s, slot, address, attack)


def _horizon(time_s: float) -> int:
    """Days to draw a process for. A longer draw begins with the same values as a shorter one."""
    return 1 << int(time_s / DAY_S + 1).bit_length()


_receiver = lru_cache(Receiver.draw)


@lru_cache(maxsize=1024)
def _wander_c(seed: int, address: int, unit: int, days: int) -> np.ndarray:
    """Sun, wind and the process move each radio's own temperature: a Gauss-Markov process."""
    rng = np.random.default_rng([seed, address, unit, 3])
    pole = math.exp(-_WANDER_STEP_S / _WANDER_S)
    drive = rng.standard_normal(int(days * DAY_S / _WANDER_STEP_S) + 1) * _WANDER_C
    drive[1:] *= math.sqrt(1 - pole**2)
    return np.asarray(signal.lfilter([1], [1, -pole], drive))


_path = lru_cache(maxsize=1024)(Path)
