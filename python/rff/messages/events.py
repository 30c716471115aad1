"""Alerts and notices. A new kind is one more class, here or in identity_events.py."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from .. import words
from ..errors import printable
from .schema import Fields, Message, Spec

REPEAT_S = 300.0

Severity = Literal["critical", "high", "medium", "low", "info"]


@dataclass(kw_only=True)
class Event(Message):
    """Alerts need a person, and notices do not. The PDU's vector is empty.

    One of a kind that gr-rff does not know, as from your own block, is shown and logged too.
    """

    kinds: ClassVar[dict[str, type["Event"]]] = {}
    ends: ClassVar[str] = ""
    """The kind of incident that a notice of this class closes."""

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
        about = getattr(self, "output", self.receiver), self.incident
        subject = self.kind, self.time, self.network, self.source, *about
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
    is_repeated: ClassVar[bool] = False
    """Whether it comes again every REPEAT_S for as long as its cause lasts."""

    severity: Severity = "medium"
    maintenance: Annotated[
        int | None,
        Spec("Of an alert: the maintenance that has lowered its severity to `info`, or null"),
    ] = None


@dataclass(kw_only=True)
class Notice(Event):
    event: ClassVar[str] = "notice"


@dataclass(kw_only=True)
class NotListening(Alert):
    """A receiver has delivered no samples for `--silence` seconds, or no frame for much longer
    than is usual."""

    kind: str = "not_listening"
    severity: Severity = "high"
    silent_s: Annotated[float, Spec("For how long")] = 0.0
    advice: Annotated[str | None, Spec("If samples still arrive: what to check")] = None

    def describe(self) -> str:
        if self.advice:
            return f"no frame at receiver {self.receiver} for {self.silent_s:g} s: {self.advice}"
        who = f"receiver {self.receiver}" if self.receiver else "any receiver"
        return f"nothing from {who} for {self.silent_s:g} s"


@dataclass(kw_only=True)
class ListeningAgain(Notice):
    """What `not_listening` missed arrives again."""

    ends: ClassVar[str] = NotListening.kind
    kind: str = "listening_again"

    def describe(self) -> str:
        return f"receiver {self.receiver} is back" if self.receiver else "a receiver has connected"


@dataclass(kw_only=True)
class SamplesMissing(Alert):
    """A live receiver loses over a tenth of its samples."""

    is_repeated: ClassVar[bool] = True
    kind: str = "samples_missing"
    coverage: Annotated[float, Spec("The share that arrives")] = 0.0

    def describe(self) -> str:
        return f"receiver {self.receiver} delivers only {self.coverage:.0%} of its samples"


@dataclass(kw_only=True)
class Overloaded(Alert):
    """This PC cannot keep up, and sheds over a twentieth of the bursts or frames."""

    is_repeated: ClassVar[bool] = True
    kind: str = "overloaded"
    shed: Annotated[int, Spec("How many, in the last few seconds")] = 0

    def describe(self) -> str:
        return f"{self.shed} bursts were shed unchecked, since this PC or its link is too slow"


@dataclass(kw_only=True)
class ReceiverRestarted(Notice):
    """A radio has been reopened, or a receiver has been started again."""

    kind: str = "receiver_restarted"
    gap_s: Annotated[float, Spec("How much signal was missed")] = 0.0

    def describe(self) -> str:
        return f"receiver {self.receiver} has restarted, and missed {self.gap_s:g} s"


@dataclass(kw_only=True)
class ReceiverRefused(Alert):
    """A receiver has the wrong keys or release, or the name of another."""

    is_repeated: ClassVar[bool] = True
    kind: str = "receiver_refused"
    severity: Severity = "high"
    reason: Annotated[str, Spec("Which")] = ""

    def describe(self) -> str:
        return f"a receiver was refused: {self.reason}"


@dataclass(kw_only=True)
class ClockSkew(Alert):
    """A live receiver's clock differs from the verifier's, or a recording's from that of another
    with the same frames. Its times are corrected from here on."""

    kind: str = "clock_skew"
    severity: Severity = "low"
    skew_s: Annotated[float, Spec("How far ahead it is")] = 0.0

    def describe(self) -> str:
        return (
            f"the clock of receiver {self.receiver} is {abs(self.skew_s):g} s "
            f"{'ahead' if self.skew_s > 0 else 'behind'}; its times are corrected, but check "
            "that both hosts keep time"
        )


@dataclass(kw_only=True)
class ClockAgrees(Notice):
    """That difference has gone."""

    ends: ClassVar[str] = ClockSkew.kind
    kind: str = "clock_agrees"

    def describe(self) -> str:
        return f"the clock of receiver {self.receiver} is right again"


@dataclass(kw_only=True)
class OutputFailed(Alert):
    """An output, the evidence folder or the site's state is stalled or cannot be written. It is
    retried. Meanwhile its alerts wait, and its frames are shed and counted."""

    kind: str = "output_failed"
    severity: Severity = "high"
    output: Annotated[str, Spec("Its option, such as `jsonl` or `evidence`")] = ""
    reason: Annotated[str, Spec("The error")] = ""

    def describe(self) -> str:
        return f"the {self.output} output has failed, and is being retried: {self.reason}"


@dataclass(kw_only=True)
class OutputRestored(Notice):
    """It works again."""

    ends: ClassVar[str] = OutputFailed.kind
    kind: str = "output_restored"
    output: Annotated[str, Spec("As in the alert")] = ""
    shed: Annotated[int, Spec("How many frames or events it has missed")] = 0

    def describe(self) -> str:
        return f"the {self.output} output works again, and has missed {self.shed} events"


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
