"""Site models: enrolling devices, changing them one at a time, and judging the result."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import asdict
from datetime import datetime, timezone

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import RffError
from ..messages import Frame
from ..phy import CHANNELS
from ..progress import progress
from ..protocol.claims import Identity
from .card import Card, Device
from .fingerprint import Fingerprint, fit_fingerprint
from .inputs import Columns, to_columns
from .makes import Make, sort_into_makes
from .model import Model
from .senders import has_steady_carrier
from .site_graph import build_graph, read_fingerprints
from .two_radios import second_radio
from .verdicts import LEAST_INFORMATION, flaw

KIND = "site"
FEWEST_BURSTS = 5
ADVISED_BURSTS = 30
MOST_BURSTS = 3000
MOST_DEVICES = 5000
COLUMNS = (
    "impairments", "impairment_variance", "channel", "psdu_bytes", "clipped", "snr_db", "cfo_hz",
    "receiver",
)  # fmt: skip
_THRESHOLD = 0.0
_ALIKE_SHARE = 0.1
_WEAK_SNR_DB = 8
_MOST_ADDRESSES = 100_000
_MIXED = "simulated and real radios cannot share a model"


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
                raise RffError(_MIXED)
            self.simulated = frame.simulated
            self._seen[identity] += 1
            slim = copy(frame)
            slim.preamble = slim.samples = None
            if len(kept) < MOST_BURSTS:
                kept.append(slim)
            elif (place := self._rng.integers(self._seen[identity])) < MOST_BURSTS:
                del kept[place]
                kept.append(slim)

    def too_few(self) -> dict[Identity, int]:
        return {i: len(frames) for i, frames in self._frames.items() if len(frames) < FEWEST_BURSTS}

    def columns(self) -> dict[Identity, Columns]:
        return {
            identity: to_columns(self._frames[identity], COLUMNS)
            for identity in sorted(self._frames, key=Identity.sort_key)
            if len(self._frames[identity]) >= FEWEST_BURSTS
        }


def _rows(columns: Columns, chosen: np.ndarray | slice) -> Columns:
    return {name: values[chosen] for name, values in columns.items()}


def _one_radio(identity: Identity, columns: Columns) -> tuple[Device, Columns]:
    """The device, and its bursts less those of a second radio under the same address."""
    other = second_radio(columns)
    columns = _rows(columns, ~other)
    device = Device(
        *identity,
        threshold=_THRESHOLD,
        bursts=len(columns["channel"]),
        channels=np.unique(columns["channel"]).tolist(),
        snr_db=round(float(np.median(columns["snr_db"])), 1),
        steady_carrier=has_steady_carrier(columns),
    )
    if other.any():
        device.notes.append(
            f"seems to be two radios; {other.sum()} bursts of the rarer were left out"
        )
    return device, columns


def _review(model: Model, device: Device, columns: Columns) -> None:
    if device.bursts < ADVISED_BURSTS:
        device.notes.append(f"few bursts; {ADVISED_BURSTS} are advised")
    results = model.run(_rows(columns, slice(None, None, device.bursts // 60 + 1)))
    own = model.index[device.identity]
    information = np.median(results["information"][:, own])
    if information < 1.5 * LEAST_INFORMATION or np.median(columns["snr_db"]) < _WEAK_SNR_DB:
        device.notes.append("too weak")
    passes = (results["scores"] >= _THRESHOLD).mean(0)
    alike = [str(i) for i, n in model.index.items() if n != own and passes[n] > _ALIKE_SHARE]
    if alike:
        more = f" and {len(alike) - 3} more" if len(alike) > 3 else ""
        device.notes.append(f"too alike: passes as {', '.join(alike[:3])}{more}")


def record(card: Card, action: str, identities: Sequence[Identity]) -> None:
    when = datetime.now(timezone.utc).isoformat(timespec="seconds")
    card.history.append({"time": when, "action": action, "devices": " ".join(map(str, identities))})


def _assemble(card: Card, entries: Iterable[tuple[Device, Fingerprint]]) -> Model:
    ordered = sorted(entries, key=lambda entry: entry[0].identity.sort_key())
    if not 0 < len(ordered) <= MOST_DEVICES:
        raise RffError(f"a model holds 1 to {MOST_DEVICES} devices, not {len(ordered)}")
    card.devices = [device for device, _ in ordered]
    make_of = [device.make for device in card.devices]
    return Model(build_graph(_makes(card), make_of, [entry[1] for entry in ordered]), card)


def _makes(card: Card) -> list[Make]:
    return [Make(**{name: np.array(part) for name, part in make.items()}) for make in card.makes]


def _entries(model: Model) -> dict[Identity, tuple[Device, Fingerprint]]:
    if model.card.kind != KIND:
        raise RffError(f"only a model from `rff enroll` can be changed; this is {model.card.kind}")
    fingerprints = read_fingerprints(model.graph, len(model.index))
    return {d.identity: (d, f) for d, f in zip(model.card.devices, fingerprints, strict=True)}


def _add(
    card: Card,
    entries: dict[Identity, tuple[Device, Fingerprint]],
    radios: list[tuple[Device, Columns]],
) -> Model:
    with threadpool_limits(1):
        makes = _makes(card)
        places = sort_into_makes([columns for _, columns in radios], makes)
        card.makes = [{name: part.tolist() for name, part in asdict(m).items()} for m in makes]
        for (device, columns), place in zip(progress(radios, "enrolling"), places, strict=True):
            if device.identity in entries:
                device.tag = entries[device.identity][0].tag
            device.make = place
            entries[device.identity] = device, fit_fingerprint(columns, makes[place])
        model = _assemble(card, entries.values())
        for device, columns in radios:
            _review(model, device, columns)
    return model


def enrol(bursts: Mapping[Identity, Columns], simulated: bool) -> Model:
    if not 0 < len(bursts) <= MOST_DEVICES:
        raise RffError(
            f"{len(bursts)} addresses sent {FEWEST_BURSTS} or more usable bursts; "
            f"a model holds 1 to {MOST_DEVICES}"
        )
    card = Card(KIND, "simulated" if simulated else "real", [], list(CHANNELS))
    record(card, "enrol", list(bursts))
    return _add(card, {}, [_one_radio(*item) for item in bursts.items()])


def with_devices(
    model: Model, bursts: Mapping[Identity, Columns], simulated: bool, action: str
) -> Model:
    """Adds or replaces these devices. Every other device keeps its fingerprint exactly."""
    entries = _entries(model)
    if simulated != (model.card.origin == "simulated"):
        raise RffError(_MIXED)
    record(model.card, action, list(bursts))
    return _add(model.card, entries, [_one_radio(*item) for item in bursts.items()])


def without_device(model: Model, identity: Identity) -> Model:
    entries = _entries(model)
    del entries[identity]
    record(model.card, "remove", [identity])
    return _assemble(model.card, entries.values())
