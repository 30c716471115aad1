"""Hands frames, alerts and the closing summary to the outputs."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, Protocol

from ..errors import RffError
from ..messages import Alert, Event, Frame, Message, Status, Summary
from ..outputs import Output
from ..worker import STALL_S, Worker

_log = logging.getLogger(__name__)


class Record(Protocol):
    """The site's state, which sits before the outputs but has to hear of their failures."""

    def add_events(self, events: Sequence[Event]) -> None: ...

    @property
    def counts_as_output(self) -> bool: ...


class _Isolated:
    """One output of a live run, behind its worker."""

    def __init__(self, output: Output) -> None:
        self.output = output
        self.worker = Worker(output.name or type(output).__name__, output.gather_s, output.stall_s)
        self._status = Status()

    def offer_status(self, status: Status) -> None:
        self._status = status
        if type(self.output).status is not Output.status:
            self.worker.submit(self._write_status)

    def _write_status(self, _: Sequence[Any]) -> None:
        self.output.status(self._status)


class Reporting:
    """A recording waits for its outputs, and ends if one fails. Once the input is `live`, or a
    status says so, each output runs apart, and the run ends only when all have failed. Unless
    they are `essential`, not even then."""

    def __init__(
        self,
        outputs: Sequence[Output],
        needs_verdicts: bool = True,
        live: bool = False,
        essential: bool = True,
    ) -> None:
        self.outputs, self._needs_verdicts = list(outputs), needs_verdicts
        self.summary = Summary()
        self.record: Record | None = None
        self._essential = essential
        self._isolated = list(map(_Isolated, self.outputs)) if live else None
        self._alert_count = 0

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        events = [
            message
            for message in messages
            if (isinstance(message, Frame) and not message.duplicate) or isinstance(message, Event)
        ]
        if self._needs_verdicts and any(isinstance(e, Frame) and not e.verdict for e in events):
            raise RffError("its frames have no verdict; put identity_verifier before it")
        self._write(events)
        for status in messages:
            if isinstance(status, Status):
                self._take_status(status)
        return ()

    def _write(self, events: Sequence[Frame | Event]) -> None:
        others = [event for event in events if isinstance(event, Event)]
        self._alert_count += sum(isinstance(event, Alert) for event in others)

        def wanted(output: Output) -> Sequence[Frame | Event]:
            if not output.takes_frames:
                return others
            if others and not output.takes_events:
                return [event for event in events if isinstance(event, Frame)]
            return events

        if self._isolated is None:
            self._call_each(lambda output: output.write(wanted(output)))
        for isolated in self._isolated or ():
            if batch := wanted(isolated.output):
                isolated.worker.submit(isolated.output.write, batch)

    def _call_each(self, call: Callable[[Output], None]) -> None:
        with ExitStack() as calls:  # one that fails does not keep an alert from the rest
            for output in reversed(self.outputs):
                calls.callback(call, output)

    def _take_status(self, status: Status) -> None:
        if status.live and self._isolated is None:
            self._isolated = list(map(_Isolated, self.outputs))
        self._report_troubles(status.time)
        status.count(self._counters())
        self.summary = Summary(
            time=status.time,
            counters=dict(status.counters),
            receivers=status.receivers,
            extra=status.extra,
        )
        if self._isolated is None:
            self._call_each(lambda output: output.status(status))
        for isolated in self._isolated or ():
            isolated.offer_status(status)

    def _counters(self) -> dict[str, int]:
        workers = [isolated.worker for isolated in self._isolated or ()]
        return {"alerts": self._alert_count} | {f"{w.name}_shed": w.shed for w in workers if w.shed}

    def _report_troubles(self, time_s: float) -> None:
        workers = [isolated.worker for isolated in self._isolated or ()]
        counted = [
            isolated for isolated in self._isolated or () if isolated.output.counts_as_output
        ]
        errors = [None if i.output.is_queued else i.worker.error for i in counted]
        is_alone = self._essential and not (self.record and self.record.counts_as_output)
        if errors and errors[0] and all(errors) and is_alone:
            raise errors[0]
        if news := [event for worker in workers for event in worker.report(time_s)]:
            if self.record:
                self.record.add_events(news)
            self._write(news)
            for event in news:
                _log.warning("%s", event.sentence)

    def close(self) -> None:
        try:
            for isolated in self._isolated or ():
                isolated.worker.drain(3 * STALL_S)
            self._report_troubles(self.summary.time)
        finally:
            self._close_outputs()

    def _close_outputs(self) -> None:
        for isolated in self._isolated or ():
            isolated.worker.drain(STALL_S / 4)
            isolated.worker.close()
        self.summary.counters |= self._counters()
        if self._isolated is None:
            self._call_each(lambda output: output.close(self.summary))
        for isolated in self._isolated or ():
            if not isolated.worker.is_stuck:
                closing = Worker(isolated.worker.name)
                closing.submit(lambda _, output=isolated.output: output.close(self.summary))  # type: ignore[misc]
                closing.drain()
                closing.close()
