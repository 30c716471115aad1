from fractions import Fraction

import numpy as np
import pytest
from gnuradio import rff
from scipy import optimize, signal

from air import Air, center_hz, waveform
from gnuradio.rff import rff_python as native
from helpers import bursts_after, receive, through


def correlate(air):
    bursts = [b for b in bursts_after(air, native.cfo_stage()) if b["channel"] == 18]
    return through(rff.preamble_correlator(), bursts).bursts


@pytest.mark.parametrize("fraction", np.linspace(0, 1, 7))
def test_finds_the_start_to_a_fraction_of_a_sample(fraction):
    air, start_s = Air(0.003), 0.001 + fraction * 160e-9
    air.frame(start_s, 18, 45, size=33, cfo_hz=40e3)
    (burst,) = correlate(air)
    assert burst["time"] == pytest.approx(start_s, abs=4e-9)
    assert burst["sample"] == pytest.approx(start_s * air.rate_hz, abs=0.6)
    assert burst["psdu_bytes"] == 33
    assert burst["correlation"] > 0.95


@pytest.mark.parametrize("snr_db", [0, 10, 25, 41])
@pytest.mark.parametrize("lead_s", [1e-3, 20e-6])
def test_snr_is_the_papers_or_else_flagged(snr_db, lead_s):
    bursts = []
    for seed in range(6):
        air = Air(0.003, seed=seed)
        air.frame(lead_s, 18, snr_db + 12.06)
        bursts += correlate(air)
    assert np.mean([burst["snr_db"] for burst in bursts]) == pytest.approx(snr_db, abs=0.5)
    assert [burst["snr_estimated"] for burst in bursts] == [lead_s < 177e-6] * 6


def test_oqpsk_without_a_preamble_is_rejected():
    air = Air(0.003)
    air.frame(-0.0005, 18, size=60)
    assert bursts_after(air, native.cfo_stage())
    assert correlate(air) == []


def test_the_window_keeps_a_phase_transient():
    air = Air(0.003)
    psdu = air.frame(1, 18)
    air.add(
        0.001,
        840e-6,
        center_hz(18),
        lambda t: 0.1 * waveform(psdu, t) * np.exp(0.8j * np.exp(-abs(t) / 15e-6)),
    )
    (burst,) = correlate(air)
    error = np.angle(
        (burst["preamble"] * native.ideal_window().conj())[:1600].reshape(32, 50).sum(1)
    )
    assert error[0] - error[-1] == pytest.approx(0.8 * np.exp(-2.5 / 15), abs=0.06)


def difference_from_reference_db(air, frame, start_s, cfo_hz):
    """Resample to 10 MS/s, remove the offset, filter and align, in double precision."""
    first = int((start_s - 150e-6) * air.rate_hz)
    part = air.samples[first : first + int(500e-6 * air.rate_hz)].astype(complex)
    part *= np.exp(
        -2j
        * np.pi
        * (center_hz(frame["channel"]) - air.tuned_hz)
        / air.rate_hz
        * np.arange(len(part))
    )
    ratio = Fraction(10e6 / air.rate_hz).limit_denominator(1000)
    slow = signal.resample_poly(part, *ratio.as_integer_ratio())
    slow *= np.exp(-2j * np.pi * cfo_hz / 10e6 * np.arange(len(slow)))
    spectrum = np.fft.fft(signal.lfilter(*signal.butter(4, 2e6, fs=10e6), slow))

    def window(delay):
        return np.fft.ifft(spectrum * np.exp(2j * np.pi * np.fft.fftfreq(len(slow)) * delay))[:1605]

    ideal = native.ideal_window()
    nominal = (start_s - first / air.rate_hz) * 10e6
    peak = optimize.minimize_scalar(
        lambda d: -abs(np.vdot(ideal, window(d))), bounds=(nominal, nominal + 4), method="bounded"
    )
    reference = window(peak.x)
    reference *= np.exp(-1j * np.angle(np.vdot(ideal, reference))) / np.sqrt(
        np.mean(abs(reference) ** 2)
    )
    return 10 * np.log10(np.mean(abs(frame["preamble"] - reference) ** 2))


@pytest.mark.parametrize(
    ("rate_hz", "tuned_hz"),
    [
        (100e6, 2440e6),
        (125e6, 2442.5e6),
        (61.44e6, 2442.5e6),
        (56e6, 2430e6),
        (20e6, 2442.5e6),
        (4e6, 2425e6),
    ],
)
def test_the_window_is_within_40_db_of_a_plain_reference_on_every_channel(rate_hz, tuned_hz):
    channels = native.BandPlan(rate_hz, tuned_hz).channels
    air = Air(0.002 * (len(channels) + 1), rate_hz, tuned_hz)
    sent = {
        c: (0.001 + 0.002 * n + air.rng.uniform(0, 1e-6), air.rng.uniform(-1e5, 1e5))
        for n, c in enumerate(channels)
    }
    for channel, (start_s, cfo_hz) in sent.items():
        air.frame(start_s, channel, 49, size=30, cfo_hz=cfo_hz)
    frames = receive(air).bursts
    assert sorted(frame["channel"] for frame in frames) == channels
    assert max(difference_from_reference_db(air, f, *sent[f["channel"]]) for f in frames) < -40
