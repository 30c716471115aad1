import pytest
from gnuradio import rff

from air import Air, random_psdu
from gnuradio.rff import rff_python as native
from gnuradio.rff.link import wire
from gnuradio.rff.messages import from_fields
from helpers import STATUS, bursts_after, through


def found(air):
    return bursts_after(air, native.cfo_stage(), native.preamble_stage())


def decode(bursts):
    return through(rff.oqpsk_decoder(), [*bursts, STATUS])


def test_fcs_matches_the_published_vectors():
    assert native.crc16(b"123456789") == 0x2189
    assert native.crc16(bytes.fromhex("02006a")) == 0x79E4
    assert native.crc16(bytes.fromhex("02006ae479")) == 0


@pytest.mark.parametrize("size", [5, 19, 127])
@pytest.mark.parametrize("clock_ppm", [-80, 0, 80])
def test_decodes_and_measures_the_chip_clock(size, clock_ppm):
    air = Air(0.006)
    psdu = air.frame(0.001, 18, 30, size, 120e3, clock_ppm)
    (frame,) = decode(found(air)).bursts
    assert frame["psdu"] == psdu
    assert frame["clock_ppm"] == pytest.approx(clock_ppm, abs=400 / size)


def test_a_bad_fcs_is_counted_and_goes_no_further():
    air = Air(0.003)
    psdu = random_psdu(air.rng)
    air.frame(0.001, 18, psdu=bytes([psdu[0] ^ 1]) + psdu[1:])
    sink = decode(found(air))
    assert (sink.bursts, sink.totals["bad_fcs"]) == ([], 1)


def test_a_frame_that_is_cut_short_is_counted_as_truncated():
    air = Air(0.001 + 832e-6 - 16e-6)
    air.frame(0.001, 18)
    sink = decode(found(air))
    assert (sink.bursts, sink.totals["truncated"]) == ([], 1)


def test_a_frame_that_is_found_twice_comes_out_once():
    air = Air(0.003)
    air.frame(0.001, 18)
    sink = decode(found(air) * 2)
    assert (len(sink.bursts), sink.totals["duplicates"]) == (1, 1)


def test_sample_numbers_and_times_hold_after_a_year_at_125_msps():
    air, year = Air(0.003), 366 * 86400
    air.frame(0.001, 18)
    (burst,) = [b for b in bursts_after(air, native.cfo_stage()) if b["channel"] == 18]
    burst["first_sample"] += year * 125e6
    burst["first_time_s"] += 1.8e9 + year
    (frame,) = decode(through(rff.preamble_correlator(), [burst]).bursts).bursts
    frame = from_fields(frame)
    envelope = wire.Envelope(wire.FRAMES, 0, 3000 * year, 3000 * year, "a")
    (crossed,) = wire.unpack(wire.pack(envelope, [wire.encode_frame(frame)]))[1]
    assert abs(crossed.sample - (year * 125_000_000 + 20_000)) <= 1
    assert crossed.time - 1.8e9 - year == pytest.approx(0.001, abs=1e-6)
