"""All that the monitor follows while it runs. It is plain data, so that it can be saved.

Devices are keyed by their enrolled address, as "1229/0x0005".
"""

from dataclasses import dataclass, field

import numpy as np

from .crystal import Reference
from .habits import no_counts
from .link import Link
from .slot_clock import Misfit, SlotClock


@dataclass
class ReceiverTracks:
    links: dict[str, Link] = field(default_factory=dict)
    counts: np.ndarray = field(default_factory=no_counts)
    """The histograms of habits, over all its devices."""
    reference: Reference = field(default_factory=Reference)
    clocks: dict[str, SlotClock] = field(default_factory=dict)
    """By network."""
    shift: np.ndarray | None = None
    """What a changed receiver adds to every burst's impairments."""
    changed_s: float | None = None


@dataclass
class Suspect:
    """A device whose test has passed its threshold, until the cause has been named."""

    receiver: str
    time_s: float
    further_nats: float


@dataclass
class Incident:
    id: str
    kind: str
    since_s: float
    receiver: str
    is_genuine_heard: bool = False


@dataclass
class Replays:
    """The slot clock's case against one device."""

    log_odds: float = -np.inf
    misfits: list[Misfit] = field(default_factory=list)
    count: int = 0
    frames_since: int = 0
    incident: Incident | None = None


@dataclass
class Readdressing:
    incident: Incident
    radios: dict[str, str]
    """By address, the enrolled radio that now sends under it."""
    probabilities: dict[str, float]
    reported: int
    reported_s: float


@dataclass
class SiteState:
    receivers: dict[str, ReceiverTracks] = field(default_factory=dict)
    suspects: dict[str, Suspect] = field(default_factory=dict)
    incidents: dict[str, Incident] = field(default_factory=dict)
    replays: dict[str, Replays] = field(default_factory=dict)
    readdressing: Readdressing | None = None
    revisions: dict[str, str] = field(default_factory=dict)
    """Of each device that has been heard, to notice that it has been enrolled again."""


@dataclass
class Checkpoint:
    """One link just before an alert's first burst: with the bursts, it decides the same again."""

    device: str
    receiver: str
    link: Link
    counts: np.ndarray
    references_ppm: list[float]
    """The receiver's drift at each burst."""
    further_nats: float
    false_alerts_per_year: float
