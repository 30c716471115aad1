"""Alerts and notices to a SOC: remote syslog and a webhook. Both wait out an outage."""

import fcntl
import logging
import os
import socket
import ssl
import sys
import termios
import time
import urllib.error
import urllib.request
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timezone
from typing import Literal
from urllib.parse import urlsplit

from .. import __version__
from ..errors import RffError, one_line
from ..messages import Event, Frame, Status, Summary
from ..messages.json_form import to_json
from ..messages.site_events import Heartbeat
from . import Output
from .system_log import priority

SyslogFormat = Literal["json", "cef"]
_TIMEOUT_S = 5.0
_DAEMON_FACILITY = 3
_CEF_SEVERITIES = {"critical": 10, "high": 8, "medium": 5, "low": 3, "info": 1}
_log = logging.getLogger(__name__)


class Remote(Output):
    """Delivers each event at least once, in order; a copy has the same `id`."""

    takes_frames, is_queued, stall_s = False, True, 4 * _TIMEOUT_S

    def __init__(self, heartbeat_s: float) -> None:
        self.earlier: deque[Event] = deque()
        """Left over from the last run. They go first."""
        self.delivered_id: str | None = None
        self._sent: set[int] = set()
        self._heartbeat_s, self._beat_s = heartbeat_s, -1e9

    def send(self, event: Event) -> None:
        raise NotImplementedError

    def _deliver(self, event: Event) -> None:
        self.send(event)
        self.delivered_id = event.id

    def write(self, events: Sequence[Frame | Event]) -> None:
        while self.earlier:
            self._deliver(self.earlier[0])
            self.earlier.popleft()
        for event in events:
            if isinstance(event, Event) and id(event) not in self._sent:
                self._deliver(event)
                self._sent.add(id(event))  # in case a later one fails, and all come again
        self._sent.difference_update(map(id, events))

    def status(self, status: Status) -> None:
        self.write([])
        if time.monotonic() - self._beat_s >= self._heartbeat_s:
            self._beat_s = time.monotonic()
            beat = Heartbeat(
                time=time.time(),
                frames=status.counters.get("frames", 0),
                open_incidents=sum(status.open_incidents.values()),
                deaf=[r["name"] for r in status.receivers if r["health"] == "no_samples"],
            )
            self.send(beat)


def _tls(ca_file: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        raise RffError(f"{ca_file}: no certificate can be read: {one_line(error)}") from error


def to_cef(event: Event) -> str:
    def escaped(value: object, special: str) -> str:
        text = str(value).replace("\\", "\\\\").replace(special, "\\" + special)
        return text.replace("\r", "\\r").replace("\n", "\\n")

    extension = {
        "rt": round(1e3 * event.time), "externalId": event.id, "cat": event.event,
        "msg": event.sentence,
    }  # fmt: skip
    for n, name in enumerate(("incident", "source", "tag", "receiver", "network"), 1):
        if (value := getattr(event, name)) is not None:
            extension |= {f"cs{n}Label": name, f"cs{n}": value}
    kind = escaped(event.kind, "|")
    severity = _CEF_SEVERITIES.get(event.severity, 5)
    pairs = " ".join(f"{key}={escaped(value, '=')}" for key, value in extension.items())
    return f"CEF:0|gr-rff|gr-rff|{__version__}|{kind}|{kind.replace('_', ' ')}|{severity}|{pairs}"


class RemoteSyslog(Remote):
    """RFC 5424 messages, framed by their length as in RFC 5425 and RFC 6587."""

    name = "remote_syslog"

    def __init__(self, url: str, form: SyslogFormat, ca_file: str, heartbeat_s: float) -> None:
        super().__init__(heartbeat_s)
        parts = urlsplit(url)
        try:
            if parts.scheme not in ("tcp", "tls") or not parts.hostname:
                raise ValueError
            self._address = parts.hostname, parts.port or (6514 if parts.scheme == "tls" else 514)
        except ValueError:
            raise RffError(
                f"write remote syslog as tcp://HOST:PORT or tls://..., not {url}"
            ) from None
        self._tls = _tls(ca_file) if parts.scheme == "tls" else None
        self._format = to_cef if form == "cef" else to_json
        self._socket: socket.socket | None = None

    def _is_open(self, link: socket.socket) -> bool:
        """A collector that has gone would swallow one more message without an error."""
        link.setblocking(False)
        try:
            return bool(link.recv(4096))
        except OSError as error:
            return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
        finally:
            link.settimeout(_TIMEOUT_S)

    def _connect(self) -> socket.socket:
        link = socket.create_connection(self._address, _TIMEOUT_S)
        return self._tls.wrap_socket(link, server_hostname=self._address[0]) if self._tls else link

    def send(self, event: Event) -> None:
        when = datetime.fromtimestamp(event.time, timezone.utc).isoformat(timespec="milliseconds")
        kind = "".join(c for c in event.kind if "!" <= c <= "~")[:32] or "-"
        header = f"<{8 * _DAEMON_FACILITY + priority(event)}>1 {when} {socket.gethostname()}"
        message = f"{header} rff_monitor {os.getpid()} {kind} - {self._format(event)}".encode()
        try:
            if self._socket and not self._is_open(self._socket):
                self._hang_up()
            link = self._socket = self._socket or self._connect()
            link.sendall(b"%d %b" % (len(message), message))
            _wait_for_acknowledgement(link)
        except OSError as error:
            self._hang_up()
            raise OSError(error.errno, one_line(error), "{}:{}".format(*self._address)) from error

    def _hang_up(self) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.close()
        self._socket = None

    def close(self, summary: Summary) -> None:
        self._hang_up()


def _wait_for_acknowledgement(link: socket.socket) -> None:
    """Syslog has none of its own, but TCP's shows that the far host has the bytes."""
    deadline_s = time.monotonic() + _TIMEOUT_S
    while int.from_bytes(fcntl.ioctl(link, termios.TIOCOUTQ, bytes(4)), sys.byteorder):
        if time.monotonic() > deadline_s:
            raise TimeoutError("the collector does not answer")
        time.sleep(0.002)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:  # urllib would drop the body, and succeed
        return None


class Webhook(Remote):
    """One POST of JSON for each event. The URL may hold a secret, so no message quotes it."""

    name = "webhook"

    def __init__(self, url: str, ca_file: str, heartbeat_s: float) -> None:
        super().__init__(heartbeat_s)
        if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise RffError("a webhook is an http:// or https:// address")
        self._url, self._headers = url, {"Content-Type": "application/json"}
        if token := os.environ.get("RFF_WEBHOOK_TOKEN"):
            self._headers["Authorization"] = f"Bearer {token}"
        https = urllib.request.HTTPSHandler(context=_tls(ca_file))
        self._opener = urllib.request.build_opener(https, _NoRedirects)

    def send(self, event: Event) -> None:
        request = urllib.request.Request(self._url, to_json(event).encode(), self._headers)
        try:
            self._opener.open(request, timeout=_TIMEOUT_S).close()
        except urllib.error.HTTPError as error:
            error.close()
            if error.code not in (400, 413, 422):
                raise
            # Sending it again would only hold up the alerts behind it.
            _log.warning("the webhook rejected the event %s with status %d", event.id, error.code)
