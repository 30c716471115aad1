"""Every frame comes out exactly once, on its own channel, with default settings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from air import Air, add_fcs, center_hz
from helpers import heard, receive

SETTLED_S = 0.012


def assert_all_heard(air, **options):
    sink = receive(air, **options)
    assert heard(sink) == sorted(air.sent)
    n = sink.totals
    assert n["bursts_detected"] == n["bursts_shed"] + n["bursts_not_oqpsk"] + n["bursts_oqpsk"]
    assert n["carriers"] == n["carriers_no_preamble"] + n["carriers_with_preamble"]
    assert n["preambles"] == sum(
        n[k] for k in ("frames_decoded", "bad_fcs", "truncated", "duplicates", "ghosts")
    )
    return sink


def trials(count=12, spacing_s=0.006, **options):
    air = Air(SETTLED_S + count * spacing_s, **options)
    return air, SETTLED_S + spacing_s * np.arange(count) + air.rng.uniform(0, 1e-4, count)


def offset(air):
    return air.rng.uniform(-1e5, 1e5)


@pytest.mark.parametrize("weak_db", [14, 25, 40])
def test_a_neighbour_that_is_30_db_stronger(weak_db):
    air, starts = trials(rate_hz=40e6)
    for n, start_s in enumerate(starts):
        air.frame(start_s + 1e-3, 18, weak_db, 40, offset(air))
        air.frame(
            start_s + air.rng.uniform(0, 1.8e-3), 17 + n % 2 * 2, weak_db + 30, 90, offset(air)
        )
    assert_all_heard(air)


@pytest.mark.parametrize("step_db", [0, 30])
def test_all_16_channels_at_once(step_db):
    air, starts = trials(2, rate_hz=100e6, tuned_hz=2440e6)
    for n, start_s in enumerate(starts):
        for channel in range(11, 27):
            air.frame(
                start_s + air.rng.uniform(0, 1e-4),
                channel,
                20 + step_db * ((channel + n) % 2),
                40,
                offset(air),
            )
    assert_all_heard(air)


def test_the_same_bytes_on_all_channels_at_the_same_instant():
    air = Air(SETTLED_S + 0.002, 100e6, 2440e6)
    for channel in range(11, 27):
        air.frame(SETTLED_S, channel, psdu=add_fcs(b"same bytes"))
    assert_all_heard(air)


@pytest.mark.parametrize("step_db", [30, -30])
@pytest.mark.parametrize("same_carrier", [False, True])
def test_an_ack_192_us_after_a_frame(step_db, same_carrier):
    air, starts = trials(24, 0.004)
    for start_s in starts:
        size, cfo_hz = int(air.rng.integers(10, 60)), offset(air)
        air.frame(start_s, 18, 14 + max(step_db, 0), size, cfo_hz)
        air.frame(
            start_s + (6 + size) * 32e-6 + 192e-6,
            18,
            14 + max(-step_db, 0),
            5,
            cfo_hz if same_carrier else offset(air),
        )
    assert_all_heard(air)


@pytest.mark.parametrize("rate_hz", [4e6, 40e6])
def test_a_dc_spike_50_db_above_the_signal(rate_hz):
    air, starts = trials(rate_hz=rate_hz, tuned_hz=2440e6)
    for start_s in [200e-6, *starts]:
        air.frame(start_s, 18, 15, 30, offset(air))
    air.samples += air.amplitude(65) * np.exp(1j)
    assert not any(frame["interference"] for frame in assert_all_heard(air).bursts[1:])


@pytest.mark.parametrize("tone_db", [-3, 0, 3, 8, 14])
def test_a_tone_that_starts_mid_frame(tone_db):
    air, starts = trials(30, 0.004)
    for start_s, tone_hz in zip(starts, np.linspace(-1.4e6, 1.4e6, 30), strict=True):
        air.frame(start_s, 18, 25, 50, offset(air))
        air.tone(
            start_s + air.rng.uniform(0.2e-3, 1.7e-3),
            air.rng.uniform(0.5e-3, 2e-3),
            center_hz(18) + tone_hz,
            25 + tone_db,
        )
    assert_all_heard(air)


def test_a_steady_spur_on_the_channel():
    air, starts = trials(16)
    air.tone(0, 1, center_hz(18) + 310e3, 45)
    for start_s in starts:
        air.frame(start_s, 18, 20, 30, offset(air))
    assert_all_heard(air)


@pytest.mark.parametrize("tuned_hz", [2440e6, 2442.5e6])
def test_the_receivers_mirror_image(tuned_hz):
    air, starts = trials(6, tuned_hz=tuned_hz)
    for start_s in starts:
        air.frame(start_s, 17, 55, 40, offset(air))
    air.samples += 0.05 * air.samples.conj()
    assert_all_heard(air)


@pytest.mark.parametrize("kind", ["wifi", "bluetooth"])
@pytest.mark.parametrize("ebn0_db", [18, 40])
def test_other_bursts_5_db_weaker_that_merge_with_it(kind, ebn0_db):
    air, starts = trials(24, 0.008, rate_hz=30e6)
    for start_s in starts:
        air.frame(start_s + 2e-3, 18, ebn0_db, 40, offset(air))
        begin_s = air.rng.uniform(0, 3e-3)
        length_s = air.rng.uniform(max(2.1e-3 - begin_s, 0.3e-3), 4.5e-3)
        away_hz = air.rng.choice([-3e6, 2e6, 7e6] if kind == "wifi" else [-2e6, -1e6, 0, 1e6])
        getattr(air, kind)(start_s + begin_s, length_s, center_hz(18) + away_hz, ebn0_db - 5)
    assert_all_heard(air)


@pytest.mark.parametrize("step_db", [20, 4, -4, -20])
def test_a_step_in_the_noise_floor(step_db):
    air, starts = trials(24, 0.002)
    air.samples[300_000:] *= 10 ** (step_db / 20)
    for start_s in starts:
        air.frame(
            start_s, 18, 13 + (max(step_db, 0) if start_s < 0.015 else step_db), 20, offset(air)
        )
    assert_all_heard(air)


@pytest.mark.parametrize(
    ("rate_hz", "tuned_hz"), [(4e6, 2440e6), (20e6, 2435e6), (100e6, 2435e6), (100e6, 2442.5e6)]
)
def test_hard_clipping(rate_hz, tuned_hz):
    air, starts = trials(4, 0.003, rate_hz=rate_hz, tuned_hz=tuned_hz)
    for start_s in [0.001, *starts]:
        air.frame(start_s, 18, 70, 30, offset(air))
    parts = air.samples.view(np.float32)
    np.clip(parts, -air.amplitude(50), air.amplitude(50), out=parts)
    assert all(frame["clipped"] for frame in assert_all_heard(air).bursts)


def test_70_db_between_the_strongest_and_the_weakest():
    air, starts = trials(3, rate_hz=100e6, tuned_hz=2440e6)
    for start_s in [0.001, *starts]:
        air.frame(start_s, 12, 85, 40, offset(air))
        air.frame(start_s + 0.3e-3, 22, 15, 20, offset(air))
        air.frame(start_s + 2e-3, 12, 15, 20, offset(air))
    assert_all_heard(air)


@pytest.mark.parametrize("rate_hz", [4e6, 20e6, 100e6])
@pytest.mark.parametrize("ebn0_db", [12, 40])
@pytest.mark.parametrize("pause_s", [200e-6, 0.02])
def test_frames_at_the_very_start_and_end(rate_hz, ebn0_db, pause_s):
    air = Air(2 * 832e-6 + pause_s, rate_hz, 2440e6)
    air.frame(0, 18, ebn0_db)
    air.frame(832e-6 + pause_s, 18, ebn0_db)
    assert_all_heard(air)


def test_a_frame_that_starts_before_the_recording_has_a_negative_sample():
    air = Air(0.002)
    air.frame(-60e-6, 18)
    (frame,) = assert_all_heard(air).bursts
    assert (frame["sample"], frame["partial_preamble"]) == (-1200, True)


def test_a_channel_that_is_never_quiet():
    air, start_s = Air(0.25, 10e6, 2441e6), 0.0
    while start_s < 0.245:
        size = int(air.rng.integers(5, 128))
        air.frame(start_s, 18, air.rng.uniform(15, 40), size, offset(air))
        start_s += (6 + size) * 32e-6 + air.rng.uniform(20e-6, 200e-6)
    assert_all_heard(air)


@pytest.mark.parametrize(
    "payload", [bytes(100), b"\xff" * 100, b"\0\0\0\0\xa7\x05" + add_fcs(b"\2\0\1") + bytes(9)]
)
def test_payloads_that_look_like_tones_or_frames(payload):
    air, starts = trials(3)
    for start_s in starts:
        air.frame(start_s, 18, cfo_hz=offset(air), psdu=add_fcs(b"\x41" + payload))
    assert not any(frame["interference"] for frame in assert_all_heard(air).bursts)


def test_no_noise_at_all():
    air, starts = trials(3, rate_hz=100e6, tuned_hz=2440e6)
    air.samples[:] = 0
    for start_s in [0.001, *starts]:
        air.frame(start_s, 18, 60)
    assert_all_heard(air)


@settings(max_examples=12)
@given(st.integers(1, 30_000), st.integers(0, 999))
def test_any_way_the_scheduler_cuts_the_stream(most_items, seed):
    air, starts = trials(3, 0.002, seed=seed)
    for start_s in starts:
        air.frame(
            start_s, int(air.rng.integers(17, 21)), air.rng.uniform(14, 40), cfo_hz=offset(air)
        )
    whole, cut = assert_all_heard(air), assert_all_heard(air, most_items=most_items)
    assert whole.totals == cut.totals
    for a, b in zip(whole.bursts, cut.bursts, strict=True):
        np.testing.assert_equal(a, b)
