"""gr-rff's blocks among GNU Radio's own, and among blocks that a user writes."""

import subprocess
import sys
import threading

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, pdu, rff, zeromq

from air import Air
from gnuradio.rff import rff_python as native
from gnuradio.rff.messages import Alert, from_fields
from helpers import (
    PATIENCE_S,
    ROOT,
    STATUS,
    Collector,
    PlainBlock,
    heard,
    logged,
    monitor,
    needs,
    only,
    receive,
    source,
    through,
    wait_until,
)

BAND = ("ci16", 20e6, 2442.5e6)
STAGES = 9
"""From the channelizer to the verifier, with the link's two blocks as one."""


def every_block(plant, log, between, endpoint, repeat=False):
    """The monitor, stage by stage, with between(n) after the nth block. Keep the result."""
    top = gr.top_block()
    recording = rff.recording_source(str(plant / "attack"), repeat=repeat)
    detector, channelizer = rff.burst_detector(*BAND), rff.channelizer(*BAND)
    top.connect(recording, detector, (channelizer, 1))
    top.connect(recording, channelizer)
    link = rff.burst_sink(endpoint, simulated=True), rff.burst_source(endpoint)
    stages = [
        channelizer, rff.cfo_corrector(), rff.preamble_correlator(), rff.oqpsk_decoder(),
        rff.impairment_meter(), rff.frame_parser(), link[1],
        rff.identity_verifier(str(plant / "site.onnx")), rff.dataset_sink(f"{log}.bursts"),
    ]  # fmt: skip
    readers = [*stages[1:6], link[0], *stages[7:], rff.event_sink(str(log), "none")]
    kept = [recording, stages, readers]
    for place, (writer, reader) in enumerate(zip(stages, readers, strict=True)):
        if inserted := between(place):
            block, port = inserted
            top.msg_connect(writer, "out", block, port or "in")
            top.msg_connect(block, port or "out", reader, "in")
            kept.append(block)
        else:
            top.msg_connect(writer, "out", reader, "in")
    return top, kept


def run_every_block(plant, tmp_path, between, **options):
    log = tmp_path / "log"
    top, _kept = every_block(plant, log, between, f"inproc://{tmp_path}", **options)
    top.run()
    return logged(log)


@pytest.fixture(scope="module")
def plain_events(plant):
    return monitor(plant / "attack", "--model", plant / "site.onnx")[:-1]


def without(events, *keys):
    return [{k: v for k, v in event.items() if k not in keys} for event in events]


def test_keys_that_pdu_set_adds_anywhere_reach_the_events(plant, plain_events, tmp_path):
    def add_key(place):
        return pdu.pdu_set(pmt.intern(f"key{place}"), pmt.from_long(place)), "pdus"

    *events, summary = run_every_block(plant, tmp_path, add_key)
    keys = {f"key{place}": place for place in range(STAGES)}
    assert without(events, *keys) == plain_events
    assert all(event.items() >= keys.items() for event in [*only(events, "frame"), summary])
    assert only(events, "identity_mismatch")[0]["key8"] == 8


def test_a_users_block_may_convert_every_pdu_and_add_keys_counters_and_alerts(
    plant, plain_events, tmp_path
):
    def users_block(place):
        def convert(message):
            meta, vector = pmt.to_python(message)
            if "counters" in meta:
                meta["counters"][f"count{place}"] = 7
                if meta["last"] and place == 1:
                    alert = {"event": "alert", "kind": "door_open", "door": 3}
                    block.send(pmt.cons(pmt.to_pmt(alert), pmt.make_u8vector(0, 0)))
            meta[f"key{place}"] = {"pair": (1, 2.5), "gain": 1j, "taps": np.int16([1, 2])}
            block.send(pmt.cons(pmt.to_pmt(meta), pmt.cdr(message)))
            assert len(vector) == pmt.length(pmt.cdr(message))

        block = PlainBlock(convert)
        return (block, None) if place in (1, 4, 5, 6, 7) else None

    *events, summary = run_every_block(plant, tmp_path, users_block)
    (door,) = only(events, "door_open")
    events.remove(door)
    assert (door["door"], summary["alerts"]) == (3, 2)
    assert without(events, "key1", "key4", "key5", "key6", "key7") == plain_events
    assert (
        events[0]["key1"] == events[0]["key7"] == {"pair": [1, 2.5], "gain": [0, 1], "taps": [1, 2]}
    )
    assert summary["count1"] == summary["count7"] == 7


@pytest.mark.parametrize("failing", range(STAGES))
def test_a_block_that_fails_anywhere_ends_an_endless_run(plant, tmp_path, capfd, failing):
    def between(place):
        return (PlainBlock(lambda _: 1 / 0), None) if place == failing else None

    run_every_block(plant, tmp_path, between, repeat=True)
    assert "plain_block has failed, so the flowgraph ends" in capfd.readouterr().err


def test_a_block_that_fails_on_the_last_message_ends_the_run_too(plant, tmp_path, capfd):
    def fail_at_end(message):
        assert not native.pdu_to_dict(message).get("last")
        block.send(message)

    block = PlainBlock(fail_at_end)
    events = run_every_block(plant, tmp_path, lambda place: (block, None) if place == 4 else None)
    assert len(only(events, "frame")) == 400
    assert "plain_block" in capfd.readouterr().err


def test_one_of_our_blocks_that_fails_says_so_in_the_events(plant, tmp_path):
    top, sink = gr.top_block(), Collector()
    recording, receiver = (
        rff.recording_source(str(plant / "clean"), repeat=True),
        rff.receiver(*BAND),
    )
    verifier = rff.identity_verifier()
    top.connect(recording, receiver)
    top.msg_connect(receiver, "out", verifier, "in")
    top.msg_connect(verifier, "out", sink, "in")
    top.run()
    assert "put frame_parser before it" in only(sink.messages, "block_failed")[0]["message"]
    assert receiver.failed_block() == "identity_verifier"


def test_a_slow_block_behind_a_stock_one_holds_the_source_back(plant):
    top, release = gr.top_block(), threading.Event()
    recording, receiver = (
        rff.recording_source(str(plant / "clean"), repeat=True),
        rff.receiver(*BAND),
    )
    stock, sink = pdu.pdu_set(pmt.intern("key"), pmt.PMT_T), Collector(release.wait)
    top.connect(recording, receiver)
    top.msg_connect(receiver, "out", stock, "pdus")
    top.msg_connect(stock, "pdus", sink, "in")
    top.start()
    try:
        queued = lambda: sink.to_basic_block().nmsgs(pmt.intern("in"))  # noqa: E731
        wait_until(lambda: queued() >= 1024)
        threading.Event().wait(0.5)
        assert queued() < 1300
    finally:
        top.stop()
        release.set()
        top.wait()


def verified(plant, *taps):
    top, recording = gr.top_block(), rff.recording_source(str(plant / "attack"))
    chain = (
        rff.receiver(*BAND),
        rff.frame_parser(),
        rff.identity_verifier(str(plant / "site.onnx"), True),
    )
    top.connect(recording, chain[0])
    top.msg_connect(chain[0], "out", chain[1], "in")
    top.msg_connect(chain[1], "out", chain[2], "in")
    for block, port, *after in taps:
        top.msg_connect(chain[2], "out", block, port)
        if after:
            top.msg_connect(block, after[0], after[1], "in")
    top.run()


def test_split_filter_and_message_debug(plant, capfd):
    dicts, fives, debug = [], Collector(), blocks.message_debug()
    taps = (
        (pdu.pdu_split(), "pdu", "dict", PlainBlock(lambda m: dicts.append(pmt.to_python(m)))),
        (pdu.pdu_filter(pmt.intern("source"), pmt.intern("0x0005")), "pdus", "pdus", fives),
        (debug, "print"),
    )
    verified(plant, *taps)
    assert (len(only(dicts, "frame")), len(only(dicts, "identity_mismatch"))) == (400, 1)
    assert {message["source"] for message in fives.messages} == {"0x0005"}
    assert only(fives.messages, "identity_mismatch")[0]["samples"]
    assert "(verdict . mismatch)" in capfd.readouterr().out


def test_two_event_sinks_each_count_one_alert(plant):
    sinks = [rff.event_sink(view="none") for _ in range(2)]
    verified(plant, *((sink, "in") for sink in sinks))
    assert [sink.summary.counters["alerts"] for sink in sinks] == [1, 1]


def test_the_stock_zmq_blocks_carry_every_message(genuine, tmp_path):
    sent = [*genuine[:5], Alert(kind="door_open", source="0x0005"), STATUS]
    top, feeder, sink = gr.top_block(), PlainBlock(), Collector()
    ends = (
        zeromq.push_msg_sink(f"ipc://{tmp_path}/z"),
        zeromq.pull_msg_source(f"ipc://{tmp_path}/z"),
    )
    top.msg_connect(feeder, "out", ends[0], "in")
    top.msg_connect(ends[1], "out", sink, "in")
    for message in sent:
        feeder.to_basic_block()._post(pmt.intern("in"), native.dict_to_pdu(message.as_fields()))
    top.start()
    wait_until(lambda: len(sink.messages) == len(sent))
    top.stop()
    top.wait()
    for before, after in zip(sent, sink.messages, strict=True):
        np.testing.assert_equal(from_fields(after).as_fields(), before.as_fields())


def test_an_alert_of_an_unknown_kind_is_shown(capsys):
    through(rff.event_sink(), [{"event": "alert", "kind": "door_open", "door": 3}])
    assert "ALERT door_open: door 3" in capsys.readouterr().out


def test_invented_addresses_stop_becoming_symbols_and_still_convert():
    program = """
import pmt
from gnuradio.rff import rff_python as native
for n in range(101_000):
    pdu = native.dict_to_pdu({"source": f"é{n}"})
assert not pmt.is_symbol(pmt.dict_ref(pmt.car(pdu), pmt.intern("source"), pmt.PMT_NIL))
assert native.pdu_to_dict(pdu) == {"source": "é100999"} and pmt.to_python(pdu)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_channel_mask_and_the_thresholds():
    air = Air(0.03)
    strong, _, weak = (
        air.frame(t, c, db) for t, c, db in ((0.01, 18, 40), (0.015, 19, 40), (0.02, 18, 12))
    )
    assert [psdu for _, psdu in heard(receive(air, channels=[18, 25]))] == sorted([strong, weak])
    for stricter in {"threshold_db": 15}, {"min_correlation": 0.9}:
        assert heard(receive(air, **stricter)) == sorted(air.sent[:2])
    for wrong in (
        {"channels": [27]},
        {"channels": [11]},
        {"threshold_db": np.nan},
        {"min_correlation": 1},
    ):
        with pytest.raises(ValueError, match=r"channel|threshold_db|min_correlation"):
            rff.receiver(*BAND, **wrong)


def test_retuning_while_running_relabels_channels_and_spectra():
    air = Air(0.02)
    air.frame(0.01, 18)
    top, frames, spectra = gr.top_block(), Collector(), Collector()
    stream, receiver = source(air.samples), rff.receiver("cf32", air.rate_hz, air.tuned_hz)
    stream.set_repeat(True)
    top.connect(stream, receiver)
    top.msg_connect(receiver, "out", frames, "in")
    top.msg_connect(receiver, "spectrum", spectra, "in")
    top.start()
    wait_until(lambda: frames.bursts)
    receiver.set_center_hz(air.tuned_hz - 25e6)
    wait_until(lambda: frames.bursts[-1]["channel"] == 13)
    wait_until(lambda: spectra.messages[-1]["center_hz"] == air.tuned_hz - 25e6)
    receiver.finish()
    top.wait()
    channels = [frame["channel"] for frame in frames.bursts]
    assert channels == sorted(channels, reverse=True)
    assert (set(channels), frames.totals["retunes"]) == ({18, 13}, 1)


@needs("xvfb-run")
def test_the_qt_sinks_show_bursts_and_the_receiver_runs_on(plant):
    done = subprocess.run(
        ["xvfb-run", "-a", sys.executable, ROOT / "tests" / "qt_sinks.py", plant / "clean"],
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
    )
    assert done.returncode == 0, done.stderr
    assert (done.stdout.split()[-1], "failed" in done.stderr) == ("600", False)
