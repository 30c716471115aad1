"""Alerts and notices to syslog."""

import syslog
from collections.abc import Sequence

from ..messages import Event, Frame, Summary
from ..messages.json_form import to_json
from . import Output


def priority(event: Event) -> int:
    """Every alert but those held by maintenance is a warning or worse."""
    if event.severity == "info":
        return syslog.LOG_INFO if event.kind == "heartbeat" else syslog.LOG_NOTICE
    return {"critical": syslog.LOG_CRIT, "high": syslog.LOG_ERR}.get(
        event.severity, syslog.LOG_WARNING
    )


class SystemLog(Output):
    name, takes_frames = "syslog", False

    def __init__(self) -> None:
        syslog.openlog("rff_monitor", syslog.LOG_PID, syslog.LOG_DAEMON)

    def write(self, events: Sequence[Frame | Event]) -> None:
        for event in events:
            if isinstance(event, Event):
                syslog.syslog(priority(event), to_json(event))

    def close(self, summary: Summary) -> None:
        syslog.syslog(syslog.LOG_NOTICE, to_json(summary))
        syslog.closelog()
