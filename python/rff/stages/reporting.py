"""Hands frames, alerts and the closing summary to the outputs."""

from collections.abc import Sequence
from contextlib import ExitStack

from ..errors import RffError
from ..messages import Alert, Event, Frame, Message, Status, Summary
from ..outputs import Output


class Reporting:
    def __init__(self, outputs: Sequence[Output], needs_verdicts: bool = True) -> None:
        self.outputs, self._needs_verdicts = list(outputs), needs_verdicts
        self.summary = Summary()
        self._alert_count = 0

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        events = [
            message
            for message in messages
            if (isinstance(message, Frame) and not message.duplicate) or isinstance(message, Event)
        ]
        for event in events:
            if isinstance(event, Alert):
                self._alert_count += 1
            elif self._needs_verdicts and isinstance(event, Frame) and not event.verdict:
                raise RffError("its frames have no verdict; put identity_verifier before it")
        for output in self.outputs:
            output.write(events)
        for status in messages:
            if isinstance(status, Status):
                status.count({"alerts": self._alert_count})
                self.summary = Summary(
                    time=status.time,
                    counters=status.counters,
                    receivers=status.receivers,
                    extra=status.extra,
                )
                for output in self.outputs:
                    output.status(status)
        return ()

    def close(self) -> None:
        self.summary.counters["alerts"] = self._alert_count
        with ExitStack() as closing:  # every output is closed, even if one of them fails
            for output in reversed(self.outputs):
                closing.callback(output.close, self.summary)
