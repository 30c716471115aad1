"""Levels and slot times from real networks. The data are not part of this repository."""

import struct
import sys

import pytest

from gnuradio.rff.identity.slot_clock import SlotClock
from gnuradio.rff.messages import Frame
from helpers import ROOT, SHARED, needs_shared

sys.path.append(str(ROOT / "benchmarks"))
import traces

pytestmark = needs_shared


@pytest.mark.parametrize(
    "name", ["office.csv.gz", "grenoble.k7.gz", "strasbourg.k7.gz", "orchard.k7.gz"]
)
def test_real_levels_raise_no_mismatch(name):
    links = traces.read_links(SHARED / "traces" / name)
    alerts, days = traces.false_alerts(links)
    assert set(alerts) <= {"moved"}
    # One office link's profile does change for good, by 7 dB rms within seconds.
    assert alerts["moved"] <= days / 100 + (name == "office.csv.gz")


def test_another_real_place_is_caught_in_a_still_room():
    _, beside, instead = traces.detection(traces.read_links(SHARED / "traces" / "strasbourg.k7.gz"))
    assert beside > 0.8
    assert instead > 0


def captured(path):
    """The frames of a pcap with 802.15.4 TAP headers."""
    data, at, frames = path.read_bytes(), 24, []
    while at < len(data):
        seconds, microseconds, size, _, _, tap_size = struct.unpack_from("<4I2H", data, at)
        psdu = data[at + 16 + tap_size : at + 16 + size]
        frames.append(Frame(time=seconds + microseconds / 1e6, channel=11, psdu=psdu))
        at += 16 + size
    return frames


@pytest.mark.parametrize("name", ["hart-one-join.pcap", "hart-two-joins.pcap"])
def test_real_slot_times_fit_and_a_delayed_frame_does_not(name):
    frames = captured(SHARED / "pcaps" / name)
    clock = SlotClock()
    assert [misfit for frame in frames[:-1] for misfit in clock.observe(frame, "")] == []
    late = Frame(time=frames[-1].time - 0.3, channel=11, psdu=frames[-40].psdu)
    assert len(clock.observe(late, "") + clock.observe(frames[-1], "")) == 1
