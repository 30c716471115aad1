"""rff devices"""

import argparse
from collections.abc import Callable
from pathlib import Path

from .. import words
from ..errors import RffError
from ..files.device_list import apply_tags, read_device_list
from ..files.event_log import read_event_log
from ..files.model_file import locked, save_keeping_previous
from ..identity import changes, enrolment
from ..identity.listings import listed_moves
from ..identity.model import Model
from ..messages import Message
from ..messages.identity_events import IncidentUpdated, Readdressed
from ..protocol.claims import Identity, only_identity, parse_pattern
from . import common
from .enroll import device_table
from .sources import add_source_options, gather

EXAMPLES = (
    "rff devices list site.onnx",
    "rff devices replace site.onnx 0x0005 after-repair.sigmf-meta",
    "rff devices import site.onnx gateway.csv",
    "rff devices readdress site.onnx events.jsonl",
)
_ACTIONS = {
    "list": ("show the devices and the model's history", ""),
    "add": ("enrol one more device", " 0x0009 new.sigmf-meta"),
    "replace": (
        "enrol a device again, as after swapping its radio",
        " 0x0005 after-repair.sigmf-meta",
    ),
    "remove": ("forget a device", " 1229/0x0005"),
    "import": ("take tags and EUI-64s from the gateway's device list", " gateway.csv"),
    "season": ("add bursts from other weather to every device's enrolment", " july.sigmf-meta"),
    "readdress": (
        "accept new addresses: from a device list (.csv), an event log (.jsonl) or bursts",
        " gateway.csv",
    ),
    "mobile": ("stop judging a device by its place", " 0x0005"),
    "fixed": ("judge a device by its place again", " 0x0005"),
}
Change = Callable[[Model], Model]


def add_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, (purpose, example) in _ACTIONS.items():
        action = actions.add_parser(
            name, help=purpose, epilog=common.examples(f"rff devices {name} site.onnx{example}")
        )
        action.add_argument("model", type=Path, metavar="ONNX")
        if name in ("add", "replace", "remove", "mobile", "fixed"):
            action.add_argument("address", metavar="[NETWORK/]ADDRESS")
        if name in ("add", "replace", "season", "readdress"):
            action.add_argument("inputs", nargs="*", metavar="INPUT", help="recordings or datasets")
            add_source_options(action)
        if name == "import":
            action.add_argument("csv", type=Path, metavar="CSV")
            action.add_argument(
                "--retag", action="store_true", help="the addresses are right, and the tags wrong"
            )


def _heard(options: argparse.Namespace) -> enrolment.Candidates:
    candidates = enrolment.Candidates()
    gather(options, candidates.add)
    return candidates


def _enrolled(options: argparse.Namespace, model: Model) -> Identity:
    return only_identity(options.address, model.card.identities, "is not enrolled")


def _enrol_one(options: argparse.Namespace) -> Change:
    parse_pattern(options.address)
    heard = _heard(options)
    bursts = heard.bursts()
    identity = only_identity(
        options.address, list(bursts), f"sent fewer than {enrolment.FEWEST_BURSTS} usable bursts"
    )

    def change(model: Model) -> Model:
        if (identity in model.index) != (options.action == "replace"):
            raise RffError(
                f"{identity} is enrolled already; use replace"
                if identity in model.index
                else f"{identity} is not enrolled; use add"
            )
        frames = bursts[identity]
        return changes.with_device(model, identity, frames, heard.simulated, options.action)

    return change


def _remove(options: argparse.Namespace) -> Change:
    return lambda model: changes.without_device(model, _enrolled(options, model))


def _set_mobility(options: argparse.Namespace) -> Change:
    def change(model: Model) -> Model:
        identity = _enrolled(options, model)
        model.card.devices[model.index[identity]].mobile = options.action == "mobile"
        enrolment.record(model.card, options.action, [identity])
        return model

    return change


def _import(options: argparse.Namespace) -> Change:
    def change(model: Model) -> Model:
        moves = listed_moves(read_device_list(options.csv), model.card)
        if moves and not options.retag:
            old, new = next(iter(moves.items()))
            raise RffError(
                f"the list puts {words.counted(len(moves), 'known device')} at other addresses, "
                f"such as {old} at {new}; if the gateway renumbered them, use `rff devices "
                "readdress`, and if the model's tags are wrong, add --retag"
            )
        for device in model.card.devices if options.retag else ():
            device.aliases = [] if device.identity in moves else device.aliases
        for remark in apply_tags(options.csv, model.card):
            print(remark)
        enrolment.record(model.card, "import tags", [])
        return model

    return change


def _season(options: argparse.Namespace) -> Change:
    heard = _heard(options)

    def change(model: Model) -> Model:
        model, refused = changes.with_season(model, heard.bursts(), heard.simulated)
        if refused:
            print(f"left as they were, as another radio may have sent: {words.some(refused)}")
        return model

    return change


def _logged_moves(path: Path) -> tuple[str, dict[Identity, Identity]]:
    """The log's last readdressing, and its incident."""
    reports: list[Readdressed | IncidentUpdated] = []

    def take(message: Message) -> None:
        if isinstance(message, Readdressed | IncidentUpdated) and message.moves:
            reports[:] = [message]

    read_event_log(path, take)
    if not reports:
        raise RffError(f"{path} holds no `readdressed` alert")
    return str(reports[0].incident), {
        Identity(move["network"], move["source"]): Identity(move["network"], move["now"])
        for move in reports[0].moves
    }


def _readdress(options: argparse.Namespace) -> Change:
    path = Path(options.inputs[0] if len(options.inputs) == 1 else "")
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        listings = read_device_list(path)
        return lambda model: changes.readdressed(model, listed_moves(listings, model.card))
    if ".jsonl" in path.suffixes:
        incident, moves = _logged_moves(path)
        return lambda model: changes.readdressed(model, moves, incident)
    bursts = _heard(options).bursts()
    return lambda model: changes.readdressed(model, changes.find_moves(model, bursts))


_CHANGES: dict[str, Callable[[argparse.Namespace], Change]] = {
    "add": _enrol_one,
    "replace": _enrol_one,
    "remove": _remove,
    "import": _import,
    "season": _season,
    "readdress": _readdress,
    "mobile": _set_mobility,
    "fixed": _set_mobility,
}


def run(options: argparse.Namespace) -> None:
    model = Model.load(options.model)
    if options.action != "list":
        change = _CHANGES[options.action](options)
        # Read again under a lock, so that two changes at once both hold.
        with locked(options.model):
            model = change(Model.load(options.model))
            save_keeping_previous(model, options.model)
    print(device_table(model.card), end="\n\n")
    history = [
        (c["time"], c["action"], words.some(c["devices"].split(), 4)) for c in model.card.history
    ]
    print(words.table(("when", "change", "devices"), history))
