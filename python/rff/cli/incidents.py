"""rff incidents"""

import argparse
import json
from collections.abc import Sequence

from .. import words
from ..errors import printable
from ..messages.runbook import entry_for
from ..state import actions, queries
from ..state.database import Database, opened
from . import site

EXAMPLES = (
    "rff incidents list --state /var/lib/rff",
    "rff incidents ack 3f9c",
    "rff incidents note 3f9c 'called the control room'",
    "rff incidents accept 3f9c 'radio replaced under work order 4471'",
    "rff incidents close 3f9c --verdict false_alarm",
)
_DEEDS = {
    "ack": ("say that somebody is on it", "acknowledged"),
    "note": ("add a note", "noted"),
    "close": ("close it, with a verdict", "closed"),
    "accept": ("change the model: a replacement, move, new address or new device", "accepted"),
    "undo": ("take an acceptance back", "no longer accepted"),
}


def add_options(parser: argparse.ArgumentParser) -> None:
    choices = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    listing = site.add_action(choices, "list", "those that need a person first", has_json=True)
    listing.add_argument("--active", action="store_true", help="leave out closed ones")
    site.add_action(choices, "show", "one, with its timeline", has_json=True).add_argument("id")
    for name, (purpose, _) in _DEEDS.items():
        action = site.add_action(choices, name, purpose)
        action.add_argument("id", help="or its first characters")
        action.add_argument("text", nargs="*", help="the note, or the reason")
        if name == "close":
            action.add_argument("--verdict", choices=actions.VERDICTS, default="unknown")


def incident_table(incidents: Sequence[queries.Row]) -> str:
    rows = (
        (
            i["id"], i["state"], i["severity"], i["kind"], words.clock(i["opened"]),
            i["tag"] or "", i["device"] or i["receiver"] or "", i["verdict"] or i["reason"] or "",
        )
        for i in incidents
    )  # fmt: skip
    return words.table(("id", "state", "severity", "kind", "opened", "tag", "of", "outcome"), rows)


def _show(found: queries.Row) -> None:
    entry = entry_for(found["kind"])
    steps = [
        (words.clock(step["time"]), step["who"] or "", step["action"], step["text"])
        for step in found["timeline"]
    ]
    print(incident_table([found]), printable(found["message"]), sep="\n\n", end="\n\n")
    if entry.check:
        print(f"Check: {entry.check}\nThen: {entry.remedy}\n")
    print(words.table(("when", "who", "what", ""), steps))


def _act(database: Database, options: argparse.Namespace) -> None:
    deed = site.deed(" ".join(options.text))
    if options.action == "ack":
        actions.acknowledge(database, options.id, deed)
    elif options.action == "note":
        actions.add_note(database, options.id, deed)
    elif options.action == "close":
        actions.close(database, options.id, options.verdict, deed)
    else:
        from ..service import acceptance  # it loads ONNX Runtime and scikit-learn

        getattr(acceptance, options.action)(database, options.state, options.id, deed)
    print(f"{actions.find_incident(database, options.id)['id']} is {_DEEDS[options.action][1]}")


def run(options: argparse.Namespace) -> None:
    with opened(options.state) as database:
        if options.action == "list":
            found = queries.incidents(database, queries.INCIDENT_STATES[: 3 - options.active])
            print(json.dumps(found) if options.json else incident_table(found) or "no incidents")
        elif options.action != "show":
            _act(database, options)
        elif options.json:
            print(json.dumps(queries.incident(database, options.id)))
        else:
            _show(queries.incident(database, options.id))
