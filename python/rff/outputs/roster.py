"""A running table of the addresses heard."""

from collections import Counter
from dataclasses import dataclass, field

from ..messages import Alert, Event, Frame
from ..protocol.claims import Identity
from ..words import channel_list

MOST_UNENROLLED = 1000
_STATES = {"identity_mismatch": "IMPERSONATED", "replayed": "REPLAYED", "moved": "MOVED"}


@dataclass
class Entry:
    protocol: str
    tag: str | None = None
    channels: set[int] = field(default_factory=set)
    verdicts: Counter[str] = field(default_factory=Counter)
    snr_sum_db: float = 0.0
    incidents: dict[str, str] = field(default_factory=dict)
    """The kind of each open incident, by its id."""
    enrolled: bool = False

    @property
    def frames(self) -> int:
        return self.verdicts.total()

    @property
    def snr_db(self) -> float:
        return self.snr_sum_db / self.frames

    @property
    def state(self) -> str:
        open_kinds = [state for kind, state in _STATES.items() if kind in self.incidents.values()]
        return ", ".join(open_kinds) or ("" if self.enrolled else "unenrolled")


class Roster:
    """Holds every enrolled address, but only so many others: those can be invented."""

    def __init__(self) -> None:
        self.entries: dict[Identity, Entry] = {}
        self.unlisted_frames = 0
        self._unenrolled = 0

    def add(self, event: Frame | Event) -> bool:
        """True for an address's first frame."""
        if not event.source:
            return False
        identity = Identity(event.network, event.source)
        entry = self.entries.get(identity)
        if isinstance(event, Event):
            # Logs of release 0.1 have no incident ids, and one incident for an address.
            if entry and isinstance(event, Alert) and event.kind in _STATES:
                entry.incidents[event.incident or ""] = event.kind
            elif entry and event.kind == "incident_closed":
                entry.incidents.pop(event.incident or "", None)
            return False
        if entry is None:
            self._unenrolled += event.verdict == "unenrolled"
            if event.verdict == "unenrolled" and self._unenrolled > MOST_UNENROLLED:
                self.unlisted_frames += 1
                return False
            entry = self.entries[identity] = Entry(str(event.protocol))
        entry.enrolled = event.verdict != "unenrolled"
        entry.tag = event.tag
        entry.channels.add(event.channel)
        entry.verdicts[str(event.verdict)] += 1
        entry.snr_sum_db += event.snr_db
        return entry.frames == 1

    HEADINGS = (
        "network",
        "source",
        "tag",
        "protocol",
        "channels",
        "SNR dB",
        "frames",
        "match",
        "mismatch",
        "undecided",
        "state",
    )

    def ordered(self) -> list[Identity]:
        """Those with an open incident come first."""
        return sorted(self.entries, key=lambda i: (not self.entries[i].incidents, i.sort_key()))

    def rows(self) -> list[tuple[object, ...]]:
        """Under HEADINGS, in that order."""
        ordered = [(identity, self.entries[identity]) for identity in self.ordered()]
        return [
            (
                "-" if identity.network is None else identity.network,
                identity.source,
                entry.tag or "",
                entry.protocol,
                channel_list(sorted(entry.channels)),
                round(entry.snr_db),
                entry.frames,
                *(entry.verdicts[verdict] for verdict in ("match", "mismatch", "undecided")),
                entry.state,
            )
            for identity, entry in ordered
        ]
