"""The verifier's socket."""

import time
from contextlib import ExitStack

import zmq
from zmq.utils.monitor import recv_monitor_message

from ..errors import RffError
from ..messages import Message, Status
from . import security
from .hub import Hub
from .sockets import HANDSHAKE_FAILURES, claim_ipc_path, close_socket, make_socket

POLL_S = 0.1
_MOST_IN_BATCH = 64
_IDLE_S = 1.0
_READABLE = int(zmq.POLLIN)  # a test against the enum is several times slower
_WRONG_KEYS = (
    "its handshake failed, as when its keys are missing or are another verifier's; see `rff keys`"
)


class Listener:
    """Binds `endpoint`, admits receivers by their keys, and merges what they send."""

    def __init__(self, endpoint: str, silence_s: float, keys: str, is_shared: bool = True) -> None:
        """Unless `is_shared`, only this monitor's own radio sends here."""
        security.require_keys(endpoint, keys)
        if not 0 <= silence_s < 1e9:
            raise RffError(f"silence_s must be 0 or more seconds, not {silence_s}")
        is_shared &= not endpoint.startswith("inproc:")
        self.hub = Hub(silence_s, may_overlap=is_shared)
        self.is_idle = False
        """Whether the last call of receive() found nothing."""
        self.expects_silence = False
        """Set during shutdown, when a silent receiver is no cause for an alert."""
        self._checked_s, self._status_s = 0.0, time.monotonic()
        self._is_watched = silence_s > 0
        with ExitStack() as held:
            held.enter_context(claim_ipc_path(endpoint))
            self._socket = make_socket(zmq.PULL, endpoint)
            held.callback(close_socket, self._socket)
            self._gatekeeper = security.guard_listener(self._socket, endpoint, keys)
            self._handshakes = None
            if is_shared:
                self._handshakes = self._socket.get_monitor_socket(HANDSHAKE_FAILURES)
            try:
                self._socket.bind(endpoint.replace("//localhost:", "//127.0.0.1:"))
            except zmq.ZMQError as error:
                cause = zmq.strerror(error.errno)
                raise RffError(f"cannot listen on {endpoint}: {cause}") from error
            self.close = held.pop_all().close
        names = self._gatekeeper.names.values() if self._gatekeeper else ()
        self.expected = list(filter(None, names))
        """Receivers that count as silent even if they never send."""
        self._poller = zmq.Poller()
        for socket in self._socket, self._handshakes, self._gatekeeper and self._gatekeeper.socket:
            if socket:
                self._poller.register(socket, zmq.POLLIN)

    def receive(self, patience_s: float = POLL_S) -> list[Message]:
        """What has arrived, and any alert about silence."""
        while self.expected:
            self.hub.expect(self.expected.pop(0), time.monotonic())
        ready = dict(self._poller.poll(1e3 * patience_s))
        self.is_idle, clock_s, now_s = not ready, time.monotonic(), time.time()
        if self._gatekeeper and self._gatekeeper.socket in ready:
            self._gatekeeper.answer()
        messages = self._read(clock_s, now_s) if self._socket in ready else []
        if self._handshakes in ready:
            recv_monitor_message(self._handshakes)
            messages += self.hub.refuse("keys_refused", _WRONG_KEYS, clock_s, now_s)
        if clock_s - self._checked_s > POLL_S and not self.expects_silence:
            self._checked_s = clock_s
            messages += self.hub.check_silence(clock_s, now_s)
        if any(isinstance(message, Status) for message in messages):
            self._status_s = clock_s
        elif self._is_watched and clock_s - self._status_s > _IDLE_S:
            self._status_s = clock_s
            messages.append(self.hub.idle_status(now_s))
        return messages

    def _read(self, clock_s: float, now_s: float) -> list[Message]:
        messages: list[Message] = []
        for _ in range(_MOST_IN_BATCH):
            if self._gatekeeper:
                part = self._socket.recv(copy=False)
                name = self._gatekeeper.names[part.get("User-Id")]
                messages += self.hub.take(part.bytes, clock_s, now_s, name)
            else:
                messages += self.hub.take(self._socket.recv(), clock_s, now_s)
            if len(messages) >= _MOST_IN_BATCH or not self._socket.get(zmq.EVENTS) & _READABLE:
                break
        return messages
