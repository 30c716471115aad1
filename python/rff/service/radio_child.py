"""The process that holds a radio's driver and its front end. radio_process.py starts it."""

import ctypes
import os
import signal
import threading
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import Any

from ..blocks.burst_sink import burst_sink
from ..errors import RffError, one_line
from ..link.sender import Refused
from ..phy import covered_channels
from .flowgraphs import FrontEnd
from .radios import Radio

TICK_S = 0.25
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Orders:
    radio: Radio
    endpoint: str
    receiver_name: str
    keys: str = ""
    keep_preamble: bool = False
    keep_samples: bool = False


def _adjust(front: FrontEnd, radio: Radio, change: dict[str, Any]) -> None:
    if "gain_db" in change:
        front.stream = replace(radio, **change).set_gain(front.stream)
        return
    covered_channels(front.stream.sample_rate_hz, change["center_hz"])
    front.stream = replace(radio, **change).tune(front.stream)
    if radio.driver != "uhd":  # gr-uhd tags the exact sample at which it retuned
        front.receiver.set_center_hz(front.stream.center_hz)


def _serve(parent: Connection, orders: Orders) -> None:
    stream = orders.radio.open()
    sink = burst_sink(orders.endpoint, orders.receiver_name, live=True, keys=orders.keys)
    front = FrontEnd(stream, sink, threading.Event(), orders.keep_preamble, orders.keep_samples)
    signal.signal(signal.SIGTERM, lambda *_: front.receiver.finish())
    parent.send(("opened", replace(stream, block=None)))
    front.start()
    while not (front.ended.is_set() or front.fault):
        if not parent.poll(TICK_S):
            parent.send(("samples", sink.sender.samples_seen))
        elif (change := parent.recv()) is None:
            front.receiver.finish()
            front.ended.wait()
        else:
            try:
                _adjust(front, orders.radio, change)
                parent.send(("adjusted", replace(front.stream, block=None)))
            except (RuntimeError, ValueError) as error:
                parent.send(("adjusted", RffError(one_line(error))))
    if front.fault:
        raise front.fault


def main(descriptor: int) -> None:
    # A driver that hangs must not keep the radio once the monitor has gone.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    parent = Connection(descriptor)
    try:
        _serve(parent, parent.recv())
    except Exception as error:
        try:
            parent.send(("refused" if isinstance(error, Refused) else "failed", one_line(error)))
        finally:
            os._exit(1)
