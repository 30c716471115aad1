import numpy as np
import pmt
import pytest
from gnuradio import rff

from air import Air
from helpers import STATUS, bursts_after, through


def correct(air):
    return through(rff.cfo_corrector(), [b for b in bursts_after(air) if b["channel"] == 18]).bursts


@pytest.mark.parametrize("cfo_hz", [-240e3, -200e3, -31.25e3, 0, 777, 99.2e3, 200e3, 240e3])
@pytest.mark.parametrize(("ebn0_db", "bound_hz"), [(35, 40), (10, 400)])
def test_finds_the_offset(cfo_hz, ebn0_db, bound_hz):
    air = Air(0.003)
    air.frame(0.001, 18, ebn0_db, cfo_hz=cfo_hz)
    assert correct(air)[0]["cfo_hz"] == pytest.approx(cfo_hz, abs=bound_hz)


def test_removes_the_offset():
    air = Air(0.003)
    air.frame(0.0005, 18, size=60, cfo_hz=150e3)
    (burst,) = correct(air)
    squared = abs(np.fft.fft(burst["samples"] ** 2))
    frequency_hz = np.fft.fftfreq(len(squared), 1 / burst["sample_rate_hz"])
    assert abs(frequency_hz[squared.argmax()]) == pytest.approx(1e6, abs=500)


def test_two_radios_in_one_burst_are_corrected_apart():
    air = Air(0.004)
    air.frame(0.001, 18, 50, cfo_hz=60e3)
    air.frame(0.001 + 832e-6 + 192e-6, 18, 20, size=5, cfo_hz=-90e3)
    assert sorted(burst["cfo_hz"] for burst in correct(air)) == pytest.approx(
        [-90e3, 60e3], abs=300
    )


def test_wifi_gives_nothing():
    air = Air(0.003)
    air.wifi(0.001, 1e-3, 2442e6, 40)
    assert correct(air) == []


def test_malformed_pdus_are_counted_and_survived():
    junk = [pmt.intern("junk"), pmt.cons(pmt.PMT_NIL, pmt.PMT_T), {"samples": np.ones(9, "c8")}]
    assert through(rff.cfo_corrector(), [*junk, STATUS]).totals["malformed_pdus"] == 3
