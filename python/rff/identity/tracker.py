"""Runs the sequential test on every link, and says when one has passed its threshold."""

import pickle
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..messages import Frame
from .baseline import link_from, site_counts
from .card import Card, Device
from .crystal import is_jump
from .hardware import HardwareReading
from .link import Link, Observation
from .parameters import Parameters
from .rival import PLACE, Rival
from .site_state import Checkpoint, ReceiverTracks, SiteState, Suspect

_MOST_EPISODE_FRAMES = 512
_ROUTINE_MARGIN, _PLAIN_MARGIN = 0.5, 2.0
_TELLING_GAP_S = 300.0
"""A device that has had longer to wander would put its own drift into the receiver's."""
_UNDECIDED_FRAMES = 4
"""A sender elsewhere that may be another radio is reported as moved only after so many."""
_SHARED_SPELL_NATS = 2.0
"""What the start of a passer-by's spell is worth, which every receiver may see at once."""
_STILL_MARGIN_NATS, _RESTLESS_MARGIN_NATS = 3.0, 10.0
"""The largest lasting changes look more like a move than the model of them allows, the more so
where echoes are strong. These margins keep false `moved` alerts near their budget."""


@dataclass
class Episode:
    """A link's frames since its first standing rival began."""

    start: bytes | None
    frames: deque[Frame] = field(default_factory=lambda: deque(maxlen=_MOST_EPISODE_FRAMES))
    references_ppm: list[float] = field(default_factory=list)


class Tracker:
    """With `keeps_checkpoints`, each episode can be stored and judged again."""

    def __init__(
        self, card: Card, parameters: Parameters, state: SiteState, keeps_checkpoints: bool
    ) -> None:
        self.card, self.parameters, self.state = card, parameters, state
        self._keeps_checkpoints = keeps_checkpoints
        self._episodes: dict[tuple[str, str], Episode] = {}
        self.latest: dict[tuple[str, str], Observation] = {}
        """By device and receiver."""
        self.replayed_nats = 0.0
        """In a replay, what the receivers that it lacks had added."""

    def receiver(self, name: str) -> ReceiverTracks:
        if name not in self.state.receivers:
            self.state.receivers[name] = ReceiverTracks(counts=site_counts(self.card, name))
        return self.state.receivers[name]

    def links(self, key: str) -> Iterator[tuple[str, Link]]:
        return ((name, r.links[key]) for name, r in self.state.receivers.items() if key in r.links)

    def link(self, device: Device, name: str) -> Link:
        tracks = self.receiver(name)
        if device.key not in tracks.links:
            tracks.links[device.key] = link_from(device, name, tracks.counts)
            self.state.revisions[device.key] = device.revision
        return tracks.links[device.key]

    def observe(
        self,
        frame: Frame,
        device: Device,
        reading: HardwareReading | float | None,
        margin: float,
    ) -> Link:
        """`margin` is the hardware score's, over the threshold."""
        key, name, parameters = device.key, frame.receiver, self.parameters
        tracks = self.receiver(name)
        link = tracks.links.get(key) or self.link(device, name)
        anchor, reference_ppm = link.crystal.anchor, tracks.reference.ppm
        if margin > _ROUTINE_MARGIN and link.passes_routinely(frame, reference_ppm, parameters):
            return link
        self.latest[key, name] = seen = link.read(
            frame, reference_ppm, reading, margin > _PLAIN_MARGIN, parameters
        )
        if link.rivals or link.accused or seen.is_unusual or frame.collision:
            self._add_to_episode(key, link, frame, reference_ppm)
        link.take(seen, parameters)
        if link.rivals or link.is_moved:
            self._test(key, name, link, frame.time)
        elif not (link.accused or frame.collision):
            self._episodes.pop((key, name), None)
        is_recent = anchor and anchor.variance < 0.1 and frame.time - anchor.time_s < _TELLING_GAP_S
        if anchor and is_recent and not (link.accused or is_jump(seen.crystal_cell)):
            tracks.reference.observe(key, seen.carrier.ppm - anchor.ppm, frame.time, parameters)
        if link.can_settle:
            link.settle(tracks.counts)
        return link

    def _add_to_episode(self, key: str, link: Link, frame: Frame, reference_ppm: float) -> None:
        episode = self._episodes.get((key, frame.receiver))
        if episode is None or (len(episode.frames) == _MOST_EPISODE_FRAMES and link.rivals):
            start = pickle.dumps(link) if self._keeps_checkpoints else None  # a fast deep copy
            episode = self._episodes[key, frame.receiver] = Episode(start)
        if link.accused and key not in self.state.suspects and not link.is_moved:
            return  # its alert has been raised
        if len(episode.frames) < _MOST_EPISODE_FRAMES:
            episode.references_ppm.append(reference_ppm)
        else:
            episode.start = None
        episode.frames.append(frame)

    def _further_nats(self, key: str, name: str, rival: Rival) -> float:
        """Each receiver sees a place of its own, but the same hardware and crystal."""
        nats = self.replayed_nats
        for other_name, other in self.links(key):
            if other_name == name or not other.rivals:
                continue
            same_frames = [
                r
                for r in other.rivals
                if abs(r.times_s[-1] - rival.times_s[-1]) < 3 * rival.interval_s + 1
            ]
            most = max((min(r.witness_nats[PLACE], r.nats) for r in same_frames), default=0.0)
            nats += self.parameters.other_receiver_weight * max(most - _SHARED_SPELL_NATS, 0)
        return nats

    def _has_moved(self, key: str, link: Link, rival: Rival, further_nats: float) -> bool:
        if link.accused or not rival.is_instead:
            return False
        if not rival.is_same_radio and rival.own_frames < _UNDECIDED_FRAMES:
            return False
        restlessness = link.habits.restlessness
        margin = _STILL_MARGIN_NATS + restlessness * (_RESTLESS_MARGIN_NATS - _STILL_MARGIN_NATS)
        if rival.elsewhere_log_odds(self.parameters, further_nats) < margin:
            return False
        # A move changes the path to every receiver, and moved steel seldom does.
        return not any(
            other is not link and other.is_in_place_since(rival.since_s)
            for _, other in self.links(key)
        )

    def _test(self, key: str, name: str, link: Link, time_s: float) -> None:
        for rival in [*link.rivals, *([link.accused] if link.is_moved and link.accused else [])]:
            if rival.nats < 2 or not rival.is_alive:
                continue
            further = self._further_nats(key, name, rival) if rival.differs(PLACE) else 0.0
            is_moved = rival.attack_log_odds(self.parameters, further) < 0
            if is_moved and not self._has_moved(key, link, rival, further):
                continue
            link.accuse(rival, is_moved)
            waiting = self.state.suspects.get(key)
            if not (waiting and is_moved):
                self.state.suspects[key] = Suspect(
                    name, waiting.time_s if waiting else time_s, further
                )
            return

    def frames(self, key: str, name: str) -> list[Frame]:
        episode = self._episodes.get((key, name))
        return list(episode.frames) if episode else []

    def suspect_frames(self, key: str, name: str) -> list[Frame]:
        rival = self.state.receivers[name].links[key].accused
        times_s = set(rival.times_s if rival else ())
        return [frame for frame in self.frames(key, name) if frame.time in times_s]

    def checkpoint(self, key: str, suspect: Suspect) -> Checkpoint | None:
        episode = self._episodes.get((key, suspect.receiver))
        if not (episode and episode.start):
            return None
        return Checkpoint(
            key,
            suspect.receiver,
            pickle.loads(episode.start),
            self.receiver(suspect.receiver).counts,
            episode.references_ppm,
            suspect.further_nats,
            self.parameters.false_alerts_per_year,
        )

    def resume(self, checkpoint: Checkpoint) -> None:
        links = {checkpoint.device: checkpoint.link}
        self.state.receivers[checkpoint.receiver] = ReceiverTracks(links, checkpoint.counts)
        self.replayed_nats = checkpoint.further_nats
        budget = checkpoint.false_alerts_per_year
        self.parameters = replace(self.parameters, false_alerts_per_year=budget)

    def forget(self, key: str) -> None:
        for name, tracks in self.state.receivers.items():
            tracks.links.pop(key, None)
            self._episodes.pop((key, name), None)
            self.latest.pop((key, name), None)
        self.state.revisions.pop(key, None)
        self.state.suspects.pop(key, None)
