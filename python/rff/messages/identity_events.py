"""Alerts and notices about who is sending."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, TypedDict

from .. import words
from .events import Alert, Notice, Severity
from .schema import Spec


class DeviceName(TypedDict):
    network: int | None
    source: str
    tag: str | None


class Resemblance(DeviceName):
    probability: float


class Move(Resemblance):
    """An enrolled radio, and the address that it now uses."""

    now: str


def _name(device: DeviceName) -> str:
    return words.device(device["network"], device["source"], device["tag"])


def _likely(device: Resemblance) -> str:
    probability = device.get("probability")  # absent from the logs of release 0.1
    return _name(device) + (f" ({min(probability, 0.99):.0%} likely)" if probability else "")


def _differences(differs: dict[str, float]) -> str:
    return " and ".join(f"{name} ({sigma:g} sigma)" for name, sigma in list(differs.items())[:2])


@dataclass(kw_only=True)
class DeviceAlert(Alert):
    """The fields that `identity_mismatch`, `moved` and `replayed` share."""

    since: Annotated[float, Spec("The `time` of the first suspect frame")] = 0.0
    mismatches: Annotated[int, Spec("How many frames are suspect so far")] = 0
    samples: Annotated[list[int], Spec("Their `sample`s; at most the latest 32")] = field(
        default_factory=list
    )
    witnesses: Annotated[
        dict[str, float],
        Spec(
            "Those of `hardware`, `crystal`, `place`, `slot_clock` and `overlap` that accuse, "
            "in nats"
        ),
    ] = field(default_factory=dict)
    evidence: Annotated[str | None, Spec("With `--evidence`: the folder of its bursts")] = None
    evidence_problem: Annotated[str | None, Spec("Or why they could not be kept")] = None

    def _opening(self) -> str:
        frames = words.counted(self.mismatches, "frame")
        return f"{frames} as {self.device} since {words.clock(self.since)}"

    def _sentence(self, *clauses: str) -> str:
        kept = self.evidence or (self.evidence_problem and f"not kept ({self.evidence_problem})")
        return "; ".join([*filter(None, clauses), *[f"evidence: {kept}"] * bool(kept)])


@dataclass(kw_only=True)
class IdentityMismatch(DeviceAlert):
    """Another radio sends under an enrolled address: its hardware or crystal differs, or two
    senders take turns. It opens an incident."""

    kind: str = "identity_mismatch"
    severity: Severity = "critical"
    genuine_still_heard: Annotated[
        bool, Spec("Whether the enrolled radio has been recognised after `since`")
    ] = False
    genuine_last_heard: Annotated[float | None, Spec("When it last was")] = None
    differs: Annotated[dict[str, float], Spec("Groups of impairments, in sigma")] = field(
        default_factory=dict
    )
    carrier_step_ppm: Annotated[float | None, Spec("If the crystal accuses: by how much")] = None
    resembles: Annotated[
        Resemblance | None,
        Spec("An enrolled radio that is the sender with a `probability` of 0.9 or more"),
    ] = None

    def describe(self) -> str:
        grounds = []
        if self.differs or "hardware" in self.witnesses:
            grounds.append(
                f"its hardware differs{' in ' * bool(self.differs)}{_differences(self.differs)}"
            )
        if self.carrier_step_ppm is not None:
            grounds.append(f"its carrier is {self.carrier_step_ppm:+.1f} ppm off")
        if "place" in self.witnesses:
            grounds.append("it sends from another place")
        if "overlap" in self.witnesses:
            grounds.append("two frames came at once")
        last_s = self.genuine_last_heard
        genuine = (
            ""
            if last_s is None
            else f"the enrolled radio was last recognised at {words.clock(last_s)}"
        )
        return self._sentence(
            f"another radio has sent {self._opening()}" + ": " * bool(grounds) + ", ".join(grounds),
            "the enrolled radio is sending too" if self.genuine_still_heard else genuine,
            f"the sender is {_likely(self.resembles)}" if self.resembles else "",
        )


@dataclass(kw_only=True)
class Moved(DeviceAlert):
    """The frames now all come from another place, and neither hardware nor crystal shows another
    radio. It opens an incident."""

    kind: str = "moved"
    severity: Severity = "high"
    level_change_db: Annotated[float, Spec("The rms change of the channels' levels")] = 0.0

    def describe(self) -> str:
        sign = "only weak signs" if self.witnesses.keys() - {"place"} else "no sign"
        return self._sentence(
            f"{self._opening()} came from another place (levels changed by "
            f"{self.level_change_db:g} dB rms), with {sign} of another radio",
            "the device was moved, its surroundings changed, or it is cloned and silenced",
        )


@dataclass(kw_only=True)
class Replayed(DeviceAlert):
    """Frames under an enrolled address are off their network's slot clock, or repeat earlier
    ones byte for byte. It opens an incident."""

    kind: str = "replayed"
    severity: Severity = "critical"
    clock_error_s: Annotated[float, Spec("Of the latest, within the clock's 2.56 s cycle")] = 0.0
    repeats: Annotated[int, Spec("How many of them have been heard before")] = 0

    def describe(self) -> str:
        return self._sentence(
            f"{self._opening()} do not fit the network's slot clock",
            f"{self.repeats} of them repeat earlier frames byte for byte"
            if self.repeats
            else "they were recorded and played again, or forged without following the network",
        )


@dataclass(kw_only=True)
class Readdressed(Alert):
    """Enrolled radios have changed addresses among themselves. It opens one incident for all."""

    kind: str = "readdressed"
    moves: Annotated[
        list[Move],
        Spec(
            "Each radio so far: its enrolled `network`, `source` and `tag`, and its address `now`"
        ),
    ] = field(default_factory=list)

    def describe(self) -> str:
        moves = [f"{_name(move)} is now {move['now']}" for move in self.moves]
        return (
            f"at least {len(moves)} enrolled radios have changed addresses: "
            f"{words.some(moves, 3)}; if the gateway renumbered them, accept that with "
            "`rff devices readdress`"
        )


@dataclass(kw_only=True)
class IncidentUpdated(Notice):
    """More is known about an open incident."""

    kind: str = "incident_updated"
    genuine_still_heard: Annotated[
        bool | None, Spec("True once the enrolled radio has been recognised beside the other")
    ] = None
    moves: Annotated[list[Move], Spec("Of a readdressing: all so far")] = field(
        default_factory=list
    )

    def describe(self) -> str:
        if self.moves:
            return f"{len(self.moves)} enrolled radios have now changed addresses"
        return f"the enrolled radio of {self.device} is sending too, so there are two senders"


@dataclass(kw_only=True)
class IncidentClosed(Notice):
    """The cause of an incident has gone."""

    ends: ClassVar[str] = "any"
    kind: str = "incident_closed"
    since: Annotated[float, Spec("As in its alert")] = 0.0
    mismatches: Annotated[int, Spec("How many frames were suspect in all")] = 0
    reason: Annotated[
        str,
        Spec(
            "`matches_again`: only the enrolled radio has sent for long. `model_changed`: the "
            "device was replaced or removed. `superseded`: a later alert explains it. Also "
            "`cause_gone`, `restarted` and `closed_by_person`"
        ),
    ] = ""

    def describe(self) -> str:
        subject = self.device if self.source else f"incident {self.incident}"
        frames = f", after {words.counted(self.mismatches, 'suspect frame')}" * bool(
            self.mismatches
        )
        return f"{subject}{frames} ({self.reason})"


@dataclass(kw_only=True)
class KnownRadioNewAddress(Alert):
    """An enrolled radio sends under an address that is not enrolled. At most once an hour for
    each radio."""

    kind: str = "known_radio_new_address"
    resembles: Annotated[Resemblance, Spec("Which, with its `probability`")]

    def describe(self) -> str:
        return f"{self.device} is not enrolled, but its radio is that of {_likely(self.resembles)}"


@dataclass(kw_only=True)
class AddressFlood(Alert):
    """Over 500 new unenrolled addresses have sent within 10 s. At most once in 10 minutes."""

    is_repeated: ClassVar[bool] = True
    kind: str = "address_flood"
    addresses: Annotated[int, Spec("How many, when the alert was raised")] = 0

    def describe(self) -> str:
        return f"{self.addresses} new addresses have sent within 10 s; most must be made up"


@dataclass(kw_only=True)
class Unverifiable(Alert):
    """Most of an address's last 50 or so frames have no verdict on their hardware."""

    kind: str = "unverifiable"
    severity: Severity = "low"
    reason: Annotated[str | None, Spec("As in the latest frame")] = None

    def describe(self) -> str:
        return f"the hardware of most frames from {self.device} cannot be checked ({self.reason})"


@dataclass(kw_only=True)
class Drifted(Notice):
    """Most of an address's last 50 or so frames mismatch, but no second sender shows."""

    kind: str = "drifted"

    def describe(self) -> str:
        return (
            f"most frames from {self.device} mismatch, as weather or ageing would make them; if "
            "its radio was not swapped, add this season with `rff devices season`"
        )


@dataclass(kw_only=True)
class ReceiverChanged(Alert):
    """The devices that one receiver hears have all changed alike."""

    kind: str = "receiver_changed"
    differs: Annotated[dict[str, float], Spec("Groups of impairments, in sigma")] = field(
        default_factory=dict
    )
    witnesses: Annotated[dict[str, float], Spec("As for the first device to show it")] = field(
        default_factory=dict
    )

    def describe(self) -> str:
        what = _differences(self.differs) or " and ".join(self.witnesses)
        return (
            f"the devices at receiver {self.receiver} have all changed alike, in {what}; "
            "if the receiver or its antenna was changed, enrol again"
        )
