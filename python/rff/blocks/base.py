"""What the Python blocks share: PDUs to typed messages, flow control and failure."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import pmt
from gnuradio import gr

from .. import rff_python as native
from ..errors import one_line
from ..messages import Frame, Message, Status, events, from_fields
from ..stages import Stage

_IN = pmt.intern("in")
_FIRST_BATCH, _MOST_IN_BATCH = 16, 192
_BATCH_S = 0.25
"""A slow stage gets smaller batches, so its results come steadily and it never seems stuck."""
RETRY_S = 0.002
_log = logging.getLogger(__name__)


class Guarded:
    """Keeps a block's first exception, and reports it."""

    fault: Exception | None = None
    on_fault: Callable[[], None] | None = None
    """Set by a program that ends the run and reports `fault` itself, as the Monitor does."""
    handled_s = -math.inf
    """When it last finished a batch, which tells a slow block from a stuck one."""

    def fail(self, error: Exception) -> None:
        if self.fault is not None:
            return
        self.fault = error
        if self.on_fault:
            self.on_fault()
        else:
            _log.error("%s has stopped: %s", type(self).__name__, one_line(error))


class Publisher(Guarded, gr.basic_block):
    """A block without streams, and with the message port "out" if `has_output`."""

    def __init__(self, has_output: bool = True) -> None:
        gr.basic_block.__init__(self, type(self).__name__, None, None)
        self._native_block = self.to_basic_block()
        self._outlet = native.Outlet(self._native_block) if has_output else None
        self.stopping: Callable[[], bool] = native.is_stopping

    def start(self) -> bool:
        if self._outlet:
            self._outlet.reset()
        return True

    def try_publish(self, messages: Sequence[Message]) -> bool:
        """False if a queue downstream is full."""
        if not (messages and self._outlet and self._outlet.is_connected()):
            return True
        if not self._outlet.has_room():
            return False
        by_handle = self._outlet.takes_handles()
        self._outlet.post(
            [m.copy() if by_handle and isinstance(m, Frame) else m.as_fields() for m in messages]
        )
        return True

    def publish(self, messages: Sequence[Message]) -> None:
        while not self.try_publish(messages) and not self.stopping():
            time.sleep(RETRY_S)


class MessageBlock(Publisher):
    """Adapts a Stage. PDUs gather for `linger_s` first, since stages are faster on batches."""

    def __init__(self, stage: Stage, has_output: bool = True, linger_s: float = 0) -> None:
        super().__init__(has_output)
        self._stage, self._linger_s = stage, linger_s
        self._batch_size = _FIRST_BATCH
        self._malformed_count = 0
        self._time_s = 0.0
        self.message_port_register_in(_IN)
        self.message_port_register_in(pmt.intern(native.HANDLES_PORT))
        self.set_msg_handler(_IN, self.handle)

    def handle(self, pdu: Any) -> None:
        native.keep_thread_state()
        if self._linger_s:
            time.sleep(self._linger_s)
        batch = native.take_batch(self._native_block, pdu, self._batch_size)
        if self.fault is not None:
            return  # the input is still read, so that the blocks before can finish
        try:
            began_s = time.monotonic()
            results = self._stage.process(self._typed(batch))
            self._resize_batch(len(batch), time.monotonic() - began_s)
            self.publish(results)
            self.handled_s = time.monotonic()
        except Exception as error:
            self.fail(error)
            if self.on_fault:
                return
            name, reason = type(self).__name__, one_line(error)
            self.publish([events.BlockFailed(time=self._time_s, block=name, reason=reason)])
            if self._outlet:
                self._outlet.end_readers()
            # The exception ends this block's thread, and the block at the head of the chain
            # then ends the stream, just as it does when a stock block fails.
            raise

    def _resize_batch(self, count: int, took_s: float) -> None:
        if took_s > _BATCH_S:
            self._batch_size = math.ceil(count * _BATCH_S / took_s)
        elif count == self._batch_size and 2 * took_s < _BATCH_S:
            self._batch_size = min(2 * count, _MOST_IN_BATCH)

    def _typed(self, batch: list[dict[str, Any] | Frame]) -> list[Message]:
        messages: list[Message] = []
        for fields in batch:
            if isinstance(fields, Frame):
                messages.append(fields)
                continue
            try:
                messages.append(message := from_fields(fields))
            except (ValueError, TypeError) as error:
                if not self._malformed_count:
                    _log.warning("%s drops malformed PDUs; the first: %s", self.name(), error)
                self._malformed_count += 1
                continue
            if isinstance(message, Status):
                self._time_s = message.time
                message.count({"malformed_pdus": self._malformed_count})
        return messages

    def stop(self) -> bool:
        try:
            self._stage.close()
        except Exception as error:
            self.fail(error)
        return True
