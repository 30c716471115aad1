"""A running table of the addresses heard."""

from collections import Counter
from dataclasses import dataclass, field

from ..phy import Message
from ..protocol.claims import Identity
from .words import channel_list

MOST_UNENROLLED = 1000


@dataclass
class Entry:
    protocol: str
    tag: str | None = None
    channels: set[int] = field(default_factory=set)
    verdicts: Counter[str] = field(default_factory=Counter)
    snr_sum_db: float = 0.0
    suspect: bool = False
    enrolled: bool = False

    @property
    def frames(self) -> int:
        return self.verdicts.total()

    @property
    def snr_db(self) -> float:
        return self.snr_sum_db / self.frames


class Roster:
    """Holds every enrolled address, but only so many others: those can be invented."""

    def __init__(self) -> None:
        self.entries: dict[Identity, Entry] = {}
        self.unlisted_frames = 0
        self._unenrolled = 0

    def add(self, event: Message) -> bool:
        """True for an address's first frame."""
        if not event.get("source"):
            return False
        identity = Identity(event["network"], event["source"])
        entry = self.entries.get(identity)
        if event["event"] != "frame":
            if entry and event["kind"] in ("identity_mismatch", "incident_closed"):
                entry.suspect = event["event"] == "alert"
            return False
        if entry is None:
            self._unenrolled += event["verdict"] == "unenrolled"
            if event["verdict"] == "unenrolled" and self._unenrolled > MOST_UNENROLLED:
                self.unlisted_frames += 1
                return False
            entry = self.entries[identity] = Entry(event["protocol"])
        entry.enrolled = event["verdict"] != "unenrolled"
        entry.tag = event.get("tag")
        entry.channels.add(event["channel"])
        entry.verdicts[event["verdict"]] += 1
        entry.snr_sum_db += event["snr_db"]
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

    def rows(self) -> list[tuple[object, ...]]:
        """Under HEADINGS, with suspects first."""
        ordered = sorted(
            self.entries.items(), key=lambda item: (not item[1].suspect, item[0].sort_key())
        )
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
                "IMPERSONATED" if entry.suspect else "" if entry.enrolled else "unenrolled",
            )
            for identity, entry in ordered
        ]
