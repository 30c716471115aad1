import os
import subprocess

import pytest

from gnuradio.rff import SHARE
from helpers import MONITOR, RFF, SHARED, can_unshare, monitor, needs, needs_shared, only, run

# Wireshark 4.4 loads no Lua for root.
IS_ROOT, USER_IDS = os.geteuid() == 0, ("--map-user=1000", "--map-group=1000")
AS_USER = ["unshare", *USER_IDS] if IS_ROOT else []
TSHARK = [*AS_USER, "tshark"]
pytestmark = [
    needs("tshark"),
    pytest.mark.skipif(
        IS_ROOT and not can_unshare(*USER_IDS), reason="root, and no user namespace can be made"
    ),
]
DISSECTOR = ("-X", f"lua_script:{SHARE / 'gr-rff' / 'wirelesshart.lua'}")


def fields(source, *names, **options):
    done = run(
        TSHARK,
        *source,
        "-T",
        "fields",
        *(part for name in names for part in ("-e", name)),
        **options,
    )
    assert done.returncode == 0, done.stderr
    return [line.split("\t") for line in done.stdout.splitlines()]


def test_a_file_has_channel_fcs_time_and_verdict_and_can_be_appended_to(plant, tmp_path):
    pcap = tmp_path / "frames.pcapng"
    frames = [
        f
        for _ in range(2)
        for f in only(
            monitor(plant / "attack", "--model", plant / "site.onnx", "--pcap", pcap), "frame"
        )
    ]
    names = (
        "wpan-tap.ch_num",
        "wpan.src16",
        "wpan.fcs",
        "wpan.fcs_ok",
        "frame.time_epoch",
        "frame.comment",
        "_ws.malformed",
    )
    for frame, row in zip(frames, fields(["-r", pcap, *DISSECTOR], *names), strict=True):
        assert row[:3] == [
            str(frame["channel"]),
            frame["source"],
            f"0x{frame['psdu'][-2:]}{frame['psdu'][-4:-2]}",
        ]
        assert row[3] in ("1", "True")
        assert float(row[4]) == pytest.approx(frame["time"], abs=1e-6)
        assert row[5].startswith(f"verdict={frame['verdict']} ")
        assert row[6] == ""


def test_a_pipe_and_the_dissector(plant):
    with subprocess.Popen(
        [*MONITOR, plant / "clean", "--pcap", "-"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        rows = fields(["-r", "-", *DISSECTOR], "whart.type", stdin=process.stdout)
    assert (rows.count(["7"]), rows.count(["0"]), len(rows)) == (300, 300, 600)


@needs_shared
@pytest.mark.parametrize("name", ["hart-one-join.pcap", "hart-two-joins.pcap"])
def test_the_dissector_on_real_joins(name):
    rows = fields(["-r", SHARED / "pcaps" / name, *DISSECTOR], "whart.type", "_ws.expert.message")
    assert len(rows) in (993, 2774)
    assert [row for row in rows if not row[0] or row[1]] == []


@needs_shared
def test_the_dissector_on_real_captures():
    hart = fields(
        ["-r", SHARED / "pcaps" / "hart-test-dlt195.pcap", *DISSECTOR],
        "whart.type",
        "whart.asn",
        "whart.channel_map",
    )
    assert [row[0] for row in hart] == ["1"] * 87
    assert hart[0][1:] == ["916349664", "0x7fff"]
    assert (
        fields(["-r", SHARED / "pcaps" / "zigbee-join-authenticate.pcap", *DISSECTOR], "whart.type")
        == [[""]] * 54
    )


def test_the_capture_interface(plant, tmp_path):
    environment = os.environ | {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / ".config")}
    assert run([*AS_USER, *RFF], "wireshark", env=environment).returncode == 0
    assert "rff (gr-rff" in run(TSHARK, "-D", env=environment).stdout
    source = ["-i", "rff", "-o", f"extcap.rff.recording:{plant / 'clean.sigmf-meta'}"]
    assert len([row for row in fields(source, "whart.type", env=environment) if row != [""]]) == 600


@pytest.mark.parametrize("kept_bytes", [2, 30, 5000, -1])
def test_a_file_that_a_power_cut_left_mid_packet_can_be_appended_to(plant, tmp_path, kept_bytes):
    pcap = tmp_path / "frames.pcapng"
    frames = only(monitor(plant / "clean", "--duration=0.1", "--pcap", pcap), "frame")
    pcap.write_bytes(pcap.read_bytes()[:kept_bytes])
    monitor(plant / "clean", "--duration=0.1", "--pcap", pcap)
    rows = fields(["-r", pcap], "wpan.src16")
    assert rows[-len(frames) :] == [[frame["source"]] for frame in frames]
    assert kept_bytes > 0 or len(rows) == 2 * len(frames) - 1
