import socket
import tracemalloc
import urllib.request
from dataclasses import replace

import pytest
from gnuradio import rff

from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.outputs import system_log
from gnuradio.rff.outputs.choice import open_outputs
from gnuradio.rff.outputs.roster import MOST_UNENROLLED, Roster
from gnuradio.rff.stages.reporting import Reporting
from helpers import STATUS, logged, only, sent_by, through

FIXED_FIELDS = {
    "event",
    "time",
    "sample",
    "channel",
    "psdu",
    "protocol",
    "network",
    "source",
    "snr_db",
    "cfo_hz",
    "verdict",
    "score",
}


def judge(model, frames):
    return Verifier(model).process([replace(frame) for frame in frames])


@pytest.fixture
def events(model, genuine, forged):
    return judge(model, genuine[:8] + sent_by(forged, "0x0005"))


def test_json_lines_have_the_fixed_fields_and_end_with_the_summary(events, tmp_path):
    log = tmp_path / "events.jsonl"
    through(rff.event_sink(str(log), with_features=True), [*events, STATUS])
    written = logged(log)
    assert [e["event"] for e in written] == [*(e.event for e in events), "summary"]
    assert written[0].keys() >= FIXED_FIELDS
    assert written[0]["psdu"] == events[0].psdu.hex()
    assert written[0]["features"]["image_re"][0] == pytest.approx(
        events[0].impairments[0], abs=1e-5
    )
    assert (written[-1]["alerts"], written[-1]["samples"]) == (1, 1000)


def test_the_terminal_names_the_tag_and_obeys_no_escape_in_it(events, capsys):
    through(rff.event_sink(), [*(replace(e, tag="PT-101\x1b[2J\n") for e in events), STATUS])
    shown = capsys.readouterr().out
    assert "ALERT identity_mismatch: another radio has sent" in shown
    assert r"PT-101\x1b[2J\n (0x0005)" in shown
    assert "IMPERSONATED" in shown
    assert "\x1b" not in shown


def test_a_restart_appends_even_after_half_a_line(events, tmp_path):
    log = tmp_path / "events.jsonl"
    log.write_text('{"event":"frame"}\n{"eve')
    through(rff.event_sink(str(log), "none"), events[:1])
    assert [line[:12] for line in log.read_text().splitlines()] == [
        '{"event":"fr',
        '{"eve',
        '{"event":"fr',
        '{"event":"su',
    ]


def test_syslog_gets_alerts_and_no_frames(events, monkeypatch):
    sent = []
    monkeypatch.setattr(system_log.syslog, "syslog", lambda *entry: sent.append(entry))
    through(rff.event_sink(view="none", syslog=True), events)
    assert [priority for priority, _ in sent] == [
        system_log.syslog.LOG_CRIT,
        system_log.syslog.LOG_NOTICE,
    ]
    assert '"kind":"identity_mismatch"' in sent[0][1]


def test_a_flood_of_addresses_exhausts_nothing_and_buries_no_alert(
    model, genuine, forged, tmp_path, capsys
):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    verifier = Verifier(model)
    sink = Reporting(
        open_outputs(str(tmp_path / "log"), "devices", False, False, str(port), 100_000, False)
    )

    def send(frames):
        sink.process(verifier.process(frames))

    def flood(first, count):
        for n in range(first, first + count, 100):
            send([replace(genuine[0], source=f"0x{n + i:04x}") for i in range(100)])

    flood(100, 2500)
    send(sent_by(forged, "0x0005"))

    def held_bytes():
        # pathlib interns file names, which now and then rebuilds Python's whole table of them.
        others = [tracemalloc.Filter(False, name) for name in ("*/pathlib*", tracemalloc.__file__)]
        return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces(others).traces)

    tracemalloc.start()
    flood(3000, 4500)
    before = held_bytes()
    flood(8000, 3000)
    growth = held_bytes() - before
    tracemalloc.stop()
    sink.process([replace(STATUS, counters=dict(verifier.counters))])
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = opener.open(f"http://127.0.0.1:{port}/metrics").read().decode()
    sink.close()

    assert growth < 400_000
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 700_000
    alerts = only(logged(tmp_path / "log.alerts"), "alert")
    assert [(alert["kind"], alert["source"]) for alert in alerts] == [
        ("address_flood", None),
        ("identity_mismatch", "0x0005"),
    ]
    assert "rff_unenrolled_total 10000.0" in metrics
    assert metrics.count("source=") == 2
    assert len(capsys.readouterr().out.splitlines()) < MOST_UNENROLLED + 80


def test_the_table_shows_a_device_that_was_enrolled_meanwhile_as_enrolled(model, genuine):
    roster = Roster()
    for current, state in (None, "unenrolled"), (model, ""):
        roster.add(judge(current, genuine[:1])[0])
        assert roster.rows()[0][-1] == state


def test_a_missing_block_is_named(model_path, genuine):
    unparsed = replace(genuine[0], protocol=None, network=None, source=None)
    for block, missing in (
        (rff.event_sink(view="none"), "identity_verifier"),
        (rff.identity_verifier(str(model_path)), "frame_parser"),
    ):
        through(block, [unparsed])
        assert f"put {missing} before it" in str(block.fault)
