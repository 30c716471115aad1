"""What a model file says about itself. docs/formats.md describes the JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from ..errors import RffError
from ..protocol.claims import Identity, parse_address
from .habits import BINS, ROWS
from .parameters import Parameters

FORMAT_VERSION = 3
METADATA_KEY = "rff"
_SAMPLED_BURSTS = 64


@dataclass
class Baseline:
    """A device's crystal and place at one receiver, as enrolment left them."""

    time_s: float
    interval_s: float
    """Between its frames."""
    carrier_ppm: float
    profile: list[tuple[int, float, float | None, float]]
    """Channel, level in dBFS, tilt in dB/MHz, and the standard error of the amplitude."""
    habits: list[list[float]]
    """The histograms of habits.py."""
    unsteady: list[str]
    """Witnesses that accused the device at enrolment."""

    def __post_init__(self) -> None:
        numbers = [value for row in self.profile for value in row if value is not None]
        if not (
            math.isfinite(self.time_s + self.carrier_ppm + sum(numbers))
            and all(len(row) == 4 for row in self.profile)
            and 0 < self.interval_s < math.inf
            and [len(row) for row in self.habits] == [BINS] * ROWS
            and all(0 <= count < 1e9 for row in self.habits for count in row)
            and set(self.unsteady) <= {"crystal", "place"}
        ):
            raise RffError("a device's baseline is out of range")


@dataclass
class Protection:
    """How many frames the enrolled radio that is most like a device needs to be caught posing
    as it. None stands for more than were tried."""

    look_alike: str
    frames: int | None
    hardware_frames: int | None
    """The same, had it copied the device's carrier and stood in its place."""
    tried_frames: int


@dataclass
class Device:
    network: int | None
    source: str
    threshold: float = 0.0
    tag: str | None = None
    bursts: int = 0
    channels: list[int] = field(default_factory=list)
    snr_db: float | None = None
    make: int = 0
    notes: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    """Its other address: the EUI-64 of a device that is enrolled under a short one."""
    former_addresses: list[dict[str, str]] = field(default_factory=list)
    """Each `source` that it had, and `until` when."""
    mobile: bool = False
    revision: str = ""
    """Changes whenever its fingerprint does."""
    baselines: dict[str, Baseline] = field(default_factory=dict)
    """By receiver."""
    protection: Protection | None = None

    def __post_init__(self) -> None:
        self.source = parse_address(self.source)
        self.aliases = [parse_address(alias) for alias in self.aliases]
        self.network = None if self.network is None else int(self.network)
        self.tag = None if self.tag is None else str(self.tag)
        self.threshold = float(self.threshold)
        self.channels = [int(channel) for channel in self.channels]
        if not math.isfinite(self.threshold):
            raise RffError(f"{self.identity} has no usable threshold")

    @property
    def identity(self) -> Identity:
        return Identity(self.network, self.source)

    @cached_property
    def key(self) -> str:
        return str(self.identity)

    @property
    def identities(self) -> list[Identity]:
        return [Identity(self.network, source) for source in (self.source, *self.aliases)]

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Device":
        fields.pop("steady_carrier", None)  # of version 1
        device = cls(**fields)
        device.baselines = {n: Baseline(**b) for n, b in fields.get("baselines", {}).items()}
        device.protection = Protection(**fields["protection"]) if device.protection else None
        return device


@dataclass
class Pooling:
    """Turns a classifier's margin m over its threshold into hardware evidence, in nats:

    min(log(1 - share + share * exp(-slope * (m + slack))), most_per_burst)
    """

    impostor_share: float = 0.1
    slope: float = 3.0
    most_per_burst: float = 4.5
    slack: float = 0.75
    """A mismatch by less than this is no evidence."""

    def __post_init__(self) -> None:
        if not (
            0 < self.impostor_share < 1 and self.slope > 0 and self.most_per_burst > 0 <= self.slack
        ):
            raise RffError("its pooling constants are out of range")

    def evidence(self, margin: float) -> float:
        odds = math.exp(min(-self.slope * (margin + self.slack), 50))
        return min(math.log1p(self.impostor_share * (odds - 1)), self.most_per_burst)


@dataclass
class Card:
    kind: str
    origin: str
    devices: list[Device]
    channels: list[int]
    """Those on which it gives verdicts."""
    min_snr_db: float = -100.0
    pooling: Pooling = field(default_factory=Pooling)
    test: Parameters = field(default_factory=Parameters)
    history: list[dict[str, str]] = field(default_factory=list)
    makes: list[dict[str, Any]] = field(default_factory=list)
    listed: list[list[Any]] = field(default_factory=list)
    """The device list's addresses that are not enrolled: line, network, source and tag."""
    narrow_hz: float | None = None
    """That of its bursts. A burst cut to another width has another fingerprint."""
    sampled_bursts: list[str] = field(default_factory=list)
    """The keys of some that it was made from, so that scoring it on them is noticed."""
    format_version: int = FORMAT_VERSION

    @property
    def identities(self) -> list[Identity]:
        return [device.identity for device in self.devices]

    def check_origin(self, simulation_allowed: bool) -> None:
        if self.origin == "simulated" and not simulation_allowed:
            raise RffError(
                "the model is of simulated radios, and this input is not from `rff simulate`; "
                "enrol the real ones, or give --allow-simulated-model"
            )

    def sample_bursts(self, keys: Sequence[bytes]) -> None:
        self.sampled_bursts = [key.hex() for key in keys[:: len(keys) // _SAMPLED_BURSTS + 1]]

    def inherit(self, earlier: "Card") -> None:
        """Takes over the history of the model that this replaces, and what people said of each
        address that it still holds."""
        self.history = [*(e for e in earlier.history if e not in self.history), *self.history]
        self.listed = self.listed or earlier.listed
        known = {device.identity: device for device in earlier.devices}
        addresses = {identity for device in self.devices for identity in device.identities}
        tags = {device.tag for device in self.devices}
        for device in self.devices:
            if before := known.get(device.identity):
                if not device.tag and (before.tag is None or before.tag not in tags):
                    device.tag = before.tag
                device.mobile |= before.mobile
                device.former_addresses = device.former_addresses or before.former_addresses
                if not (device.aliases or addresses.intersection(before.identities[1:])):
                    device.aliases = before.aliases

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Card":
        fields = json.loads(text)
        if fields["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise RffError(f"it has format version {fields['format_version']}; upgrade gr-rff")
        card = cls(**fields)
        card.devices = [Device.from_fields(device) for device in fields["devices"]]
        card.pooling = Pooling(**fields.get("pooling", {}))
        card.test, card.format_version = Parameters(**fields.get("test", {})), FORMAT_VERSION
        card.channels = [int(channel) for channel in card.channels]
        card.min_snr_db = float(card.min_snr_db)
        if card.origin not in ("simulated", "real"):
            raise RffError("its origin is neither simulated nor real")
        addresses = [identity for device in card.devices for identity in device.identities]
        if not 0 < len(set(addresses)) == len(addresses):
            raise RffError("it lists no device, or one twice")
        return card
