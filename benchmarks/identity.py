"""The sequential test against its targets, on simulated sites that played no part in its design.

python benchmarks/identity.py [attacks] [false-alerts] [ablation] [enrolment]
"""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from days import (
    ENROLMENT_HOURS,
    RADIOS,
    Outcome,
    Scenario,
    enrol,
    forged_frames,
    honest_frames,
    hour_of,
    site_days,
    suffer,
)
from rig import machine

from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.messages import Alert, Frame
from gnuradio.rff.sim.bursts import Conditions, on_all_cores, simulate_bursts
from gnuradio.rff.sim.days import Attack, Days
from gnuradio.rff.sim.plant import Site

FAMILY, SEEDS, SWING_C, WATCHED_DAYS = "iq-alike", range(7001, 7009), 45.0, 8
SCENARIOS = {
    "another make": Scenario("other-make", False, 1, frames=4),
    "twin beside": Scenario("twin", False, 5, frames=10),
    "twin instead": Scenario("twin", True, 5, frames=10),
    "twin on the carrier, beside": Scenario("twin-on-carrier", False, 5, frames=10),
    "twin on the carrier, instead": Scenario("twin-on-carrier", True, 5, frames=10),
    "twin swapped in": Scenario("twin-in-place", True, 10, frames=12),
    "clone beside": Scenario("clone", False, 10),
    "clone instead": Scenario("clone", True, 20, frames=24),
    "replay": Scenario("replay", False, 2, frames=4),
    "twin, one frame in 100": Scenario("twin", False, 5, share=0.01, frames=5),
    "clone beside, two receivers": Scenario("clone", False, 10, receivers=2),
    "clone instead, two receivers": Scenario("clone", True, 20, receivers=2, frames=24),
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "as shipped": {},
    "hardware drifts 100 times as slowly": {"hardware_drift_s": 600 * 3600.0},
    "no hardware outliers": {"hardware_outlier_share": 0.0},
    "crystals walk a tenth as far": {"crystal_walk_ppm": 0.005},
    "crystals jump ten times as far": {"crystal_jump_ppm": 15.0},
    "the receiver's drift is left in": {"receiver_drift_devices": 0},
    "further receivers add nothing": {"other_receiver_weight": 0.0},
}
Outcomes = dict[str, list[Outcome]]


def _watching(frames: Sequence[Frame], **changes: Any) -> tuple[Verifier, int]:
    """A verifier of the first hours' enrolment, and how many frames those were."""
    count = int(np.searchsorted([hour_of(frame) for frame in frames], ENROLMENT_HOURS))
    model = enrol(frames[:count])
    model.card.test = replace(model.card.test, **changes)
    return Verifier(model), count


def _alerts(verifier: Verifier, frames: Sequence[Frame]) -> Counter[str]:
    batches = (verifier.process(frames[at : at + 256]) for at in range(0, len(frames), 256))
    return Counter(event.kind for batch in batches for event in batch if isinstance(event, Alert))


def _attack_a_day(job: tuple[Days, int, Sequence[str], dict[str, Any]]) -> tuple[Outcomes, Any]:
    days, receivers, names, changes = job
    frames = honest_frames(days, 24, receivers)
    verifier, begin = _watching(frames, **changes)
    hours, outcomes, false = [hour_of(f) for f in frames], defaultdict(list), Counter[str]()
    for number, hour in enumerate(np.arange(2.5, 23.4, 0.7).tolist(), 1):
        end = int(np.searchsorted(hours, hour))
        false += _alerts(verifier, frames[begin:end])
        begin, address = end, 7 * number % RADIOS + 1
        if f"{days.site.network}/0x{address:04x}" in verifier.state.incidents:
            continue
        for name in names:
            case = SCENARIOS[name]
            span_hours = case.frames / case.share / 60
            if case.receivers == receivers and hour + span_hours < 24:
                attack = Attack(
                    case.kind, address, hour, case.frames, case.silences, case.share, number
                )
                honest = frames[end : int(np.searchsorted(hours, hour + span_hours + 0.1))]
                forged = forged_frames(days, attack, receivers)
                outcomes[name].append(suffer(verifier, honest, forged, case.silences))
    return outcomes, false


def _attack_days(
    seeds: Sequence[int], names: Sequence[str], changes: dict[str, Any]
) -> tuple[Outcomes, Counter[str]]:
    counts = sorted({SCENARIOS[name].receivers for name in names})
    jobs = [(site_days(seed, FAMILY), n, names, changes) for seed in seeds for n in counts]
    for days, receivers, _, _ in jobs:
        honest_frames(days, 24, receivers)
    outcomes: Outcomes = defaultdict(list)
    false = Counter[str]()
    for of_day, alerts in on_all_cores(_attack_a_day, jobs, 1):
        false += alerts
        for name, found in of_day.items():
            outcomes[name] += found
    return outcomes, false


def _in_time(name: str, outcomes: Outcomes) -> float:
    return float(np.mean([outcome.frames <= SCENARIOS[name].within for outcome in outcomes[name]]))


def attacks() -> None:
    outcomes, _ = _attack_days(SEEDS[:4], list(SCENARIOS), {})
    for name, case in SCENARIOS.items():
        frames = np.array([outcome.frames for outcome in outcomes[name]])
        print(
            f"{name:30} {len(frames)} attacks: "
            f"{_in_time(name, outcomes):4.0%} within {case.within}, "
            f"{np.mean(frames < np.inf):4.0%} within {case.frames}, median {np.median(frames):g}, "
            f"{dict(Counter(outcome.kind for outcome in outcomes[name]))}"
        )


def ablation() -> None:
    names = ["twin instead", "twin swapped in", "clone beside, two receivers"]
    for title, changes in ABLATIONS.items():
        outcomes, false = _attack_days(SEEDS[:2], names, changes)
        shares = ", ".join(f"{name} {_in_time(name, outcomes):.0%}" for name in names)
        print(f"{title:36} {shares}; false {dict(false)}", flush=True)


def _watch_days(job: tuple[Days, float]) -> Counter[str]:
    days, budget = job
    frames = honest_frames(days, ENROLMENT_HOURS + 24 * WATCHED_DAYS)
    verifier, begin = _watching(frames, false_alerts_per_year=budget)
    return _alerts(verifier, frames[begin:])


def false_alerts() -> None:
    sites = [site_days(seed, FAMILY, SWING_C) for seed in SEEDS]
    for days in sites:
        honest_frames(days, ENROLMENT_HOURS + 24 * WATCHED_DAYS)
    for budget, count in (1.0, len(sites)), (1e3, 2), (1e5, 1):
        jobs = [(days, budget) for days in sites[:count]]
        alerts, device_days = (
            sum(on_all_cores(_watch_days, jobs, 1), Counter[str]()),
            count * RADIOS * WATCHED_DAYS,
        )
        allowed = budget * device_days / 36525
        print(
            f"budget {budget:g}: {device_days} device-days allow {allowed:.2g}; {dict(alerts)}",
            flush=True,
        )


def enrolment_cost() -> None:
    for radios in 500, 5000:
        batches = simulate_bursts(Site(SEEDS[0], radios), Conditions(keep_preamble=False), 1)
        frames = [frame for batch in batches for frame in batch]
        began_s = time.process_time()
        enrol(frames)
        print(f"{radios} devices, 15 bursts each: {time.process_time() - began_s:.1f} s of CPU")


if __name__ == "__main__":
    parts = {
        "attacks": attacks,
        "false-alerts": false_alerts,
        "ablation": ablation,
        "enrolment": enrolment_cost,
    }
    print(machine())
    for part in sys.argv[1:] or parts:
        parts[part]()
