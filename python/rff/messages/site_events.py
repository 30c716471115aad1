"""Alerts and notices about the site and the people who run it."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar

from .. import words
from .events import Alert, Notice, Severity
from .schema import Spec


@dataclass(kw_only=True)
class NewDevice(Alert):
    """An address that is not enrolled has sent ten frames on an enrolled network, or five over
    ten minutes. At most 100 of these come in an hour."""

    kind: str = "new_device"
    since: Annotated[float, Spec("The `time` of its first frame")] = 0.0
    frames: Annotated[int, Spec("How many it has sent")] = 0

    def describe(self) -> str:
        return f"{self.device} is not enrolled, and keeps sending since {words.clock(self.since)}"


@dataclass(kw_only=True)
class DeviceSilent(Alert):
    """An enrolled device has been silent for a minute or more, and for 20 of its usual gaps and
    3 of its longest. Only time in which its receiver heard others counts."""

    kind: str = "device_silent"
    last_heard: Annotated[float | None, Spec("When, or null if it has not been")] = None
    usual_interval_s: Annotated[float, Spec("Between its frames")] = 0.0

    def describe(self) -> str:
        since = "at all" if self.last_heard is None else f"since {words.clock(self.last_heard)}"
        return (
            f"{self.device} has not been heard {since}, though it usually sends every "
            f"{words.duration(self.usual_interval_s)} and other devices are heard"
        )


@dataclass(kw_only=True)
class DeviceHeard(Notice):
    """It sends again."""

    ends: ClassVar[str] = DeviceSilent.kind
    kind: str = "device_heard"

    def describe(self) -> str:
        return f"{self.device} is heard again"


@dataclass(kw_only=True)
class Jamming(Alert):
    """For 1.5 s, a channel's noise floor is 10 dB above the usual, or it is busy nine tenths of
    the time."""

    kind: str = "jamming"
    severity: Severity = "high"
    channels: Annotated[list[int], Spec("Which")] = field(default_factory=list)
    rise_db: Annotated[float, Spec("The largest rise of a noise floor")] = 0.0

    def describe(self) -> str:
        channels = f"channel{'s' * (len(self.channels) > 1)} {words.channel_list(self.channels)}"
        how = f"{self.rise_db:.0f} dB above the usual noise" if self.rise_db > 3 else "in pulses"
        return f"something keeps sending on {channels} at receiver {self.receiver}, {how}"


@dataclass(kw_only=True)
class JammingOver(Notice):
    """Every channel has been clear for 10 s."""

    ends: ClassVar[str] = Jamming.kind
    kind: str = "jamming_over"

    def describe(self) -> str:
        return f"the band is clear again at receiver {self.receiver}"


@dataclass(kw_only=True)
class MaintenanceOver(Alert):
    """An incident has outlasted the maintenance that it began in, or has shown a second sender.
    It now has its own severity."""

    kind: str = "maintenance_over"
    about: Annotated[str, Spec("The incident's message")] = ""

    def describe(self) -> str:
        return f"maintenance does not explain this: {self.about}"


@dataclass(kw_only=True)
class PersonActed(Notice):
    """Somebody has done something in the console or with a command."""

    kind: str = "person_acted"
    who: Annotated[str, Spec("The console's user, or the system's")] = ""
    action: Annotated[str, Spec("Such as `acknowledge`, `close`, `accept` or `undo`")] = ""
    reason: Annotated[str, Spec("What they wrote")] = ""

    def describe(self) -> str:
        return ": ".join(filter(None, (self.who, self.action, self.reason)))


@dataclass(kw_only=True)
class Resumed(Notice):
    """The monitor has started with incidents from an earlier run. They raise no second alert."""

    kind: str = "resumed"
    open_incidents: Annotated[int, Spec("How many")] = 0

    def describe(self) -> str:
        incidents = words.counted(self.open_incidents, "open incident")
        return f"carrying on with {incidents}; see `rff incidents list`"


@dataclass(kw_only=True)
class StateRepaired(Alert):
    """The database was damaged. A new one holds all that could be read."""

    kind: str = "state_repaired"
    kept: Annotated[str, Spec("Where the damaged file is")] = ""

    def describe(self) -> str:
        return f"the site's state was damaged and has been rebuilt; the old file is {self.kept}"


@dataclass(kw_only=True)
class Heartbeat(Notice):
    """Sent only to remote syslog and the webhook, so that they can tell quiet from dead."""

    kind: str = "heartbeat"
    frames: Annotated[int, Spec("In this run")] = 0
    open_incidents: Annotated[int, Spec("How many")] = 0
    deaf: Annotated[list[str], Spec("Receivers that deliver no samples")] = field(
        default_factory=list
    )

    def describe(self) -> str:
        deaf = f"; not listening: {words.some(self.deaf)}" * bool(self.deaf)
        return f"running, with {words.counted(self.open_incidents, 'open incident')}{deaf}"
