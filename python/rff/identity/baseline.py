"""What enrolment learns of a device's crystal and place, and the links that start from it."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..messages import Frame
from .card import Baseline, Card, Device
from .crystal import Carrier, CrystalTrack
from .gains import Gain
from .habits import no_counts
from .link import Link
from .parameters import Parameters
from .rival import CRYSTAL, PLACE, WITNESSES

_MOST_FRAMES = 600
_UNSTEADY_NATS = 12.0


def _counts(baseline: Baseline) -> np.ndarray:
    return np.array(baseline.habits, float)


def site_counts(card: Card, receiver: str) -> np.ndarray:
    baselines = (device.baselines.get(receiver) for device in card.devices)
    return sum((_counts(baseline) for baseline in baselines if baseline), no_counts())


def link_from(device: Device, receiver: str, counts: np.ndarray) -> Link:
    """At a receiver that did not enrol the device, crystal and place are learned as it sends."""
    link = Link(muted=muted_witnesses(device, receiver))
    if baseline := device.baselines.get(receiver):
        link.habits.counts, link.interval_s = _counts(baseline), baseline.interval_s
        link.crystal = CrystalTrack(Carrier(baseline.carrier_ppm, 0.0, baseline.time_s))
        link.crystal.forget_time()
        link.place.profile = {
            int(channel): Gain(level_db, math.nan if tilt is None else tilt, sigma**2)
            for channel, level_db, tilt, sigma in baseline.profile
        }
    link.settle(counts)
    return link


def muted_witnesses(device: Device, receiver: str) -> list[int]:
    baseline = device.baselines.get(receiver)
    unsteady = {WITNESSES.index(name) for name in baseline.unsteady} if baseline else set()
    return sorted(unsteady | ({PLACE} if device.mobile else set()))


def learn_baseline(frames: Sequence[Frame], parameters: Parameters) -> Baseline:
    """Runs the monitor's own tracks over one receiver's frames, in the order heard.

    A witness that accuses the device even here, as of a radio that switches between two
    antennas or two carriers, is marked as unsteady and stays silent.
    """
    frames = frames[-_MOST_FRAMES:]
    link, counts, unsteady = Link(), no_counts(), set()
    link.settle(counts)
    for frame in frames:
        link.take(link.read(frame, 0.0, None, True, parameters), parameters)
        for rival in link.rivals:
            if rival.beside_nats - max(rival.instead_nats, 0) > _UNSTEADY_NATS:
                unsteady.add(max((CRYSTAL, PLACE), key=rival.witness_nats.__getitem__))
        if link.can_settle:
            link.settle(no_counts())
    link.settle(counts)
    anchor = link.crystal.anchor
    assert anchor
    return Baseline(
        time_s=anchor.time_s,
        interval_s=round(link.interval_s, 4),
        carrier_ppm=round(anchor.ppm, 3),
        profile=[
            (
                channel,
                round(level_db, 2),
                None if math.isnan(tilt) else round(tilt, 3),
                round(math.sqrt(variance), 4),
            )
            for channel, (level_db, tilt, variance) in sorted(link.place.profile.items())
        ],
        habits=link.habits.counts.round(2).tolist(),
        unsteady=[WITNESSES[witness] for witness in sorted(unsteady)],
    )


def learn_baselines(frames: Sequence[Frame], parameters: Parameters) -> dict[str, Baseline]:
    by_receiver = defaultdict(list)
    for frame in frames:
        by_receiver[frame.receiver].append(frame)
    return {name: learn_baseline(heard, parameters) for name, heard in by_receiver.items()}
