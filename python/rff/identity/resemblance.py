"""Which enrolled radio, if any, sent some frames, and how likely that is."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..messages import Frame
from . import crystal
from .gains import read_place
from .inputs import to_columns
from .tracker import Tracker
from .verdicts import LEAST_INFORMATION

if TYPE_CHECKING:
    from .model import Model

LIKELY = 0.9
_MOST_FRAMES = 12
_INDEPENDENT_FRAMES = 3
"""Drift repeats in every burst, so more bursts than this add nothing on the hardware."""
_SHORTLIST = 24
_STRANGER_PER_PPM = 1 / 25
_MOVED_SHARE = 0.05


class Match(NamedTuple):
    device: int
    probability: float


def _crystal_and_place_nats(tracker: Tracker, device: int, frames: Sequence[Frame]) -> float:
    """That the frames have this device's carrier and place, against any radio anywhere."""
    first, name = frames[0], frames[0].receiver
    link, nats = tracker.link(tracker.card.devices[device], name), 0.0
    if anchor := link.genuine_carrier:
        carrier = crystal.read_carrier(first, tracker.receiver(name).reference.ppm)
        density = crystal.step_density(anchor, carrier, link.habits, 0, tracker.parameters)[0]
        nats += math.log(density / _STRANGER_PER_PPM)
    track, place_nats = link.place, 0.0
    for reading in filter(None, map(read_place, frames)):
        if expected := track.profile.get(reading.channel):
            has_tilt = not math.isnan(expected.tilt_db_per_mhz + reading.gain.tilt_db_per_mhz)
            elsewhere = track.elsewhere_density(reading.gain, has_tilt, track.mean_db)
            place_nats += math.log(
                track.repeat_density(reading.gain, expected, link.habits) / elsewhere
            )
    return nats + float(np.logaddexp(place_nats, math.log(_MOVED_SHARE)))


def best_match(
    model: "Model", tracker: Tracker, frames: Sequence[Frame], enrolled_share: float
) -> Match | None:
    """The posterior's mode, where `enrolled_share` is the prior that the sender is enrolled.

    A classifier names one of its own devices for any stranger, so there only the crystal and
    the place tell a stranger from the device that it names.
    """
    frames = [frame for frame in frames if frame.receiver == frames[0].receiver][:_MOST_FRAMES]
    if not frames:
        return None
    results = model.run(
        to_columns(frames, model.columns), None, ("scores", "fit", "stranger_fit", "information")
    )
    thresholds = np.array([device.threshold for device in model.card.devices])
    margins = np.median(results["scores"], 0) - thresholds
    if "stranger_fit" in results:
        weight = min(len(frames), _INDEPENDENT_FRAMES) / 2  # a fit is twice a log likelihood
        hardware = weight * results["fit"].mean(0)
        hardware -= np.logaddexp.reduce(weight * results["stranger_fit"].mean(0)) - math.log(
            len(hardware)
        )
        if np.median(results["information"]) < LEAST_INFORMATION:
            hardware = np.minimum(hardware, 0)
    else:
        hardware = np.where(margins >= 0, math.log(len(margins)), -np.inf)
    shortlist = [int(n) for n in np.argsort(-hardware)[:_SHORTLIST] if hardware[n] > -30]
    if not shortlist:
        return None
    nats = np.array([hardware[n] + _crystal_and_place_nats(tracker, n, frames) for n in shortlist])
    nats += math.log(enrolled_share / len(hardware))
    total = np.logaddexp.reduce([*nats, math.log(1 - enrolled_share)])
    return Match(shortlist[int(nats.argmax())], round(float(np.exp(nats.max() - total)), 3))
