"""Three real Zigbee radios, recorded by Jeroen Yntema (ODC-By 1.0). Not part of this repository."""

from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from air import Air
from gnuradio.rff.demodulation import Demodulator
from gnuradio.rff.identity import enrolment
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.protocol.claims import parse_claim
from helpers import (
    RECORDINGS,
    heard,
    logged,
    monitor_here,
    needs_shared,
    only,
    receive,
    shared_frames,
    verify,
)

pytestmark = needs_shared
CUT_SHORT = "Hue_Data_Packet_20240831_52.complex"


def load(row):
    return np.fromfile(RECORDINGS / row["file"], np.complex64)


def test_every_whole_frame_comes_out_of_the_monitor_byte_for_byte(tmp_path):
    files = defaultdict(list)
    for row in shared_frames():
        files[row["file"]].append(row)
    for name, rows in files.items():
        log = tmp_path / f"{name}.jsonl"
        raw = ["--format=cf32", "--sample-rate=4e6", f"--center-freq={rows[0]['center_freq_hz']}"]
        summary = monitor_here(RECORDINGS / name, *raw, f"--jsonl={log}", "--view=none")
        frames, whole = only(logged(log), "frame"), [] if name == CUT_SHORT else rows
        assert [frame["psdu"] for frame in frames] == [row["psdu"] for row in whole], name
        assert summary["truncated"] == (name == CUT_SHORT)
        for frame, row in zip(frames, whole, strict=True):
            assert frame["sample"] == pytest.approx(int(row["start_sample"]), abs=2)
            assert frame["cfo_hz"] == pytest.approx(int(row["cfo_hz"]), abs=2000)
            assert frame["protocol"] == ("zigbee" if row["psdu"].startswith("61") else "ieee802154")
    assert sum(map(len, files.values())) == 130


def test_nine_in_ten_decode_with_noise_added_to_11_db():
    rows, decoded = [row for row in shared_frames() if row["file"] != CUT_SHORT], 0
    for seed, row in enumerate(rows):
        samples = load(row)
        power = np.mean(
            abs(samples[max(int(row["start_sample"]), 0) :][: 64 * len(row["psdu"])]) ** 2
        )
        air = Air(0.02, 4e6, float(row["center_freq_hz"]), seed, np.sqrt(power * 16 / 10**1.1))
        air.samples[50_000:][: len(samples)] += samples
        decoded += row["psdu"] in [psdu.hex() for _, psdu in heard(receive(air))]
    assert decoded >= 0.9 * len(rows)


@pytest.fixture(scope="module")
def days():
    frames = defaultdict(list)
    for row in shared_frames():
        for frame in Demodulator()(load(row), 4e6, float(row["center_freq_hz"])):
            _, frame.network, frame.source = parse_claim(frame.psdu)
            if frame.source and frame.psdu.hex() == row["psdu"]:
                frames[row["radio"], row["date"][4:]].append(replace(frame, simulated=False))
    # The Hue has one day only, so it is cut in two.
    hue = frames.pop(("Hue", "0831"))
    return frames | {("Hue", "early"): hue[:26], ("Hue", "late"): hue[26:]}


def test_the_snr_of_clipped_bursts_comes_from_their_short_lead_in(days):
    hue = days["Hue", "early"] + days["Hue", "late"]
    assert 25 < np.median([frame.snr_db for frame in hue]) < 35


@pytest.mark.parametrize(
    ("aeotec", "innr"), list(product(["0729", "0730"], ["0714", "0723", "0724"]))
)
def test_enrolment_on_one_day_holds_on_the_others(days, aeotec, innr):
    enrolled = [("Aeotec", aeotec), ("Innr", innr), ("Hue", "early")]
    candidates = enrolment.Candidates()
    candidates.add(frame for day in enrolled for frame in days[day])
    model = enrolment.enrol(candidates.bursts(), simulated=False)
    others = [frame for day, frames in days.items() if day not in enrolled for frame in frames]

    events = Verifier(model).process([replace(frame) for frame in others])
    assert only(events, "alert") == []
    for source in {frame.source for frame in others}:
        assert np.mean([e.verdict == "match" for e in events if e.source == source]) >= 0.8

    for sender, claimed in ("0x0055", "0x7c0b"), ("0x7c0b", "0x0055"):
        forged = [replace(frame, source=claimed) for frame in others if frame.source == sender]
        (alert,) = only(verify(model, forged), "alert")
        assert (alert.kind, alert.source) == ("identity_mismatch", claimed)
        assert alert.resembles["source"] == sender
