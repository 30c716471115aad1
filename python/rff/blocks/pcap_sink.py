"""Writes frames for Wireshark."""

from pathlib import Path

from ..outputs import pcapng
from ..outputs.log_file import LogFile
from ..phy import Message
from .base import MessageBlock


class pcap_sink(MessageBlock):
    """pcapng to a file, a pipe or "-". A file that exists gains a new section."""

    def __init__(self, path: str, rotate_bytes: float = 0) -> None:
        super().__init__(has_output=False)
        if Path(path).is_file():
            pcapng.make_appendable(Path(path))
        self._log = LogFile(path, pcapng.HEADER, rotate_bytes)

    def process(self, messages: list[Message]) -> list[Message]:
        self._log.write(b"".join(pcapng.packet(m) for m in messages if "psdu" in m))
        return []

    def close(self) -> None:
        self._log.close()
