"""rff report"""

import argparse
import tempfile
from pathlib import Path

from ..atomic import write_atomically
from ..console.report import as_file
from ..errors import RffError
from ..files.event_log import is_event_log, read_event_log, with_rotated
from ..service.config import MonitorConfig
from ..service.monitor import Monitor
from ..state.database import DATABASE_FILE, opened, transaction
from ..state.from_logs import LogReader
from ..state.period import parse_time, period
from . import common, site
from .sources import add_recording_options, configured

EXAMPLES = (
    "rff report --state /var/lib/rff --from 2027-01-01 --to 2027-01-31 -o january.html",
    "rff report events.jsonl -o site.html",
    "rff report tuesday.sigmf-meta --model site.onnx -o site.html",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="*", type=Path, metavar="INPUT", help="event logs or recordings")
    site.add_state_option(parser)
    add("--from", dest="begin", metavar="DATE", help="in UTC; default: the first frame")
    add("--to", dest="end", metavar="DATE", help="the last day; default: the latest signal")
    add("-o", "--output", type=Path, default=Path("report.html"), metavar="HTML")
    group = parser.add_argument_group("for recordings")
    group.add_argument("--model", metavar="ONNX")
    add_recording_options(group)


def _fill(options: argparse.Namespace, state: Path) -> None:
    logs = [path for path in options.inputs if not options.sample_format and is_event_log(path)]
    if logs and options.model:
        raise RffError("an event log has its verdicts already; --model is for a recording")
    if logs and len(logs) < len(options.inputs):
        raise RffError("give event logs or recordings, not both")
    if not logs:
        for path in options.inputs:
            settings = vars(options) | {
                "recording": path,
                "state": state,
                "evidence_limit_gb": 1e-9,
            }
            Monitor(configured(MonitorConfig, settings)).run()
        return
    with opened(state, create=True) as database, transaction(database):
        reader = LogReader(database)
        for path in with_rotated(logs):
            read_event_log(path, reader.add)
        reader.finish()


def run(options: argparse.Namespace) -> None:
    common.check_output(options.output, ".html")
    begin_s = parse_time(options.begin) if options.begin else None
    end_s = parse_time(options.end, is_end=True) if options.end else None
    if len(options.inputs) == 1 and (options.inputs[0] / DATABASE_FILE).exists():
        options.state, options.inputs = options.inputs[0], []
    with tempfile.TemporaryDirectory(prefix="rff-") as scratch:
        if options.inputs:
            _fill(options, Path(scratch))
        with opened(Path(scratch) if options.inputs else options.state) as database:
            names = ", ".join(path.name for path in options.inputs)
            page = as_file(database, period(database, begin_s, end_s), names)
    write_atomically(options.output, page)
    print(options.output)
