"""802.15.4 MAC headers of 2003, 2006 and 2015."""

from typing import NamedTuple

BEACON, DATA, ACK, COMMAND = range(4)
_MULTIPURPOSE = 5
BROADCAST_PAN = 0xFFFF
_ADDRESS_BYTES = {0: 0, 2: 2, 3: 8}
_FCS_BYTES = 2


class Header(NamedTuple):
    frame_type: int
    secured: bool
    sequence: int | None
    destination_pan: int | None
    destination: str | None
    source_pan: int | None
    source: str | None
    payload: bytes | None
    """None where security or information elements come first."""

    @property
    def network(self) -> int | None:
        """The source PAN, unless that is absent or the broadcast one, as while joining."""
        if self.source_pan in (None, BROADCAST_PAN) and self.destination_pan is not None:
            return self.destination_pan
        return self.source_pan


def format_address(on_air: bytes) -> str | None:
    if len(on_air) == 2:
        return "0x" + on_air[::-1].hex()
    return on_air[::-1].hex(":") or None


def _pans_present(
    version: int, destination_bytes: int, source_bytes: int, compressed: bool
) -> tuple[bool, bool] | None:
    both = destination_bytes and source_bytes
    if version < 2:
        if compressed and not both:
            return None
        return destination_bytes > 0, source_bytes > 0 and not compressed
    if not destination_bytes and not source_bytes:
        return compressed, False
    if not destination_bytes:
        return False, not compressed
    if not source_bytes or destination_bytes == source_bytes == 8:
        return not compressed, False
    return True, not compressed


def _multipurpose_header(psdu: bytes) -> Header | None:
    """Its frame control has one byte or two, and it has at most one PAN ID."""
    control_bytes = 2 if psdu[0] & 8 else 1
    control = int.from_bytes(psdu[:control_bytes], "little")
    destination_bytes, source_bytes = (_ADDRESS_BYTES.get(control >> at & 3) for at in (4, 6))
    if destination_bytes is None or source_bytes is None or control & 0x3000:
        return None
    pan_at = control_bytes + (not control & 0x400)
    destination_at = pan_at + 2 * bool(control & 0x100)
    source_at = destination_at + destination_bytes
    if (end := source_at + source_bytes) + _FCS_BYTES > len(psdu):
        return None
    return Header(
        _MULTIPURPOSE,
        bool(control & 0x200),
        None if control & 0x400 else psdu[control_bytes],
        int.from_bytes(psdu[pan_at:destination_at], "little") if control & 0x100 else None,
        format_address(psdu[destination_at:source_at]),
        None,
        format_address(psdu[source_at:end]),
        None if control & 0x8200 else psdu[end:-_FCS_BYTES],
    )


def parse_header(psdu: bytes) -> Header | None:
    """The header of a PSDU with its FCS, or None if it is of no layout that we know."""
    control = int.from_bytes(psdu[:2], "little")
    frame_type, version = control & 7, control >> 12 & 3
    if frame_type == _MULTIPURPOSE:
        return _multipurpose_header(psdu)
    destination_bytes = _ADDRESS_BYTES.get(control >> 10 & 3)
    source_bytes = _ADDRESS_BYTES.get(control >> 14)
    if frame_type > COMMAND or version > 2 or destination_bytes is None or source_bytes is None:
        return None
    pans = _pans_present(version, destination_bytes, source_bytes, bool(control & 0x40))
    if pans is None:
        return None

    pan_at = 2 if version == 2 and control & 0x100 else 3
    destination_at = pan_at + 2 * pans[0]
    source_pan_at = destination_at + destination_bytes
    source_at = source_pan_at + 2 * pans[1]
    end = source_at + source_bytes
    if end + _FCS_BYTES > len(psdu):
        return None
    secured = bool(control & 8)
    return Header(
        frame_type,
        secured,
        psdu[2] if pan_at == 3 else None,
        psdu[pan_at] | psdu[pan_at + 1] << 8 if pans[0] else None,
        format_address(psdu[destination_at:source_pan_at]),
        psdu[source_pan_at] | psdu[source_pan_at + 1] << 8 if pans[1] else None,
        format_address(psdu[source_at:end]),
        None if secured or (version == 2 and control & 0x200) else psdu[end:-_FCS_BYTES],
    )
