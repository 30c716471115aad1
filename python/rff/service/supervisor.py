"""Runs a monitor's two halves, and drains them when the input ends or a signal comes."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from . import systemd
from .flowgraphs import DRAIN_S, Flowgraph

_TICK_S = 0.25


class Front(Protocol):
    """From samples to parsed frames."""

    def start(self) -> None: ...

    def poll(self) -> bool:
        """True once its input has ended. Raises what it has failed with."""

    def finish(self) -> None:
        """Ends the input, and waits for what has been received to be passed on."""


class Supervisor:
    def __init__(self, duration_s: float | None = None) -> None:
        self.changed = threading.Event()
        self.interrupted = False
        self._duration_s = duration_s

    def run(self, front: Front | None, back: Flowgraph | None = None, source: Any = None) -> None:
        """Until the recording ends, the time is up or a signal comes. Raises any block's fault.

        `source` is the burst source at the head of `back`.
        """
        is_played_out = False
        try:
            if back:
                back.start()
            if front:
                front.start()
            systemd.notify("READY=1")
            is_played_out = self._supervise(front, back, source)
        finally:
            systemd.notify("STOPPING=1")
            if back and not is_played_out:
                source.hurry()
            try:
                if front:
                    front.finish()
            finally:
                if back:
                    self._drain(back, source, is_played_out)
        for flowgraph in back, front:
            if isinstance(flowgraph, Flowgraph):
                flowgraph.poll()

    def interrupt(self, *_: object) -> None:
        self.interrupted = True

    @contextmanager
    def signals(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        on_main = threading.current_thread() is threading.main_thread()
        wanted = [
            n
            for n in numbers
            if on_main and (n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN)
        ]
        before = {number: signal.signal(number, self.interrupt) for number in wanted}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _supervise(self, front: Front | None, back: Flowgraph | None, source: Any) -> bool:
        began_s = time.monotonic()
        while not self.interrupted:
            self.changed.wait(_TICK_S)
            self.changed.clear()
            if back:
                back.poll()
            if front and front.poll():
                return True
            now_s = time.monotonic()
            if self._duration_s and now_s - began_s > self._duration_s:
                break
            if source is None or now_s - source.alive_s < DRAIN_S:
                systemd.notify("WATCHDOG=1")
        return False

    def _drain(self, back: Flowgraph, source: Any, is_played_out: bool) -> None:
        # A recording's last frames are waited for, however slow the model is.
        while is_played_out and not (self.interrupted or back.fault):
            if back.ended.wait(_TICK_S):
                break
        source.finish()
        back.wait(2 * DRAIN_S)
