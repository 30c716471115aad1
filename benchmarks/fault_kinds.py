"""The faults of benchmarks/faults.py. Each lasts for as long as its `with` block."""

import os
import random
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from fault_site import Site

from gnuradio.rff.files.model_file import restore_version, versions

Harmed = Iterator[Path | None]
"""A fault yields the file or folder whose bytes it destroys itself."""


def _some_process(site: Site, rng: random.Random) -> int:
    receiver, verifier = (site.processes[name].pid for name in ("receiver", "verifier"))
    driver = subprocess.run(["pgrep", "-P", str(receiver)], capture_output=True).stdout.split()
    return rng.choice([receiver, verifier, *map(int, driver)])


def kill(site: Site, rng: random.Random) -> Harmed:
    with suppress(ProcessLookupError):
        os.kill(_some_process(site, rng), rng.choice([signal.SIGKILL, signal.SIGTERM]))
    yield None


def pause(site: Site, rng: random.Random) -> Harmed:
    os.kill(process := _some_process(site, rng), signal.SIGSTOP)
    yield None
    with suppress(ProcessLookupError):
        os.kill(process, signal.SIGCONT)


def break_driver(site: Site, rng: random.Random) -> Harmed:
    site.switch.write_text(rng.choice(["unplug", "abort", "hang", "zeros"]))
    yield None
    site.switch.unlink()


def fill_disk(site: Site, rng: random.Random) -> Harmed:
    with (site.disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(1 << 20))
    yield None
    (site.disk / "filler").unlink()


def remove_folder(site: Site, rng: random.Random) -> Harmed:
    folder = site.disk / rng.choice(["logs", "evidence", "state", "bursts"])
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(site.disk / "gone"), ignore_errors=True)
    yield folder


def stall_reader(site: Site, rng: random.Random) -> Harmed:
    site.reads_pipe = False
    yield None
    site.reads_pipe = True


def cut_link(site: Site, rng: random.Random) -> Harmed:
    subprocess.run(["ip", "link", "set", "lo", "down"], check=True)
    yield None
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def step_clock(site: Site, rng: random.Random) -> Harmed:
    with (site.folder / f"{rng.choice(['receiver', 'verifier'])}.step").open("r+b") as step:
        step.write(rng.choice([-660, -1, 0, 1, 660, 3600]).to_bytes(8, "little", signed=True))
    yield None


def damage_file(site: Site, rng: random.Random) -> Harmed:
    tables = [site.dataset / name for name in ("labels.bin", "details.bin", "checksums.bin")]
    path = rng.choice([site.model, site.log, site.state / "site.db", rng.choice(tables)])
    with suppress(FileNotFoundError), path.open("r+b") as file:
        size = file.seek(0, os.SEEK_END)
        at = file.seek(rng.randrange(size // 4096 + 1) * 4096)
        file.write(bytes(max(min(4096, size - at), 0)))
    yield path
    if path == site.model:  # as the alert tells a person to
        restore_version(path, min(versions(path)))


FAULTS: dict[str, Callable[[Site, random.Random], AbstractContextManager[Path | None]]] = {
    fault.__name__: contextmanager(fault)
    for fault in (
        kill, pause, break_driver, fill_disk, remove_folder, stall_reader, cut_link, step_clock,
        damage_file,
    )
}  # fmt: skip
