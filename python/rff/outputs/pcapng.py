"""Frames as pcapng blocks of link type 283, IEEE 802.15.4 TAP."""

import logging
import struct
import time
from collections.abc import Sequence
from pathlib import Path

from ..errors import RffError, printable
from ..messages import Event, Frame, Status, Summary
from ..phy import channel_center_hz
from . import Output
from .log_file import LogFile

LINK_TYPE = 283
_LONGEST_BLOCK_BYTES = 8192
_SECTION_MAGIC = b"\n\r\r\n"
_log = logging.getLogger(__name__)


def _padded(content: bytes) -> bytes:
    return content + bytes(-len(content) % 4)


def _option(code: int, value: bytes) -> bytes:
    """TAP's TLVs have the same layout as pcapng's options."""
    return struct.pack("<HH", code, len(value)) + _padded(value)


def _block(kind: int, body: bytes) -> bytes:
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size


_END = _option(0, b"")
_HEADER = _block(
    0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1) + _option(4, b"gr-rff") + _END
) + _block(1, struct.pack("<HHI", LINK_TYPE, 0, 0) + _option(2, b"rff") + _END)


def _comment(frame: Frame) -> str:
    details = [f"snr_db={frame.snr_db:.1f}", f"cfo_hz={frame.cfo_hz:.0f}"]
    if frame.score is not None:
        details.insert(0, f"score={frame.score:.1f}")
    labels = {"reason": frame.reason, "receiver": frame.receiver, "tag": frame.tag}
    details += [f"{name}={label}" for name, label in labels.items() if label]
    return printable(" ".join([f"verdict={frame.verdict or 'unenrolled'}", *details]))[:1000]


def _packet(frame: Frame) -> bytes:
    tlvs = (
        _option(0, b"\1")
        + _option(3, struct.pack("<HB", frame.channel, 0))
        + _option(11, struct.pack("<f", channel_center_hz(frame.channel) / 1e3))
    )
    data = struct.pack("<HH", 0, 4 + len(tlvs)) + tlvs + frame.psdu
    time_us = max(round(frame.time * 1e6), 0)
    head = struct.pack("<5I", 0, time_us >> 32, time_us & 0xFFFFFFFF, len(data), len(data))
    return _block(6, head + _padded(data) + _option(1, _comment(frame).encode()) + _END)


def _make_appendable(path: Path) -> None:
    """No reader would get past damage, so such a file is kept under another name. Only a last
    block that a power cut left half written is dropped."""
    size = path.stat().st_size
    with path.open("r+b") as file:

        def word_at(place: int) -> int:
            file.seek(max(place, 0))
            return int.from_bytes(file.read(4), "little")

        def is_block(place: int) -> bool:
            length = word_at(place + 4)
            return 12 <= length <= size - place <= size and word_at(place + length - 4) == length

        ends_well = is_block(size - word_at(size - 4)) and word_at(size - 4) >= 12
        file.seek(0)
        if _SECTION_MAGIC.startswith(file.read(4)):
            if ends_well:
                return
            end = 0
            while is_block(end):
                end += word_at(end + 4)
            if size - end < min(word_at(end + 4) or 9, _LONGEST_BLOCK_BYTES):
                file.truncate(end)
                return
        elif not (ends_well or is_block(0)):
            raise RffError(f"{path} exists and is not pcapng")
    kept = path.rename(f"{path}.damaged-{time.time_ns()}")
    _log.warning("%s was damaged, and is kept as %s", path, kept)


def encode_capture(frames: Sequence[Frame]) -> bytes:
    return _HEADER + b"".join(map(_packet, frames))


class Pcapng(Output):
    name, takes_events = "pcap", False

    def __init__(self, path: str, rotate_bytes: float = 0) -> None:
        self._log = LogFile(path, _make_appendable, _HEADER, rotate_bytes)

    def write(self, events: Sequence[Frame | Event]) -> None:
        self._log.write(b"".join(_packet(e) for e in events if isinstance(e, Frame)))

    def status(self, status: Status) -> None:
        self._log.write(b"")  # Wireshark waits for the header, frames or not

    def close(self, summary: Summary) -> None:
        try:
            self._log.write(b"")
        finally:
            self._log.close()
