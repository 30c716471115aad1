"""A receiver on the tests' fake radio, and its verifier, kept running as systemd would.

It has to run in network and mount namespaces of its own.
"""

import json
import os
import socketserver
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
MONITOR = [sys.executable, str(ROOT / "gr-rff" / "rff_monitor.py")]
BAND = ("--sample-rate=4e6", "--center-freq=2425e6")
_LINK, _SYSLOG_PORT = "tcp://127.0.0.1:5754", 5514


class _Syslog(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        length = b""
        while byte := self.rfile.read(1):
            if byte == b" ":
                line = self.rfile.read(int(length))
                self.server.events.append(json.loads(line[line.index(b"{") :]))  # type: ignore[attr-defined]
            length = b"" if byte == b" " else length + byte


class Site:
    def __init__(self, kit: Path, folder: Path) -> None:
        """`kit` has the air, the model and the two libraries."""
        self.folder, self.disk = folder, folder / "disk"
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "none", self.disk], check=True)
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        self.state, self.log = self.disk / "state", self.disk / "logs" / "events.jsonl"
        self.model, self.dataset = folder / "site.onnx", self.disk / "bursts"
        self.switch, self.pipe = folder / "fault", folder / "pipe"
        self.log.parent.mkdir()
        self.model.write_bytes((kit / "site.onnx").read_bytes())
        os.mkfifo(self.pipe)
        self.reads_pipe = self.is_open = True
        self.processes: dict[str, subprocess.Popen] = {}
        self.exits: list[tuple[str, int]] = []
        self._kit = kit
        self._commands: dict[str, list[Any]] = {
            "verifier": [
                *MONITOR, "--listen", _LINK, "--model", self.model, "--allow-simulated-model",
                "--state", self.state, "--evidence", self.disk / "evidence", "--jsonl", self.log,
                "--pcap", self.pipe, "--record", self.dataset, "--expect=0x0002", "--view=none",
                f"--remote-syslog=tcp://127.0.0.1:{_SYSLOG_PORT}",
            ],
            "receiver": [
                *MONITOR, "--forward", _LINK, "--name=mast", *BAND,
                f"--soapy=driver=fake,rate=4e6,file={kit}/attack.sigmf-data,fault={self.switch}",
            ],
        }  # fmt: skip
        for name in self._commands:
            (folder / f"{name}.step").write_bytes(bytes(8))
        collector: Any = socketserver.ThreadingTCPServer(("127.0.0.1", _SYSLOG_PORT), _Syslog)
        collector.daemon_threads, collector.events = True, []
        self.at_the_soc: list[dict[str, Any]] = collector.events
        self._keeper = threading.Thread(target=self._keep_running)
        for job in collector.serve_forever, self._read_pipe:
            threading.Thread(target=job, daemon=True).start()
        self._keeper.start()

    def _start(self, name: str) -> subprocess.Popen:
        environment = os.environ | {
            "SOAPY_SDR_PLUGIN_PATH": str(self._kit / "soapy"),
            "SOAPY_SDR_ROOT": str(self._kit),
            "XDG_STATE_HOME": str(self.folder),
            "LD_PRELOAD": str(self._kit / "clock_step.so"),
            "RFF_CLOCK_STEP": str(self.folder / f"{name}.step"),
        }
        with (self.folder / f"{name}.log").open("a") as errors:
            return subprocess.Popen(self._commands[name], stderr=errors, env=environment)

    def _keep_running(self) -> None:
        while self.is_open:
            for name in self._commands:
                process = self.processes.get(name)
                if process is None or process.poll() is not None:
                    self.exits += [(name, process.returncode)] if process else []
                    self.processes[name] = self._start(name)
            time.sleep(0.2)

    def _read_pipe(self) -> None:
        pipe = os.open(self.pipe, os.O_RDWR)
        while True:
            while not self.reads_pipe:
                time.sleep(0.05)
            os.read(pipe, 1 << 16)
            time.sleep(0.05)

    def latest_events(self) -> list[dict[str, Any]]:
        try:
            with self.log.open("rb") as log:
                log.seek(max(self.log.stat().st_size - 4000, 0))
                lines = log.read().split(b"\n")[1:-1]
        except FileNotFoundError:
            return []
        return [json.loads(line) for line in lines if line.startswith(b"{") and line.endswith(b"}")]

    def stop(self) -> None:
        self.is_open = False
        self._keeper.join()
        for name in "receiver", "verifier":
            self.processes[name].terminate()
            self.exits.append((name, self.processes[name].wait(60)))
