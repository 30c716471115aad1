"""A radio's front end in a child process, which is replaced when it fails, aborts or hangs."""

import logging
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Pipe

from ..errors import RffError, printable
from .inputs import announce
from .radio_child import TICK_S, Orders
from .radios import Stream

_OPEN_S = 60.0
"""A B200 loads its FPGA when it is first opened."""
_STALL_S, _RETRY_S, _PARTING_S = 3.5, 1.0, 6.0
_LAUNCH = (
    f"import sys; sys.path[:] = sys.argv[2:]; from {__package__}.radio_child import main; "
    "main(int(sys.argv[1]))"
)
_QUIET = {"GR_CONF_LOG_LOG_LEVEL": "warn", "UHD_LOG_CONSOLE_LEVEL": "warning"}
_OVERFLOW_MARKS = re.compile(r"^(sO|[OD](?![a-z]))+s?")
"""Drivers print one for each loss. The counters have them."""
_log = logging.getLogger(__name__)


class _Child:
    def __init__(self, orders: Orders, relay: Callable[[str], None]) -> None:
        self.stream: Stream | None = None
        self.failure, self.is_refused, self.samples = "", False, 0
        self.progress_s = time.monotonic()
        self.replies: queue.SimpleQueue[Stream | RffError] = queue.SimpleQueue()
        self._relay, self._last_line = relay, ""
        self._pipe, theirs = Pipe()
        # In a session of its own, so that Ctrl-C reaches only the monitor, which drains it.
        self.process = subprocess.Popen(
            [sys.executable, "-c", _LAUNCH, str(theirs.fileno()), *sys.path],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            pass_fds=[theirs.fileno()], start_new_session=True,
            env=_QUIET | os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )  # fmt: skip
        theirs.close()
        self.send(orders)
        self._readers = [threading.Thread(target=t, daemon=True) for t in (self._hear, self._read)]
        for reader in self._readers:
            reader.start()

    def send(self, order: object) -> None:
        with suppress(OSError):  # it has died, which the next poll finds
            self._pipe.send(order)

    def _hear(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                kind, content = self._pipe.recv()
                if kind == "opened":
                    self.progress_s, self.stream = time.monotonic(), content
                elif kind == "samples" and content != self.samples:
                    self.progress_s, self.samples = time.monotonic(), content
                elif kind == "adjusted":
                    self.replies.put(content)
                elif kind != "samples":
                    self.is_refused, self.failure = kind == "refused", content

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            while line := output.readline(500):
                if text := printable(
                    _OVERFLOW_MARKS.sub("", line.decode(errors="replace")).strip()
                ):
                    self._last_line = text
                    if self.stream:
                        self._relay(text)

    def end(self, patience_s: float) -> str:
        """Returns why it failed, in case it has."""
        self.send(None)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience_s)
        code = self.process.poll()
        self.process.kill()
        with suppress(subprocess.TimeoutExpired):  # it may be stuck in the kernel
            self.process.wait(1)
        for reader in self._readers:
            reader.join(0.5)
        self._pipe.close()
        if self.failure or not code:
            return self.failure or "the radio has stalled"
        how = signal.strsignal(-code) if code < 0 else f"exit {code}"
        return f"the radio's driver has crashed ({how}) {self._last_line}".strip()


class RadioProcess:
    """Call open(), poll() and finish() from one thread, which has to outlive the child."""

    def __init__(self, orders: Orders) -> None:
        self.stream: Stream | None = None
        self._orders = orders
        self._child: _Child | None = None
        self._polled_s = self._ended_s = 0.0
        self._said: deque[tuple[float, str]] = deque(maxlen=20)
        self._adjusting = threading.Lock()

    def _say(self, line: str) -> None:
        """At most 20 lines a minute, and none twice."""
        recent = [text for time_s, text in self._said.copy() if time.monotonic() - time_s < 60]
        if line not in recent and len(recent) < 20:
            self._said.append((time.monotonic(), line))
            _log.warning("%s", line)

    def open(self, is_interrupted: Callable[[], bool]) -> None:
        """A radio that cannot be opened at the start is an error. Later it is retried."""
        child = self._child = _Child(self._orders, self._say)
        while not (child.stream or is_interrupted()):
            if child.process.poll() is not None or time.monotonic() > child.progress_s + _OPEN_S:
                self._child, cause = None, child.end(0)
                if not child.stream:
                    raise RffError(cause)
            time.sleep(0.01)
        self._note_opened(child)

    def _note_opened(self, child: _Child) -> None:
        if child.stream and child.stream != self.stream:
            self.stream = child.stream
            announce(self.stream)

    def start(self) -> None:
        """It has run since it was opened."""

    def poll(self) -> bool:
        """A radio has no end, so this is always False."""
        now_s, child = time.monotonic(), self._child
        was_paused, self._polled_s = now_s - self._polled_s > 4 * TICK_S, now_s
        if child is None:
            if now_s - self._ended_s > _RETRY_S:
                self._child = _Child(self._orders, self._say)
            return False
        self._note_opened(child)
        if was_paused:  # then the child may have been too
            child.progress_s = now_s
        is_overdue = now_s - child.progress_s > (_STALL_S if child.stream else _OPEN_S)
        if is_overdue or child.process.poll() is not None:
            self._child, cause = None, child.end(1.0)
            if child.is_refused:
                raise RffError(cause)
            self._say(f"{cause}; reopening it")
            # One that has worked is reopened at once.
            self._ended_s = time.monotonic() - _RETRY_S * bool(child.samples)
        return False

    def adjust(self, **change: float) -> None:
        """Sets `center_hz` or `gain_db`, from any thread. It holds if the radio is reopened."""
        with self._adjusting:
            if not ((child := self._child) and child.stream):
                raise RffError("no radio is open")
            child.send(change)
            try:
                reply = child.replies.get(timeout=_STALL_S)
            except queue.Empty as error:
                child.process.kill()
                raise RffError("the radio does not respond") from error
            if isinstance(reply, RffError):
                raise reply
            child.stream = reply
            self._orders = replace(self._orders, radio=replace(self._orders.radio, **change))  # type: ignore[arg-type]

    def finish(self) -> None:
        child, self._child = self._child, None
        if child:
            child.end(_PARTING_S if child.stream else 0)
