"""Takes frames from any number of burst sinks."""

import math
import threading
import time
from pathlib import Path

import pmt
import zmq

from ..errors import RffError
from ..link import security
from ..link.hub import Hub
from ..link.sockets import DEFAULT_ENDPOINT, close_socket, make_socket
from ..phy import Message
from .base import RETRY_S, MessageBlock

_POLL_MS = 100
_MOST_IN_BATCH = 64
_DRAIN_S = 3.0
_HURRY_S = 1.0


class burst_source(MessageBlock):
    """Binds `endpoint`. With `stop_at_end` it ends once every sink has. A receiver that is
    silent for `silence_s` raises `not_listening`; 0 turns that off. `keys` is the
    verifier's folder from `rff keys`."""

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        stop_at_end: bool = True,
        silence_s: float = 0,
        keys: str = "",
    ) -> None:
        security.require_keys(endpoint, keys)
        if not 0 <= silence_s < 1e9:
            raise RffError(f"silence_s must be 0 or more seconds, not {silence_s}")
        super().__init__(has_input=False)
        self.hub = Hub(silence_s, may_overlap=not endpoint.startswith("inproc:"))
        self.stops_at_end = stop_at_end
        self._stopped = threading.Event()
        self.stopping = self._stopped.is_set
        self._drain_until_s: float | None = None
        self._shed_from_s = math.inf
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.alive_s = time.monotonic()

        self._socket = make_socket(zmq.PULL, endpoint)
        self._gatekeeper = security.Gatekeeper(self._socket, Path(keys)) if keys else None
        self.expected = list(self._gatekeeper.names.values()) if self._gatekeeper else []
        """Receivers that count as silent even if they never send."""
        try:
            self._socket.bind(endpoint.replace("//localhost:", "//127.0.0.1:"))
        except zmq.ZMQError as error:
            raise RffError(f"cannot listen on {endpoint}: {zmq.strerror(error.errno)}") from error

    def start(self) -> bool:
        self._thread.start()
        return True

    def hurry(self) -> None:
        """In a moment, begins to shed and count what the next block has no room for."""
        self._shed_from_s = time.monotonic() + _HURRY_S

    def finish(self) -> None:
        """Ends the stream once what has already arrived is passed on, or shed."""
        self.hurry()
        self._drain_until_s = time.monotonic() + _DRAIN_S

    def close(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self) -> None:
        with self.guard():
            self._listen()
            self.publish([self.hub.status()])
        close_socket(self._socket)
        self._native_block._post(
            pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1))
        )

    def _listen(self) -> None:
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        if self._gatekeeper:
            poller.register(self._gatekeeper.socket, zmq.POLLIN)
        for name in self.expected:
            self.hub.expect(name, time.monotonic())
        checked_s = 0.0
        while not (self._stopped.is_set() or (self.stops_at_end and self.hub.all_ended)):
            draining = self._drain_until_s
            ready = dict(poller.poll(_POLL_MS))
            self.alive_s = clock_s = time.monotonic()
            if self._gatekeeper and self._gatekeeper.socket in ready:
                self.hub.counters["keys_refused"] += not self._gatekeeper.answer()
            if self._socket in ready:
                self._pass_on(self._receive(clock_s))
            if draining and (not ready or clock_s > draining):
                return
            if clock_s - checked_s > _POLL_MS / 1e3:
                checked_s = clock_s
                self.publish(self.hub.check_silence(clock_s, time.time()))

    def _pass_on(self, messages: list[Message]) -> None:
        while messages and not self._try_publish(messages) and not self.stopping():
            if time.monotonic() < self._shed_from_s:
                time.sleep(RETRY_S)
                continue
            self.hub.counters["frames_shed"] += sum("psdu" in message for message in messages)
            self.publish([message for message in messages if "kind" in message])
            return

    def _receive(self, clock_s: float) -> list[Message]:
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
