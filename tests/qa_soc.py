"""Remote syslog and the webhook, against collectors on loopback."""

import json
import re
import socketserver
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import pytest

from gnuradio.rff.console.server import _own_certificate
from gnuradio.rff.messages.identity_events import IdentityMismatch
from gnuradio.rff.outputs.remote import RemoteSyslog, to_cef
from helpers import MONITOR, logged, only, running, stop, wait_until


class Syslog(socketserver.StreamRequestHandler):
    def handle(self):
        length = b""
        while byte := self.rfile.read(1):
            if byte == b" ":
                self.server.taken.append(self.rfile.read(int(length)).decode())
            length = b"" if byte == b" " else length + byte


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.taken.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(204), self.end_headers()

    def log_message(self, *_):
        pass


class Collector(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


@contextmanager
def collecting(port, handler, certificate=None):
    with Collector(("127.0.0.1", port), handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.taken = []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server.taken
        server.shutdown()


@pytest.mark.parametrize("scheme", ["tcp", "tls", "http"])
def test_an_alert_waits_out_an_outage_and_a_restart(plant, tmp_path, free_port, scheme):
    certificate = _own_certificate(tmp_path, ["127.0.0.1"]) if scheme == "tls" else None
    log, url = tmp_path / "log", f"{scheme}://127.0.0.1:{free_port}"
    command = [*MONITOR, plant / "attack", "--paced", "--repeat", "--model", plant / "site.onnx"]
    command += ["--state", tmp_path / "state", "--jsonl", log, "--heartbeat=1"]
    command += ["--webhook" if scheme == "http" else "--remote-syslog", url]
    command += ["--ca-file", certificate] * bool(certificate)
    with running(*command) as process:
        wait_until(
            lambda: only(logged(log), "output_failed") and only(logged(log), "identity_mismatch")
        )
        stop(process)
    with running(*command) as process:
        wait_until(lambda: len(only(logged(log), "output_failed")) == 2)
        with collecting(free_port, Hook if scheme == "http" else Syslog, certificate) as taken:
            wait_until(lambda: any("heartbeat" in text for text in taken))
            wait_until(lambda: only(logged(log), "output_restored"))
            stop(process)
    (text,) = [text for text in taken if '"kind":"identity_mismatch"' in text]
    assert json.loads(text[text.index("{") :]) == only(logged(log), "identity_mismatch")[0]
    assert scheme == "http" or re.match(
        r"<26>1 1970-\S+ \S+ rff_monitor \d+ identity_mismatch - {", text
    )


def test_a_collector_that_is_not_trusted_gets_nothing(tmp_path, free_port):
    with (
        collecting(free_port, Syslog, _own_certificate(tmp_path, ["127.0.0.1"])) as taken,
        pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"),
    ):
        RemoteSyslog(f"tls://127.0.0.1:{free_port}", "json", "", 60).write([IdentityMismatch()])
    assert taken == []


def test_a_tag_stays_one_value_in_cef():
    line = to_cef(IdentityMismatch(time=2, source="0x0005", tag="a|b src=1\\\nCEF:0"))
    assert line.split("|")[4:7] == ["identity_mismatch", "identity mismatch", "10"]
    assert ("\n" in line, r"cs3=a|b src\=1\\\nCEF:0" in line) == (False, True)
