"""A WirelessHART plant: who sends what, when and on which channel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import RffError
from ..phy import EBN0_OVER_SNR_DB, HART_CHANNELS, air_time_s
from ..protocol import wirelesshart
from ..protocol.wirelesshart import SLOT_S
from .air import Transmission, WifiBurst
from .room import Place
from .transmitter import Transmitter

TRANSMIT_OFFSET_S = 2120e-6
_ACK_DELAY_S = 1e-3
SLOT_JITTER_S = 100e-6
_WIFI_CENTERS_HZ = (2412e6, 2437e6, 2462e6)
_IMPOSTOR_UNITS = 1_000_000


@dataclass(frozen=True)
class Site:
    """Radios of two products, at nicknames 1 and up, each in its place."""

    seed: int = 0
    radios: int = 8
    family: str = "iq"
    room: str = "room"
    layout: int = 0
    """Another number moves every radio."""
    network: int = 1229

    def __post_init__(self) -> None:
        if not 2 <= self.radios <= 10_000:
            raise RffError(f"a plant has 2 to 10,000 radios, not {self.radios}")

    def transmitter(self, address: int, stranger: int = 0) -> Transmitter:
        """The radio at `address`, or the numbered stranger of the same product."""
        unit = address + stranger * _IMPOSTOR_UNITS
        return Transmitter.draw(self.seed, address % 2, unit, self.family)

    @cached_property
    def transmitters(self) -> dict[int, Transmitter]:
        return {address: self.transmitter(address) for address in range(1, self.radios + 1)}

    @cached_property
    def places(self) -> dict[int, Place]:
        rng = np.random.default_rng([self.seed, self.layout, 2400])
        if self.room == "bench":  # as in the paper, each radio in turn takes the same spot
            return dict.fromkeys(self.transmitters, Place.draw(self.room, rng))
        return {address: Place.draw(self.room, rng) for address in self.transmitters}

    def frame(
        self, source: int, destination: int, slot: int, size: int, rng: np.random.Generator
    ) -> bytes:
        """An ACK if `size` is 19, and otherwise data. Ciphertext and MIC are random bytes."""
        payload = rng.bytes(size - wirelesshart.OVERHEAD_BYTES)
        kind = wirelesshart.ACK if len(payload) == 3 else wirelesshart.DATA
        mic = rng.bytes(wirelesshart.MIC_BYTES)
        return wirelesshart.make_dlpdu(
            kind, slot, self.network, destination, source, b"\0" + payload[1:], mic
        )


@dataclass(frozen=True)
class Traffic:
    seed: int = 0
    duration_s: float = 1.0
    links: int = 1
    channels: Sequence[int] = HART_CHANNELS
    ebn0_db: tuple[float, float] = (29.0, 49.0)
    warming_c: float = 0
    wifi: bool = False
    impostor: int | None = None
    """The nickname that a stranger, in that radio's place, also sends under."""
    impostor_start_s: float = 0
    impostor_share: float = 0.5


def transmissions(site: Site, traffic: Traffic) -> Iterator[Transmission]:
    """In each slot, each link is a frame of 30 to 127 bytes and its ACK, between two radios."""
    if not 1 <= traffic.links <= min(site.radios // 2, len(traffic.channels)):
        raise RffError(f"{traffic.links} links a slot need a channel and two radios each")
    if traffic.impostor is not None and traffic.impostor not in site.transmitters:
        raise RffError(f"the plant has no radio 0x{traffic.impostor:04x} to impersonate")
    if not 0 < traffic.impostor_share <= 1:
        raise RffError(f"an impostor's share is over 0, up to 1, not {traffic.impostor_share}")
    if traffic.impostor is not None and traffic.impostor_start_s >= traffic.duration_s:
        raise RffError("the impostor would start after the recording ends")
    rng = np.random.default_rng([site.seed, traffic.seed, 1])
    stranger = site.transmitter(traffic.impostor or 1, stranger=1)
    first_slot = int(rng.integers(1 << 32))

    for slot in range(int(traffic.duration_s / SLOT_S + 1e-9)):
        pairs = rng.choice(site.radios, (traffic.links, 2), replace=False) + 1
        offsets = rng.choice(len(traffic.channels), traffic.links, replace=False)
        for (sender, listener), offset in zip(pairs.tolist(), offsets, strict=True):
            channel = traffic.channels[(first_slot + slot + offset) % len(traffic.channels)]
            time_s = slot * SLOT_S + TRANSMIT_OFFSET_S
            data_bytes = int(rng.integers(30, 128))
            for source, destination, size in (sender, listener, data_bytes), (listener, sender, 19):
                time_s += rng.uniform(-SLOT_JITTER_S, SLOT_JITTER_S)
                forged = rng.random() < traffic.impostor_share
                forged &= source == traffic.impostor and time_s >= traffic.impostor_start_s
                yield Transmission(
                    time_s,
                    channel,
                    site.frame(source, destination, first_slot + slot, size, rng),
                    rng.uniform(*traffic.ebn0_db) - EBN0_OVER_SNR_DB,
                    stranger if forged else site.transmitters[source],
                    site.places[source],
                    traffic.warming_c,
                    bool(forged),
                )
                time_s += air_time_s(size) + _ACK_DELAY_S


def wifi_bursts(traffic: Traffic) -> Iterator[WifiBurst]:
    """On Wi-Fi channels 1, 6 and 11 half the time, at least 5 dB under the weakest frame."""
    rng = np.random.default_rng([traffic.seed, 80211])
    weakest_db = traffic.ebn0_db[0] - EBN0_OVER_SNR_DB
    for center_hz in _WIFI_CENTERS_HZ if traffic.wifi else ():
        time_s = rng.uniform(0, 1e-3)
        while time_s < traffic.duration_s:
            length_s, pause_s = rng.uniform(0.1e-3, 2e-3, 2)
            yield WifiBurst((time_s, time_s + length_s), center_hz, weakest_db - rng.uniform(5, 10))
            time_s += length_s + pause_s
