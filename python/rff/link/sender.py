"""A receiver's end of the link."""

import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import zmq
from zmq.utils.monitor import recv_monitor_message

from ..errors import RffError
from ..messages import Event, Frame, Message, Status
from . import security, wire
from .sockets import close_socket, is_vacant_inproc, make_socket

_MESSAGE_BYTES = 1 << 17
_POLL_MS = 100
_PARTING_MS = 2000
_RECORDING_PARTING_MS = 60_000
_DEAD_LINK_MS = 15_000


class Sender:
    """While the far end lags, a `live` sender sheds frames and counts them; any other waits,
    until `stopping()` is true."""

    def __init__(
        self,
        endpoint: str,
        receiver_name: str,
        live: bool,
        simulated: bool,
        keys: str,
        stopping: Callable[[], bool],
    ) -> None:
        security.require_keys(endpoint, keys)
        self._endpoint, self._live, self._simulated = endpoint, live, simulated
        self._stopping = stopping
        self._envelope = wire.Envelope(
            wire.FRAMES, secrets.randbits(64), 0, 0, wire.check_name(receiver_name)
        )
        self.counters = Counter(frames_shed=0)
        self.samples_seen = 0
        self._is_cut_off = False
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

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        parts: list[bytes] = []
        size = 0
        for message in messages:
            if isinstance(message, Frame):
                message.simulated = self._simulated
                parts.append(wire.encode_frame(message))
                size += len(parts[-1])
                if size < _MESSAGE_BYTES:
                    continue
            self._send_frames(parts)
            parts, size = [], 0
            if isinstance(message, Status):
                self._send_status(message)
            elif isinstance(message, Event):
                self._send(wire.EVENT, [wire.encode_other(message)], _PARTING_MS)
        self._send_frames(parts)
        return ()

    def _send_frames(self, parts: list[bytes]) -> None:
        if parts and not self._send(wire.FRAMES, parts, 0):
            self.counters["frames_shed"] += len(parts)

    def _send_status(self, status: Status) -> None:
        self._check_admitted()
        status.count(self.counters)
        status.live = self._live
        self.samples_seen = status.counters.get("samples", 0)
        self._send(wire.STATUS, [wire.encode_other(status)], _PARTING_MS if status.last else 0)

    def _send(self, kind: int, parts: list[bytes], patience_ms: int) -> bool:
        _, session, sequence, frames_before, name = self._envelope
        message = wire.pack(wire.Envelope(kind, session, sequence, frames_before, name), parts)
        while True:
            try:
                self._socket.send(message, zmq.NOBLOCK)
                break
            except zmq.Again:
                stopping = self._stopping()
                # A verifier in another process may restart, but one in this process cannot.
                if is_vacant_inproc(self._endpoint):
                    self._is_cut_off = True
                    if stopping or kind == wire.END:
                        return False
                    raise RffError(f"no burst source is running at {self._endpoint}") from None
                if (self._live or stopping) and patience_ms <= 0:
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
            self._is_cut_off = True
            raise RffError(f"the verifier at {self._endpoint} refused this receiver's key")

    def close(self) -> None:
        hurried = self._live or self._stopping() or self._is_cut_off
        try:
            if not self._is_cut_off:
                self._send(wire.END, [], _PARTING_MS)
            if self._refusals and self._refusals.poll(5 * _POLL_MS):
                hurried = True
                self._check_admitted()
        finally:
            linger_ms = _PARTING_MS if hurried else _RECORDING_PARTING_MS
            waited = close_socket(self._socket, linger_ms)
        if waited and not hurried:
            raise RffError(f"no verifier at {self._endpoint} took the last frames")
