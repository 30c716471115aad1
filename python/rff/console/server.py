"""Serves the console: in plain HTTP on loopback, and with TLS anywhere else."""

import ipaddress
import os
import socket
import ssl
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cheroot import wsgi
from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter

from ..atomic import inherit_owner
from ..errors import RffError, one_line
from ..link.security import is_local
from .app import make_app

DEFAULT_ADDRESS = "127.0.0.1:8754"
_CERTIFICATE_FILE = "console.pem"
_WORKERS, _IDLE_S = 8, 10


def _own_certificate(folder: Path, names: Sequence[str]) -> Path:
    """Self-signed, and made once: a browser asks about each new one."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    def alternative(name: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(name))
        except ValueError:
            return x509.DNSName(name)

    if (path := folder / _CERTIFICATE_FILE).exists():
        return path
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(timezone.utc)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "gr-rff console")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=3650))
        .add_extension(x509.SubjectAlternativeName(list(map(alternative, names))), False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    with open(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), "wb") as file:
        file.write(key.private_bytes(pem, form, serialization.NoEncryption()))
        file.write(certificate.public_bytes(pem))
    inherit_owner(path, folder)
    return path


class _Tls(BuiltinSSLAdapter):
    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        """Leaves the handshake to a worker's first read, as one thread accepts all clients."""
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https"}


class _Server(wsgi.Server):
    def process_conn(self, conn: HTTPConnection) -> None:
        """A new connection gets a worker only once it speaks: browsers open several in advance."""
        if conn.last_used is None:
            self.put_conn(conn)
        else:
            super().process_conn(conn)

    def error_log(self, *_: object, **__: object) -> None:
        """These are of clients that hang up, or that distrust the certificate."""


class Console:
    """Listens from the moment that it is made. Port 0 takes any free one."""

    def __init__(
        self,
        folder: Path,
        address: str = DEFAULT_ADDRESS,
        host_names: Sequence[str] = (),
        certificate: Path | None = None,
        key: Path | None = None,
    ) -> None:
        host, _, port = address.rpartition(":")
        host = host.strip("[]") or "127.0.0.1"
        if not (port.isdecimal() and int(port) < 65536):
            raise RffError(f"write the address as HOST:PORT, not {address!r}")
        names = [socket.gethostname(), host, *host_names]
        self._server = _Server(
            (host, int(port)),
            make_app(folder, names),
            _WORKERS,
            "rff",
            request_queue_size=64,
            timeout=_IDLE_S,
        )
        self._server.max_request_header_size = 1 << 16
        if not certificate and not is_local(f"tcp://{host}:{port}"):
            certificate = _own_certificate(folder, names)
        try:
            if certificate:
                tls = self._server.ssl_adapter = _Tls(str(certificate), str(key or certificate))
                tls.context.minimum_version = ssl.TLSVersion.TLSv1_2
        except OSError as error:
            raise RffError(f"{certificate}: no certificate and key: {one_line(error)}") from error
        try:
            self._server.prepare()
        except OSError as error:
            raise RffError(f"cannot listen on {address}: {one_line(error)}") from error
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else host
        shown = f"[{shown}]" if ":" in shown else shown
        self.url = f"http{'s' * bool(certificate)}://{shown}:{self._server.bind_addr[1]}"

    def serve(self) -> None:
        self._server.serve()

    def stop(self) -> None:
        self._server.stop()
