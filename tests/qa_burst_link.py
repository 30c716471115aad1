import time
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import gr, rff
from hypothesis import given
from hypothesis import strategies as st

from gnuradio.rff.errors import RffError
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.link import wire
from gnuradio.rff.link.hub import Hub
from gnuradio.rff.link.security import require_keys
from gnuradio.rff.messages.json_form import to_json
from helpers import STATUS, Collector, PlainBlock, feed, only, through


def message(frames=(), sequence=0, before=0, name="a", session=1):
    return wire.pack(
        wire.Envelope(wire.FRAMES, session, sequence, before, name),
        [*map(wire.encode_frame, frames)],
    )


def status(samples, name="a", session=1, sequence=0, **changes):
    body = wire.encode_other(
        replace(STATUS, live=True, last=False, counters={"samples": samples}, **changes)
    )
    return wire.pack(wire.Envelope(wire.STATUS, session, sequence, 0, name), [body])


@pytest.mark.parametrize("transport", ["inproc", "ipc"])
def test_every_frame_crosses_to_a_slow_reader_and_the_end_marker_ends_it(
    genuine, tmp_path, transport
):
    endpoint, frames = f"{transport}://{tmp_path}/link", genuine * 12
    top, feeder, sink = gr.top_block(), PlainBlock(), Collector(lambda: time.sleep(1e-4))
    ends = rff.burst_sink(endpoint, "north", simulated=True), rff.burst_source(endpoint)
    top.msg_connect(feeder, "out", ends[0], "in")
    top.msg_connect(ends[1], "out", sink, "in")
    feed(feeder, [*frames, STATUS])
    top.run()
    assert len(sink.bursts) == len(frames)
    for sent, received in zip(frames[-240:], sink.bursts[-240:], strict=True):
        assert received.keys() == sent.as_fields().keys()
        for key, value in (sent.as_fields() | {"receiver": "north"}).items():
            assert (
                received[key]
                == (pytest.approx(value, rel=1e-6) if isinstance(value, float) else value)
                if np.ndim(value) == 0
                else (received[key] == value).all()
            )
    assert (sink.totals["samples"], sink.totals["frames_lost"]) == (1000, 0)


def test_a_live_sink_with_nobody_listening_sheds_and_counts(genuine, tmp_path):
    sink = rff.burst_sink(f"ipc://{tmp_path}/nobody", live=True)
    through(sink, genuine * 15)
    assert 0 < sink.sender.counters["frames_shed"] < 3600
    assert sink.fault is None


def test_gaps_are_counted_and_a_restart_is_not_one(genuine):
    hub = Hub()
    for sent in (
        status(700),
        message(genuine[:2], 1),
        message(genuine[:1], 4, 9),
        status(50, session=2),
    ):
        hub.take(sent, 0)
    counters = hub.status().counters
    assert (counters["messages_lost"], counters["frames_lost"], counters["samples"]) == (2, 7, 750)


def test_one_transmission_at_two_receivers_counts_once_but_a_retry_counts(genuine):
    hub, frame = Hub(), genuine[0]
    hub.take(status(1, "a"), 0), hub.take(status(1, "b"), 0)
    hearings = [("a", 0), ("b", 0.002), ("b", 0.01), ("a", 0.008), ("b", 5)]
    passed = [hub.take(message([replace(frame, time=t)], name=name), 0) for name, t in hearings]
    assert [copy.duplicate for (copy,) in passed] == [False, True, False, True, False]


def test_silence_is_an_alert_once_and_its_end_a_notice():
    hub = Hub(silence_s=3)
    hub.expect("never", 0)
    hub.take(status(100), 0)
    assert hub.check_silence(2, 0) == []
    assert [a.receiver for a in hub.check_silence(4, 0)[:-1]] == ["never", "a"]
    assert hub.check_silence(9, 0) == []
    assert only(hub.take(status(200), 10)[:-1], "listening_again")


@pytest.mark.parametrize("is_stopping", [False, True])
def test_silence_is_no_alert_while_the_monitor_stops(is_stopping):
    source = rff.burst_source(f"inproc://stopping-{is_stopping}", silence_s=3)
    source.listener.hub.expect("local", time.monotonic() - 4)
    if is_stopping:
        source.hurry()
    assert len(only(source.listener.receive(0), "not_listening")) == (not is_stopping)
    source.listener.close()


def test_every_cut_of_a_message_and_another_version_are_refused(genuine):
    whole = message([replace(genuine[0], preamble=None)])
    for damaged in [
        *(whole[:n] for n in range(len(whole))),
        whole + b"\0",
        whole[:4] + b"\1" + whole[5:],
    ]:
        with pytest.raises(RffError):
            wire.unpack(damaged)


@given(st.data())
def test_damaged_messages_are_refused_or_harmless(genuine, model, data):
    sound = data.draw(st.sampled_from([message(genuine[:2]), status(5)]))
    damaged = bytearray(sound)
    for _ in range(data.draw(st.integers(1, 6))):
        damaged[data.draw(st.integers(0, min(len(sound), 480) - 1))] = data.draw(
            st.integers(0, 255)
        )
    frames = only(Hub().take(bytes(damaged), 0), "frame")
    for event in Verifier(model).process(frames):
        assert "NaN" not in to_json(event)


@given(st.binary(max_size=200))
def test_junk_is_counted(junk):
    hub = Hub()
    assert hub.take(junk, 0) == []
    assert hub.counters["messages_malformed"] == 1


@pytest.mark.parametrize(
    "endpoint",
    [
        "tcp://*:5754",
        "tcp://0.0.0.0:5754",
        "tcp://host.invalid:5754",
        "tcp://127.0.0.1:0;host.invalid:1",
    ],
)
def test_anything_beyond_this_machine_needs_keys(endpoint):
    with pytest.raises(RffError, match="--keys"):
        require_keys(endpoint, "")
