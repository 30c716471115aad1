"""A receiver's end of the link."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence

import zmq
from zmq.utils.monitor import recv_monitor_message

from ..errors import RffError
from ..messages import Event, Frame, Message, Status, events
from ..words import is_date
from . import security, wire
from .clocks import ClockFollower
from .sockets import HANDSHAKE_FAILURES, close_socket, is_vacant_inproc, make_socket

_MESSAGE_BYTES = 1 << 17
_POLL_MS = 100
_PARTING_MS = 2000
_RECORDING_PARTING_MS = 60_000
_DEAD_LINK_MS = 5_000
_RADIO_STEP_S = 5.0
"""No driver buffers this much, so a radio that is further off has a wrong clock."""
_DATE_STEP_S = 0.05


class Refused(RffError):
    """Trying again would not help."""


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
            wire.FRAMES, secrets.randbits(64), 0, 0, wire.check_name(receiver_name), live=live
        )
        self.counters = Counter(frames_shed=0)
        self.samples_seen = 0
        self._is_cut_off = self._is_admitted = False
        self._socket = make_socket(zmq.PUSH, endpoint)
        self._handshakes = None
        self._failures_in_row = 0
        self._radio_clock = ClockFollower(_RADIO_STEP_S)
        self._boot_time_s = time.time() - time.monotonic()
        if live:
            self._socket.setsockopt(zmq.TCP_MAXRT, _DEAD_LINK_MS)
        security.secure_sender(self._socket, endpoint, keys)
        if not endpoint.startswith("inproc:"):
            watched = HANDSHAKE_FAILURES | zmq.EVENT_HANDSHAKE_SUCCEEDED
            self._handshakes = self._socket.get_monitor_socket(watched)
        try:
            self._socket.connect(endpoint)
        except zmq.ZMQError as error:
            raise RffError(f"cannot connect to {endpoint}: {error.strerror}") from error

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        parts: list[bytes] = []
        size = 0
        if self._live:
            self._follow_pc_clock(messages)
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

    def _follow_pc_clock(self, messages: Sequence[Message]) -> None:
        """A radio's crystal is a few ppm off, which is a quarter of a second in a day."""
        clock, now_s, clock_s = self._radio_clock, time.time(), time.monotonic()
        if abs(step_s := now_s - clock_s - self._boot_time_s) > _DATE_STEP_S:
            self._boot_time_s += step_s
            clock.shift(step_s)
        for message in messages:
            if isinstance(message, Frame | Status | Event):
                if clock.observe(now_s - message.time, clock_s) and is_date(message.time):
                    skew = events.ClockSkew(time=now_s, skew_s=round(message.time - now_s, 1))
                    skew.receiver = self._envelope.receiver
                    self._send(wire.EVENT, [wire.encode_other(skew)], 0)
                message.time += clock.offset_s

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
        _, session, sequence, frames_before, name, _, live = self._envelope
        envelope = wire.Envelope(kind, session, sequence, frames_before, name, time.time(), live)
        message = wire.pack(envelope, parts)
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
        self._envelope = wire.Envelope(kind, session, sequence + 1, frames_before, name, 0, live)
        return True

    def _check_admitted(self) -> None:
        """A verifier with another key just hangs up, as a dying one does, but every time."""
        while self._handshakes and self._handshakes.poll(0):
            event = recv_monitor_message(self._handshakes)["event"]
            self._is_admitted = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
            self._failures_in_row = 0 if self._is_admitted else self._failures_in_row + 1
            is_hang_up = event == zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
            if self._failures_in_row >= (4 if is_hang_up else 1):
                self._is_cut_off = True
                raise Refused(
                    f"the verifier at {self._endpoint} refused this receiver's key; both ends "
                    "need --keys from one `rff keys` folder, or neither and the same user"
                )

    def close(self) -> None:
        hurried = self._live or self._stopping() or self._is_cut_off
        try:
            if not self._is_cut_off:
                self._send(wire.END, [], _PARTING_MS)
            # A short recording ends before its handshake has.
            for _ in range(20):
                if self._handshakes and not self._is_admitted and not self._is_cut_off:
                    self._handshakes.poll(_POLL_MS)
                    self._check_admitted()
        finally:
            linger_ms = _PARTING_MS if hurried else _RECORDING_PARTING_MS
            waited = close_socket(self._socket, 0 if self._is_cut_off else linger_ms)
        if waited and not hurried:
            raise RffError(f"no verifier at {self._endpoint} took the last frames")
