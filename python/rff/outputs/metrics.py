"""Prometheus metrics. No label holds an address that is not enrolled."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..errors import RffError, one_line
from ..messages import Alert, Event, Frame, Status, Summary
from ..messages.events import Severity
from . import Output

_MOST_KINDS = 100


class Metrics(Output, Collector):
    name, gather_s = "metrics", 0.5

    def __init__(self, address: str) -> None:
        """Serves at PORT, on loopback, or at HOST:PORT."""
        self._status = Status()
        self._alerts: Counter[str] = Counter()
        self._verdicts: Counter[tuple[str, str, str]] = Counter()
        self._heard_s: dict[tuple[str, str, str], float] = {}
        self._delivered_s: dict[str, float] = {}
        registry = CollectorRegistry()
        registry.register(self)
        host, _, port = address.rpartition(":")
        try:
            self._server, _ = start_http_server(
                int(port), host.strip("[]") or "127.0.0.1", registry
            )
        except (OSError, ValueError, OverflowError) as error:
            raise RffError(f"cannot serve metrics at {address}: {one_line(error)}") from error

    def write(self, events: Sequence[Frame | Event]) -> None:
        for event in events:
            if isinstance(event, Alert):
                if event.kind in Event.kinds or len(self._alerts) < _MOST_KINDS:
                    self._alerts[str(event.kind)] += 1
            elif isinstance(event, Frame) and event.verdict in ("match", "mismatch", "undecided"):
                self._verdicts[str(event.network), str(event.source), event.verdict] += 1
                self._heard_s[str(event.network), str(event.source), event.tag or ""] = event.time

    def status(self, status: Status) -> None:
        self._status = status
        self._delivered_s |= {
            r["name"]: status.time for r in status.receivers if r["health"] == "ok"
        }

    def collect(self) -> Iterator[Metric]:
        status = self._status
        for name, count in status.counters.items():
            plain = re.sub(r"\W", "_", name, flags=re.ASCII)  # users' blocks name counters too
            yield CounterMetricFamily(f"rff_{plain}", f"The summary's {plain}", count)
        alerts = CounterMetricFamily("rff_alerts_by_kind", "Alerts raised", labels=["kind"])
        for kind, count in self._alerts.copy().items():
            alerts.add_metric([kind], count)
        verdicts = CounterMetricFamily(
            "rff_device_frames",
            "Frames of enrolled devices",
            labels=["network", "source", "verdict"],
        )
        for labels, count in self._verdicts.copy().items():
            verdicts.add_metric(labels, count)
        health = GaugeMetricFamily(
            "rff_receiver_health", "1 for the present state", labels=["receiver", "state"]
        )
        for receiver in status.receivers:
            health.add_metric([receiver["name"], receiver["health"]], 1)
        incidents = GaugeMetricFamily("rff_open_incidents", "Not yet closed", labels=["severity"])
        for severity in get_args(Severity):
            incidents.add_metric([severity], status.open_incidents.get(severity, 0))
        heard = GaugeMetricFamily(
            "rff_device_last_heard_timestamp_seconds",
            "Of enrolled devices that this run has heard",
            labels=["network", "source", "tag"],
        )
        for labels, time_s in self._heard_s.copy().items():
            heard.add_metric(labels, time_s)
        well = GaugeMetricFamily(
            "rff_receiver_last_heard_timestamp_seconds", "While healthy", labels=["receiver"]
        )
        for name, time_s in self._delivered_s.copy().items():
            well.add_metric([name], time_s)
        yield from (alerts, verdicts, health, incidents, heard, well)

    def close(self, summary: Summary) -> None:
        self._server.shutdown()
        self._server.server_close()
