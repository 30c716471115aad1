"""Takes frames from any number of burst sinks."""

import math
import threading
import time

import pmt

from ..link.backlog import MOST_WAITING, Backlog
from ..link.listener import POLL_S, Listener
from ..link.sockets import DEFAULT_ENDPOINT
from .base import RETRY_S, Publisher

_DRAIN_S = 3.0
_HURRY_S = 1.0
_BATCH = 64


class burst_source(Publisher):
    """Binds `endpoint`. With `stop_at_end` it ends once every sink has. A receiver that is
    silent for `silence_s` raises `not_listening`; 0 turns that off. `keys` is the
    verifier's folder from `rff keys`."""

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        stop_at_end: bool = True,
        silence_s: float = 0,
        keys: str = "",
        is_shared: bool = True,
    ) -> None:
        self.listener = Listener(endpoint, silence_s, keys, is_shared)
        self.backlog = Backlog(self.listener.hub.is_live)
        super().__init__()
        self.stops_at_end = stop_at_end
        self.alive_s = time.monotonic()
        self._stopped = threading.Event()
        self.stopping = self._stopped.is_set
        self._drain_until_s = self._shed_from_s = math.inf
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> bool:
        super().start()
        self._thread.start()
        return True

    def stop(self) -> bool:
        self._stopped.set()
        self._thread.join()
        return True

    def hurry(self) -> None:
        """The monitor is stopping: after a second, what the next block has no room for is shed."""
        self._shed_from_s = time.monotonic() + _HURRY_S
        self.listener.expects_silence = True

    def finish(self) -> None:
        """Ends the stream once what has already arrived is passed on, or shed."""
        self.hurry()
        self._drain_until_s = time.monotonic() + _DRAIN_S

    def _run(self) -> None:
        try:
            self._listen()
            while self.backlog and not self.stopping():
                self._pass_on()
                time.sleep(RETRY_S)
            self.publish([self.listener.hub.status(last=True)])
        except Exception as error:
            self.fail(error)
        self.listener.close()
        assert self._outlet
        self._outlet.end_readers()
        while not (self._outlet.readers_have_ended() or self.stopping()):
            time.sleep(RETRY_S)
        self._native_block._post(
            pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1))
        )

    def _listen(self) -> None:
        assert self._outlet
        checked_s = 0.0
        while not (self.stopping() or (self.stops_at_end and self.listener.hub.all_ended)):
            is_draining = self._drain_until_s < math.inf
            if len(self.backlog) > (MOST_WAITING if self.listener.hub.has_live else 0):
                time.sleep(RETRY_S)  # these are a recording's frames, whose sender can wait
            else:
                arrived = self.listener.receive(RETRY_S if self.backlog else POLL_S)
                self.listener.hub.counters["frames_shed"] += self.backlog.add(arrived)
            is_idle = self.listener.is_idle and not self.backlog
            self._pass_on()
            clock_s = time.monotonic()
            if is_draining and (is_idle or clock_s > self._drain_until_s):
                return
            if clock_s - checked_s > POLL_S:
                checked_s = clock_s
                if self._outlet.failed_block():
                    self.backlog.drop(len(self.backlog))
                    return

    def _pass_on(self) -> None:
        while self.try_publish(batch := self.backlog.peek(_BATCH)):
            self.alive_s = time.monotonic()
            self.backlog.drop(len(batch))
            if not self.backlog:
                return
        if time.monotonic() > self._shed_from_s:
            self.listener.hub.counters["frames_shed"] += self.backlog.shed_all()
