"""Two frames at once on one channel."""

from dataclasses import replace

import numpy as np
import pytest

from air import Air, overlapping
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.sim.plant import Site
from helpers import collided, enrolled, heard, only, receive, simulated, timed


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("weak_db", "cfo_hz"), [((15, 15), 1e5), ((15, 40), 1e5), ((15, 40), 3e3)])
def test_both_are_delivered_once_and_flagged(seed, weak_db, cfo_hz):
    air = overlapping(150, seed, (6, 20), weak_db, cfo_hz)
    sink = receive(air)
    frames, n = heard(sink), sink.totals
    assert len(frames) == len(set(frames) & set(air.sent)) == n["frames_decoded"]
    assert len(set(frames) & set(air.sent[::2])) >= 0.99 * 150
    assert len(set(frames) & set(air.sent[1::2])) >= 0.9 * 150
    assert sum(frame["collision"] for frame in sink.bursts) == 2 * n["collisions"] >= 1.8 * 150
    parts = ("frames_decoded", "bad_fcs", "truncated", "duplicates", "ghosts")
    assert n["preambles"] == sum(n[name] for name in parts)


def test_frames_that_only_come_close_are_not_flagged():
    air = Air(0.02)
    air.frame(0.012, 18, 40)
    air.frame(0.012 + 832e-6 + 40e-6, 18, 28, cfo_hz=3e4)
    assert [frame["collision"] for frame in receive(air).bursts] == [False, False]


@pytest.mark.parametrize("family", ["iq", "iq-uncalibrated", "direct"])
def test_a_collision_of_genuine_radios_accuses_neither(family):
    site = Site(family=family)
    model = enrolled(simulated(3, site=site, psdu_bytes=(19, 40), snr_db=(20, 40)))
    frames = collided(site, [(a, a % 8 + 1) for a in range(1, 9)] * 15)
    assert len(frames) >= 1.9 * 120
    # The levels are drawn anew for each pair, so they say nothing of the place.
    events = Verifier(model).process(timed([replace(f, level_dbfs=np.nan) for f in frames]))
    assert only(events, "alert") == []
    assert np.mean([frame.verdict == "mismatch" for frame in only(events, "frame")]) < 0.03


@pytest.mark.parametrize("overlaps", [True, False])
def test_two_frames_at_once_under_one_address_accuse_even_an_exact_copy(overlaps):
    site = Site()
    model = enrolled(simulated(3, site=site))
    frames = [
        replace(f, level_dbfs=np.nan, protocol="ieee802154", time=f.time + n / 10 * (not overlaps))
        for n, f in enumerate(collided(site, [(5, 5)] * 3))
    ]
    verifier = Verifier(model)
    alerts = only(verifier.process(frames) + verifier.advance(99, is_last=True), "alert")
    assert [(a.kind, a.source, "overlap" in a.witnesses) for a in alerts] == [
        ("identity_mismatch", "0x0005", True)
    ] * overlaps
