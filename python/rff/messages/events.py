"""Alerts and notices. A new kind is one more class, here or in identity_events.py."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from .. import words
from ..errors import printable
from .schema import Fields, Message, Spec

Severity = Literal["critical", "high", "medium", "low", "info"]


@dataclass(kw_only=True)
class Event(Message):
    """Alerts need a person, and notices do not. The PDU's vector is empty.

    One of a kind that gr-rff does not know, as from your own block, is shown and logged too.
    """

    kinds: ClassVar[dict[str, type["Event"]]] = {}

    time: Annotated[float, Spec("As in a frame")] = 0.0
    kind: Annotated[str, Spec("One of those below")] = "unknown"
    severity: Annotated[Severity, Spec("`critical`, `high`, `medium`, `low` or `info`")] = "info"
    network: Annotated[int | None, Spec("Of the address concerned, or null")] = None
    source: Annotated[str | None, Spec("The address concerned, or null")] = None
    tag: Annotated[str | None, Spec("Its instrument tag, or null")] = None
    receiver: Annotated[str | None, Spec("The receiver concerned, or null")] = None
    id: Annotated[str, Spec("Names this event; one input always gives the same")] = ""
    incident: Annotated[str | None, Spec("The `id` of the alert that opened it, or null")] = None
    message: Annotated[str, Spec("What happened, in plain words")] = ""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls):
            Event.kinds[cls.kind] = cls

    def __post_init__(self) -> None:
        subject = self.kind, self.time, self.network, self.source, self.receiver
        self.id = self.id or hashlib.sha256(ascii(subject).encode()).hexdigest()[:12]

    @classmethod
    def build(cls, given: Fields) -> Any:
        known = Event.kinds.get(given.get("kind", ""))
        chosen = known if known and issubclass(known, cls) else cls
        return super(Event, chosen).build(given)

    def as_fields(self) -> Fields:
        return super().as_fields() | {"message": self.message or self.describe()}

    def describe(self) -> str:
        details = [f"{name} {value}" for name, value in (self.extra or {}).items()]
        return ", ".join([self.device] * bool(self.source) + details) or self.kind

    @property
    def device(self) -> str:
        return words.device(self.network, self.source, self.tag)

    @property
    def sentence(self) -> str:
        """The message, safe to print."""
        return printable(str(self.message or self.describe()))

    @property
    def line(self) -> str:
        return f"{words.clock(self.time)}  {printable(str(self.kind))}: {self.sentence}"


@dataclass(kw_only=True)
class Alert(Event):
    event: ClassVar[str] = "alert"
    severity: Severity = "medium"


@dataclass(kw_only=True)
class Notice(Event):
    event: ClassVar[str] = "notice"


@dataclass(kw_only=True)
class NotListening(Alert):
    """A receiver has delivered no samples for `--silence` seconds."""

    kind: str = "not_listening"
    severity: Severity = "high"
    silent_s: Annotated[float, Spec("For how long")] = 0.0

    def describe(self) -> str:
        return f"nothing from receiver {self.receiver} for {self.silent_s:g} s"


@dataclass(kw_only=True)
class ListeningAgain(Notice):
    """Samples arrive again."""

    kind: str = "listening_again"

    def describe(self) -> str:
        return f"receiver {self.receiver} is back"


@dataclass(kw_only=True)
class SamplesMissing(Alert):
    """A live receiver loses over a tenth of its samples."""

    kind: str = "samples_missing"
    coverage: Annotated[float, Spec("The share that arrives")] = 0.0

    def describe(self) -> str:
        return f"receiver {self.receiver} delivers only {self.coverage:.0%} of its samples"


@dataclass(kw_only=True)
class HealthChanged(Notice):
    """A receiver has decoded no frame for 10 s, or decodes frames again."""

    kind: str = "health"
    state: Annotated[
        str, Spec("`ok`, `no_samples`, `noise_only`, `clipping`, `swapped_iq` or `bad_fcs`")
    ] = "ok"
    advice: Annotated[str | None, Spec("What to check")] = None

    def describe(self) -> str:
        return f"receiver {self.receiver}: {self.advice or 'frames arrive again'}"


@dataclass(kw_only=True)
class ModelReloaded(Notice):
    """The model file has changed, and the new one is in use."""

    kind: str = "model_reloaded"
    devices: Annotated[int, Spec("How many it holds")] = 0

    def describe(self) -> str:
        return f"the model now holds {self.devices} devices"


@dataclass(kw_only=True)
class ModelUnusable(Alert):
    """The model file has changed, and cannot be used."""

    kind: str = "model_unusable"
    reason: Annotated[str, Spec("Why not")] = ""

    def describe(self) -> str:
        return f"{self.reason}; the earlier model stays in use"


@dataclass(kw_only=True)
class RecordLimit(Alert):
    """The dataset that is being recorded has reached its size limit."""

    kind: str = "record_limit"
    severity: Severity = "low"
    dataset: Annotated[str, Spec("Its folder")] = ""

    def describe(self) -> str:
        return f"{self.dataset} has reached its size limit; recording has stopped"


@dataclass(kw_only=True)
class BlockFailed(Alert):
    """One of gr-rff's blocks has failed, so the run ends."""

    kind: str = "block_failed"
    severity: Severity = "high"
    block: Annotated[str, Spec("Its name")] = ""
    reason: Annotated[str, Spec("The error")] = ""

    def describe(self) -> str:
        return f"{self.block} has stopped: {self.reason}"
