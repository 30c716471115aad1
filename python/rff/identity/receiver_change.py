"""Tells a changed receiver, which shifts every device alike, from an attack on one address."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .hardware import HardwareTrack
from .link import Link, Observation
from .place import PlaceTrack
from .rival import CRYSTAL, HARDWARE, PLACE, Rival
from .tracker import Tracker

if TYPE_CHECKING:
    from .model import Model

_TELLING_NATS = 3.0
_SHIFT_ERROR = 0.3
"""A receiver's fault acts on each radio's signal, so their shifts agree only this well."""


class Poll(NamedTuple):
    """Of the other devices that the receiver has heard since a suspect's first frame."""

    agreeing: list[str]
    dissenting: int
    as_usual: int
    """Those that look like themselves, whatever they say of the receiver."""


def _shift_terms(model: "Model", key: str, rival: Rival) -> np.ndarray | None:
    """The suspect's offset in the terms, along the axes where it stands out."""
    if not (rival.other_hardware and rival.witness_nats[HARDWARE] > _TELLING_NATS):
        return None
    device, offset = model.numbers[key], rival.other_hardware.offset
    variance = rival.other_hardware.variance
    stands_out = offset**2 > 4 * (variance + model.spreads[device].season)
    return np.asarray((offset * stands_out) @ np.linalg.inv(model.rotation(device)))


def _hardware_nats(shift: np.ndarray, seen: Observation) -> float:
    """That this frame's residual is `shift`, along its own axes, and not zero."""
    assert seen.hardware
    _, residual, noise, bias_variance, spreads = seen.hardware
    variance = noise + bias_variance + spreads.season + (_SHIFT_ERROR * shift) ** 2
    return float(((residual - shift / 2) * shift / variance).sum())


def _crystal_vote(rival: Rival, own: Link, other: Link, seen: Observation) -> int:
    is_recent = other.step is not None and other.step.time_s >= rival.since_s
    step_ppm = other.step.ppm if other.step and is_recent else 0.0
    sigma_ppm = (
        min(own.step.sigma_ppm, 1.2) if own.step and own.step.time_s >= rival.since_s else 0.1
    )
    apart_ppm = abs(step_ppm - rival.crystal_step_ppm)
    is_one_radio = abs(seen.carrier.ppm - rival.carrier.ppm) < 0.3 and apart_ppm > 0.8
    if is_one_radio or apart_ppm > 0.5 + 4 * sigma_ppm:
        return -1
    return int(is_recent and rival.witness_nats[CRYSTAL] > _TELLING_NATS)


def _began_together(one: Rival, other: Rival) -> bool:
    spacings_s = [
        max(r.interval_s, (r.times_s[-1] - r.since_s) / max(r.later_frames, 1))
        for r in (one, other)
    ]
    return abs(one.since_s - other.since_s) <= 4 * max(spacings_s)


def poll(model: "Model", tracker: Tracker, key: str, name: str) -> Poll:
    links = tracker.receiver(name).links
    rival = links[key].accused
    assert rival
    shift = _shift_terms(model, key, rival)
    agreeing, dissenting, as_usual = [], 0, 0
    for other_key, other in links.items():
        seen = tracker.latest.get((other_key, name))
        if other_key == key or not seen or seen.time_s < rival.since_s:
            continue
        own = other.accused or next(iter(other.rivals), None)
        is_unusual = own is not None and own.took_last and own.nats > _TELLING_NATS
        as_usual += not is_unusual
        votes = [_crystal_vote(rival, links[key], other, seen)]
        if shift is not None and seen.hardware:
            nats = _hardware_nats(shift @ model.rotation(model.numbers[other_key]), seen)
            votes.append(int(nats > _TELLING_NATS) - int(nats < -_TELLING_NATS))
        if rival.witness_nats[PLACE] > _TELLING_NATS and seen.place_density:
            is_elsewhere = own is not None and own.witness_nats[PLACE] > _TELLING_NATS
            # On a large site some paths are always changing, but each from its own moment.
            is_elsewhere &= own is not None and _began_together(own, rival)
            votes.append(1 if is_elsewhere else -int(seen.opening[PLACE] < -1 and max(votes) < 1))
        if min(votes) < 0:
            dissenting += 1
        elif max(votes) > 0:
            agreeing.append(other_key)
    return Poll(agreeing, dissenting, as_usual)


def adopt_change(model: "Model", tracker: Tracker, key: str, name: str, others: list[str]) -> None:
    """Starts every link at the receiver again, from what these devices now show."""
    tracks = tracker.receiver(name)
    rival = tracks.links[key].accused
    assert rival
    if _shift_terms(model, key, rival) is not None:
        readings = ((k, tracker.latest[k, name].hardware) for k in (key, *others))
        shifts = [
            reading.residual @ np.linalg.inv(model.rotation(model.numbers[k]))
            for k, reading in readings
            if reading
        ]
        tracks.shift = np.median(shifts, 0) if shifts else None
    restart_links(tracker, name, forgets_places=rival.differs(PLACE))


def restart_links(tracker: Tracker, name: str, forgets_places: bool) -> None:
    tracks = tracker.receiver(name)
    for device in tracker.card.devices:
        if name in device.baselines or device.key in tracks.links:
            link = tracker.link(device, name)
            link.acquit()
            link.hardware = None
            link.crystal.forget_time()
            if forgets_places:
                link.place = PlaceTrack()
    for key in [k for k, suspect in tracker.state.suspects.items() if suspect.receiver == name]:
        del tracker.state.suspects[key]


def shifted_track(model: "Model", device: int, shift: np.ndarray) -> HardwareTrack:
    center = (shift @ model.rotation(device)).astype(np.float32)
    track = HardwareTrack.fresh(model.spreads[device])
    track.drift = track.center = center
    track.drift_variance = (
        track.drift_variance + (_SHIFT_ERROR * center) ** 2 + model.spreads[device].same_make / 16
    )
    return track
