"""Site models: gathering each address's bursts, and enrolling devices from them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, timezone

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import RffError
from ..messages import Frame
from ..messages.stream import key_of
from ..phy import CHANNELS
from ..progress import progress
from ..protocol.claims import Identity
from .aliases import find_aliases
from .baseline import learn_baselines
from .card import Card, Device
from .fingerprint import Fingerprint, fit_fingerprint
from .inputs import Columns, to_columns
from .listings import name_from_list
from .makes import sort_into_makes
from .model import SITE_KIND, Model, makes_of
from .protection import assess
from .site_graph import build_graph, read_fingerprints
from .two_radios import second_radio
from .verdicts import flaw, narrow_hz_of

KIND = SITE_KIND
FEWEST_BURSTS = 5
MOST_BURSTS = 3000
MOST_DEVICES = 5000
COLUMNS = (
    "impairments", "impairment_variance", "channel", "psdu_bytes", "clipped", "snr_db", "cfo_hz",
    "receiver", "time",
)  # fmt: skip
MIXED = "simulated and real radios cannot share a model"
_MOST_ADDRESSES = 100_000

Bursts = Mapping[Identity, Sequence[Frame]]
"""Each address's, in the order heard."""
Entries = dict[Identity, tuple[Device, Fingerprint]]


class Candidates:
    """Gathers each address's usable bursts in order: all of them, or an even sample of many."""

    def __init__(self) -> None:
        self._frames: dict[Identity, list[Frame]] = defaultdict(list)
        self._seen: dict[Identity, int] = defaultdict(int)
        self._rng = np.random.default_rng(0)
        self.simulated = False

    def add(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            if frame.source is None or frame.impairments is None or flaw(frame):
                continue
            identity = Identity(frame.network, frame.source)
            kept = self._frames[identity]
            if len(self._frames) > _MOST_ADDRESSES:
                raise RffError(
                    f"over {_MOST_ADDRESSES} addresses were heard; some must be invented"
                )
            if self._seen and frame.simulated != self.simulated:
                raise RffError(MIXED)
            self.simulated = frame.simulated
            self._seen[identity] += 1
            if len(kept) < MOST_BURSTS:
                kept.append(frame.without_samples())
            elif (place := self._rng.integers(self._seen[identity])) < MOST_BURSTS:
                del kept[place]
                kept.append(frame.without_samples())

    def too_few(self) -> dict[Identity, int]:
        return {i: len(frames) for i, frames in self._frames.items() if len(frames) < FEWEST_BURSTS}

    def bursts(self) -> dict[Identity, list[Frame]]:
        return {
            identity: self._frames[identity]
            for identity in sorted(self._frames, key=Identity.sort_key)
            if len(self._frames[identity]) >= FEWEST_BURSTS
        }


def columns_of(frames: Sequence[Frame]) -> Columns:
    return to_columns(frames, COLUMNS)


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def record(card: Card, action: str, identities: Sequence[Identity]) -> None:
    card.history.append(
        {"time": now(), "action": action, "devices": " ".join(map(str, identities))}
    )


def revision_of(fingerprint: Fingerprint) -> str:
    return hashlib.sha256(fingerprint.mean.astype(np.float32).tobytes()).hexdigest()[:12]


def assemble(card: Card, entries: Iterable[tuple[Device, Fingerprint]]) -> Model:
    ordered = sorted(entries, key=lambda entry: entry[0].identity.sort_key())
    if not 0 < len(ordered) <= MOST_DEVICES:
        raise RffError(f"a model holds 1 to {MOST_DEVICES} devices, not {len(ordered)}")
    card.devices = [device for device, _ in ordered]
    make_of = [device.make for device in card.devices]
    return Model(build_graph(makes_of(card), make_of, [entry[1] for entry in ordered]), card)


def entries_of(model: Model) -> Entries:
    if model.card.kind != KIND:
        raise RffError(f"only a model from `rff enroll` can be changed; this is {model.card.kind}")
    fingerprints = read_fingerprints(model.graph, len(model.index))
    return {d.identity: (d, f) for d, f in zip(model.card.devices, fingerprints, strict=True)}


def _one_radio(
    identity: Identity, frames: Sequence[Frame], card: Card
) -> tuple[Device, list[Frame]]:
    """The device, and its bursts less those of a second radio under the same address."""
    other = second_radio(columns_of(frames))
    frames = [frame for frame, is_other in zip(frames, other, strict=True) if not is_other]
    device = Device(
        *identity,
        bursts=len(frames),
        channels=sorted({frame.channel for frame in frames}),
        snr_db=round(float(np.median([frame.snr_db for frame in frames])), 1),
        baselines=learn_baselines(frames, card.test),
    )
    if other.any():
        device.notes.append(
            f"seems to be two radios; {other.sum()} bursts of the rarer were left out"
        )
    return device, frames


def add_devices(
    card: Card, entries: Entries, bursts: Bursts, aliases: Mapping[Identity, str]
) -> Model:
    """Every device of `entries` that is not in `bursts` keeps its fingerprint exactly."""
    with threadpool_limits(1):
        radios = [_one_radio(*item, card) for item in progress(bursts.items(), "following")]
        makes, columns = makes_of(card), [columns_of(frames) for _, frames in radios]
        places = sort_into_makes(columns, makes)
        card.makes = [{name: part.tolist() for name, part in asdict(m).items()} for m in makes]
        for (device, _), own, place in zip(
            progress(radios, "enrolling"), columns, places, strict=True
        ):
            if earlier := entries.get(device.identity):
                device.tag, device.mobile = earlier[0].tag, earlier[0].mobile
                device.aliases, device.former_addresses = (
                    earlier[0].aliases,
                    earlier[0].former_addresses,
                )
            if alias := aliases.get(device.identity):
                device.aliases = [alias]
            name_from_list(device, card)
            fingerprint = fit_fingerprint(own, makes[place])
            device.make, device.revision = place, revision_of(fingerprint)
            entries[device.identity] = device, fingerprint
        model = assemble(card, entries.values())
        assess(model, {device.key: frames for device, frames in radios})
    return model


def shared_narrow_hz(bursts: Bursts, *others: float | None) -> float | None:
    widths_hz = {narrow_hz_of(frame) for frames in bursts.values() for frame in frames}
    if len(widths_hz := widths_hz.union(others)) > 1:
        raise RffError("bursts recorded at under 4 MS/s cannot share a model with another rate's")
    return next(iter(widths_hz), None)


def enrol(bursts: Bursts, simulated: bool, listed: Mapping[Identity, str] | None = None) -> Model:
    """`listed` gives the EUI-64 of short addresses, where a device list has both."""
    aliases = find_aliases(bursts) | dict(listed or {})
    merged = dict(bursts)
    for identity, alias in aliases.items():
        own, others = bursts.get(identity, ()), [i for i in merged if i.source == alias]
        if own and others:
            heard = [*own, *(frame for other in others for frame in merged.pop(other))]
            merged[identity] = sorted(heard, key=lambda frame: frame.time)
    if not 0 < len(merged) <= MOST_DEVICES:
        raise RffError(
            f"{len(merged)} addresses sent {FEWEST_BURSTS} or more usable bursts; "
            f"a model holds 1 to {MOST_DEVICES}"
        )
    card = Card(KIND, "simulated" if simulated else "real", [], list(CHANNELS))
    card.sample_bursts(
        [key_of(f) for frames in merged.values() for f in frames[:: len(frames) // 64 + 1]]
    )
    card.narrow_hz = shared_narrow_hz(bursts)
    record(card, "enrol", list(merged))
    return add_devices(card, {}, merged, aliases)
