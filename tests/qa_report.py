import gzip
import json
import re

import pytest

from gnuradio.rff.errors import RffError
from gnuradio.rff.state.database import DAY_S
from helpers import SiteRun, monitor, rff


@pytest.fixture(scope="module")
def events(plant):
    return monitor(plant / "attack", "--model", plant / "site.onnx")


def report(tmp_path, *arguments):
    rff("report", *arguments, "-o", tmp_path / "report.html")
    return (tmp_path / "report.html").read_text()


def table(page, heading):
    return re.search(f"<h2>{heading}</h2>(.*?)</section>", page, re.S)[1]


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def test_a_log_and_its_recording_give_the_same_tables(plant, events, tmp_path):
    (tmp_path / "log").write_text(lines(events) + '{"cut')
    a = report(tmp_path, tmp_path / "log")
    b = report(tmp_path, plant / "attack", "--model", plant / "site.onnx")
    for heading in "Devices", "Networks", "Incidents", "Uptime":
        assert table(a, heading) == table(b, heading)
    for expected in "identity_mismatch", "1229 (0x04cd)", "are simulated", "Scores over time":
        assert expected in a


def test_a_rotated_log_is_read_whole_and_a_bad_value_costs_its_line(events, tmp_path):
    (alert,) = [event for event in events if event["event"] == "alert"]
    frames = [event for event in events if event["event"] == "frame"]
    bad = [
        frames[0] | {name: value} for name, value in (("snr_db", "x"), ("time", None), ("tag", {}))
    ]
    (tmp_path / "log").write_text(lines([*frames[:100], *bad]))
    (tmp_path / "log.1").write_text(lines([*frames[100:200], alert]))
    (tmp_path / "log.2.gz").write_bytes(gzip.compress(lines(frames[200:]).encode()))
    (tmp_path / "log.alerts").write_text(lines([alert]))
    for inputs in ["log"], ["log", "log.1", "log.alerts"]:
        page = report(tmp_path, *(tmp_path / name for name in inputs))
        assert (page.count("identity_mismatch"), "<b>400</b> frames" in page) == (1, True)


def test_a_range_of_dates_has_its_uptime_and_the_devices_not_heard(model_path, genuine, tmp_path):
    with SiteRun(tmp_path / "state", model_path, 20_000 * DAY_S) as site:
        site.hear(genuine)
        site.time_s += DAY_S
        site.hear([frame for frame in genuine if frame.source != "0x0003"])
    page = report(tmp_path, "--state", site.state, "--from=2024-10-05", "--to=2024-10-05")
    assert "listened for 2.1 s of 24 h" in page
    assert ("<b>7 of 8</b>" in page, "0x0003" in table(page, "Enrolled, and not heard")) == (
        True,
        True,
    )
    assert "<b>8 of 8</b>" in report(tmp_path, site.state)


def test_a_tag_stays_text(events, tmp_path):
    (tmp_path / "log").write_text(lines(e | {"tag": r"<script>$\bad$"} for e in events))
    page = report(tmp_path, tmp_path / "log")
    assert ("<script" in page, "&lt;script&gt;" in page) == (False, True)


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "notes").write_text("hello\n")
    with pytest.raises(RffError, match="not an event"):
        report(tmp_path, tmp_path / "notes")
