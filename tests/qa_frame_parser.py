import itertools
import json
import struct

import pytest
from gnuradio import rff
from hypothesis import given
from hypothesis import strategies as st

from air import Air, add_fcs
from gnuradio.rff.protocol.claims import PROTOCOLS, parse_claim
from gnuradio.rff.protocol.mac import parse_header
from helpers import SHARED, STATUS, needs, needs_shared, receive, run, through

CASES = {
    "4188e0cd04020001003000fff631e380b0ba0a": ("wirelesshart", 1229, "0x0001"),
    "41c8e0cd04010001000034121e1b003263b7cace5b1b": (
        "wirelesshart",
        1229,
        "00:1b:1e:12:34:00:00:01",
    ),
    "02006ae479": ("ieee802154", None, None),
    "4188113412ffff07000912fcff07000155aabbccdd0000": ("zigbee", 0x1234, "0x0007"),
    "418811341201000700": ("ieee802154", None, None),
    "01a011341207007a333a0000": ("6lowpan", 0x1234, "0x0007"),
    "41a01107007a333a0000": ("6lowpan", None, "0x0007"),
}


def test_adds_the_claimed_identity():
    frames = through(
        rff.frame_parser(),
        [{"psdu": bytes.fromhex(text), "channel": 11, "time": 0.0} for text in CASES],
    ).bursts
    assert [(f["protocol"], f["network"], f["source"]) for f in frames] == list(CASES.values())


def test_acks_without_a_frame_are_counted():
    data, ack = "61886a3412010002000000", "02006ae479"
    hart_data, hart_ack = "4188e0cd04010002003a000000000000", next(iter(CASES))
    sent = [
        (11, 0, data), (11, 0.0008, ack), (12, 0.0008, ack), (11, 0.02, ack),
        (13, 0, hart_data), (13, 0.0017, hart_ack), (14, 0.0017, hart_ack),
    ]  # fmt: skip
    frames = [{"channel": c, "time": t, "psdu": bytes.fromhex(text)} for c, t, text in sent]
    assert through(rff.frame_parser(), [*frames, STATUS]).totals["acks_without_frame"] == 3


@given(st.binary(max_size=127) | st.binary(max_size=120).map(lambda rest: b"\x41\x88" + rest))
def test_any_bytes_get_an_answer(psdu):
    protocol, network, source = parse_claim(psdu)
    assert protocol in PROTOCOLS
    assert network is None or 0 <= network <= 0xFFFF
    assert source is None or len(source) in (6, 23)


def dissected(path):
    """Each frame's bytes with an FCS, and its addresses as tshark reads them."""
    for packet in json.loads(run(["tshark"], "-r", path, "-T", "json", "-x").stdout):
        layers = packet["_source"]["layers"]
        wpan = layers["wpan"]
        whole = bytes.fromhex(layers["frame_raw"][0])
        is_tap = "wpan-tap" in layers  # its header's length is in its bytes 2 and 3
        psdu = whole[int.from_bytes(whole[2:4], "little") if is_tap else layers["wpan_raw"][1] :]
        modes = [int(wpan["wpan.fcf_tree"][f"wpan.{end}_addr_mode"], 16) for end in ("dst", "src")]
        addresses = [
            wpan.get(f"wpan.{end}{16 if mode == 2 else 64}") if mode else None
            for end, mode in zip(("dst", "src"), modes, strict=True)
        ]
        pans = [
            int(wpan[key], 16) if key in wpan else None for key in ("wpan.dst_pan", "wpan.src_pan")
        ]
        yield add_fcs(psdu) if "zigbee" in path.name else psdu, (*addresses, *pans)


def addresses(psdu):
    header = parse_header(psdu)
    return header.destination, header.source, header.destination_pan, header.source_pan


@needs("tshark")
def test_every_addressing_mode_agrees_with_tshark(tmp_path):
    frames = []
    for version, destination, source, compressed in itertools.product(
        range(3), (0, 2, 3), (0, 2, 3), (0, 1)
    ):
        if version == 2 or not compressed or (destination and source):
            control = 1 | compressed << 6 | destination << 10 | version << 12 | source << 14
            frames.append(add_fcs(struct.pack("<H", control) + bytes(range(1, 30))))
    records = b"".join(struct.pack("<4I", 0, 0, len(f), len(f)) + f for f in frames)
    (tmp_path / "modes.pcap").write_bytes(
        struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 256, 195) + records
    )
    assert [expected for _, expected in dissected(tmp_path / "modes.pcap")] == list(
        map(addresses, frames)
    )


@needs_shared
@needs("tshark")
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("hart-test-dlt195.pcap", 87),
        ("hart-one-join.pcap", 993),
        ("hart-two-joins.pcap", 2774),
        ("zigbee-join-authenticate.pcap", 54),
        ("wpan_802_15_4_LLT_195_6lowpan.pcap", 84),
        ("6top-protocol-07.pcap", 83),
        ("IEEE802.15.4-2015-Encrypted.pcapng", 1),
    ],
)
def test_real_captures_agree_with_tshark(name, count):
    frames = list(dissected(SHARED / "pcaps" / name))
    assert len(frames) == count
    for psdu, expected in frames:
        assert addresses(psdu) == expected
        assert (parse_claim(psdu)[0] == "wirelesshart") == name.startswith("hart")


@needs_shared
@needs("tshark")
def test_the_wirelesshart_capture_over_the_air():
    air = Air(87 * 0.003, 4e6, 2440e6)
    for n, (psdu, _) in enumerate(dissected(SHARED / "pcaps" / "hart-test-dlt195.pcap")):
        air.frame(n * 0.003, 18, psdu=psdu)
    assert [parse_claim(f["psdu"]) for f in receive(air).bursts] == [
        ("wirelesshart", 1229, "0x0001")
    ] * 87


@pytest.mark.parametrize(
    ("header", "claim"),
    [("a5 07 ffff 3412", (None, "0x1234")), ("ad01 07 cdab ffff 3412", (0xABCD, "0x1234"))],
)
def test_multipurpose_frames_have_a_source(header, claim):
    assert parse_claim(bytes.fromhex(f"{header} 0102 0000"))[1:] == claim


def test_hc1_is_6lowpan_and_an_xbees_counter_is_no_protocol():
    header = bytes.fromhex("6188 07 3233 0200 0100")
    assert parse_claim(header + bytes.fromhex("42fb e000 1234 5678 0000"))[0] == "6lowpan"
    text = b"temperature 21.5 C, humidity 40 %, battery 3.1 V"
    assert {parse_claim(header + bytes([n, 0]) + text)[0] for n in range(256)} == {"ieee802154"}
