"""What the Python message blocks share: batching, back-pressure and fault handling."""

import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

import pmt
from gnuradio import gr

from .. import rff_python as native
from ..errors import one_line
from ..phy import Message

IN, OUT = pmt.intern("in"), pmt.intern("out")
_MOST_IN_BATCH = 192
_MOST_WAITING = 64
_BLOCKS: "WeakValueDictionary[str, MessageBlock]" = WeakValueDictionary()
RETRY_S = 0.002


class Guarded:
    """Keeps a block's first exception. Left alone, one would hang the flowgraph."""

    fault: Exception | None = None
    on_fault: Callable[[], None] | None = None
    """Set by a program that reports `fault` itself."""

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.fault is not None:
                return
            self.fault = error
            if self.on_fault:
                self.on_fault()
            else:
                print(f"{type(self).__name__} has stopped: {one_line(error)}", file=sys.stderr)


class MessageBlock(Guarded, gr.basic_block):
    """Subclasses define process(), which takes and gives PDUs as dicts."""

    def __init__(
        self, has_input: bool = True, has_output: bool = True, linger_s: float = 0
    ) -> None:
        gr.basic_block.__init__(self, type(self).__name__, None, None)
        self.counters: Counter[str] = Counter()
        self.stopping: Callable[[], bool] = native.is_stopping
        self._native_block = self.to_basic_block()
        self._linger_s = linger_s
        self._inbox: deque[list[Message]] = deque()
        _BLOCKS[self.symbol_name()] = self
        if has_input:
            self.message_port_register_in(IN)
            native.accept_handles(self._native_block)
            self.set_msg_handler(IN, self.handle)
        if has_output:
            self.message_port_register_out(OUT)

    def process(self, messages: list[Message]) -> list[Message]:
        raise NotImplementedError

    def close(self) -> None:
        """Called once the input has ended or the flowgraph has been stopped."""

    def handle(self, pdu: Any) -> None:
        if self._linger_s:
            time.sleep(self._linger_s)
        batch = native.take_batch(self._native_block, pdu, _MOST_IN_BATCH)
        while self._inbox:
            batch += self._inbox.popleft()
        # After a fault the input is still drained, so that the blocks before can finish.
        if self.fault is not None or not batch:
            return
        with self.guard():
            if None in batch:
                self.counters["malformed_pdus"] += batch.count(None)
                batch = [message for message in batch if message is not None]
            self.publish(self.process(batch))

    def publish(self, messages: list[Message]) -> None:
        while messages and not self._try_publish(messages) and not self.stopping():
            time.sleep(RETRY_S)

    def _try_publish(self, messages: list[Message]) -> bool:
        """Between our own Python blocks the dicts go by hand, and the port only rings."""
        readers = [_BLOCKS.get(name) for name in native.subscribers(self._native_block)]
        ours = [reader for reader in readers if reader]
        if len(ours) < len(readers):
            return bool(native.try_publish(self._native_block, messages))
        if any(sum(map(len, list(reader._inbox))) >= _MOST_WAITING for reader in ours):
            return False
        for reader in ours:
            reader._inbox.append(messages if len(ours) == 1 else list(map(dict, messages)))
        self._native_block.message_port_pub(OUT, pmt.PMT_NIL)
        return True

    def add_counters(self, status: Message) -> None:
        totals = status["counters"]
        for name, count in self.counters.items():
            totals[name] = totals.get(name, 0) + count

    def stop(self) -> bool:
        with self.guard():
            self.close()
        return True
