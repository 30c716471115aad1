"""The site model against its targets, on simulated sites that played no part in its design.

python benchmarks/identity.py [closed-set] [strangers] [enrolment] [false-alerts]
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from rig import machine
from scipy import stats

from gnuradio.rff.identity import enrolment
from gnuradio.rff.identity.model import Model
from gnuradio.rff.identity.priors import CORRELATED
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.phy import HART_CHANNELS, Message
from gnuradio.rff.research.experiments import Plan, run_experiment
from gnuradio.rff.sim.bursts import Conditions, simulate_bursts
from gnuradio.rff.sim.plant import Site
from gnuradio.rff.sim.transmitter import FAMILIES

SEEDS = (1001, 1002, 1003)
PLANT_BYTES = (19, 19, 19, 19, 30, 62, 95, 127)
ENROLMENT = Conditions(1, (17, 37), PLANT_BYTES, keep_preamble=False)
AT_22_DB = Conditions(2, (22, 22), PLANT_BYTES, keep_preamble=False)
STRANGERS = 10
ORACLE_CHANNEL = 18


def frames(
    site: Site, conditions: Conditions, count: int, channels: Iterable[int] = HART_CHANNELS
) -> list[Message]:
    return [
        frame for batch in simulate_bursts(site, conditions, count, channels) for frame in batch
    ]


def enrol(bursts: Sequence[Message]) -> Model:
    candidates = enrolment.Candidates()
    candidates.add(bursts)
    return enrolment.enrol(candidates.columns(), simulated=True)


def bursts_to_alert(model: Model, forged: Sequence[Message], genuine: Sequence[Message]) -> float:
    """With the genuine radio sending between the impostor's bursts."""
    verifier = Verifier(model)
    for count, pair in enumerate(zip(forged, genuine, strict=False), 1):
        if any(
            e.get("kind") == "identity_mismatch" for e in verifier.process(list(map(dict, pair)))
        ):
            return count
    return np.inf


def oracle_ratios(site: Site) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Genuine and forged scores of a detector that is given the radios' true values.

    It knows each radio's mean and covariance on the channel and at the frame length under
    test, and how strangers are spread; these come from many bursts, and are not enrolled.
    """
    terms = np.concatenate(CORRELATED)

    def by_radio(heard: list[Message]) -> list[np.ndarray]:
        return [
            np.array([f["impairments"][terms] for f in heard if f["source"] == f"0x{a:04x}"], float)
            for a in site.transmitters
        ]

    genuine: list[np.ndarray] = []
    forged: list[np.ndarray] = []
    for size in 19, 78:
        conditions = replace(AT_22_DB, psdu_bytes=(size,))
        own = by_radio(frames(site, conditions, 200, [ORACLE_CHANNEL]))
        draws = (replace(conditions, seed=9 + n, stranger=n) for n in range(1, 61))
        others = by_radio([f for draw in draws for f in frames(site, draw, 1, [ORACLE_CHANNEL])])
        for radio in range(site.radios):
            # A product's strangers are described by those at its other radios' addresses.
            kin = np.vstack([others[r] for r in range(radio % 2, site.radios, 2) if r != radio])
            laws = [
                stats.multivariate_normal(p.mean(0) * 1e3, np.cov(p.T * 1e3))
                for p in (own[radio], kin)
            ]
            for scores, values in (genuine, own[radio]), (forged, others[radio]):
                scores.append(laws[0].logpdf(values * 1e3) - laws[1].logpdf(values * 1e3))
    return genuine, forged


def strangers() -> None:
    print(
        "family           accepted  rejected  rejected at 99% accepted  oracle  alert within 5, "
        "15 bursts"
    )
    for family in FAMILIES:
        genuine: list[Message] = []
        forged: list[Message] = []
        delays = []
        for seed in SEEDS:
            site = Site(seed, family=family)
            model = enrol(frames(site, ENROLMENT, 4))
            own = frames(site, AT_22_DB, 5)
            genuine += Verifier(model).process(list(map(dict, own)))
            for number in range(1, STRANGERS + 1):
                other = frames(site, replace(AT_22_DB, seed=2 + number, stranger=number), 1)
                forged += Verifier(model).process(list(map(dict, other)))
                for _, source in model.index:
                    sent = ([f for f in part if f["source"] == source] for part in (other, own))
                    delays.append(bursts_to_alert(model, *sent))
        genuine, forged = ([e for e in part if e["event"] == "frame"] for part in (genuine, forged))
        scores = [
            [-np.inf if e["score"] is None else e["score"] for e in part]
            for part in (genuine, forged)
        ]
        best = [np.concatenate(part) for part in oracle_ratios(Site(SEEDS[0], family=family))]
        print(
            f"{family:16} {np.mean([e['verdict'] == 'match' for e in genuine]):8.1%}  "
            f"{np.mean([e['verdict'] == 'mismatch' for e in forged]):8.1%}  "
            f"{np.mean(scores[1] < np.quantile(scores[0], 0.01)):24.1%}  "
            f"{np.mean(best[1] < np.quantile(best[0], 0.01)):6.1%}  "
            f"{np.mean(np.less_equal(delays, 5)):.1%}, {np.mean(np.isfinite(delays)):.1%}",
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


def enrolment_cost() -> None:
    site = Site(SEEDS[0], 250, "direct")
    bursts = frames(site, ENROLMENT, 2)
    began_s = time.process_time()
    model = enrol(bursts)
    print(f"250 devices, 30 bursts each: {time.process_time() - began_s:.1f} s of CPU")
    verifier = Verifier(model)
    verifier.process(frames(site, AT_22_DB, 1, (11, 18, 25)))
    print(dict(verifier.counters))
    for channels in (11,), (18,), (12, 24):
        site = Site(SEEDS[1], family="direct")
        verifier = Verifier(enrol(frames(site, ENROLMENT, 30 // len(channels), channels)))
        events = verifier.process(frames(site, AT_22_DB, 8))
        verifier.counters["alerts"] = sum(event["event"] == "alert" for event in events)
        print(f"30 bursts on {channels}, judged on all channels: {dict(verifier.counters)}")


def false_alerts(wanted: int = 1_000_000) -> None:
    """Every device is moved for each stretch, and level, warmth and Wi-Fi change with it."""
    totals: Counter[str] = Counter()
    rng = np.random.default_rng(0)
    site_number = 0
    while totals["frames"] < wanted:
        site_number += 1
        site = Site(4000 + site_number, family=list(FAMILIES)[site_number % len(FAMILIES)])
        verifier = Verifier(enrol(frames(site, ENROLMENT, 4)))
        for stretch in range(1, 6):
            level_db, warming_c = rng.uniform(15, 40), rng.uniform(-25, 25)
            conditions = Conditions(
                10 + stretch,
                (level_db - 5, level_db + 5),
                (19,) * 31 + (127,),
                (warming_c, warming_c),
                wifi_share=0.1,
                keep_preamble=False,
                day=stretch,
            )
            for batch in simulate_bursts(replace(site, layout=stretch), conditions, 80):
                for event in verifier.process(batch):
                    if event["event"] == "alert":
                        totals[event["kind"]] += 1
                        print(
                            site,
                            conditions.snr_db,
                            warming_c,
                            event["kind"],
                            event["source"],
                            event.get("differs"),
                        )
        totals.update(verifier.counters)
        print(f"{site_number} sites: {dict(+totals)}", flush=True)


if __name__ == "__main__":
    parts = {
        "closed-set": closed_set,
        "strangers": strangers,
        "enrolment": enrolment_cost,
        "false-alerts": false_alerts,
    }
    print(machine())
    for name in sys.argv[1:] or parts:
        parts[name]()
