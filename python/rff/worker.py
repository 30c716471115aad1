"""Keeps a slow or failing writer from holding up the block that feeds it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from .errors import one_line
from .messages import Event, Frame, events

MOST_FRAMES = 8192
MOST_OTHERS = 100_000
STALL_S = 2.0
_RETRY_S = 1.0
Write = Callable[[Sequence[Any]], object]


class Worker:
    """Runs writes in order, on a thread of its own.

    Frames are shed and counted when the queue is full or a write fails. Other items, such as
    alerts, wait and are tried again, so a write has to succeed or fail as a whole. Frames gather
    for `gather_s`, which saves waking the thread for each.
    """

    _abandoned: ClassVar[list["Worker"]] = []

    def __init__(self, name: str, gather_s: float = 0, stall_s: float = STALL_S) -> None:
        self.name, self.shed = name, 0
        self.error: Exception | None = None
        """That of the latest write, if it failed."""
        self._gather_s, self._stall_s = gather_s, stall_s
        self._jobs: deque[tuple[Write, Sequence[Any]]] = deque()
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._waiting = 0
        self._busy_since_s: float | None = None
        self._overflowed_s = -1e9
        self._is_closed = False
        self._alert: events.OutputFailed | None = None
        self._shed_before = 0
        self._thread: threading.Thread | None = None

    def submit(self, write: Write, items: Sequence[Any] = ()) -> None:
        with self._lock:
            if self._waiting > MOST_FRAMES or (self.error and self._jobs):
                kept = _not_frames(items) if self._waiting < MOST_OTHERS else []
                self.shed += len(items) - len(kept)
                if len(kept) < len(items):
                    self._overflowed_s = time.monotonic()
                if not (items := kept):
                    return
            if self._jobs and self._jobs[-1][0] == write and len(self._jobs[-1][1]) < 256:
                self._jobs[-1] = write, [*self._jobs[-1][1], *items]
            else:
                self._jobs.append((write, items))
            self._waiting += len(items)
            if not self._thread:
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()
        if not self._gather_s or self._waiting > MOST_FRAMES // 8 or _not_frames(items):
            self._wake.set()

    def _run(self) -> None:
        while not self._is_closed:
            self._wake.wait(self._gather_s or None)
            self._wake.clear()
            while self._jobs and not self._is_closed:
                if not self._try_next():
                    retry_s = time.monotonic() + _RETRY_S
                    while time.monotonic() < retry_s and not self._is_closed:
                        time.sleep(0.02)

    def _try_next(self) -> bool:
        with self._lock:
            self._busy_since_s = time.monotonic()
            write, items = self._jobs.popleft()
        try:
            write(items)
        except Exception as error:
            with self._lock:
                jobs = [(w, _not_frames(given)) for w, given in [(write, items), *self._jobs]]
                self._jobs = deque(job for job in jobs if job[1])
                left = sum(len(kept) for _, kept in self._jobs)
                self.shed += self._waiting - left
                self.error, self._waiting, self._busy_since_s = error, left, None
            return False
        with self._lock:
            self._waiting -= len(items)
            self.error, self._busy_since_s = None if items else self.error, None
        return True

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs) or self._busy_since_s is not None

    @property
    def trouble(self) -> str | None:
        now_s, busy_since_s = time.monotonic(), self._busy_since_s
        if error := self.error:
            return one_line(error)
        if busy_since_s is not None and now_s - busy_since_s > self._stall_s:
            return "it does not take what is written"
        return "it is too slow" if now_s - self._overflowed_s < STALL_S else None

    def report(self, time_s: float) -> list[Event]:
        """An alert when it begins to fail, and a notice when it works again."""
        trouble, alert = self.trouble, self._alert
        if trouble and not alert:
            self._alert = alert = events.OutputFailed(time=time_s, output=self.name, reason=trouble)
            alert.incident = alert.id
            return [alert]
        if not alert or trouble:
            return []
        shed, self._shed_before, self._alert = self.shed - self._shed_before, self.shed, None
        return [events.OutputRestored(time=time_s, output=self.name, shed=shed, incident=alert.id)]

    def drain(self, patience_s: float | None = None) -> bool:
        """Waits until all is written. False once a write fails or stalls, or patience ends."""
        self._wake.set()
        began_s, earlier_error = time.monotonic(), self.error
        while self.is_busy:
            now_s, busy_since_s = time.monotonic(), self._busy_since_s
            is_stalled = busy_since_s is not None and now_s - busy_since_s > self._stall_s
            if is_stalled or self.error not in (None, earlier_error):
                return False
            if patience_s is not None and now_s - began_s > patience_s:
                return False
            time.sleep(0.002)
        return True

    def close(self) -> None:
        """Whatever still waits is counted as shed."""
        with self._lock:
            self._is_closed = True
            self.shed += self._waiting
            self._waiting = 0
        self._wake.set()
        if self._thread and self._busy_since_s is None:
            self._thread.join()
        elif self._thread:
            Worker._abandoned.append(self)

    @property
    def is_stuck(self) -> bool:
        return self._is_closed and self._busy_since_s is not None

    @classmethod
    def any_stuck(cls) -> bool:
        return any(worker.is_stuck for worker in cls._abandoned)


def _not_frames(items: Sequence[Any]) -> list[Any]:
    return [item for item in items if not isinstance(item, Frame)]
