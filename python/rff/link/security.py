"""Who may feed a verifier: the holders of its CURVE keys, or else only its own user."""

import fcntl
import ipaddress
import os
from pathlib import Path
from typing import Any

import zmq
from zmq.utils import z85

from ..errors import RffError
from ..folders import state_home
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


def _own_key(directory: Path) -> tuple[bytes, Any]:
    from zmq import auth

    secrets = list(directory.glob("*.key_secret"))
    if len(secrets) != 1:
        raise RffError(f"{directory} must hold one .key_secret file, as `rff keys` leaves it")
    return auth.load_certificate(secrets[0])


def _user_key() -> tuple[bytes, bytes]:
    """Any local user can reach a loopback port, so its two ends share a key that only ours can
    read."""
    state_home().mkdir(0o700, parents=True, exist_ok=True)
    with open(os.open(state_home() / "loopback.key", os.O_CREAT | os.O_RDWR, 0o600), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not (secret := file.read()):
            file.write(secret := zmq.curve_keypair()[1])
    return zmq.curve_public(secret), secret


def secure_sender(socket: Any, endpoint: str, keys: str) -> None:
    if keys:
        from zmq import auth

        socket.curve_publickey, socket.curve_secretkey = _own_key(Path(keys))
        socket.curve_serverkey = auth.load_certificate(Path(keys) / f"{VERIFIER}.key")[0]
    elif endpoint.startswith("tcp:"):
        public, socket.curve_secretkey = _user_key()
        socket.curve_publickey = socket.curve_serverkey = public


class Gatekeeper:
    """Answers ZMQ's authentication protocol. `names` has the receiver of each admitted key, or
    "" if that may name itself."""

    _ZAP = "inproc://zeromq.zap.01"

    def __init__(self, listener: Any, own_key: tuple[bytes, bytes], names: dict[str, str]) -> None:
        listener.curve_publickey, listener.curve_secretkey = own_key
        listener.curve_server = True
        self.names = names
        self.socket = listener.context.socket(zmq.REP)
        self.socket.bind(self._ZAP)

    def answer(self) -> None:
        version, request, *_, mechanism, key = self.socket.recv_multipart()
        user = z85.encode(key) if mechanism == b"CURVE" else b""
        code = b"200" if user.decode() in self.names else b"400"
        self.socket.send_multipart([version, request, code, b"", user, b""])


def guard_listener(socket: Any, endpoint: str, keys: str) -> Gatekeeper | None:
    if keys:
        from zmq import auth

        own_key, allowed = _own_key(Path(keys)), Path(keys) / "allowed"
        names = {
            auth.load_certificate(path)[0].decode(): check_name(path.stem)
            for path in allowed.glob("*.key")
        }
        if not names:
            raise RffError(f"{allowed} lists no receiver's key")
        return Gatekeeper(socket, own_key, names)
    if endpoint.startswith("tcp:"):
        own_key = _user_key()
        return Gatekeeper(socket, own_key, {own_key[0].decode(): ""})
    if endpoint.startswith("ipc:"):
        socket.setsockopt(zmq.IPC_FILTER_UID, os.geteuid())
    return None
