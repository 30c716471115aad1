"""Writes frames for Wireshark."""

from ..outputs.pcapng import Pcapng
from ..stages.reporting import Reporting
from .base import MessageBlock


class pcap_sink(MessageBlock):
    """pcapng to a file, a pipe or "-". A file that exists gains a new section."""

    def __init__(self, path: str, rotate_bytes: float = 0) -> None:
        stage = Reporting([Pcapng(path, rotate_bytes)], needs_verdicts=False, essential=False)
        super().__init__(stage, has_output=False)
