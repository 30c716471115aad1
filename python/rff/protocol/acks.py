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


def answers(ack: Frame, frame: Frame) -> bool:
    is_in_time = ack.time - frame.time <= air_time_s(len(frame.psdu)) + _LONGEST_WAIT_S
    return is_in_time and frame.psdu[2:3] == ack.psdu[2:3]


class AckWatch:
    def __init__(self) -> None:
        self._latest: dict[int, Frame] = {}

    def is_orphan(self, frame: Frame) -> bool:
        before, self._latest[frame.channel] = self._latest.get(frame.channel), frame
        return is_ack(frame) and not (before and answers(frame, before))
