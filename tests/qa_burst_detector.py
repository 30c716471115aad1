import numpy as np
import pytest
from gnuradio import blocks, gr, rff

from air import Air
from gnuradio.rff import rff_python as native
from helpers import heard, receive, source

ACTIVITY = np.dtype(
    [
        ("open", "<u2"),
        ("clipped", "?"),
        ("last", "?"),
        ("power", "<f4"),
        ("dc", "<c8"),
        ("probe", "V8"),
        ("late_cells", "<i4"),
    ]
)


def detect(air):
    top, sink = gr.top_block(), blocks.vector_sink_b(native.ACTIVITY_BYTES)
    top.connect(source(air.samples), rff.burst_detector("cf32", air.rate_hz, air.tuned_hz), sink)
    top.run()
    cells = np.array(sink.data(), np.uint8).view(ACTIVITY)
    cell_s = native.BandPlan(air.rate_hz, air.tuned_hz).cell_samples / air.rate_hz
    return cells, np.arange(len(cells)) * cell_s


@pytest.mark.parametrize("noise_rms", [1e-5, 1e-2])
def test_opens_one_channel_with_margins_at_any_noise_level(noise_rms):
    air = Air(0.03, noise_rms=noise_rms)
    air.frame(0.02, 18, size=20)
    cells, time_s = detect(air)
    opened = (time_s > 0.01) & (cells["open"] != 0)
    assert set(cells["open"][opened]) == {1 << 18 - 11}
    assert 0.02 - 400e-6 < time_s[opened][0] < 0.02 - 177e-6
    assert 0.02 + 832e-6 < time_s[opened][-1] < 0.02 + 1100e-6
    assert cells["last"].tolist() == [False] * (len(cells) - 1) + [True]


def test_follows_a_rising_noise_floor():
    air = Air(0.12)
    air.samples[400_000:] *= 10
    cells, time_s = detect(air)
    assert (cells["open"][time_s > 0.06] != 0).mean() < 0.1


def test_wifi_seldom_opens_a_channel():
    air = Air(0.06, 40e6, 2437.5e6)
    for start_s in np.arange(0.01, 0.058, 0.002):
        air.wifi(start_s, 1e-3, 2437e6, 30)
    cells, time_s = detect(air)
    assert (cells["open"][time_s > 0.008] != 0).mean() < 0.2


def test_measures_a_dc_spike_and_stays_shut_on_it():
    air = Air(0.05, tuned_hz=2440e6)
    air.samples += 0.1 - 0.2j
    cells, time_s = detect(air)
    assert abs(cells["dc"][-1] - (0.1 - 0.2j)) < 3e-5
    assert (cells["open"][time_s > 0.01] != 0).mean() < 0.1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("silent_from_s", [0, 0.02])
def test_the_dc_spike_is_known_again_soon_after_digital_silence(seed, silent_from_s):
    air = Air(0.06, 4e6, 2440e6, seed)
    air.samples += (dc := air.samples.std())
    air.samples[int(silent_from_s * 4e6) : 160_000 + 397 * seed] = 0
    cells, time_s = detect(air)
    assert abs(cells["dc"][time_s > 0.05] - dc).max() < 0.1 * dc


@pytest.mark.parametrize("limit", [0.4, 2])
def test_flags_clipping_wherever_the_limit_lies(limit):
    air = Air(0.01)
    air.frame(0.007, 18, ebn0_db=70)
    parts = air.samples.view(np.float32)
    np.clip(parts, -limit * air.amplitude(70), limit * air.amplitude(70), out=parts)
    assert detect(air)[0]["clipped"].any() == (limit < 1)


@pytest.mark.parametrize("block", [rff.burst_detector, rff.channelizer])
@pytest.mark.parametrize(
    ("arguments", "named"),
    [(("cf32", rate, 2440e6), "sample rate") for rate in (0, -4e6, 3.9e6, 126e6, np.nan, np.inf)]
    + [(("cf32", 4e6, np.nan), "centre"), (("cf64", 4e6, 2440e6), "format")],
)
def test_refuses_bad_settings_by_name(block, arguments, named):
    with pytest.raises(ValueError, match=named):
        block(*arguments)


@pytest.mark.parametrize("ebn0_db", [10, 40])
@pytest.mark.parametrize("gap_s", [-400e-6, 30e-6, 200e-6, 400e-6])
def test_a_frame_that_starts_as_a_strong_one_ends_keeps_its_lead(gap_s, ebn0_db):
    """The detector gives up its delay there, so the channelizer has to go back."""
    air = Air(0.05)
    for start_s in 0.012 + 0.004 * np.arange(9):
        air.frame(start_s, 17, 40)
        air.frame(start_s + 832e-6 + gap_s, 20, ebn0_db)
    assert gap_s != 200e-6 or detect(air)[0]["late_cells"].any()
    sink = receive(air)
    assert heard(sink) == sorted(air.sent)
    assert sum(frame["snr_estimated"] for frame in sink.bursts) <= 1
