"""How well each enrolled device is protected: the test itself, run on the site's own bursts.

Each device's latest bursts are presented under the addresses of the devices that are most like
it, whose fingerprints were fitted without them.
"""

import pickle
from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.neighbors import NearestNeighbors

from ..messages import Frame
from ..progress import progress
from .baseline import link_from, site_counts
from .card import Device, Protection
from .crystal import CrystalTrack
from .hardware import HardwareReading, HardwareTrack
from .link import Link
from .model import Model
from .readings import Scored, score_frames
from .rival import CRYSTAL, PLACE
from .site_graph import read_fingerprints
from .verdicts import LEAST_INFORMATION

ADVISED_BURSTS = 30
_TRIED_FRAMES, _SETTLING_FRAMES = 20, 12
_ALL_PAIRS_DEVICES, _LOOK_ALIKES = 16, 2
_WEAK_SNR_DB = 8
_SLOW_FRAMES = 10


def _look_alikes(model: Model) -> np.ndarray:
    """By device, the others that are nearest in hardware; on a small site, all of them."""
    count = len(model.card.devices)
    fingerprints = read_fingerprints(model.graph, count)
    terms = np.array(
        [f.mean.mean(0) @ np.linalg.inv(model.rotation(n)) for n, f in enumerate(fingerprints)]
    )
    noise = np.median([f.scatter + f.variance[0].min(0) for f in fingerprints], 0)
    wanted = count - 1 if count <= _ALL_PAIRS_DEVICES else _LOOK_ALIKES
    return np.asarray(
        NearestNeighbors(n_neighbors=wanted).fit(terms / np.sqrt(noise)).kneighbors()[1]
    )


def _frames_to_alert(
    model: Model, link: Link, frames: Sequence[Frame], readings: Sequence[Scored]
) -> int | None:
    parameters = model.card.test
    for count, (frame, scored) in enumerate(zip(frames, readings, strict=True), 1):
        link.take(link.read(frame, 0.0, scored.reading, False, parameters), parameters)
        if any(rival.attack_log_odds(parameters) >= 0 for rival in link.rivals):
            return count
    return None


def _settled(
    model: Model, device: int, own: Sequence[Frame], name: str, counts: np.ndarray
) -> Link:
    """As a monitor would have it after the device's last few bursts."""
    link = link_from(model.card.devices[device], name, counts)
    frames = [frame for frame in own if frame.receiver == name][-_SETTLING_FRAMES:]
    for frame, scored in zip(
        frames, score_frames(model, frames, [device] * len(frames)), strict=True
    ):
        if isinstance(reading := scored.reading, HardwareReading):
            link.hardware = link.hardware or HardwareTrack.fresh(reading.spreads)
            link.hardware.follow(reading, frame.time, model.card.test)
    return link


def _trial(
    model: Model, victim: int, settled: Link, poser: str, frames: Sequence[Frame]
) -> Protection:
    readings, results = score_frames(model, frames, [victim] * len(frames)), []
    for muted in [], [CRYSTAL, PLACE]:
        link = pickle.loads(pickle.dumps(settled))  # a fast deep copy
        link.muted = sorted({*link.muted, *muted})
        link.time_s = frames[0].time - link.interval_s  # as if the device had sent just before
        if anchor := link.crystal.anchor:
            link.crystal = CrystalTrack(anchor._replace(variance=0.0, time_s=link.time_s))
        if link.hardware:
            link.hardware.time_s = link.time_s
        results.append(_frames_to_alert(model, link, frames, readings))
    return Protection(poser, results[0], results[1], len(frames))


def _advise(model: Model, device: Device, frames: Sequence[Frame]) -> None:
    """Adds notes on what would protect the device better."""
    if device.bursts < ADVISED_BURSTS:
        device.notes.append(f"few bursts; {ADVISED_BURSTS} are advised")
    sample = frames[:: len(frames) // 30 + 1]
    scored = score_frames(model, sample, [model.numbers[device.key]] * len(sample))
    information = np.median([frame.information for frame in scored])
    if information < 1.5 * LEAST_INFORMATION or (device.snr_db or 0) < _WEAK_SNR_DB:
        device.notes.append("too weak; move the antenna, or add a receiver nearby")
    for name in sorted({name for b in device.baselines.values() for name in b.unsteady}):
        device.notes.append(f"its {name} takes turns between values, so that witness is off")
    if (found := device.protection) and (found.hardware_frames or np.inf) > _SLOW_FRAMES:
        if not any(baseline.profile for baseline in device.baselines.values()):
            remedy = "lower the gain, since clipping hides its place"
        elif (found.frames or np.inf) > _SLOW_FRAMES and len(device.baselines) < 2:
            remedy = "a second receiver would help"
        else:
            remedy = "a stronger signal or more bursts would help"
        device.notes.append(f"its hardware is close to {found.look_alike}'s; {remedy}")


def assess(model: Model, bursts: Mapping[str, Sequence[Frame]]) -> None:
    """Fills in the protection and the notes of the devices that `bursts` has, by key."""
    devices = model.card.devices
    neighbours = _look_alikes(model) if len(devices) > 1 else np.zeros((1, 0), int)
    counts: dict[str, np.ndarray] = {}

    def slowness(found: Protection) -> tuple[float, float]:
        return found.hardware_frames or np.inf, found.frames or np.inf

    for key in progress(bursts, "testing"):
        number, trials = model.numbers[key], []
        links: dict[tuple[int, str], Link] = {}
        for other in neighbours[number].tolist():
            # Where only this device's bursts are at hand, it poses as the other instead.
            poser, victim = (other, number) if devices[other].key in bursts else (number, other)
            if (devices[poser].snr_db or 0) < _WEAK_SNR_DB <= (devices[victim].snr_db or 0):
                continue  # its bursts would pass as anybody's, however unlike the hardware is
            heard = bursts[devices[poser].key]
            name = heard[-1].receiver
            frames = [frame for frame in heard if frame.receiver == name][-_TRIED_FRAMES:]
            if name not in counts:
                counts[name] = site_counts(model.card, name)
            if (victim, name) not in links:
                own = bursts.get(devices[victim].key, ())
                links[victim, name] = _settled(model, victim, own, name, counts[name])
            trials.append(_trial(model, victim, links[victim, name], devices[other].key, frames))
        if trials:
            devices[number].protection = worst = max(trials, key=slowness)
            worst.frames = max((trial.frames for trial in trials), key=lambda n: n or np.inf)
        _advise(model, devices[number], bursts[key])
