"""Runs a monitor's flowgraphs: drains them on a signal, and reopens a radio that stalls."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import RffError, one_line
from . import systemd
from .flowgraphs import Flowgraph, FrontEnd

_TICK_S = 0.25
_DRAIN_S = 10.0
_ABORT_S = 3.0
_LONGEST_RETRY_S = 15.0
_log = logging.getLogger(__name__)


class Stuck(RffError):
    """A block's thread will not end, so the process cannot exit in the usual way."""

    blocks_exit = True


class Supervisor:
    def __init__(self, stall_s: float = 3.0, duration_s: float | None = None) -> None:
        self.changed = threading.Event()
        self.interrupted = False
        self._stall_s, self._duration_s = stall_s, duration_s
        self.front: FrontEnd | None = None
        self._back: Flowgraph | None = None

    def run(
        self,
        reopen: Callable[[], FrontEnd] | None = None,
        back: Flowgraph | None = None,
        burst_source: Any = None,
    ) -> None:
        """Until the recording ends, the time is up or a signal comes. Raises any block's fault."""
        self._back = back
        with self._signals():
            try:
                for flowgraph in filter(None, (back, self.front)):
                    flowgraph.start()
                systemd.notify("READY=1")
                self._supervise(reopen, burst_source)
            finally:
                systemd.notify("STOPPING=1")
                self._drain(burst_source)
        self._raise_fault()

    def interrupt(self, *_: object) -> None:
        self.interrupted = True

    @contextmanager
    def _signals(self) -> Iterator[None]:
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

    def _raise_fault(self) -> None:
        for flowgraph in filter(None, (self._back, self.front)):
            if flowgraph.fault:
                raise flowgraph.fault

    def _supervise(self, reopen: Callable[[], FrontEnd] | None, burst_source: Any) -> None:
        began_s = progress_s = time.monotonic()
        samples_seen, retry_s = 0, 1.0
        while not self.interrupted:
            self.changed.wait(_TICK_S)
            self.changed.clear()
            self._raise_fault()
            now_s, front = time.monotonic(), self.front
            if self._duration_s and now_s - began_s > self._duration_s:
                return
            if burst_source is None or now_s - burst_source.alive_s < _DRAIN_S:
                systemd.notify("WATCHDOG=1")
            if reopen is None:
                if front and front.ended.is_set():
                    return
            elif front and front.sink.sender.samples_seen != samples_seen:
                samples_seen, progress_s, retry_s = front.sink.sender.samples_seen, now_s, 1.0
            elif now_s - progress_s > (self._stall_s if front else retry_s):
                self._reopen(reopen)
                samples_seen, progress_s = 0, time.monotonic()
                retry_s = min(2 * retry_s, _LONGEST_RETRY_S)

    def _reopen(self, reopen: Callable[[], FrontEnd]) -> None:
        if self.front:
            _log.warning("the radio has stalled; reopening it")
            self._end_front(_ABORT_S)
            self.front.release()
            self.front = None
        try:
            self.front = reopen()
            self.front.start()
        except RffError as error:
            _log.warning("%s", one_line(error))

    def _end_front(self, patience_s: float) -> None:
        if self.front and not self.front.ended.is_set():
            self.front.receiver.finish()
            self._wait_for(self.front, patience_s)

    @staticmethod
    def _wait_for(flowgraph: Flowgraph, patience_s: float | None) -> None:
        if not flowgraph.ended.wait(patience_s) and not flowgraph.abort(_ABORT_S):
            raise Stuck("a radio driver or an output does not respond")

    def _drain(self, burst_source: Any) -> None:
        played_out = self.front is not None and self.front.ended.is_set()
        if self._back and not played_out:
            burst_source.hurry()
        try:
            self._end_front(_DRAIN_S)
        finally:
            if self._back:
                # A recording's last frames are waited for, however slow the model is.
                while played_out and not (
                    self.interrupted or self._back.fault or (self.front and self.front.fault)
                ):
                    if self._back.ended.wait(_TICK_S) or not burst_source.stops_at_end:
                        break
                burst_source.finish()
                self._wait_for(self._back, 2 * _DRAIN_S)
