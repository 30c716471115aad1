import numpy as np
import pytest
from gnuradio import rff

from air import Air, center_hz, waveform
from gnuradio.rff import rff_python as native
from gnuradio.rff.phy import IMPAIRMENT_NAMES
from helpers import bursts_after, through


def metered(distort, ebn0_db=50, seed=0, size=60):
    """`distort(wave, t)` makes the transmitted signal from the ideal one."""
    air = Air(0.004, seed=seed)
    psdu = air.frame(1, 18, size=size)

    def sent(t):
        return air.amplitude(ebn0_db) * distort(lambda u: waveform(psdu, u), t - 40e-6)

    air.add(0.001, (6 + size) * 32e-6 + 60e-6, center_hz(18) + 30e3, sent)
    decoded = bursts_after(air, native.cfo_stage(), native.preamble_stage(), native.decoder_stage())
    (frame,) = through(rff.impairment_meter(), decoded).bursts
    assert "samples" not in frame
    return frame


def measure(*arguments, **options):
    frame = metered(*arguments, **options)
    return (
        dict(zip(IMPAIRMENT_NAMES, frame[key], strict=True))
        for key in ("impairments", "impairment_variance")
    )


def faulty(wave, t):
    return wave(t) + (0.02 - 0.01j) * wave(t).conj() + (0.01 + 0.03j)


@pytest.mark.parametrize("echo", [0, 0.6j, -0.5])
def test_image_and_leakage_come_back_whatever_the_room(echo):
    terms, _ = measure(lambda wave, t: faulty(wave, t) + echo * faulty(wave, t - 90e-9))
    found = [terms[name] for name in ("image_re", "image_im", "leakage_re", "leakage_im")]
    assert found == pytest.approx([0.02, -0.01, 0.01, 0.03], abs=1.5e-3)


def test_an_ideal_radio_has_no_steady_terms():
    terms, _ = measure(lambda wave, t: wave(t))
    assert max(map(abs, list(terms.values())[:15])) < 2e-3


@pytest.mark.parametrize("size", [19, 30, 80])
def test_the_carrier_is_the_settled_one_at_any_frame_length(size):
    def settling(wave, t):
        """From 50 kHz away, in 30 us."""
        return wave(t) * np.exp(-2j * np.pi * 50e3 * 30e-6 * np.exp(-np.maximum(t, 0) / 30e-6))

    assert metered(settling, size=size)["cfo_hz"] == pytest.approx(30e3, abs=10)


def test_skew_between_the_rails_shows_as_the_image_slope():
    terms, _ = measure(lambda wave, t: wave(t + 5e-9).real + 1j * wave(t - 5e-9).imag)
    assert terms["image_slope_re"] == pytest.approx(5e-9 / 0.25e-6, rel=0.25)


@pytest.mark.parametrize("error", [-0.02, 0.005])
def test_modulation_index(error):
    terms, _ = measure(
        lambda wave, t: abs(wave(t)) * np.exp(1j * (1 + error) * np.unwrap(np.angle(wave(t))))
    )
    assert terms["modulation_index"] == pytest.approx(error, rel=0.05)
    assert max(map(abs, list(terms.values())[:14])) < 0.1 * abs(error)


@pytest.mark.parametrize("swing_rad", [0, 0.03])
def test_phase_noise_is_told_from_added_noise(swing_rad):
    """The meter's steps are 24 us, so a tone of 10.4 kHz counts once."""
    terms, variances = measure(
        lambda wave, t: wave(t) * np.exp(1j * swing_rad * np.sin(2 * np.pi * t / 96e-6)), 35
    )
    assert terms["phase_noise"] == pytest.approx(swing_rad**2 / 2, abs=1e-4)
    assert variances["phase_noise"] < 1e-8


def test_settling_is_followed_through_whole_turns():
    def phase(time_us):
        return -12 * np.exp(-np.maximum(time_us, 0) / 35)

    terms, _ = measure(lambda wave, t: wave(t) * np.exp(1j * phase(t * 1e6)))
    means = [phase(np.linspace(*span)).mean() for span in ((20, 36), (36, 68), (68, 132))]
    assert [terms["settling_36us"], terms["settling_68us"]] == pytest.approx(
        np.diff(means), abs=0.1
    )
    step = measure(lambda wave, t: wave(t) * np.exp(4j * np.clip(t / 16e-6 - 1.75, 0, 1)))
    assert sum(v for k, v in next(step).items() if "settling" in k) == pytest.approx(4, abs=0.1)


def test_a_notch_in_the_room_widens_the_variances():
    _, plain = measure(lambda wave, t: wave(t))
    _, notched = measure(lambda wave, t: 3 * (wave(t) - 0.75 * wave(t - 90e-9)))
    assert notched["image_re"] > 10 * plain["image_re"]


def test_a_smoothed_frequency_pulse_shows_in_the_cubic_terms():
    def smoothed(wave, t):
        return abs(wave(t)) * np.exp(
            1j * np.convolve(np.unwrap(np.angle(wave(t))), np.ones(9) / 9, "same")
        )

    assert abs(next(measure(smoothed))["cubic_re"]) > 0.01


def test_settling_ramp_lead_and_tail():
    def switched(wave, t):
        lead = 0.5 * ((t > -20e-6) & (t < 0)) + 0.7 * (t > 66 * 32e-6 + 0.5e-6)
        return wave(t) * np.where(t < 16e-6, 0.8, 1) * np.exp(0.5j * (t > 36e-6)) + lead

    terms, _ = measure(switched)
    assert [terms[f"settling_{us}us"] for us in (20, 36, 68)] == pytest.approx(
        [0, 0.5, 0], abs=0.02
    )
    assert [terms["ramp_8us"], terms["ramp_32us"]] == pytest.approx([0.8, 1], abs=0.02)
    assert [terms["lead_8us"], terms["tail_3us"]] == pytest.approx([0.25, 0.49], rel=0.2)


def test_stated_variances_are_those_seen():
    runs = [[list(part.values()) for part in measure(faulty, 30, seed, 19)] for seed in range(40)]
    terms, variances = np.swapaxes(runs, 0, 1)
    ratios = terms.std(0) / np.sqrt(variances.mean(0))
    assert 0.4 < ratios.min() <= ratios.max() < 1.7
