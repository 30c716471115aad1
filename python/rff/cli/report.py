"""rff report"""

import argparse
import json
import sys
from pathlib import Path

from ..errors import RffError
from ..files.recording import SIGMF_DATATYPES
from ..outputs.site_report import SiteReport
from ..progress import progress
from . import common, monitor

EXAMPLES = (
    "rff report events.jsonl -o site.html",
    "rff report tuesday.sigmf-meta --model site.onnx -o site.html",
)
_MONITOR_OPTIONS = ("model", "format", "sample-rate", "center-freq")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="an event log, or a recording")
    add("-o", "--output", type=Path, default=Path("report.html"), metavar="HTML")
    add = parser.add_argument_group("for a recording").add_argument
    add("--model", metavar="ONNX")
    add("--format", choices=SIGMF_DATATYPES)
    add("--sample-rate", metavar="HZ")
    add("--center-freq", metavar="HZ")


def _read_log(path: Path, report: SiteReport) -> None:
    damaged = []
    with path.open(encoding="utf-8-sig", errors="replace") as log:
        for number, line in enumerate(progress(log, "reading"), 1):
            try:
                report.write([json.loads(line)] if line.strip() else [])
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
                damaged.append(number)
    if damaged and len(damaged) >= report.event_count:
        raise RffError(
            f"{path}: line {damaged[0]} is not an event; give a --jsonl log, or a recording and "
            f"its --format"
        )
    if damaged:
        print(
            f"{path}: {len(damaged)} damaged lines were skipped, from line {damaged[0]}",
            file=sys.stderr,
        )


def run(options: argparse.Namespace) -> None:
    common.check_output(options.output, ".html")
    report = SiteReport()
    if options.input.is_file() and ".sigmf" not in options.input.name and not options.format:
        if options.model:
            raise RffError("an event log has its verdicts already; --model is for a recording")
        _read_log(options.input, report)
    else:
        values = {name: getattr(options, name.replace("-", "_")) for name in _MONITOR_OPTIONS}
        arguments = [f"--{name}={value}" for name, value in values.items() if value]
        monitor.monitor(
            monitor.parse_options([*arguments, "--view=none", "--", str(options.input)]), [report]
        )
    report.save(options.output, options.input.name)
    print(options.output)
