"""ZMQ sockets as both ends set them up."""

import fcntl
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zmq

from ..errors import RffError
from .wire import MOST_MESSAGE_BYTES

DEFAULT_ENDPOINT = "inproc://rff"
QUEUED_MESSAGES = 256
HANDSHAKE_FAILURES = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)


def private_endpoint(crosses_processes: bool) -> str:
    """An abstract socket leaves no file behind."""
    return f"{'ipc://@' if crosses_processes else 'inproc://'}rff-{uuid.uuid4()}"


def make_socket(kind: int, endpoint: str) -> Any:
    # inproc needs a shared context; CURVE's gatekeeper needs one to itself.
    context: Any = zmq.Context.instance() if endpoint.startswith("inproc:") else zmq.Context()
    socket = context.socket(kind)
    socket.hwm = QUEUED_MESSAGES
    socket.maxmsgsize = MOST_MESSAGE_BYTES
    socket.linger = 0
    socket.ipv6 = "[" in endpoint
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = 5
    socket.tcp_keepalive_cnt = 3
    return socket


def close_socket(socket: Any, linger_ms: int = 0) -> bool:
    """True if messages were still unsent when `linger_ms` ran out."""
    began_s = time.monotonic()
    socket.close(linger_ms)
    if socket.context is not zmq.Context.instance():
        socket.context.destroy(0)
    return time.monotonic() - began_s > 0.99e-3 * linger_ms > 0


@contextmanager
def claim_ipc_path(endpoint: str) -> Iterator[None]:
    """ZMQ replaces whatever is at an ipc path, be it another verifier's socket or a file."""
    if not endpoint.startswith("ipc://") or endpoint.startswith("ipc://@"):
        yield
        return
    path = Path(endpoint.removeprefix("ipc://"))
    if path.exists() and not path.is_socket():
        raise RffError(f"cannot listen on {endpoint}: a file is there")
    lock = os.open(f"{path}.lock", os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        os.close(lock)
        raise RffError(f"cannot listen on {endpoint}: another verifier does") from error
    try:
        yield
    finally:
        os.close(lock)


def is_vacant_inproc(endpoint: str) -> bool:
    """Whether this is an endpoint within the process, and nothing is bound to it."""
    if not endpoint.startswith("inproc:"):
        return False
    with zmq.Context.instance().socket(zmq.PULL) as probe:
        try:
            probe.bind(endpoint)
        except zmq.ZMQError:
            return False
        probe.unbind(endpoint)
    return True
