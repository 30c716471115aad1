from dataclasses import replace
from itertools import chain, cycle

import numpy as np
import pytest
from gnuradio import rff
from hypothesis import given, settings
from hypothesis import strategies as st

import helpers
from gnuradio.rff.demodulation import Demodulator
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.phy import IMPAIRMENT_NAMES, channel_center_hz
from gnuradio.rff.sim.air import Transmission, Tuning
from gnuradio.rff.sim.plant import Site
from gnuradio.rff.sim.receiver import Receiver
from gnuradio.rff.sim.scene import render
from helpers import EASY_SITE, STATUS, enrolled, only, sent_by, simulated, through, timed, verify


def share(events, verdict):
    return np.mean([event.verdict == verdict for event in only(events, "frame")])


def interleaved(genuine, forged, genuine_between=1):
    own = iter(sent_by(genuine, "0x0005") * 10)
    return list(
        chain.from_iterable(
            [f, *(next(own) for _ in range(genuine_between))] for f in sent_by(forged, "0x0005")
        )
    )


def test_the_block_gives_each_kind_of_verdict(model_path, genuine, forged):
    frame = genuine[0]
    frames = [
        frame,
        forged[0],
        replace(frame, partial_preamble=True),
        replace(frame, source="0x0099"),
        replace(frame, source=None),
    ]
    sink = through(rff.identity_verifier(str(model_path)), [*frames, STATUS])
    assert [e["verdict"] for e in only(sink.bursts, "frame")] == [
        "match",
        "mismatch",
        "undecided",
        "unenrolled",
        "anonymous",
    ]
    first, second, third, *_ = only(sink.bursts, "frame")
    assert first["score"] > 0 > second["score"]
    assert third["reason"] == "partial_preamble"
    assert sink.totals["frames"] == 5


def test_a_model_of_simulated_radios_does_not_judge_other_input(model_path, genuine):
    frames = [replace(genuine[0], simulated=False)]
    assert (
        through(rff.identity_verifier(str(model_path)), frames).bursts[0]["reason"]
        == "simulated_model"
    )
    assert (
        through(rff.identity_verifier(str(model_path), True), frames).bursts[0]["verdict"]
        == "match"
    )


def test_strangers_of_the_same_make_in_the_same_place_are_rejected(model, genuine, forged):
    assert share(verify(model, genuine), "match") >= 0.98
    assert share(verify(model, forged), "mismatch") >= 0.98


@pytest.mark.parametrize("genuine_between", [0, 1, 9])
def test_one_alert_within_five_forgeries_while_the_genuine_radio_sends(
    model, genuine, forged, genuine_between
):
    pairs = zip(interleaved(genuine, forged, genuine_between), cycle(sent_by(genuine, "0x0002")))
    events = verify(model, list(chain.from_iterable(pairs)))
    (alert,) = only(events, "alert")
    assert (alert.kind, alert.network, alert.source) == (
        "identity_mismatch",
        1229,
        "0x0005",
    )
    assert alert.mismatches <= 5
    assert alert.since == 0
    assert alert.differs
    assert alert.resembles is None
    told = [alert, *only(events, "incident_updated")]
    assert any(event.genuine_still_heard for event in told) == (genuine_between > 0)
    assert "not heard" not in alert.line


def retuned(frames, offset_hz=30e3):
    return [replace(frame, cfo_hz=frame.cfo_hz + offset_hz) for frame in frames]


@pytest.fixture(scope="module")
def near_twin(model):
    """Radio 5 with a little more image, so that most of its bursts match."""
    frames = sent_by(simulated(1, seed=11, snr_db=(20, 20)), "0x0005")
    step = 0.0036 * np.isin(IMPAIRMENT_NAMES, ["image_re", "image_im"])
    twin = [replace(frame, impairments=frame.impairments + step) for frame in frames]
    assert share(verify(model, twin), "match") > 0.5
    return twin


def test_a_near_twin_is_caught_by_its_bursts_together(model, genuine, near_twin):
    (alert,) = only(verify(model, interleaved(genuine, retuned(near_twin))), "alert")
    assert (alert.kind, alert.genuine_still_heard) == ("identity_mismatch", True)
    assert alert.carrier_step_ppm == pytest.approx(12.3, abs=0.5)
    assert set(alert.samples) <= {frame.sample for frame in near_twin}


@pytest.mark.parametrize("seed", range(2))
def test_restless_crystals_beside_a_busy_calm_one_are_learned(model, genuine, seed):
    """They walk nearly three times as far as assumed. One seed in seven still has an alert."""
    rng, frames = np.random.default_rng(seed), []
    for address in range(1, 9):
        own = sent_by(genuine, f"0x{address:04x}")
        gap_s, walk_ppm, first_s = (2, 0.0, 0) if address == 1 else (20, 0.08, 3000 + address)
        times_s = np.arange(first_s, 7000, gap_s, dtype=float)
        offsets_hz = 2440 * np.cumsum(rng.normal(0, walk_ppm, len(times_s)))
        frames += [
            replace(f, time=time_s, cfo_hz=f.cfo_hz + offset_hz, protocol="ieee802154")
            for f, time_s, offset_hz in zip(cycle(own), times_s.tolist(), offsets_hz.tolist())
        ]
    frames.sort(key=lambda frame: frame.time)
    accused = {alert.source for alert in only(Verifier(model).process(frames), "alert")}
    assert "0x0001" not in accused
    assert len(accused) <= 2


def test_two_receivers_references_are_not_two_carriers(model, genuine, near_twin):
    elsewhere = [replace(frame, receiver="other") for frame in retuned(near_twin)]
    assert only(verify(model, interleaved(genuine, elsewhere)[:12]), "alert") == []


def test_a_matching_fingerprint_excuses_no_second_carrier(model, genuine):
    own = simulated(1, seed=12)
    (alert,) = only(verify(model, genuine + interleaved(genuine, retuned(own))), "alert")
    assert (alert.kind, list(alert.witnesses)) == ("identity_mismatch", ["crystal"])


def test_a_radio_that_enrolled_with_two_carriers_raises_no_alert(genuine):
    def wandering(frames):
        return interleaved(genuine, retuned(frames))

    model = enrolled(timed(wandering(simulated(2, seed=12))))
    assert only(verify(model, wandering(simulated(4, seed=13))), "alert") == []


def test_another_make_is_rejected_for_a_term_in_which_this_one_never_differs(model, genuine):
    slower = 0.25 * np.isin(IMPAIRMENT_NAMES, ["ramp_2us", "ramp_4us", "ramp_8us", "ramp_16us"])
    frames = [replace(f, impairments=f.impairments - slower) for f in sent_by(genuine, "0x0005")]
    assert share(verify(model, frames), "mismatch") > 0.95


def test_a_lasting_shift_that_weather_might_explain_is_one_notice_and_no_alert():
    site = Site(6)
    model = enrolled(sent_by(simulated(2, site=site), "0x0005"))
    turned = sent_by(simulated(8, site=site, seed=1), "0x0005")
    for frame in turned:
        leakage = frame.impairments[IMPAIRMENT_NAMES.index("leakage_re") :][:2]
        leakage.view(np.complex64)[:] *= np.exp(0.8j)
    events = [event for event in verify(model, turned) if event.event != "frame"]
    assert [(event.event, event.kind) for event in events] == [("notice", "drifted")]
    assert "0x0005" in events[0].line


@pytest.mark.parametrize("genuine_between", [1, 49, 99])
def test_three_forgeries_are_an_alert_however_far_apart(model, genuine, forged, genuine_between):
    frames = interleaved(genuine, sent_by(forged, "0x0005")[:3], genuine_between)
    assert [alert.kind for alert in only(verify(model, frames), "alert")] == ["identity_mismatch"]


def test_an_incident_closes_and_another_can_open(model, genuine, forged):
    attack = sent_by(forged, "0x0005")
    events = verify(model, attack + sent_by(genuine, "0x0005") * 12 + attack)
    assert [(e.kind, getattr(e, "reason", None)) for e in events if e.event != "frame"] == [
        ("identity_mismatch", None), ("incident_closed", "matches_again"),
        ("identity_mismatch", None),
    ]  # fmt: skip


def test_one_foreign_radio_under_three_addresses_is_no_changed_receiver(model, genuine, forged):
    taken = ["0x0001", "0x0003", "0x0005"]
    foreign = sent_by(simulated(3, seed=14, stranger=1), "0x0005")
    attack = [replace(frame, source=taken[n % 3]) for n, frame in enumerate(foreign)]
    alerts = only(verify(model, attack + genuine + sent_by(forged, "0x0007")), "alert")
    assert sorted((a.kind, a.source) for a in alerts) == [
        ("identity_mismatch", source) for source in (*taken, "0x0007")
    ]


def test_a_strong_receivers_copies_count_after_a_weak_ones(model, forged):
    weak = sent_by(simulated(1, seed=3, stranger=1, snr_db=(-1, -1), receiver_name="far"), "0x0005")
    strong = [replace(frame, duplicate=True) for frame in sent_by(forged, "0x0005")]
    frames = list(chain.from_iterable(zip(weak, strong, strict=False)))
    assert len(only(verify(model, frames[:8]), "identity_mismatch")) == 1


def test_a_flood_is_an_alert_and_is_not_scored(model, genuine, forged, monkeypatch):
    flood = [replace(genuine[0], source=f"0x{0x100 + n // 5:04x}") for n in range(20_000)]
    frames = timed(flood + sent_by(forged, "0x0005"))
    for frame in frames:
        frame.time /= 12
    scored, run = [], model.run
    monkeypatch.setattr(
        model, "run", lambda c, *rest: scored.append(len(c["channel"])) or run(c, *rest)
    )
    verifier = Verifier(model)
    events = verifier.process(frames) + verifier.advance(frames[-1].time, is_last=True)
    assert {"address_flood", "identity_mismatch"} <= {a.kind for a in only(events, "alert")}
    assert sum(scored) < len(flood) / 15


def test_an_enrolled_radio_under_anothers_address_is_named(model, genuine):
    (alert,) = only(
        verify(model, [replace(f, source="0x0005") for f in sent_by(genuine, "0x0003")]), "alert"
    )
    assert alert.resembles["source"] == "0x0003"


def test_a_rejoin_under_a_new_address_is_not_called_spoofing(model, genuine, forged):
    rejoined, stranger = (
        [replace(f, source="0x0099") for f in sent_by(part, "0x0003")] for part in (genuine, forged)
    )
    (alert,) = only(verify(model, rejoined), "alert")
    assert (alert.kind, alert.source, alert.resembles["source"]) == (
        "known_radio_new_address",
        "0x0099",
        "0x0003",
    )
    assert only(verify(model, stranger), "alert") == []
    assert only(verify(model, [replace(f, clipped=True) for f in rejoined]), "alert") == []


def test_a_changed_receiver_is_reported_once_and_impostors_are_still_caught(model):
    changed = replace(Receiver.draw(0), onset_gain=1.5j)
    frames = simulated(2, seed=4, receiver=changed)
    events = verify(
        model, frames + sent_by(simulated(1, seed=5, receiver=changed, stranger=1), "0x0005")
    )
    assert [(a.kind, a.source) for a in only(events, "alert")] == [
        ("receiver_changed", None),
        ("identity_mismatch", "0x0005"),
    ]
    later = events[120:240]
    assert {event.reason for event in later} - {None} == {"receiver_changed"}
    assert share(later, "mismatch") < 0.05


def test_impostors_on_every_address_are_not_a_changed_receiver(model, forged):
    assert [alert.kind for alert in only(verify(model, forged), "alert")] == [
        "identity_mismatch"
    ] * 8


def test_weak_bursts_are_undecided_and_hiding_among_them_is_reported(model):
    events = verify(model, sent_by(simulated(1, seed=6, snr_db=(-2, -2)), "0x0005") * 5)
    assert share(events, "undecided") > 0.9
    assert [alert.kind for alert in only(events, "alert")] == ["unverifiable"]


@pytest.mark.parametrize("seed", [5, 6, 7])
def test_moving_warming_and_wifi_accuse_no_radio(model, genuine, seed):
    """Each burst has a temperature of its own, which no crystal could follow; so that is steady."""
    moved = replace(EASY_SITE, layout=1, room="factory")
    frames = simulated(
        4,
        site=moved,
        seed=seed,
        snr_db=(15, 45),
        warming_c=(-25, 25),
        wifi_share=0.3,
        psdu_bytes=(19, 19, 90),
    )
    carriers_hz = {(f.source, f.channel): f.cfo_hz for f in genuine}
    events = verify(model, [replace(f, cfo_hz=carriers_hz[f.source, f.channel]) for f in frames])
    assert {alert.kind for alert in only(events, "alert")} <= {"moved", "receiver_changed"}
    assert share(events, "match") > 0.95


@pytest.mark.parametrize("warming_c", [-25, 25])
@pytest.mark.parametrize("seed", [2001, 3001])
def test_a_whole_day_at_another_temperature_raises_no_alert(warming_c, seed):
    """The leakage of some of these radios turns by half a radian or more."""
    site = replace(EASY_SITE, seed=seed)
    model = enrolled(simulated(2, site=site))
    frames = simulated(3, site=site, seed=1, snr_db=(35, 45), warming_c=(warming_c, warming_c))
    assert only(verify(model, frames), "alert") == []


def test_enrolment_from_30_bursts_on_one_channel_holds_on_all(genuine, forged):
    narrow = enrolled(simulated(30, [11], seed=8))
    assert share(verify(narrow, genuine), "match") > 0.97
    assert share(verify(narrow, forged), "mismatch") > 0.7


def test_the_fingerprint_follows_the_radio_and_not_address_payload_level_or_carrier(model):
    """Radios 3 and 5, of one make, swap all four, and their places too."""
    rng, tuning = np.random.default_rng(0), Tuning(8e6, channel_center_hz(20))
    for radio, other, snr_db in (3, 5, 45), (5, 3, 20):
        transmitter = replace(
            EASY_SITE.transmitters[radio], crystal_ppm=EASY_SITE.transmitters[other].crystal_ppm
        )
        for size in 19, 60, 127:
            psdu = EASY_SITE.frame(other, 1, 0, size, np.random.default_rng(size))
            sent = Transmission(3e-4, 20, psdu, snr_db, transmitter, EASY_SITE.places[other])
            air = np.concatenate(
                list(render([sent], 5e-3, tuning, Receiver.draw(0), int(rng.integers(99))))
            )
            frames = [Demodulator()(air * gain, 8e6, tuning.center_hz)[0] for gain in (1, 300)]
            claims = [
                replace(f, network=1229, source=f"0x{a:04x}", simulated=True)
                for f in frames
                for a in (radio, other)
            ]
            events = only(verify(model, claims), "frame")
            assert [event.verdict for event in events] == ["match", "mismatch"] * 2
            assert events[0].score == pytest.approx(events[2].score, abs=0.01)


@settings(max_examples=10)
@given(st.integers(1, 40))
def test_batching_changes_no_event(model, genuine, forged, size):
    frames, verifier = timed(interleaved(genuine, forged)), Verifier(model)
    pieces = [
        e for i in range(0, len(frames), size) for e in verifier.process(frames[i : i + size])
    ]
    whole = verify(model, frames)
    assert [(e.time, getattr(e, "verdict", None), getattr(e, "kind", None)) for e in pieces] == [
        (e.time, getattr(e, "verdict", None), getattr(e, "kind", None)) for e in whole
    ]


def test_evidence_replays_to_the_same_decision(model_path, genuine, forged, tmp_path):
    block = rff.identity_verifier(str(model_path), evidence_dir=str(tmp_path / "kept"))
    (alert,) = only(through(block, timed(genuine + interleaved(genuine, forged))).bursts, "alert")
    model_path.unlink()
    (again,) = only(helpers.parse(helpers.rff("replay", alert["evidence"], "--json")), "alert")
    for key in "kind", "source", "differs", "mismatches", "witnesses":
        assert again[key] == alert[key]


def test_evidence_stops_at_its_limit_and_nothing_is_deleted(model_path, forged, tmp_path):
    block = rff.identity_verifier(
        str(model_path), evidence_dir=str(tmp_path / "kept"), most_evidence_bytes=1000
    )
    alerts = only(through(block, timed(forged)).bursts, "alert")
    assert [alert.get("evidence") is not None for alert in alerts] == [True] + [False] * 7
