"""rff maintenance"""

import argparse
import json
import time

from .. import words
from ..state import actions, queries
from ..state.database import HOUR_S, opened
from ..state.period import parse_time
from . import common, site

EXAMPLES = (
    "rff maintenance add 'new battery' --devices PT-101 --hours 2",
    "rff maintenance add turnaround --from 2027-05-03T06:00 --hours 96",
    "rff maintenance end 1",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    choices = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    site.add_action(choices, "list", "planned and past", has_json=True)
    add = site.add_action(choices, "add", "declare some").add_argument
    add("reason")
    add("--devices", type=common.words, default=[], help="tags or addresses; default: all")
    add("--from", dest="begins", metavar="TIME", help="in UTC; default: now")
    add("--hours", type=common.positive, required=True)
    site.add_action(choices, "end", "end or cancel it").add_argument("id", type=common.count)


def run(options: argparse.Namespace) -> None:
    with opened(options.state) as database:
        if options.action == "add":
            begins_s = parse_time(options.begins) if options.begins else time.time()
            length_s, deed = options.hours * HOUR_S, site.deed(options.reason)
            actions.declare_maintenance(database, begins_s, length_s, options.devices, deed)
        elif options.action == "end":
            actions.end_maintenance(database, options.id, site.deed())
        windows = queries.maintenance(database)
    rows = [
        (w["id"], *map(words.clock, (w["begins"], w["ends"])), words.some(w["devices"]) or "all",
         w["who"], w["reason"])
        for w in windows
    ]  # fmt: skip
    table = words.table(("id", "from", "until", "devices", "by", "why"), rows) or "no maintenance"
    print(json.dumps(windows) if getattr(options, "json", False) else table)
