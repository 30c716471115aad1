"""The `rff` command."""

import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from . import common

COMMANDS = {
    "demo": "simulate a plant, enrol it and catch an impostor",
    "simulate": "write a simulated plant as a recording or a dataset",
    "enroll": "learn a site's radios from recordings, datasets or a live radio",
    "devices": "list, add, replace, remove or name the devices of a model",
    "replay": "judge an alert's evidence, or a dataset, again",
    "report": "turn an event log or a recording into one HTML page",
    "collect": "store validated bursts in a dataset",
    "train": "train one of the paper's four models",
    "calibrate": "make your own ONNX classifier usable by the monitor",
    "evaluate": "score a model on a dataset",
    "experiment": "run the paper's experiments, and two that it left open",
    "keys": "make the keys for receivers on other hosts",
    "doctor": "check this installation and this PC",
    "companion": "open GNU Radio Companion with the rff blocks",
    "wireshark": "install the capture interface and the WirelessHART dissector",
}


def dispatch(arguments: list[str]) -> int | None:
    parser = common.Parser(
        prog="rff",
        description="RF-fingerprint identity checks for 802.15.4. rff_monitor.py is the live "
        "monitor.",
        epilog=common.examples("rff demo", "rff enroll --help"),
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(
            name, help=purpose, description=purpose[0].upper() + purpose[1:] + "."
        )
        # Only the chosen command's libraries are loaded.
        if arguments[:1] == [name]:
            module = import_module(f".{name}", __package__)
            command.epilog = common.examples(*module.EXAMPLES)
            module.add_options(command)
    options = parser.parse_args(arguments)
    status: int | None = module.run(options)
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    return common.run_command(
        "rff", lambda: dispatch(list(sys.argv[1:] if arguments is None else arguments))
    )
