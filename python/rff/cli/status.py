"""rff status"""

import argparse
import json

from .. import words
from ..errors import printable
from ..link.health import ADVICE
from ..state import queries
from ..state.database import opened
from .incidents import incident_table
from .site import add_state_option

EXAMPLES = ("rff status --state /var/lib/rff", "rff status --json")


def add_options(parser: argparse.ArgumentParser) -> None:
    add_state_option(parser)
    parser.add_argument("--json", action="store_true")


def run(options: argparse.Namespace) -> None:
    with opened(options.state) as database:
        site = queries.status(database, options.state)
        active = queries.incidents(database, queries.INCIDENT_STATES[:2], 20)
    if options.json:
        print(json.dumps(site))
        return
    latest = f"; its last signal is from {words.clock(site['time'])}" if site["time"] else ""
    lines = [
        f"the monitor is {site['monitor']}{latest}" + " (simulated radios)" * site["simulated"]
    ]
    for receiver in site["receivers"]:
        state = "listening" if receiver["listening"] else "NOT listening"
        advice = ADVICE.get(receiver["health"])
        lines.append(f"receiver {receiver['name']}: {state}" + (f"; {advice}" if advice else ""))
    lines.append(
        "{heard} of {enrolled} enrolled devices were heard in its last 24 hours, and {unenrolled} "
        "other addresses".format(**site["devices"])
    )
    lines += [
        f"maintenance until {words.clock(w['ends'])}: {w['reason']}" for w in site["maintenance"]
    ]
    lines.append(
        "incidents: " + ", ".join(f"{n} {state}" for state, n in site["incidents"].items())
    )
    print(*map(printable, lines), *[incident_table(active)] * bool(active), sep="\n")
