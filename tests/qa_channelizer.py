import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, rff

from air import Air, center_hz
from gnuradio.rff import rff_python as native
from helpers import Collector, heard, receive, source, wait_until


def channelize(stream, sample_format, rate_hz, tuned_hz, sink=None, live=False):
    top, sink = gr.top_block(), sink or Collector()
    block = rff.channelizer(sample_format, rate_hz, tuned_hz, live)
    top.connect(stream, block)
    top.msg_connect(block, "out", sink, "in")
    top.run()
    return sink


@pytest.mark.parametrize(
    ("rate_hz", "tuned_hz", "channel"),
    [
        (4e6, 2425.2e6, 15),
        (20e6, 2442.5e6, 20),
        (61.44e6, 2440e6, 13),
        (200e6 / 3, 2441.25e6, 24),
        (100e6, 2440e6, 26),
        (125e6, 2430e6, 11),
    ],
)
def test_a_tone_keeps_its_level_frequency_and_phase_and_stays_in_its_channel(
    rate_hz, tuned_hz, channel
):
    offset_hz = center_hz(channel) + 0.7e6 - tuned_hz
    tone = 0.5 * np.exp(2j * np.pi * offset_hz / rate_hz * np.arange(int(rate_hz * 1e-3)))
    bursts = channelize(source(tone), "cf32", rate_hz, tuned_hz).bursts
    assert sorted(b["channel"] for b in bursts) == native.BandPlan(rate_hz, tuned_hz).channels
    for burst in bursts:
        time_s = (
            burst["first_sample"] / rate_hz
            + np.arange(len(burst["samples"])) / burst["sample_rate_hz"]
        )
        assert time_s[0] == pytest.approx(0, abs=2e-7)
        assert time_s[-1] == pytest.approx(1e-3, abs=5e-7)
        inner = burst["samples"][200:-200]
        if burst["channel"] == channel:
            steady = inner * np.exp(-2j * np.pi * (0.7e6 - burst["cfo_hz"]) * time_s[200:-200])
            assert abs(steady.mean()) == pytest.approx(0.5, rel=2e-3)
            assert steady.std() < 0.5 * 10 ** (-40 / 20)
        else:
            assert np.mean(abs(inner) ** 2) < 0.25 * 10 ** (-68 / 10)


def test_int16_gives_what_floats_do():
    counts = np.random.default_rng(0).integers(-3000, 3000, 40_000).astype(np.int16)
    floats = channelize(source((counts / 32768).view(complex)), "cf32", 20e6, 2440e6).bursts
    shorts = channelize(blocks.vector_source_s(counts, False, 2), "ci16", 20e6, 2440e6).bursts
    assert len(shorts) == 3
    for a, b in zip(floats, shorts, strict=True):
        np.testing.assert_array_equal(a["samples"], b["samples"])


def test_covers_a_channel_only_if_its_main_lobe_fits():
    assert native.BandPlan(100e6, 2440e6).channels == list(range(11, 27))
    assert native.BandPlan(4e6, 2405.5e6).channels == [11]
    assert native.BandPlan(4e6, 2405.6e6).channels == []


def stamp(seconds, fraction):
    return pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(fraction))


def test_after_an_overflow_times_are_right_and_no_burst_spans_the_gap():
    air = Air(0.03)
    before, _, after = (air.frame(t, 18) for t in (0.010, 0.0146, 0.020))
    sink = receive(
        air,
        [
            (0, "rx_time", stamp(1_700_000_000, 0.5)),
            (300_000, "rx_time", stamp(1_700_000_000, 0.765)),
        ],
    )
    assert [frame["psdu"] for frame in sink.bursts] == [before, after]
    assert [f["time"] - 1_700_000_000 for f in sink.bursts] == pytest.approx([0.51, 0.77], abs=1e-6)
    assert [frame["sample"] for frame in sink.bursts] == [200_000, 400_000]
    assert [sink.totals[name] for name in ("gaps", "samples_lost", "truncated")] == [
        1,
        5_000_000,
        1,
    ]


def test_follows_a_retune():
    air = Air(0.03)
    first = air.frame(0.0135, 18)
    air.tuned_hz = 2472.5e6
    second = air.frame(0.0152, 25)
    air.tuned_hz = 2442.5e6
    sink = receive(air, [(300_001, "rx_freq", pmt.from_double(2472.5e6))])
    assert heard(sink) == [(18, first), (25, second)]
    assert sink.totals["retunes"] == 1


@pytest.mark.parametrize("live", [False, True])
def test_a_slow_reader_holds_up_a_recording_but_makes_live_input_shed(live):
    samples = Air(0.3).samples
    stream = source(samples)

    def stall():
        wait_until(lambda: stream.nitems_written(0) == len(samples), seconds=200)

    reader = Collector(stall if live else lambda: time.sleep(0.003))
    sink = channelize(stream, "cf32", 20e6, 2442.5e6, reader, live)
    assert sink.totals["bursts_detected"] == len(sink.bursts) + sink.totals["bursts_shed"]
    assert (sink.totals["bursts_shed"] > 0) == live
