"""ZMQ sockets as both ends set them up."""

import time
from typing import Any

import zmq

from .wire import MOST_MESSAGE_BYTES

DEFAULT_ENDPOINT = "inproc://rff"
QUEUED_MESSAGES = 256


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
