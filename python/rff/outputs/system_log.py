"""Alerts and notices to syslog."""

import syslog

from ..phy import Message
from .json_lines import to_json


class SystemLog:
    def __init__(self) -> None:
        syslog.openlog("rff_monitor", syslog.LOG_PID, syslog.LOG_DAEMON)

    def write(self, events: list[Message]) -> None:
        for event in events:
            if event["event"] != "frame":
                syslog.syslog(
                    syslog.LOG_WARNING if event["event"] == "alert" else syslog.LOG_NOTICE,
                    to_json(event),
                )

    def status(self, status: Message) -> None:
        """The summary carries the counters."""

    def close(self) -> None:
        syslog.closelog()
