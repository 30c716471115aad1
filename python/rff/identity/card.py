"""What a model file says about itself. docs/formats.md describes the JSON."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any

from ..errors import RffError
from ..protocol.claims import Identity, parse_address

FORMAT_VERSION = 1
METADATA_KEY = "rff"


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
    steady_carrier: bool = False
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.source = parse_address(self.source)
        self.network = None if self.network is None else int(self.network)
        self.tag = None if self.tag is None else str(self.tag)
        self.threshold = float(self.threshold)
        self.channels = [int(channel) for channel in self.channels]
        if not math.isfinite(self.threshold):
            raise RffError(f"{self.identity} has no usable threshold")

    @property
    def identity(self) -> Identity:
        return Identity(self.network, self.source)


@dataclass
class Pooling:
    """Turns a score's margin over the threshold into evidence of an impostor, in nats."""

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
    history: list[dict[str, str]] = field(default_factory=list)
    makes: list[dict[str, Any]] = field(default_factory=list)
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

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Card":
        fields = json.loads(text)
        if fields["format_version"] != FORMAT_VERSION:
            raise RffError(f"it has format version {fields['format_version']}; upgrade gr-rff")
        card = cls(**fields)
        card.devices = [Device(**device) for device in fields["devices"]]
        card.pooling = Pooling(**fields.get("pooling", {}))
        card.channels = [int(channel) for channel in card.channels]
        card.min_snr_db = float(card.min_snr_db)
        if card.origin not in ("simulated", "real"):
            raise RffError("its origin is neither simulated nor real")
        if not 0 < len(set(card.identities)) == len(card.devices):
            raise RffError("it lists no device, or one twice")
        return card
