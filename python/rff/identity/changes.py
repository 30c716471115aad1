"""Changes to a site model. Each returns a new model, in which the other devices are untouched."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import RffError
from ..messages import Frame
from ..protocol.claims import Identity
from . import enrolment
from .baseline import learn_baselines
from .enrolment import FEWEST_BURSTS, Bursts, assemble, columns_of, entries_of, record
from .fingerprint import Fingerprint, fit_fingerprint
from .model import Model
from .readings import score_frames
from .resemblance import LIKELY, best_match
from .site_state import SiteState
from .tracker import Tracker
from .two_radios import second_radio

_SEASON_SIGMA = 5.0
"""Of a season's drift, as the rms over the axes: about a swing of 100 degrees."""


def _check_origin(model: Model, bursts: Bursts, simulated: bool) -> None:
    enrolment.shared_narrow_hz(bursts, model.card.narrow_hz)
    if simulated != (model.card.origin == "simulated"):
        raise RffError(enrolment.MIXED)


def _check_one_radio(model: Model, identity: Identity, frames: Sequence[Frame]) -> None:
    """Bursts from during an attack would enrol whichever radio sent more."""
    counts = [int(second_radio(columns_of(frames), across_sessions=True).sum())]
    if identity in model.index:
        scores = [
            s.score for s in score_frames(model, frames, [model.index[identity]] * len(frames))
        ]
        counts.append(min(sum(s > 1 for s in scores), sum(s < -3 for s in scores)))
    if (rarer := max(counts)) >= max(FEWEST_BURSTS, 0.1 * len(frames)) or counts[0]:
        raise RffError(
            f"two radios sent these bursts as {identity} (about {rarer} and "
            f"{len(frames) - rarer}); give bursts of the new radio alone"
        )


def with_devices(model: Model, bursts: Bursts, simulated: bool, action: str) -> Model:
    """Adds or replaces devices."""
    entries = entries_of(model)
    _check_origin(model, bursts, simulated)
    for identity, frames in bursts.items():
        _check_one_radio(model, identity, frames)
    record(model.card, action, list(bursts))
    return enrolment.add_devices(model.card, entries, bursts, {})


def without_devices(model: Model, identities: Sequence[Identity]) -> Model:
    entries = entries_of(model)
    for identity in identities:
        device = entries.pop(identity)[0]
        line = max((row[0] for row in model.card.listed), default=0) + 1
        model.card.listed += [[line, *i, device.tag] for i in device.identities if device.tag]
    record(model.card, "remove", identities)
    return assemble(model.card, entries.values())


def with_place(model: Model, identity: Identity, frames: Sequence[Frame]) -> Model:
    """The same radio, learned anew where it now stands."""
    device = model.card.devices[model.index[identity]]
    device.baselines = learn_baselines(frames, model.card.test)
    device.revision = hashlib.sha256(f"{device.revision} {frames[-1].time}".encode()).hexdigest()[
        :12
    ]
    record(model.card, "move", [identity])
    return model


def reverted(model: Model, earlier: Model, identities: Sequence[Identity]) -> Model:
    """These addresses become as they were in the earlier model."""
    entries, before = entries_of(model), entries_of(earlier)
    if model.card.makes[: len(earlier.card.makes)] != earlier.card.makes:
        raise RffError("the site has been enrolled again since; use `rff devices restore`")
    entries = {i: entry for i, entry in entries.items() if i not in identities}
    entries |= {i: before[i] for i in identities if i in before}
    record(model.card, "undo", identities)
    return assemble(model.card, entries.values())


def _spanning(old: Fingerprint, new: Fingerprint) -> Fingerprint:
    """The midpoint of two seasons, with an allowance that reaches both."""
    weight = old.variance[0] / (old.variance[0] + new.variance[0])
    step = np.average(new.mean - old.mean, 0, 1 / (old.variance[0] + new.variance[0]))
    mean = old.mean + step / 2 + weight * (new.mean - old.mean - step)
    variance = np.minimum(old.variance, new.variance) + (step / 2) ** 2
    seasonal = np.minimum(old.seasonal, new.seasonal) + (step / 2) ** 2
    scatter, unheard = (old.scatter + new.scatter) / 2, np.minimum(old.unheard, new.unheard)
    return Fingerprint(mean, variance, seasonal, scatter, unheard)


def with_season(model: Model, bursts: Bursts, simulated: bool) -> tuple[Model, list[Identity]]:
    """Widens each device's fingerprint to take in these bursts, and renews its crystal and place.

    Also returns the devices left as they were, because another radio may have sent theirs.
    """
    entries, widened, refused = entries_of(model), [], []
    _check_origin(model, bursts, simulated)
    for identity, frames in bursts.items():
        if identity not in entries:
            continue
        device, old = entries[identity]
        with threadpool_limits(1):
            new = fit_fingerprint(columns := columns_of(frames), model.makes[device.make])
        allowed = old.variance[0] + new.variance[0] + _SEASON_SIGMA**2 * old.seasonal + old.unheard
        heard = np.unique(columns["channel"]) - model.card.channels[0]
        squares = ((new.mean - old.mean) ** 2 / allowed)[heard].mean(0)
        if second_radio(columns).any() or np.sort(squares)[-5:].mean() > 1:
            refused.append(identity)
            continue
        fingerprint = _spanning(old, new)
        device.bursts += len(frames)
        device.channels = sorted({*device.channels, *(frame.channel for frame in frames)})
        device.baselines |= learn_baselines(frames, model.card.test)
        device.revision = enrolment.revision_of(fingerprint)
        entries[identity] = device, fingerprint
        widened.append(identity)
    if not widened:
        raise RffError("no enrolled radio sent enough of these bursts")
    record(model.card, "season", widened)
    return assemble(model.card, entries.values()), refused


def find_moves(model: Model, bursts: Bursts) -> dict[Identity, Identity]:
    """By enrolled address, the one under which that radio sent these bursts."""
    tracker = Tracker(model.card, model.card.test, SiteState(), keeps_checkpoints=False)
    found: dict[Identity, list[Identity]] = {}
    for address, frames in bursts.items():
        match = best_match(model, tracker, frames[-12:], enrolled_share=0.9)
        if match and match.probability >= LIKELY and ":" not in address.source:
            found.setdefault(model.card.devices[match.device].identity, []).append(address)
    # A radio heard under its old address and then a new one has moved to the new.
    latest = {old: max(heard, key=lambda a: bursts[a][-1].time) for old, heard in found.items()}
    return {old: new for old, new in latest.items() if old != new}


def readdressed(model: Model, moves: Mapping[Identity, Identity], incident: str = "") -> Model:
    """Each device keeps its fingerprint, tag and EUI-64 under its new address."""
    entries = entries_of(model)
    if any(entry.get("incident") == incident for entry in model.card.history):
        raise RffError("that readdressing has been accepted already")
    if not moves:
        raise RffError("no enrolled radio has changed its address")
    if unknown := [old for old in moves if old not in entries]:
        raise RffError(f"{unknown[0]} is not enrolled")
    staying = {
        i for old, (device, _) in entries.items() if old not in moves for i in device.identities
    }
    for old, new in moves.items():
        if new in staying:
            raise RffError(
                f"{old} would become {new}, but the radio enrolled there has no new address; "
                "remove it first, or wait until it has been heard"
            )
        staying.add(new)
        device, fingerprint = entries[old]
        former = [*device.former_addresses, {"source": old.source, "until": enrolment.now()}]
        entries[old] = (
            replace(device, network=new.network, source=new.source, former_addresses=former),
            fingerprint,
        )
    renamed = {str(old): str(new) for old, new in moves.items()}
    for device, _ in entries.values():
        if found := device.protection:
            found.look_alike = renamed.get(found.look_alike, found.look_alike)
    record(model.card, "readdress", list(moves.values()))
    if incident:
        model.card.history[-1]["incident"] = incident
    return assemble(model.card, entries.values())
