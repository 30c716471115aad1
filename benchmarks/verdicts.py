"""The site model's verdicts on single bursts, on simulated sites not used in its design.

python benchmarks/verdicts.py [closed-set] [strangers] [oracle] [few-channels]
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from days import enrol
from rig import machine
from scipy import stats
from sklearn.metrics import matthews_corrcoef

from gnuradio.rff.identity.model import Model
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.messages import Frame
from gnuradio.rff.phy import HART_CHANNELS
from gnuradio.rff.research.experiments import Plan, run_experiment
from gnuradio.rff.sim.bursts import Conditions, simulate_bursts
from gnuradio.rff.sim.plant import Site
from gnuradio.rff.sim.transmitter import FAMILIES

SEEDS = (5001, 5002, 5003, 5004)
PLANT_BYTES = (19, 19, 19, 19, 30, 62, 95, 127)
ENROLMENT = Conditions(1, (17, 37), PLANT_BYTES, keep_preamble=False)
AT_22_DB = Conditions(2, (22, 22), PLANT_BYTES, keep_preamble=False)
STRANGERS = 10
ORACLE_CHANNEL = 18


def frames(
    site: Site, conditions: Conditions, count: int, channels: Iterable[int] = HART_CHANNELS
) -> list[Frame]:
    return [
        frame for batch in simulate_bursts(site, conditions, count, channels) for frame in batch
    ]


def terms_by_radio(
    site: Site, conditions: Conditions, count: int, strangers: Iterable[int] = (0,)
) -> list[np.ndarray]:
    draws = [replace(conditions, seed=conditions.seed + 10 * n, stranger=n) for n in strangers]
    heard = [f for draw in draws for f in frames(site, draw, count, [ORACLE_CHANNEL])]
    return [
        1e3 * np.array([f.impairments for f in heard if f.source == f"0x{a:04x}"], float)
        for a in site.transmitters
    ]


def true_laws(site: Site, conditions: Conditions, count: int) -> list[Any]:
    """Each radio's own mean, with its make's covariance."""
    own = terms_by_radio(site, conditions, count)
    scatters = [np.mean([np.cov(bursts.T) for bursts in own[make::2]], 0) for make in (0, 1)]
    return [stats.multivariate_normal(b.mean(0), scatters[n % 2]) for n, b in enumerate(own)]


def oracle_closed_set(site: Site, snr_db: float) -> float:
    conditions = Conditions(1, (snr_db, snr_db), keep_preamble=False)
    laws = true_laws(site, conditions, 1500)
    unseen = terms_by_radio(site, replace(conditions, seed=2), 500)
    named = np.argmax([law.logpdf(np.vstack(unseen)) for law in laws], 0)
    return float(1 - matthews_corrcoef(np.repeat(range(len(laws)), list(map(len, unseen))), named))


def oracle_ratios(site: Site) -> tuple[np.ndarray, np.ndarray]:
    """Genuine and forged scores of a detector that is given the radios' true parameters.

    It runs the simulator on them, to learn what each radio sends at the very channel, SNR and
    frame length under test, and what strangers of its make do. It is scored on other bursts.
    """

    genuine: list[np.ndarray] = []
    forged: list[np.ndarray] = []
    for size, weight in Counter(PLANT_BYTES).items():
        known, unseen = (
            replace(AT_22_DB, seed=1000 * size + n, psdu_bytes=(size,)) for n in (1, 2)
        )
        laws = true_laws(site, known, 400)
        others = terms_by_radio(site, known, 1, range(100, 250))
        trials = (
            terms_by_radio(site, unseen, 50 * weight),
            terms_by_radio(site, unseen, 2 * weight, range(1, 11)),
        )
        for radio, itself in enumerate(laws):
            strangers = np.vstack(others[radio % 2 :: 2])
            another = stats.multivariate_normal(strangers.mean(0), np.cov(strangers.T))
            for scores, values in zip((genuine, forged), trials, strict=True):
                scores.append(itself.logpdf(values[radio]) - another.logpdf(values[radio]))
    return np.concatenate(genuine), np.concatenate(forged)


def rejected_at_99(genuine: Sequence[float], forged: Sequence[float]) -> float:
    return float(np.mean(np.less(forged, np.quantile(genuine, 0.01))))


def oracle() -> None:
    for family in FAMILIES:
        by_site = [oracle_ratios(Site(seed, family=family)) for seed in SEEDS]
        best = [np.concatenate(part) for part in zip(*by_site, strict=True)]
        print(f"{family:16} the oracle rejects {rejected_at_99(*best):.1%} at 99%", flush=True)


def judged(model: Model, bursts: Sequence[Frame]) -> list[Frame]:
    return [event for event in Verifier(model).process(bursts) if isinstance(event, Frame)]


def strangers() -> None:
    for family in FAMILIES:
        genuine, forged = [], []
        for seed in SEEDS:
            site = Site(seed, family=family)
            model = enrol(frames(site, ENROLMENT, 4))
            genuine += judged(model, frames(site, AT_22_DB, 10))
            for number in range(1, STRANGERS + 1):
                conditions = replace(AT_22_DB, seed=2 + number, stranger=number)
                forged += judged(model, frames(site, conditions, 1))
        scores = [
            [-np.inf if e.score is None else e.score for e in part] for part in (genuine, forged)
        ]
        print(
            f"{family:16} accepted {np.mean([e.verdict == 'match' for e in genuine]):.1%}, "
            f"rejected {np.mean([e.verdict == 'mismatch' for e in forged]):.1%}, "
            f"or {rejected_at_99(*scores):.1%} at 99% accepted",
            flush=True,
        )


def closed_set() -> None:
    print("family  SNR dB  training channels  1 - MCC by model")
    for family in "iq", "direct":
        for snr_db in 41, 15:
            with tempfile.TemporaryDirectory() as folder:
                plan = Plan(
                    "b",
                    Path(folder),
                    ("mda", "ann", "site"),
                    "small",
                    None,
                    Site(SEEDS[0], family=family),
                    snr_db,
                )
                results = run_experiment(plan)[1]
            for count in (1, 4) if snr_db == 41 else (15,):
                errors = {
                    r["model"]: round(1 - r["mcc"], 4)
                    for r in results
                    if len(r["channels"]) == count
                }
                print(f"{family:7} {snr_db:6}  {count:17}  {errors}", flush=True)
    # Only these radios change so little with the channel that one stands for all.
    print(f"iq at 15 dB, the oracle: {oracle_closed_set(Site(SEEDS[0]), 15):.4f}")


def few_channels() -> None:
    for channels in (11,), (18,), (12, 24):
        site = Site(SEEDS[1], family="direct")
        verifier = Verifier(enrol(frames(site, ENROLMENT, 30 // len(channels), channels)))
        events = verifier.process(frames(site, AT_22_DB, 8))
        verifier.counters["alerts"] = sum(event.event == "alert" for event in events)
        print(f"30 bursts on {channels}, judged on all channels: {dict(verifier.counters)}")


if __name__ == "__main__":
    parts = {
        "closed-set": closed_set,
        "strangers": strangers,
        "oracle": oracle,
        "few-channels": few_channels,
    }
    print(machine())
    for name in sys.argv[1:] or parts:
        parts[name]()
