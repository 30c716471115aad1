"""The verifier's socket."""

import time
from pathlib import Path

import zmq

from ..errors import RffError
from ..messages import Message
from . import security
from .hub import Hub
from .sockets import close_socket, make_socket

POLL_S = 0.1
_MOST_IN_BATCH = 64


class Listener:
    """Binds `endpoint`, admits receivers by their keys, and merges what they send."""

    def __init__(self, endpoint: str, silence_s: float, keys: str) -> None:
        security.require_keys(endpoint, keys)
        if not 0 <= silence_s < 1e9:
            raise RffError(f"silence_s must be 0 or more seconds, not {silence_s}")
        self.hub = Hub(silence_s, may_overlap=not endpoint.startswith("inproc:"))
        self.is_idle = False
        """Whether the last call of receive() found nothing."""
        self._checked_s = 0.0
        self._socket = make_socket(zmq.PULL, endpoint)
        self._gatekeeper = security.Gatekeeper(self._socket, Path(keys)) if keys else None
        self.expected = list(self._gatekeeper.names.values()) if self._gatekeeper else []
        """Receivers that count as silent even if they never send."""
        try:
            self._socket.bind(endpoint.replace("//localhost:", "//127.0.0.1:"))
        except zmq.ZMQError as error:
            raise RffError(f"cannot listen on {endpoint}: {zmq.strerror(error.errno)}") from error
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        if self._gatekeeper:
            self._poller.register(self._gatekeeper.socket, zmq.POLLIN)

    def receive(self) -> list[Message]:
        """What has arrived, and any alert about silence. Waits for up to POLL_S."""
        while self.expected:
            self.hub.expect(self.expected.pop(0), time.monotonic())
        ready = dict(self._poller.poll(1e3 * POLL_S))
        self.is_idle, clock_s = not ready, time.monotonic()
        if self._gatekeeper and self._gatekeeper.socket in ready:
            self.hub.counters["keys_refused"] += not self._gatekeeper.answer()
        messages = self._read(clock_s) if self._socket in ready else []
        if clock_s - self._checked_s > POLL_S:
            self._checked_s = clock_s
            messages += self.hub.check_silence(clock_s, time.time())
        return messages

    def _read(self, clock_s: float) -> list[Message]:
        messages: list[Message] = []
        for _ in range(_MOST_IN_BATCH):
            if self._gatekeeper:
                part = self._socket.recv(copy=False)
                messages += self.hub.take(part.bytes, clock_s, part.get("User-Id"))
            else:
                messages += self.hub.take(self._socket.recv(), clock_s)
            if len(messages) >= _MOST_IN_BATCH or not self._socket.get(zmq.EVENTS) & zmq.POLLIN:
                break
        return messages

    def close(self) -> None:
        close_socket(self._socket)
