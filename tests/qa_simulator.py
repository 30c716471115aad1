import numpy as np
import pytest
import sigmf
from scipy import stats

from air import waveform
from gnuradio.rff import rff_python as native
from gnuradio.rff.errors import RffError
from gnuradio.rff.phy import air_time_s
from gnuradio.rff.protocol.mac import parse_header
from gnuradio.rff.sim.plant import Site, Traffic, transmissions
from gnuradio.rff.sim.transmitter import FAMILIES, LEAD_CHIPS, RATE_HZ
from helpers import rff, simulated, truth

SMALL = ("--sample-rate=8e6", "--center-freq=2425e6", "--duration=0.05")


def test_slots_hopping_and_acks():
    sent = list(transmissions(Site(radios=30), Traffic(duration_s=0.3, links=15)))
    assert len(sent) == 900
    for n, (frame, ack) in enumerate(zip(sent[::2], sent[1::2], strict=True)):
        assert frame.time_s - n // 15 * 0.01 == pytest.approx(2120e-6, abs=100e-6)
        assert ack.time_s - frame.time_s - air_time_s(len(frame.psdu)) == pytest.approx(
            1e-3, abs=100e-6
        )
        assert (ack.channel, len(ack.psdu)) == (frame.channel, 19)
        assert parse_header(ack.psdu).source == parse_header(frame.psdu).destination
    assert sorted(frame.channel for frame in sent[:30:2]) == list(range(11, 26))


def test_an_impostor_is_another_unit_in_the_same_place():
    site = Site()
    forged = [
        s for s in transmissions(site, Traffic(impostor=5, impostor_start_s=0.5)) if s.impostor
    ]
    assert {parse_header(sent.psdu).source for sent in forged} == {"0x0005"}
    assert min(sent.time_s for sent in forged) >= 0.5
    assert forged[0].place is site.places[5]
    own, other = site.transmitters[5].terms, forged[0].transmitter.terms
    assert (own[0] == other[0]).all()
    assert (own[1] != other[1]).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_transmitters_meet_the_standard_and_depend_on_the_carrier(family):
    radio, psdu = Site(family=family).transmitter(1), bytes(range(20))
    emitted = radio.emit(psdu, 18, np.random.default_rng(0))
    ideal = waveform(psdu, np.arange(len(emitted)) / RATE_HZ - LEAD_CHIPS / 2e6)
    likeness = abs((emitted * ideal.conj())[4096:12288].reshape(-1, 256).mean(1))
    assert 0.95 < likeness.min() <= likeness.max() < 1.03
    assert radio.traits(11)["settling_khz"] != radio.traits(25)["settling_khz"]


def test_antennas_change_a_unit_across_the_band_more_than_units_differ():
    def quadrature_deg(family):
        radios = [Site(family=family).transmitters[n] for n in (2, 4, 6, 8)]
        return np.array([[r.traits(c)["quadrature_deg"] for c in range(11, 26)] for r in radios])

    plain, pulled = quadrature_deg("iq"), quadrature_deg("iq-antenna")
    assert plain.std(1).mean() < plain.std(0).mean()
    assert pulled.std(1).mean() > pulled.std(0).mean()


@pytest.mark.parametrize("seed", range(3))
def test_the_noise_is_white_circular_and_gaussian_out_to_its_tails(seed):
    noise = native.gaussian_noise(seed, 2.0, 2**20 + 3).astype(complex)
    assert (noise[:99] == native.gaussian_noise(seed, 2.0, 99)).all()
    parts = noise.view(float) / 2**0.5
    assert stats.kstest(parts, "norm").pvalue > 1e-5
    assert (abs(parts) > 4).sum() == pytest.approx(2 * stats.norm.sf(4) * len(parts), rel=0.45)
    assert abs(np.mean(noise**2)) < 0.03
    assert abs(np.fft.ifft(abs(np.fft.fft(noise)) ** 2))[1:].max() / len(noise) < 0.025


@pytest.mark.parametrize(("count", "early_taps"), [(1, 0), (5, 8), (1001, 3)])
def test_the_rooms_convolution_is_numpys(count, early_taps):
    samples, taps = native.gaussian_noise(0, 1, count), native.gaussian_noise(1, 1, 9)
    expected = np.convolve(samples, taps)[early_taps:][:count]
    np.testing.assert_allclose(native.convolve(samples, taps, early_taps), expected, atol=1e-5)


@pytest.mark.parametrize("snr_db", [10, 41])
def test_the_receiver_measures_the_snr_that_was_asked_for(snr_db):
    frames = simulated(1, snr_db=(snr_db, snr_db))
    assert np.mean([frame.snr_db for frame in frames]) == pytest.approx(snr_db, abs=0.3)


def test_recordings_are_seeded_and_valid_sigmf(tmp_path):
    for name, day in ("a", 0), ("b", 0), ("c", 1):
        rff("simulate", "-o", tmp_path / name, "--day", day, "--scene=wifi", *SMALL)
    a, b, c = ((tmp_path / f"{name}.sigmf-data").read_bytes() for name in "abc")
    assert a == b != c
    sigmf.fromfile(str(tmp_path / "a")).validate()
    assert len(truth(tmp_path / "a")) == 10


def test_a_real_recording_is_never_overwritten(tmp_path):
    (tmp_path / "site.sigmf-data").write_bytes(b"precious")
    with pytest.raises(RffError, match="not a simulation"):
        rff("simulate", "-o", tmp_path / "site", *SMALL)
