"""Sends frames to a burst source."""

import secrets
from pathlib import Path

import zmq
from zmq.utils.monitor import recv_monitor_message

from ..errors import RffError
from ..link import security, wire
from ..link.sockets import DEFAULT_ENDPOINT, close_socket, make_socket
from ..phy import Message
from .base import MessageBlock

_MESSAGE_BYTES = 1 << 17
_POLL_MS = 100
_PARTING_MS = 2000
_RECORDING_PARTING_MS = 60_000
_DEAD_LINK_MS = 15_000


class burst_sink(MessageBlock):
    """Connects to `endpoint`. While the far end lags, a `live` sink sheds frames and counts
    them; any other waits. `keys` is this receiver's folder from `rff keys`."""

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        receiver_name: str = "local",
        live: bool = False,
        simulated: bool = False,
        keys: str = "",
    ) -> None:
        security.require_keys(endpoint, keys)
        super().__init__(has_output=False)
        self._endpoint, self._live, self._simulated = endpoint, live, simulated
        self._envelope = wire.Envelope(
            wire.FRAMES, secrets.randbits(64), 0, 0, wire.check_name(receiver_name)
        )
        self.counters["frames_shed"] = self.samples_seen = 0
        self._socket = make_socket(zmq.PUSH, endpoint)
        self._refusals = None
        if live:
            self._socket.setsockopt(zmq.TCP_MAXRT, _DEAD_LINK_MS)
        if keys:
            security.secure_sender(self._socket, Path(keys))
            self._refusals = self._socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
        try:
            self._socket.connect(endpoint)
        except zmq.ZMQError as error:
            raise RffError(f"cannot connect to {endpoint}: {error.strerror}") from error

    def process(self, messages: list[Message]) -> list[Message]:
        parts: list[bytes] = []
        size = 0
        for message in messages:
            if "psdu" in message:
                message["simulated"] = self._simulated
                parts.append(wire.encode_frame(message))
                size += len(parts[-1])
                if size < _MESSAGE_BYTES:
                    continue
            self._send_frames(parts)
            parts, size = [], 0
            if "counters" in message:
                self._send_status(message)
        self._send_frames(parts)
        return []

    def _send_frames(self, parts: list[bytes]) -> None:
        if parts and not self._send(wire.FRAMES, parts, 0):
            self.counters["frames_shed"] += len(parts)

    def _send_status(self, status: Message) -> None:
        self._check_admitted()
        self.add_counters(status)
        self.samples_seen = status["counters"]["samples"]
        body = wire.encode_status(status | {"live": self._live})
        self._send(wire.STATUS, [body], _PARTING_MS if status["last"] else 0)

    def _send(self, kind: int, parts: list[bytes], patience_ms: int) -> bool:
        _, session, sequence, frames_before, name = self._envelope
        message = wire.pack(wire.Envelope(kind, session, sequence, frames_before, name), parts)
        while True:
            try:
                self._socket.send(message, zmq.NOBLOCK)
                break
            except zmq.Again:
                if (self._live or self.stopping()) and patience_ms <= 0:
                    return False
                patience_ms -= _POLL_MS
                self._check_admitted()
                self._socket.poll(_POLL_MS, zmq.POLLOUT)
        frames_before += len(parts) if kind == wire.FRAMES else 0
        self._envelope = wire.Envelope(kind, session, sequence + 1, frames_before, name)
        return True

    def _check_admitted(self) -> None:
        if self._refusals and self._refusals.poll(0):
            recv_monitor_message(self._refusals)
            raise RffError(f"the verifier at {self._endpoint} refused this receiver's key")

    def close(self) -> None:
        hurried = self._live or self.stopping() or self.fault is not None
        try:
            if self.fault is None:
                self._send(wire.END, [], _PARTING_MS)
            if self._refusals and self._refusals.poll(5 * _POLL_MS):
                hurried = True
                self._check_admitted()
        finally:
            linger_ms = _PARTING_MS if hurried else _RECORDING_PARTING_MS
            waited = close_socket(self._socket, linger_ms)
        if waited and not hurried:
            raise RffError(f"no verifier at {self._endpoint} took the last frames")
