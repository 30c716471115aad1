"""Alerts and notices to syslog."""

import syslog
from collections.abc import Sequence

from ..messages import Alert, Event, Frame, Summary
from ..messages.json_form import to_json
from . import Output


class SystemLog(Output):
    def __init__(self) -> None:
        syslog.openlog("rff_monitor", syslog.LOG_PID, syslog.LOG_DAEMON)

    def write(self, events: Sequence[Frame | Event]) -> None:
        for event in events:
            if isinstance(event, Event):
                priority = syslog.LOG_WARNING if isinstance(event, Alert) else syslog.LOG_NOTICE
                syslog.syslog(priority, to_json(event))

    def close(self, summary: Summary) -> None:
        syslog.syslog(syslog.LOG_NOTICE, to_json(summary))
        syslog.closelog()
