"""Attacks on simulated days. RFF_TEST_SEED chooses another site.

Each bound on a count of attacks is one that the rates in docs/identity.md miss on fewer than one
seed in 200; a false `identity_mismatch` in these few device-days is rarer still.
"""

import os
from dataclasses import replace

import numpy as np
import pytest

from gnuradio.rff.identity.hardware import HardwareReading, HardwareTrack
from gnuradio.rff.identity.saved import dump_state, load_state
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.phy import channel_center_hz
from gnuradio.rff.protocol.wirelesshart import SLOT_S
from gnuradio.rff.sim.day_files import hear, simulate_days
from gnuradio.rff.sim.days import EPOCH_S, Attack, Days
from gnuradio.rff.sim.plant import Site
from helpers import enrolled, logged, monitor_here, only, parse, rff

SEED = int(os.environ.get("RFF_TEST_SEED", "100"))
DAYS = Days(Site(SEED, 12, "iq-alike", "hall"), swing_c=45)
ADDRESSES = range(1, 13)


def heard(hours, receivers=(0,)):
    return [frame for batch in simulate_days(DAYS, hours, receivers) for frame in batch]


def hour(frame):
    return (frame.time - EPOCH_S) / 3600


@pytest.fixture(scope="module")
def both():
    return heard((0, 4), (0, 1))


@pytest.fixture(scope="module")
def honest(both):
    return [replace(f, duplicate=False) for f in both if f.receiver == "simulated-0"]


@pytest.fixture(scope="module")
def hall(both):
    return enrolled([frame for frame in both if hour(frame) < 2])


@pytest.fixture(scope="module")
def morning(hall, both):
    """The saved state of a monitor at hour 3."""
    verifier = Verifier(hall)
    verifier.process([replace(frame) for frame in both if 2 <= hour(frame) < 3])
    return dump_state(verifier.state)


def forgeries(attack, receivers=(0,)):
    days = replace(DAYS, attacks=[attack])
    return hear((days, [s for s in days.schedule(3, 24) if s.attack], receivers, False))


def watch(hall, morning, frames):
    verifier = Verifier(hall, state=load_state(morning))
    events = verifier.process(sorted(map(replace, frames), key=lambda frame: frame.time))
    return events + verifier.advance(frames[-1].time, is_last=True)


def attacked(hall, morning, honest, attack, receivers=(0,), change=lambda frame: frame):
    """The alerts about the address."""
    forged = [change(frame) for frame in forgeries(attack, receivers)]
    source, end_s = forged[0].source, forged[-1].time + 45
    own = [
        frame
        for frame in honest
        if hour(frame) >= 3
        and frame.time < end_s
        and not (attack.silences and frame.source == source)
    ]
    return [a for a in only(watch(hall, morning, own + forged), "alert") if a.source == source]


def kinds(alerts):
    return [alert.kind for alert in alerts]


def test_an_honest_hour_raises_no_critical_alert(hall, morning, both):
    events = watch(hall, morning, [frame for frame in both if hour(frame) >= 3])
    assert set(kinds(only(events, "alert"))) <= {"moved"}
    assert len(only(events, "alert")) <= 1


@pytest.mark.parametrize(
    ("kind", "silences", "frames", "least", "alert"),
    [
        ("other-make", False, 2, 10, "identity_mismatch"),
        ("twin", False, 5, 10, "identity_mismatch"),
        ("twin", True, 5, 9, "identity_mismatch"),
        ("twin-on-carrier", False, 20, 8, "identity_mismatch"),
        ("twin-in-place", True, 10, 4, "identity_mismatch"),
        ("clone", False, 30, 7, "identity_mismatch"),
        ("clone", True, 30, 4, "moved"),
        ("replay", False, 2, 12, "replayed"),
    ],
)
def test_attacks_are_caught(hall, morning, honest, kind, silences, frames, least, alert):
    attacks = [Attack(kind, address, 3, frames, silences) for address in ADDRESSES]
    assert sum(alert in kinds(attacked(hall, morning, honest, a)) for a in attacks) >= least


def test_a_second_receiver_catches_clones_sooner(hall, morning, both):
    attacks = [Attack("clone", address, 3, 10) for address in ADDRESSES]
    caught = [kinds(attacked(hall, morning, both, attack, (0, 1))) for attack in attacks]
    assert sum("identity_mismatch" in found for found in caught) >= 7
    assert all(found.count("identity_mismatch") <= 1 for found in caught)


@pytest.mark.parametrize("flaw", ["interference", "partial_preamble", "clipped"])
def test_spoiling_the_hardware_reading_hides_no_twin(hall, morning, honest, flaw):
    found = [
        attacked(
            hall, morning, honest, Attack("twin", a, 3), change=lambda f: replace(f, **{flaw: True})
        )
        for a in ADDRESSES
    ]
    assert sum("identity_mismatch" in kinds(alerts) for alerts in found) >= 8


def test_a_mobile_device_is_never_reported_as_moved(hall, morning, honest, monkeypatch):
    for device in hall.card.devices:
        monkeypatch.setattr(device, "mobile", True)
    attacks = [Attack("clone", address, 3, 25, True) for address in ADDRESSES[:4]]
    assert [attacked(hall, morning, honest, attack) for attack in attacks] == [[]] * 4


def test_a_replay_timed_to_the_slot_clock_shows_by_its_bytes(hall, morning, honest):
    frames = [frame for frame in honest if 3 <= hour(frame) < 3.3]
    cycle_s = 256 * SLOT_S * (1 + 20e-6)
    again = [replace(f, time=f.time + 100 * cycle_s) for f in frames if f.source == "0x0001"][:2]
    (alert,) = only(watch(hall, morning, again + frames), "replayed")
    assert (alert.source, alert.repeats) == ("0x0001", alert.mismatches)


def test_a_network_restart_or_a_looped_recording_is_no_replay(hall, morning, honest):
    frames = [frame for frame in honest if 3 <= hour(frame) < 3.4]
    restarted = frames[:100] + [replace(frame, time=frame.time + 1.1) for frame in frames[100:]]
    looped = [replace(f, time=f.time + n * 1440.3) for n in range(3) for f in frames]
    for sent in restarted, looped:
        assert only(watch(hall, morning, sent), "replayed") == []


@pytest.mark.parametrize("is_lost", [True, False])
def test_samples_lost_unawares_are_no_replay_but_a_replay_still_is(hall, morning, honest, is_lost):
    frames = [replace(frame) for frame in honest if 3 <= hour(frame) < 3.3]
    early = [f for f in frames if f.source == "0x0001"][5:8]
    frames = [
        f for f in frames if f.source == "0x0001" or not early[0].time < f.time < early[2].time
    ]
    for frame in frames:
        is_after = frame.time >= early[0].time + 0.1 or frame is early[0]
        frame.sample = round((frame.time - frames[0].time - 0.1 * is_after * is_lost) * 4e6)
    for frame in early:
        frame.time, frame.sample = frame.time - 0.1, frame.sample - 400_000 * (not is_lost)
    verifier = Verifier(hall, state=load_state(morning))
    verifier.untimed.add(frames[0].receiver)
    assert bool(only(verifier.process(frames), "replayed")) != is_lost


def test_a_step_in_the_receivers_reference_or_gain_accuses_no_device(hall, morning, honest):
    def stepped(frame):
        cfo_hz = frame.cfo_hz + 4e-6 * channel_center_hz(frame.channel)
        return replace(frame, cfo_hz=cfo_hz, level_dbfs=frame.level_dbfs - 6)

    frames = [stepped(f) if hour(f) > 3.1 else f for f in honest if 3 <= hour(f) < 3.6]
    alerts = only(watch(hall, morning, frames), "alert")
    assert [alert.line for alert in alerts if alert.kind != "receiver_changed"] == []


def test_a_saved_state_carries_on_exactly(hall, morning, honest):
    frames = [f for f in honest if 3 <= hour(f) < 3.3] + forgeries(Attack("clone", 2, 3, 18))
    frames.sort(key=lambda frame: frame.time)
    whole, state = Verifier(hall, state=load_state(morning)), morning
    whole.process(list(map(replace, frames)))
    for begin in range(0, len(frames), 50):
        part = Verifier(hall, state=load_state(state))
        part.process(list(map(replace, frames[begin : begin + 50])))
        state = dump_state(part.state)
    ours, theirs = (v.state.receivers["simulated-0"].links for v in (whole, part))
    assert dump_state(ours) == dump_state(theirs)


def test_a_track_cannot_be_walked_past_its_limit(hall):
    spreads = hall.spreads[0]
    track, reach = HardwareTrack.fresh(spreads), 8 * np.sqrt(spreads.start + spreads.season)
    for step in range(2000):
        reading = HardwareReading(22, reach * step / 200, spreads.season, 0 * reach, spreads)
        track.follow(reading, 600.0 * step, hall.card.test)
    assert track.drift == pytest.approx(reach, rel=1e-3)


def test_hours_are_the_same_as_a_recording_and_as_a_dataset(tmp_path):
    site = ("--seed", SEED, "--radios", 4, "--room", "hall")
    attack = ("--hours", 1, 1.3, "--attack", "other-make:0x0002:1.1:5")
    rff("simulate", "-o", tmp_path / "night", *site, "--hours", 0, 1)
    rff("simulate", "-o", tmp_path / "day", *site, *attack)
    rff("simulate", "-o", tmp_path / "set", *site, *attack, "--as-dataset")
    rff("enroll", tmp_path / "night", "--name", "simulated-0", "-o", tmp_path / "site.onnx")
    monitor_here(
        tmp_path / "day", "--name", "simulated-0", "--model", tmp_path / "site.onnx",
        "--jsonl", tmp_path / "log", "--view", "none",
    )  # fmt: skip
    live = logged(tmp_path / "log")
    stored = parse(rff("replay", tmp_path / "set", "--model", tmp_path / "site.onnx", "--json"))
    for events in live, stored:
        assert [alert["source"] for alert in only(events, "identity_mismatch")] == ["0x0002"]
    times_s = [[frame["time"] for frame in only(events, "frame")] for events in (live, stored)]
    assert np.mean([np.abs(np.subtract(times_s[0], t)).min() < 1e-4 for t in times_s[1]]) > 0.95
