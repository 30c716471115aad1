"""A meshed plant of 60 tagged instruments, with a story: the console's demo runs on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..messages import Frame
from ..progress import progress
from .bursts import on_all_cores
from .day_files import hear
from .days import Attack, Days, Sending
from .plant import Site

INSTRUMENTS = 60
ENROLMENT_HOURS, NOW_HOUR = 60.0, 60.0 + 7 * 24
REPLACED, SILENT, FORGED, NEWCOMER = 23, 41, 17, INSTRUMENTS + 1
_PAST_PERIOD_S, _LIVE_PERIOD_S = 3600.0, 20.0
_REPLACED_HOUR, _SILENT_HOUR, _NEWCOMER_HOUR = 110.0, 150.0, 205.0
_ACK_AFTER_S = 2.3e-3
_LOSSY = {12: 0.45, 35: 0.3, 52: 0.25}
"""The share of its frames that a device's parent does not acknowledge."""
_SITE = Site(seed=11, radios=NEWCOMER, family="iq-uncalibrated")


def tag_of(address: int) -> str:
    kind = ("PT", "TT", "FT", "LT", "VT", "AT")[address % 6]
    return "GW-001" if address == 1 else f"{kind}-{100 * (1 + address // 16) + address % 16 + 1}"


def _parent(address: int) -> int:
    """The access point has five routers, which have eleven instruments each."""
    return 2 if address == 1 else 1 if address <= 6 else 2 + address % 5


def _days(period_s: float) -> Days:
    swap = Attack("twin-in-place", REPLACED, _REPLACED_HOUR, 0)
    twin = Attack("twin", FORGED, NOW_HOUR, 0)
    return Days(_SITE, period_s, swing_c=10, attacks=(swap, twin))


def _sendings(days: Days, first_hour: float, last_hour: float) -> Iterator[Sending]:
    swap, twin = days.attacks
    for sending in days.schedule(first_hour, last_hour):
        address, hour = sending.address, sending.time_s / 3600
        if (address == SILENT and hour > _SILENT_HOUR) or (
            address == NEWCOMER and hour < _NEWCOMER_HOUR
        ):
            continue
        attack = swap if address == REPLACED and hour > swap.start_hour else None
        sending = sending._replace(attack=attack, listener=_parent(address))
        yield sending
        if np.random.default_rng(sending.slot).random() > _LOSSY.get(address, 0.02):
            later_s = sending.time_s + _ACK_AFTER_S
            yield Sending(later_s, sending.slot, sending.listener, None, address, is_ack=True)
        if address == FORGED and hour > twin.start_hour:
            slot = sending.slot + 7
            yield sending._replace(time_s=sending.time_s + 0.07, slot=slot, attack=twin)


def _in_order(days: Days, hours: tuple[float, float]) -> list[Sending]:
    return sorted(_sendings(days, *hours), key=lambda sending: sending.time_s)


def _plain(frames: Sequence[Frame]) -> list[Frame]:
    return [replace(frame, extra=None, receiver="north-mast") for frame in frames]


def past(first_hour: float, last_hour: float) -> Iterator[list[Frame]]:
    """Each instrument reports once in two hours, which keeps the simulation short."""
    days = _days(_PAST_PERIOD_S)
    sendings = [s for s in _in_order(days, (first_hour, last_hour)) if s.slot // 360_000 % 2 == 0]
    jobs = [(days, sendings[n : n + 200], (0,), False) for n in range(0, len(sendings), 200)]
    return map(_plain, progress(on_all_cores(hear, jobs, start="spawn"), "simulating", len(jobs)))


def live(first_hour: float, last_hour: float) -> list[Frame]:
    days = _days(_LIVE_PERIOD_S)
    return _plain(hear((days, _in_order(days, (first_hour, last_hour)), (0,), False)))
