"""What the identity benchmarks share: simulated days, and attacks on a monitor that watches one."""

import pickle
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import rig

from gnuradio.rff.identity import enrolment
from gnuradio.rff.identity.model import Model
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.messages import Alert, Frame
from gnuradio.rff.sim.day_files import hear, simulate_days
from gnuradio.rff.sim.days import EPOCH_S, HOUR_S, Attack, AttackKind, Days
from gnuradio.rff.sim.plant import Site

RADIOS, ENROLMENT_HOURS = 16, 2


class Scenario(NamedTuple):
    kind: AttackKind
    silences: bool
    within: int
    """The target's count of frames."""
    receivers: int = 1
    share: float = 1.0
    frames: int = 20


class Outcome(NamedTuple):
    frames: float
    """Forged ones before the first alert, or infinity."""
    kind: str
    mismatch_frames: float
    """The same, before `identity_mismatch`."""


def site_days(seed: int, family: str, swing_c: float = 16.0) -> Days:
    return Days(Site(seed, RADIOS, family, "hall"), swing_c=swing_c)


def honest_frames(days: Days, hours: float, receivers: int = 1) -> list[Frame]:
    """Kept on disk, since they take far longer to simulate than to judge."""
    name = f"days-{days.site.seed}-{days.site.family}-{days.swing_c:g}-{hours:g}-{receivers}"
    path = rig.FOLDER / f"{name}.pickle"
    if not path.exists():
        rig.FOLDER.mkdir(parents=True, exist_ok=True)
        batches = simulate_days(days, (0, hours), range(receivers))
        path.write_bytes(pickle.dumps([frame for batch in batches for frame in batch]))
    frames: list[Frame] = pickle.loads(path.read_bytes())
    return frames


def hour_of(frame: Frame) -> float:
    return float((frame.time - EPOCH_S) / HOUR_S)


def enrol(frames: Iterable[Frame]) -> Model:
    candidates = enrolment.Candidates()
    candidates.add(frames)
    return enrolment.enrol(candidates.bursts(), candidates.simulated)


def forged_frames(days: Days, attack: Attack, receivers: int) -> list[Frame]:
    attacked = replace(days, attacks=[attack])
    hours = attack.frames * days.period_s / attack.share / HOUR_S
    sendings = attacked.schedule(attack.start_hour, attack.start_hour + hours)
    return list(hear((attacked, [s for s in sendings if s.attack], range(receivers), False)))


def suffer(
    verifier: Verifier, honest: Sequence[Frame], forged: Sequence[Frame], silences: bool
) -> Outcome:
    """Runs an attack on a copy of the verifier's state. `honest` starts at the attack's start."""
    assert verifier.model
    copy = Verifier(verifier.model, state=pickle.loads(pickle.dumps(verifier.state)))
    address, end_s = forged[0].source, forged[-1].time + 45
    heard = [f for f in honest if f.time < end_s and not (silences and f.source == address)]
    frames = sorted([*heard, *forged], key=lambda frame: frame.time)
    alerts: dict[str, int] = {}
    count = 0
    for begin in range(0, len(frames), 64):
        for event in copy.process(frames[begin : begin + 64]):
            if isinstance(event, Frame):
                count += bool(event.extra) and not event.duplicate
            elif isinstance(event, Alert) and event.source == address and count:
                alerts.setdefault(event.kind, count)
        if "identity_mismatch" in alerts or "replayed" in alerts:
            break
    kind = next(iter(alerts), "")
    return Outcome(alerts.get(kind, np.inf), kind, alerts.get("identity_mismatch", np.inf))
