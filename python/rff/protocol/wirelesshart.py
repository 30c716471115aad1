"""WirelessHART data-link PDUs: telling them from other 802.15.4 frames, and making them."""

import struct

from ..phy import with_fcs

ACK, ADVERTISE, KEEP_ALIVE, DISCONNECT, DATA = 0, 1, 2, 3, 7
SLOT_S = 10e-3
MIC_BYTES = 4
OVERHEAD_BYTES = 16
"""Of a PSDU with two short addresses and no payload."""
DATA_HEADER_BYTES = 10

_ADDRESS_SPECIFIERS = (0x88, 0x8C, 0xC8, 0xCC)
_FIXED_PAYLOAD_BYTES = {ACK: 3, KEEP_ALIVE: 0, DISCONNECT: 0}


def _is_advertisement(payload: bytes, sequence: int) -> bool:
    at = 12
    if len(payload) < at or payload[4] != sequence:
        return False
    for _ in range(payload[11]):
        if at + 4 > len(payload):
            return False
        at += 4 + 3 * payload[at + 3]
    return at == len(payload)


def is_dlpdu(psdu: bytes, mac_payload: bytes) -> bool:
    """Zigbee broadcasts begin the same way, so each type's lengths have to add up."""
    if psdu[0] != 0x41 or psdu[1] not in _ADDRESS_SPECIFIERS:
        return False
    if len(mac_payload) <= MIC_BYTES or mac_payload[0] & 0xC0:
        return False
    kind, payload = mac_payload[0] & 7, mac_payload[1:-MIC_BYTES]
    if kind == ADVERTISE:
        return _is_advertisement(payload, psdu[2])
    if kind == DATA and payload:
        return len(payload) >= DATA_HEADER_BYTES + 6 * (payload[0] >> 6).bit_count()
    return len(payload) == _FIXED_PAYLOAD_BYTES.get(kind)


def make_dlpdu(
    kind: int, slot: int, network: int, destination: int, source: int, payload: bytes, mic: bytes
) -> bytes:
    """A PSDU between two nicknames, under the network key."""
    specifier = kind | 0x08 | 0x20
    header = struct.pack(
        "<BBBHHHB", 0x41, 0x88, slot & 255, network, destination, source, specifier
    )
    return with_fcs(header + payload + mic)
