import json

import pytest

from gnuradio.rff.errors import RffError
from helpers import monitor, rff


def test_a_log_and_its_recording_give_the_same_tables(plant, tmp_path):
    events = monitor(plant / "attack", "--model", plant / "site.onnx")
    (tmp_path / "log").write_text("\n".join(map(json.dumps, events)) + '\n{"cut')
    rff("report", tmp_path / "log", "-o", tmp_path / "a.html")
    rff("report", plant / "attack", "--model", plant / "site.onnx", "-o", tmp_path / "b.html")
    a, b = ((tmp_path / name).read_text() for name in ("a.html", "b.html"))
    assert [line for line in a.splitlines() if "<table" in line] == [
        line for line in b.splitlines() if "<table" in line
    ]
    for expected in (
        "identity_mismatch",
        "IMPERSONATED",
        "1229 (0x04cd)",
        "are simulated",
        "Scores over time",
    ):
        assert expected in a


def test_a_tag_stays_text(plant, tmp_path):
    events = monitor(plant / "attack", "--model", plant / "site.onnx")
    (tmp_path / "log").write_text(
        "\n".join(json.dumps(e | {"tag": r"<script>$\bad$"}) for e in events)
    )
    rff("report", tmp_path / "log", "-o", tmp_path / "a.html")
    assert "<script" not in (tmp_path / "a.html").read_text()
    assert "&lt;script&gt;" in (tmp_path / "a.html").read_text()


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "notes").write_text("hello\n")
    with pytest.raises(RffError, match="not an event"):
        rff("report", tmp_path / "notes", "-o", tmp_path / "a.html")
