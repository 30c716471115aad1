"""Notices ACKs whose frame was not heard: a sign of a sender out of range."""

from ..messages import Frame
from ..phy import air_time_s
from . import wirelesshart
from .mac import ACK

_LONGEST_WAIT_S = 1.5e-3


def is_ack(frame: Frame) -> bool:
    psdu = frame.psdu
    if frame.protocol != "wirelesshart":
        return psdu[0] & 7 == ACK
    # Each long address moves the DLPDU specifier on by six bytes.
    return psdu[9 + 6 * (psdu[1] & 0x44).bit_count()] & 7 == wirelesshart.ACK


class AckWatch:
    def __init__(self) -> None:
        self._latest: dict[int, Frame] = {}

    def is_orphan(self, frame: Frame) -> bool:
        before, self._latest[frame.channel] = self._latest.get(frame.channel), frame
        if not is_ack(frame):
            return False
        if before is None or before.psdu[2:3] != frame.psdu[2:3]:
            return True
        return frame.time - before.time > air_time_s(len(before.psdu)) + _LONGEST_WAIT_S
