"""The place witness alone, on levels measured in real networks.

python benchmarks/traces.py FOLDER

FOLDER holds office.csv.gz (time_s, src, dst, channel, rssi_dbm) and K7 traces (*.k7.gz).
"""

import csv
import gzip
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from gnuradio.rff.identity.baseline import learn_baselines
from gnuradio.rff.identity.card import Card, Device
from gnuradio.rff.identity.parameters import DAY_S
from gnuradio.rff.identity.site_state import SiteState
from gnuradio.rff.identity.tracker import Tracker
from gnuradio.rff.messages import Frame

ENROLLED_FRAMES, ATTACK_FRAMES = 120, 20
Links = dict[tuple[str, str], list[Frame]]
"""By receiver and sender."""


def _rows(path: Path) -> Iterator[tuple[float, dict[str, str]]]:
    with gzip.open(path, "rt") as text:
        for row in csv.DictReader(line for line in text if not line.startswith("{")):
            if "time_s" in row:
                yield float(row["time_s"]), row
            else:
                when = datetime.fromisoformat(row["datetime"][:19])
                yield when.replace(tzinfo=timezone.utc).timestamp(), row


def read_links(path: Path) -> Links:
    """A trace with no channels counts as one channel."""
    links: Links = defaultdict(list)
    for time_s, row in _rows(path):
        if (level := row.get("rssi_dbm") or row.get("mean_rssi")) and row["src"] and row["dst"]:
            channel = int(row["channel"] or 11)
            frame = Frame(time=time_s, channel=channel, psdu=bytes(30), receiver=row["dst"])
            frame.level_dbfs, frame.snr_db, frame.cfo_hz = float(level), 20.0, 0.0
            links[row["dst"], row["src"]].append(frame)
    return {
        key: sorted(frames, key=lambda frame: frame.time)
        for key, frames in links.items()
        if len(frames) >= ENROLLED_FRAMES + 2 * ATTACK_FRAMES
    }


def _first_alert(tracker: Tracker, device: Device, frames: Sequence[Frame]) -> tuple[int, str]:
    for count, frame in enumerate(frames, 1):
        if (link := tracker.observe(frame, device, None, 0.0)).accused:
            return count, "moved" if link.is_moved else "identity_mismatch"
    return len(frames), ""


def _enrolled(frames: Sequence[Frame]) -> tuple[Tracker, Device]:
    device = Device(None, "0x0001")
    card = Card("site", "real", [device], [])
    device.baselines = learn_baselines(frames[:ENROLLED_FRAMES], card.test)
    return Tracker(card, card.test, SiteState(), keeps_checkpoints=False), device


def false_alerts(links: Links) -> tuple[Counter[str], float]:
    """By kind, and the device-days watched. A link is enrolled again after each alert."""
    alerts: Counter[str] = Counter()
    days = 0.0
    for frames in links.values():
        while len(frames) > ENROLLED_FRAMES + 1:
            watched = frames[ENROLLED_FRAMES:]
            count, kind = _first_alert(*_enrolled(frames), watched)
            days += (watched[count - 1].time - watched[0].time) / DAY_S
            alerts[kind] += bool(kind)
            frames = watched[count:]
    return +alerts, days


def detection(links: Links) -> tuple[int, float, float]:
    """Trials, and the shares caught beside and instead, of another sender at the same level."""
    caught, rng = [], np.random.default_rng(0)
    for (receiver, sender), frames in links.items():
        others = [f for (to, by), f in links.items() if to == receiver and by != sender]
        middle = max(len(frames) // 2, ENROLLED_FRAMES)
        tracker, device = _enrolled(frames)
        if not others or _first_alert(tracker, device, frames[ENROLLED_FRAMES:middle])[1]:
            continue
        own = frames[middle : middle + ATTACK_FRAMES]
        other = others[rng.integers(len(others))]
        gain_db = np.mean([f.level_dbfs for f in frames]) - np.mean([f.level_dbfs for f in other])
        forged = [
            replace(theirs, time=ours.time + 0.01, level_dbfs=theirs.level_dbfs + gain_db)
            for ours, theirs in zip(own, other[len(other) // 2 :], strict=False)
        ]
        beside = sorted([*own[:10], *forged[:10]], key=lambda frame: frame.time)
        caught.append(
            [bool(_first_alert(deepcopy(tracker), device, sent)[1]) for sent in (beside, forged)]
        )
    beside_share, instead_share = np.mean(caught, 0)
    return len(caught), beside_share, instead_share


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("*.gz")):
        links = read_links(path)
        alerts, days = false_alerts(links)
        trials, beside, instead = detection(links)
        print(
            f"{path.name}: {len(links)} real links, {days:.1f} days in all, false {dict(alerts)}; "
            f"of {trials} other places, {beside:.0%} are caught beside within 10 frames, "
            f"{instead:.0%} instead within 20",
            flush=True,
        )
