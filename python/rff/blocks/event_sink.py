"""Reports verdicts and alerts."""

import sys
from typing import Protocol

from ..errors import RffError
from ..outputs.json_lines import JsonLines
from ..outputs.system_log import SystemLog
from ..outputs.terminal import Terminal
from ..phy import Message
from .base import MessageBlock

VIEWS = ("frames", "devices", "none")


class Output(Protocol):
    def write(self, events: list[Message]) -> None: ...
    def status(self, status: Message) -> None: ...
    def close(self) -> None: ...


class event_sink(MessageBlock):
    """To the terminal, JSON Lines, syslog and Prometheus, ending with a summary.

    `view` is what the terminal lists: every frame, each device once, or nothing. It goes to
    standard error when `jsonl` is "-" or `stdout_taken`.
    """

    def __init__(
        self,
        jsonl: str = "",
        view: str = "devices",
        with_features: bool = False,
        syslog: bool = False,
        metrics: str = "",
        rotate_bytes: float = 0,
        stdout_taken: bool = False,
    ) -> None:
        if view not in VIEWS:
            raise RffError(f"view must be one of {', '.join(VIEWS)}, not {view!r}")
        super().__init__(has_output=False)
        self.outputs: list[Output] = []
        if metrics:
            from ..outputs.metrics import Metrics

            self.outputs.append(Metrics(metrics))
        if syslog:
            self.outputs.append(SystemLog())
        if jsonl:
            self.outputs.append(JsonLines(jsonl, with_features, rotate_bytes))
        if view != "none":
            stream = sys.stderr if jsonl == "-" or stdout_taken else sys.stdout
            self.outputs.append(Terminal(stream, view == "frames"))
        self.counters["alerts"] = 0
        self.summary: Message = {"event": "summary", "time": 0.0, "receivers": []}

    def process(self, messages: list[Message]) -> list[Message]:
        events = [message for message in messages if "event" in message]
        if not events and any("psdu" in message for message in messages):
            raise RffError("its frames have no verdict; put identity_verifier before it")
        self.counters["alerts"] += sum(event["event"] == "alert" for event in events)
        for output in self.outputs:
            output.write(events)
        for status in messages:
            if "counters" in status:
                self.add_counters(status)
                status.setdefault("receivers", [])
                self.summary.update(
                    sorted(status["counters"].items()),
                    time=status["time"],
                    receivers=status["receivers"],
                )
                for output in self.outputs:
                    output.status(status)
        return []

    def close(self) -> None:
        for output in self.outputs:
            with self.guard():
                output.write([self.summary])
                output.close()
