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
    "status": "say whether the monitor is listening, and what needs a person",
    "incidents": "list, acknowledge, close or accept incidents",
    "maintenance": "declare planned maintenance",
    "console": "serve the web console",
    "users": "manage the console's users and API tokens",
    "backup": "copy the site's state, models and evidence while the monitor runs",
    "replay": "judge an alert's evidence, or a dataset, again",
    "report": "write one HTML page on the site's state, event logs or recordings",
    "collect": "store validated bursts in a dataset",
    "import": "store labelled bursts from NumPy, MATLAB, HDF5 or SigMF in a dataset",
    "dataset": "summarise, export or salvage a dataset",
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
    options, rest = parser.parse_known_args(arguments)
    if rest and hasattr(options, "text") and not any(word.startswith("--") for word in rest):
        options.text += rest  # argparse takes no more of a list once an option has come between
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    status: int | None = module.run(options)
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    return common.run_command(
        "rff", lambda: dispatch(list(sys.argv[1:] if arguments is None else arguments))
    )
