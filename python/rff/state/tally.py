"""Sums frames and statuses up between two writes to the database."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ..messages import Frame, Status
from ..phy import CHANNELS, air_time_s, channel_center_hz
from ..protocol.acks import answers, is_ack
from ..protocol.claims import Identity
from ..protocol.mac import parse_header
from .database import DAY_S, HOUR_S

KEPT_BURSTS = 200
FLAGS = ("clipped", "interference", "partial_preamble", "simulated", "collision")
_FIRST_BURSTS, _BURSTS_PER_S, _SHORTEST_BURST_GAP_S = 40, 5.0, 5.0
_MOST_NEW_ADDRESSES, _MOST_ADDRESSES, _MOST_LINKS = 1000, 50_000, 20_000
_PPM_PER_HZ = {channel: 1e6 / channel_center_hz(channel) for channel in CHANNELS}
_AIR_S = [air_time_s(size) for size in range(128)]
_BROADCAST = b"\xff\xff"
_MOST_WAITING_BURSTS = 200_000
Link = tuple[int, str, int | None, bytes | str]


@dataclass(slots=True)
class Hour:
    """One device's frames within one hour."""

    first: Frame
    last_s: float
    frames: int = 0
    matches: int = 0
    mismatches: int = 0
    score_sum: float = 0.0
    snr_sum: float = 0.0
    ppm_sum: float = 0.0
    channels: dict[int, list[float]] = field(default_factory=dict)
    """The count of frames, and the latest level."""


@dataclass
class Sums:
    hours: dict[tuple[str, int], Hour] = field(default_factory=dict)
    bursts: list[tuple] = field(default_factory=list)
    links: dict[Link, list[int]] = field(default_factory=dict)
    """By day, sender, network and destination: frames, those that ask for an ACK, and the ACKs."""
    band: dict[tuple[int, str, int], list[float]] = field(
        default_factory=lambda: defaultdict(lambda: [0.0] * 5)
    )
    listening: dict[tuple[int, str], float] = field(default_factory=lambda: defaultdict(float))


def burst_row(key: str, frame: Frame, is_pinned: bool = False) -> tuple:
    terms = None
    if frame.impairments is not None and frame.impairment_variance is not None:
        terms = np.concatenate(
            [frame.impairments, frame.impairment_variance], dtype="<f4"
        ).tobytes()
    flags = sum(getattr(frame, name) << bit for bit, name in enumerate(FLAGS))
    return (
        key, frame.time, frame.receiver, frame.channel, frame.snr_db, frame.cfo_hz,
        frame.level_dbfs, frame.tilt_db_per_mhz, frame.score, frame.verdict, flags, frame.psdu,
        terms, is_pinned,
    )  # fmt: skip


def listener_key(network: int | None, destination: bytes | str) -> str:
    address = destination if isinstance(destination, str) else "0x" + destination[::-1].hex()
    return str(Identity(network, address))


class Tally:
    """A device's first bursts are all kept. After that the site keeps five a second in all, and
    many again of a device that an incident or an enrolment is about."""

    def __init__(self) -> None:
        self.sums = Sums()
        self._allowances: dict[str, list[float]] = {}
        """Bursts that may be kept at once, those of them to pin, and when the last one was."""
        self._new_addresses = 0
        self._latest: dict[int, tuple[Frame, Link]] = {}

    def take(self) -> Sums:
        sums, self.sums, self._new_addresses = self.sums, Sums(), 0
        return sums

    def follow_closely(self, key: str) -> None:
        self._allowances[key] = [KEPT_BURSTS, KEPT_BURSTS / 2, -math.inf]

    def start_again(self) -> None:
        for allowance in self._allowances.values():
            allowance[0] = KEPT_BURSTS

    def add_frame(self, frame: Frame, key: str | None) -> None:
        time_s, channel, sums = frame.time, frame.channel, self.sums
        start = int(time_s // HOUR_S) * HOUR_S
        use = sums.band[start, frame.receiver, channel]
        use[3] += 1
        use[4] += _AIR_S[len(frame.psdu)]
        if key and not self._keep_burst(frame, key):
            return
        if frame.duplicate:
            return
        self._add_to_link(frame, key, start - start % DAY_S)
        if not key:
            return
        if not (hour := sums.hours.get((key, start))):
            hour = sums.hours[key, start] = Hour(frame, time_s)
        hour.last_s = time_s
        hour.frames += 1
        hour.snr_sum += frame.snr_db
        hour.ppm_sum += frame.cfo_hz * _PPM_PER_HZ[channel]
        if (verdict := frame.verdict) == "match" or verdict == "mismatch":
            hour.matches += verdict == "match"
            hour.mismatches += verdict == "mismatch"
            hour.score_sum += frame.score or 0.0
        hour.channels[channel] = [hour.channels.get(channel, (0,))[0] + 1, frame.level_dbfs]

    def _keep_burst(self, frame: Frame, key: str) -> bool:
        """False for an address that is left out, as one of a flood."""
        if not (allowance := self._allowances.get(key)):
            is_stranger = frame.verdict == "unenrolled"
            self._new_addresses += is_stranger
            if is_stranger and self._new_addresses > _MOST_NEW_ADDRESSES:
                return False
            if len(self._allowances) > _MOST_ADDRESSES:
                self._allowances.clear()
            first = KEPT_BURSTS if is_stranger else _FIRST_BURSTS
            allowance = self._allowances[key] = [first, 0, -math.inf]
        gap_s = max(len(self._allowances) / _BURSTS_PER_S, _SHORTEST_BURST_GAP_S)
        if allowance[0] > 0 or abs(frame.time - allowance[2]) > gap_s:
            if len(self.sums.bursts) < _MOST_WAITING_BURSTS:
                self.sums.bursts.append(burst_row(key, frame, allowance[1] > 0))
            allowance[:] = allowance[0] - 1, allowance[1] - 1, frame.time
        return True

    def _add_to_link(self, frame: Frame, key: str | None, day: int) -> None:
        psdu, is_hart = frame.psdu, frame.protocol == "wirelesshart"
        if is_ack(frame):
            before = self._latest.pop(frame.channel, None)
            if before and answers(frame, before[0]):
                self.sums.links.setdefault(before[1], [0, 0, 0])[2] += 1
            return
        destination: bytes | str | None
        if is_hart and not psdu[1] & 4:  # most frames, without parsing them again
            destination = psdu[5:7]
        else:
            destination = (header := parse_header(psdu)) and header.destination
        links, link = self.sums.links, (day, key or "", frame.network, destination or "")
        if not (key and destination) or (len(links) > _MOST_LINKS and link not in links):
            return
        counts = links.get(link) or links.setdefault(link, [0, 0, 0])
        counts[0] += 1
        if destination not in (_BROADCAST, "0xffff") and (is_hart or psdu[0] & 0x20):
            counts[1] += 1
            self._latest[frame.channel] = frame, link

    def add_status(self, status: Status) -> None:
        start, span_s = int(status.time // HOUR_S) * HOUR_S, status.listened_s
        health = {state["name"]: state["health"] for state in status.receivers}
        if span_s and health.get(status.receiver) != "no_samples":
            self.sums.listening[start, status.receiver] += span_s
        for use in status.band:
            sums = self.sums.band[start, status.receiver, use["channel"]]
            sums[0] += span_s
            sums[1] += span_s * use["noise_dbfs"]
            sums[2] += span_s * use["busy_share"]
