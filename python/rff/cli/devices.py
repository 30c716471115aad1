"""rff devices"""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

from .. import words
from ..errors import RffError
from ..files.device_list import apply_tags, read_device_list
from ..files.event_log import read_event_log
from ..files.model_file import change_model, restore_version, versions
from ..identity import changes, enrolment
from ..identity.listings import address_of, listed_moves
from ..identity.model import Model, read_card
from ..messages import Message
from ..messages.identity_events import IncidentUpdated, Readdressed
from ..protocol.claims import Identity, only_identity
from ..state import queries
from ..state.database import opened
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
    "versions": ("list every version that the model has had", ""),
    "restore": ("go back to one of them", " 3"),
}
_DEVICE_HELP = "a tag, or [NETWORK/]ADDRESS"
Change = Callable[[Model], Model]


def add_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, (purpose, example) in _ACTIONS.items():
        action = actions.add_parser(
            name, help=purpose, epilog=common.examples(f"rff devices {name} site.onnx{example}")
        )
        action.add_argument("model", type=Path, metavar="ONNX")
        if name in ("remove", "mobile", "fixed"):
            action.add_argument("devices", nargs="+", metavar="DEVICE", help=_DEVICE_HELP)
        if name in ("add", "replace"):
            action.add_argument(
                "devices", type=common.words, metavar="DEVICE[,...]", help=_DEVICE_HELP
            )
        if name == "list":
            action.add_argument("devices", nargs="*", metavar="DEVICE", help=_DEVICE_HELP)
        if name == "restore":
            action.add_argument("version", type=common.count)
        if name in ("add", "replace", "season", "readdress"):
            action.add_argument("inputs", nargs="*", metavar="INPUT", help="recordings or datasets")
            add_source_options(action)
            action.add_argument(
                "--state",
                type=Path,
                metavar="DIR",
                help="take the bursts that this monitor has heard",
            )
        if name == "import":
            action.add_argument("csv", type=Path, metavar="CSV")
            action.add_argument(
                "--retag", action="store_true", help="the addresses are right, and the tags wrong"
            )


def _heard(options: argparse.Namespace) -> enrolment.Candidates:
    candidates = enrolment.Candidates()
    if not options.state:
        gather(options, candidates.add)
        return candidates
    with opened(options.state) as database:
        # Under an open incident, only what came since is the new radio's.
        active = queries.incidents(database, queries.INCIDENT_STATES[:2])
        since_s = {
            i["device"]: i["alert"]["since"]
            for i in active
            if "witnesses" in i["alert"] and i["device"]
        }
        for key in (device["device"] for device in queries.devices(database)):
            candidates.add(queries.bursts(database, key, since_s.get(key, -math.inf), most=200))
    return candidates


def _enrolled(options: argparse.Namespace, model: Model) -> list[Identity]:
    card = model.card
    addresses = (address_of(text, card) for text in options.devices)
    return list(
        dict.fromkeys(only_identity(a, card.identities, "is not enrolled") for a in addresses)
    )


def _enrol_some(options: argparse.Namespace) -> Change:
    card = read_card(options.model)
    addresses = [address_of(text, card) for text in options.devices]
    heard = _heard(options)
    bursts, absence = heard.bursts(), f"sent fewer than {enrolment.FEWEST_BURSTS} usable bursts"
    identities = [only_identity(address, list(bursts), absence) for address in addresses]

    def change(model: Model) -> Model:
        for identity in identities:
            if (identity in model.index) != (options.action == "replace"):
                raise RffError(
                    f"{identity} is enrolled already; use replace"
                    if identity in model.index
                    else f"{identity} is not enrolled; use add"
                )
        chosen = {identity: bursts[identity] for identity in identities}
        return changes.with_devices(model, chosen, heard.simulated, options.action)

    return change


def _remove(options: argparse.Namespace) -> Change:
    return lambda model: changes.without_devices(model, _enrolled(options, model))


def _set_mobility(options: argparse.Namespace) -> Change:
    def change(model: Model) -> Model:
        identities = _enrolled(options, model)
        for identity in identities:
            model.card.devices[model.index[identity]].mobile = options.action == "mobile"
        enrolment.record(model.card, options.action, identities)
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
    "add": _enrol_some,
    "replace": _enrol_some,
    "remove": _remove,
    "import": _import,
    "season": _season,
    "readdress": _readdress,
    "mobile": _set_mobility,
    "fixed": _set_mobility,
}


def _change_line(change: dict[str, str]) -> tuple[str, str, str]:
    return change["time"], change["action"], words.some(change["devices"].split(), 4)


def _list(options: argparse.Namespace) -> None:
    model = Model.load(options.model)
    card, chosen = model.card, _enrolled(options, model)
    print(device_table([card.devices[model.index[i]] for i in chosen] or card.devices), end="\n\n")
    names = set(map(str, chosen))
    history = [c for c in card.history if not names or names.intersection(c["devices"].split())]
    print(words.table(("when", "change", "devices"), map(_change_line, history)))


def _list_versions(path: Path) -> None:
    if not (kept := versions(path)):
        Model.load(path)
        raise RffError(f"{path} has not been changed since it was copied here")
    current, rows = path.read_bytes() if path.exists() else b"", []
    for number, file in kept.items():
        try:
            card = read_card(file)
            last = _change_line(card.history[-1]) if card.history else ("", "", "")
            row = str(len(card.devices)), *last
        except RffError:
            row = "", "", "damaged", ""
        is_current = file.stat().st_size == len(current) and file.read_bytes() == current
        rows.append((number, *row, "in use" * is_current))
    print(words.table(("version", "devices", "when", "last change", "of", ""), rows))


def run(options: argparse.Namespace) -> None:
    if options.action == "list":
        _list(options)
    elif options.action == "versions":
        _list_versions(options.model)
    elif options.action == "restore":
        model = restore_version(options.model, options.version)
        print(f"{options.model} is version {options.version} again: {len(model.index)} devices")
    else:
        before = {device.key: device for device in read_card(options.model).devices}
        model, earlier, _ = change_model(options.model, _CHANGES[options.action](options))
        if changed := [d for d in model.card.devices if d != before.get(d.key)]:
            print(device_table(changed))
        print(
            f"{options.model}: {len(model.index)} devices; to undo: "
            f"rff devices restore {options.model} {earlier}"
        )
