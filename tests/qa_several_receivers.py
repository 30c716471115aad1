"""Receivers and a verifier as separate processes, on hosts that are network namespaces."""

import os
import subprocess
from contextlib import ExitStack

import pytest

from helpers import (
    MONITOR,
    PATIENCE_S,
    logged,
    needs,
    needs_namespaces,
    only,
    rff,
    run,
    running,
    stop,
    truth,
    wait_until,
)

ENDPOINT = "tcp://192.0.2.1:5754"


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


@pytest.fixture
def hosts():
    """Two namespaces, joined to each other and to nothing else."""
    names = [f"rff-{role}-{os.getpid()}" for role in ("verifier", "receiver")]
    with ExitStack() as stack:
        for name in names:
            if run(["ip"], "netns", "add", name).returncode:
                pytest.skip("no named network namespace can be made")
            stack.callback(ip, "netns", "delete", name)
        ip("-n", names[0], "link", "add", "wire", "type", "veth", "peer", "wire", "netns", names[1])
        for number, name in enumerate(names, 1):
            ip("-n", name, "address", "add", f"192.0.2.{number}/24", "dev", "wire")
            ip("-n", name, "link", "set", "wire", "up")
        yield names


@pytest.fixture
def start(hosts, plant, tmp_path):
    rff("keys", tmp_path / "keys", "north", "south")
    with ExitStack() as stack:

        def launch(name, *options, keys=tmp_path / "keys"):
            if name == "verifier":
                host, role = (
                    hosts[0],
                    [
                        "--listen",
                        ENDPOINT,
                        "--model",
                        plant / "site.onnx",
                        "--jsonl",
                        tmp_path / "log",
                    ],
                )
            else:
                host, role = hosts[1], [plant / "attack", "--forward", ENDPOINT]
            return stack.enter_context(
                running(
                    "ip", "netns", "exec", host, *MONITOR, *role, "--keys", keys / name, *options
                )
            )

        yield launch


def isolated(test):
    return needs("ip")(needs_namespaces(test))


@isolated
def test_two_receivers_one_verdict_for_each_transmission(start, plant, tmp_path):
    verifier = start("verifier", "--silence=100")
    receivers = [start("north"), start("south", "--name=north")]
    assert [receiver.wait(PATIENCE_S) for receiver in receivers] == [0, 0]
    stop(verifier)
    events = logged(tmp_path / "log")
    assert sorted(f["psdu"] for f in only(events, "frame")) == sorted(
        a["rff:psdu"] for a in truth(plant / "attack")
    )
    assert [alert["source"] for alert in only(events, "alert")] == ["0x0005"]
    assert (events[-1]["heard_twice"], events[-1]["frames_decoded"]) == (400, 800)
    # The key decides the name, whatever a receiver calls itself.
    assert {receiver["name"] for receiver in events[-1]["receivers"]} == {"north", "south"}


@isolated
def test_a_cut_link_and_restarts_of_either_side(start, hosts, tmp_path):
    def count(kind):
        return len([e for e in only(logged(tmp_path / "log"), kind) if e["receiver"] == "north"])

    def more(kind):
        before = count(kind)
        wait_until(lambda: count(kind) > before)

    verifier, receiver = start("verifier", "--silence=2"), start("north", "--paced", "--repeat")
    more("frame")
    wait_until(lambda: count("not_listening") == count("listening_again"))
    ip("-n", hosts[1], "link", "set", "wire", "down")
    more("not_listening")
    ip("-n", hosts[1], "link", "set", "wire", "up")
    more("listening_again")

    receiver.kill()
    more("not_listening")
    start("north", "--paced", "--repeat")
    more("listening_again")

    stop(verifier)
    assert "south" in [
        alert["receiver"] for alert in only(logged(tmp_path / "log"), "not_listening")
    ]
    start("verifier")
    more("frame")


@isolated
def test_a_key_that_is_not_listed_is_refused(start, tmp_path):
    (tmp_path / "keys" / "verifier" / "allowed" / "south.key").unlink()
    verifier, receiver = start("verifier"), start("south", "--paced", "--repeat")
    assert receiver.wait(PATIENCE_S) == 1
    assert "refused this receiver's key" in receiver.stderr.read()
    stop(verifier)
    summary = logged(tmp_path / "log")[-1]
    assert (summary["frames"], summary["keys_refused"] > 0) == (0, True)


def test_keys_are_private_and_never_replaced(tmp_path):
    rff("keys", tmp_path, "north")
    secrets = {path: path.read_bytes() for path in tmp_path.rglob("*.key_secret")}
    rff("keys", tmp_path, "north", "south")
    assert len(secrets) == 2
    for path, content in secrets.items():
        assert (path.read_bytes(), path.stat().st_mode & 0o077) == (content, 0)
