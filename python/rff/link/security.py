"""CURVE keys, and the rule that nothing leaves this machine without them."""

import ipaddress
import os
from pathlib import Path
from typing import Any

import zmq
from zmq.utils import z85

from ..errors import RffError
from .wire import check_name

VERIFIER = "verifier"


def is_local(endpoint: str) -> bool:
    scheme, _, address = endpoint.partition("://")
    if scheme not in ("inproc", "ipc", "tcp") or not address:
        raise RffError(f"{endpoint!r} is no endpoint; write tcp://HOST:PORT or ipc://PATH")
    host = address.rpartition(":")[0].strip("[]")
    try:
        return scheme != "tcp" or host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def require_keys(endpoint: str, keys: str) -> None:
    if not is_local(endpoint) and not keys:
        raise RffError(
            f"{endpoint} reaches beyond this machine, so it needs --keys; see `rff keys`"
        )


def make_keys(directory: Path, receivers: list[str]) -> None:
    """A folder to copy to each host. Keys that exist already are kept."""
    from zmq import auth

    for name in receivers:
        if check_name(name) == VERIFIER or "/" in name or name.startswith("."):
            raise RffError(f"{name!r} cannot name a receiver")
    mask = os.umask(0o077)
    try:
        for name in (VERIFIER, *receivers):
            (directory / name).mkdir(parents=True, exist_ok=True)
            if not (directory / name / f"{name}.key_secret").exists():
                auth.create_certificates(directory / name, name)
        allowed = directory / VERIFIER / "allowed"
        allowed.mkdir(exist_ok=True)
        for name in receivers:
            for owner, reader in (name, allowed), (VERIFIER, directory / name):
                (reader / f"{owner}.key").write_bytes(
                    (directory / owner / f"{owner}.key").read_bytes()
                )
    finally:
        os.umask(mask)


def _use_own_key(socket: Any, directory: Path) -> None:
    from zmq import auth

    secrets = list(directory.glob("*.key_secret"))
    if len(secrets) != 1:
        raise RffError(f"{directory} must hold one .key_secret file, as `rff keys` leaves it")
    socket.curve_publickey, socket.curve_secretkey = auth.load_certificate(secrets[0])


def secure_sender(socket: Any, directory: Path) -> None:
    from zmq import auth

    _use_own_key(socket, directory)
    socket.curve_serverkey = auth.load_certificate(directory / f"{VERIFIER}.key")[0]


class Gatekeeper:
    """Admits the keys in `allowed/`, each under its file's name."""

    _ZAP = "inproc://zeromq.zap.01"

    def __init__(self, listener: Any, directory: Path) -> None:
        from zmq import auth

        _use_own_key(listener, directory)
        listener.curve_server = True
        self.names = {
            z85.decode(auth.load_certificate(path)[0]): check_name(path.stem)
            for path in (directory / "allowed").glob("*.key")
        }
        if not self.names:
            raise RffError(f"{directory / 'allowed'} lists no receiver's key")
        self.socket = listener.context.socket(zmq.REP)
        self.socket.bind(self._ZAP)

    def answer(self) -> bool:
        """Answers one request of ZMQ's authentication protocol; True if it was admitted."""
        version, request, *_, mechanism, key = self.socket.recv_multipart()
        name = self.names.get(key, "") if mechanism == b"CURVE" else ""
        self.socket.send_multipart(
            [version, request, b"200" if name else b"400", b"", name.encode(), b""]
        )
        return bool(name)
