"""The identity that a frame claims."""

import re
from typing import NamedTuple

from ..errors import RffError
from . import mac, wirelesshart

PROTOCOLS = ("ieee802154", "wirelesshart", "zigbee", "6lowpan")
_IPV6_AND_HC1 = (0x41, 0x42)


class Identity(NamedTuple):
    network: int | None
    source: str

    def __str__(self) -> str:
        return self.source if self.network is None else f"{self.network}/{self.source}"

    def sort_key(self) -> tuple[int, str]:
        return -1 if self.network is None else self.network, self.source


# An XBee's payload begins with a counter and a zero, so a zero second byte needs more evidence.


def _is_zigbee(header: mac.Header, payload: bytes) -> bool:
    if len(payload) < 8 or payload[0] >> 2 & 15 != 2 or payload[0] & 3 > 1 or payload[1] >= 0x40:
        return False
    ends = mac.format_address(payload[2:4]), mac.format_address(payload[4:6])
    return payload[1] != 0 or header.destination == ends[0] or header.source == ends[1]


def _is_6lowpan(payload: bytes) -> bool:
    if len(payload) < 2 or not (payload[0] in _IPV6_AND_HC1 or 0x60 <= payload[0] < 0xE8):
        return False
    # With a zero, IPHC has both IPv6 addresses in full, and few of those lack a zero group.
    return payload[1] != 0 or (payload[0] < 0x80 and len(payload) > 34 and b"\0\0" in payload[2:40])


def _protocol(psdu: bytes, header: mac.Header) -> str:
    payload = header.payload
    if header.frame_type == mac.DATA and payload:
        if wirelesshart.is_dlpdu(psdu, payload):
            return "wirelesshart"
        if _is_zigbee(header, payload):
            return "zigbee"
        if _is_6lowpan(payload):
            return "6lowpan"
    return "ieee802154"


def parse_claim(psdu: bytes) -> tuple[str, int | None, str | None]:
    """Protocol, network and link-layer source. Any bytes give an answer."""
    header = mac.parse_header(psdu)
    if header is None:
        return "ieee802154", None, None
    return _protocol(psdu, header), header.network, header.source


def parse_network(text: str) -> int:
    """Decimal, as gateways show it, or hexadecimal after 0x."""
    if match := re.fullmatch(r"0x([0-9a-f]{1,4})|([0-9]{1,5})", text.strip().lower()):
        network = int(match[1], 16) if match[1] else int(match[2])
        if network <= 0xFFFF:
            return network
    raise RffError(f"{text!r} is not a network ID; write it as 1229 or 0x04cd")


def parse_address(text: str) -> str:
    """A typed address in the form that events use."""
    typed = text.strip().lower()
    if re.fullmatch(r"0x[0-9a-f]{1,4}", typed):
        return f"0x{int(typed, 16):04x}"
    digits = re.sub(r"^0x|[-:. ]", "", typed)
    if re.fullmatch(r"[0-9a-f]{16}", digits):
        return bytes.fromhex(digits).hex(":")
    raise RffError(f"{text!r} is not an address; write it as 0x0005 or 00:1b:1e:12:34:00:00:01")


def parse_pattern(text: str) -> Identity:
    """NETWORK/ADDRESS, or ADDRESS alone, which stands for that address on any network."""
    network, _, address = text.rpartition("/")
    return Identity(parse_network(network) if network else None, parse_address(address))


def find_identity(text: str, known: list[Identity]) -> list[Identity]:
    network, source = parse_pattern(text)
    return [i for i in known if i.source == source and network in (None, i.network)]


def only_identity(text: str, known: list[Identity], absence: str) -> Identity:
    found = find_identity(text, known)
    if len(found) != 1:
        raise RffError(
            f"{text} is on several networks; write it as {found[0]}"
            if found
            else f"{text} {absence}"
        )
    return found[0]
