"""rff_monitor.py: listen, verify and report."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import __version__
from ..outputs.choice import VIEWS
from ..service.config import MonitorConfig
from ..service.monitor import Monitor
from ..worker import Worker
from . import common
from .config import read_settings
from .sources import add_source_options, configured


def make_parser() -> argparse.ArgumentParser:
    parser = common.Parser(
        prog="rff_monitor.py",
        description="Decodes every 802.15.4 channel in a wideband stream and, with a model, flags\n"
        "transmitters whose RF fingerprint does not fit the address they claim.",
        epilog=common.examples(
            "rff_monitor.py plant.sigmf-meta --model site.onnx",
            "rff_monitor.py capture.raw --format ci16 --sample-rate 20e6 --center-freq 2442.5e6",
            "rff_monitor.py --uhd addr=192.168.40.2 --model site.onnx --jsonl events.jsonl",
        ),
    )
    parser.add_argument("recording", nargs="?", help="SigMF, a raw file, or - for standard input")
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--config", type=Path, metavar="TOML", help="holds any of these options")
    add_source_options(parser)
    add = parser.add_argument_group("replay").add_argument
    add("--paced", action="store_true", default=None, help="play the recording in real time")
    add("--repeat", action="store_true", default=None, help="play it again and again")

    add = parser.add_argument_group("verifying").add_argument
    add("--model", metavar="ONNX", help="from `rff enroll` or `rff train`")
    add(
        "--allow-simulated-model",
        action="store_true",
        default=None,
        help="apply a model of simulated radios to other input",
    )
    add(
        "--false-alerts-per-year",
        type=common.positive,
        metavar="COUNT",
        help="the budget for every 100 devices, which sets the threshold (default: 1)",
    )
    add(
        "--state",
        metavar="DIR",
        help="carry on from the incidents and history here; live, default: ~/.local/state/rff",
    )
    add("--no-state", action="store_true", default=None, help="keep none")
    add("--evidence", metavar="DIR", help="keep each alert's bursts here; default: in --state")
    add(
        "--evidence-limit-gb",
        type=common.positive,
        metavar="GB",
        help=f"default: {MonitorConfig.evidence_limit_gb:g}",
    )

    add = parser.add_argument_group("output").add_argument
    add("--view", choices=VIEWS, help="what the terminal lists; a bare sniffer lists frames")
    add("--jsonl", metavar="PATH|-", help="append events as JSON Lines")
    add(
        "--features",
        action="store_true",
        default=None,
        help="add each frame's impairments to its event",
    )
    add("--pcap", metavar="PATH|-", help="append frames as pcapng")
    add(
        "--rotate-gb",
        type=common.positive,
        metavar="GB",
        help=f"live logs rotate at this size; four stay (default: {MonitorConfig.rotate_gb:g})",
    )
    add("--syslog", action="store_true", default=None, help="send alerts to syslog")
    add(
        "--metrics",
        metavar="[HOST:]PORT",
        help="serve Prometheus metrics, on loopback unless HOST is given",
    )
    add("--record", metavar="DATASET", help="append validated bursts to a dataset")
    add(
        "--record-limit-gb",
        type=common.positive,
        metavar="GB",
        help=f"default: {MonitorConfig.record_limit_gb:g}",
    )
    add(
        "--expect",
        type=common.words,
        metavar="ADDRESSES",
        help="record only these, such as 0x0002,1229/0x0005",
    )
    add(
        "--whole-bursts",
        action="store_true",
        default=None,
        help="record or forward each whole uncorrected burst too",
    )

    add = parser.add_argument_group("to a SOC").add_argument
    add("--remote-syslog", metavar="URL", help="tcp://HOST:PORT or tls://HOST:PORT")
    add("--remote-syslog-format", choices=("json", "cef"), help="default: json")
    add("--webhook", metavar="URL", help="POST each alert and notice as JSON")
    add("--ca-file", metavar="PEM", help="trust this authority for those, and not the system's")
    add(
        "--heartbeat",
        type=common.positive,
        dest="heartbeat_s",
        metavar="SECONDS",
        help=f"default: {MonitorConfig.heartbeat_s:g}",
    )

    add = parser.add_argument_group("several receivers").add_argument
    add(
        "--forward",
        metavar="ENDPOINT",
        help="send bursts to a verifier, such as tcp://10.0.0.5:5754",
    )
    add("--listen", metavar="ENDPOINT", help="be that verifier")
    add("--keys", metavar="DIR", help="this host's folder from `rff keys`")
    add(
        "--silence",
        type=common.positive,
        dest="silence_s",
        metavar="SECONDS",
        help=f"without samples, before not_listening (default: {MonitorConfig.silence_s:g})",
    )
    return parser


def read_config(toml: Path | None, overrides: dict[str, object]) -> MonitorConfig:
    """From a TOML file, if there is one, and the settings that overrule it."""
    settings = read_settings(toml, make_parser()) if toml else {}
    sources = {"recording", "uhd", "soapy", "listen"}
    if sources & overrides.keys():
        settings = {name: value for name, value in settings.items() if name not in sources}
    settings |= overrides
    is_sniffer = not any(map(settings.get, ("model", "jsonl", "pcap", "record", "state")))
    settings.setdefault("view", "frames" if is_sniffer else "devices")
    return configured(MonitorConfig, settings)


def parse_config(arguments: Sequence[str] | None) -> MonitorConfig:
    options = vars(make_parser().parse_args(arguments))
    given = {name: value for name, value in options.items() if value is not None}
    return read_config(given.pop("config", None), given)


class _DetachedLog(logging.Handler):
    """A paused terminal must not hold up the thread that reopens the radio."""

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker("log")

    def emit(self, record: logging.LogRecord) -> None:
        self.worker.submit(_print_lines, [self.format(record)])


def _print_lines(lines: Sequence[str]) -> None:
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    def command() -> None:
        config, log = parse_config(arguments), _DetachedLog()
        if config.is_live:
            common.show_log(logging.INFO, log)
        try:
            Monitor(config).run()
        finally:
            log.worker.drain()
            log.worker.close()

    status = common.run_command("rff_monitor.py", command)
    if Worker.any_stuck():  # Python would wait at exit for a write that no reader takes
        os._exit(status)
    return status
