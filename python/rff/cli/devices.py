"""rff devices"""

import argparse
from pathlib import Path

from .. import words
from ..errors import RffError
from ..files.device_list import apply_tags
from ..files.model_file import locked, save_keeping_previous
from ..identity import enrolment
from ..identity.model import Model
from ..protocol.claims import only_identity, parse_pattern
from . import common
from .enroll import device_table
from .sources import add_source_options, gather

EXAMPLES = (
    "rff devices list site.onnx",
    "rff devices replace site.onnx 0x0005 after-repair.sigmf-meta",
    "rff devices import site.onnx gateway.csv",
)
_ACTIONS = {
    "list": ("show the devices and the model's history", ""),
    "add": ("enrol one more device", " 0x0009 new.sigmf-meta"),
    "replace": (
        "enrol a device again, as after swapping its radio",
        " 0x0005 after-repair.sigmf-meta",
    ),
    "remove": ("forget a device", " 1229/0x0005"),
    "import": ("take instrument tags from the gateway's device list", " gateway.csv"),
}


def add_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, (purpose, example) in _ACTIONS.items():
        action = actions.add_parser(
            name, help=purpose, epilog=common.examples(f"rff devices {name} site.onnx{example}")
        )
        action.add_argument("model", type=Path, metavar="ONNX")
        if name in ("add", "replace", "remove"):
            action.add_argument("address", metavar="[NETWORK/]ADDRESS")
        if name in ("add", "replace"):
            action.add_argument("inputs", nargs="*", metavar="INPUT", help="recordings or datasets")
            add_source_options(action)
        if name == "import":
            action.add_argument("csv", type=Path, metavar="CSV")


def _changed(model: Model, options: argparse.Namespace, candidates: enrolment.Candidates) -> Model:
    if options.action == "import":
        for remark in apply_tags(options.csv, model.card):
            print(remark)
        enrolment.record(model.card, "import tags", [])
        return model
    if options.action == "remove":
        return enrolment.without_device(
            model, only_identity(options.address, model.card.identities, "is not enrolled")
        )
    bursts = candidates.columns()
    identity = only_identity(
        options.address, list(bursts), f"sent fewer than {enrolment.FEWEST_BURSTS} usable bursts"
    )
    if (identity in model.index) != (options.action == "replace"):
        raise RffError(
            f"{identity} is enrolled already; use replace"
            if identity in model.index
            else f"{identity} is not enrolled; use add"
        )
    return enrolment.with_devices(
        model, {identity: bursts[identity]}, candidates.simulated, options.action
    )


def run(options: argparse.Namespace) -> None:
    model = Model.load(options.model)
    if options.action != "list":
        candidates = enrolment.Candidates()
        if "inputs" in options:
            parse_pattern(options.address)
            gather(options, candidates.add)
        # Read again under a lock, so that two changes at once both hold.
        with locked(options.model):
            model = _changed(Model.load(options.model), options, candidates)
            save_keeping_previous(model, options.model)
    print(device_table(model.card), end="\n\n")
    changes = [
        (c["time"], c["action"], words.some(c["devices"].split(), 4)) for c in model.card.history
    ]
    print(words.table(("when", "change", "devices"), changes))
