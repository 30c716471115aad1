"""rff report"""

import argparse
import logging
from pathlib import Path

from ..errors import RffError
from ..messages.json_form import from_json
from ..outputs.site_report import SiteReport
from ..progress import progress
from ..service.config import MonitorConfig
from ..service.monitor import Monitor
from . import common
from .sources import add_recording_options, configured

EXAMPLES = (
    "rff report events.jsonl -o site.html",
    "rff report tuesday.sigmf-meta --model site.onnx -o site.html",
)
_log = logging.getLogger(__name__)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="an event log, or a recording")
    add("-o", "--output", type=Path, default=Path("report.html"), metavar="HTML")
    group = parser.add_argument_group("for a recording")
    group.add_argument("--model", metavar="ONNX")
    add_recording_options(group)


def _read_log(path: Path, report: SiteReport) -> None:
    damaged = []
    with path.open(encoding="utf-8-sig", errors="replace") as log:
        for number, line in enumerate(progress(log, "reading"), 1):
            try:
                if line.strip():
                    report.add(from_json(line))
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
                damaged.append(number)
    if damaged and len(damaged) >= report.event_count:
        raise RffError(
            f"{path}: line {damaged[0]} is not an event; give a --jsonl log, or a recording and "
            f"its --format"
        )
    if damaged:
        _log.warning(
            "%s: %d damaged lines were skipped, from line %d", path, len(damaged), damaged[0]
        )


def run(options: argparse.Namespace) -> None:
    common.check_output(options.output, ".html")
    report = SiteReport()
    if options.input.is_file() and ".sigmf" not in options.input.name and not options.sample_format:
        if options.model:
            raise RffError("an event log has its verdicts already; --model is for a recording")
        _read_log(options.input, report)
    else:
        config = configured(MonitorConfig, vars(options) | {"recording": options.input})
        Monitor(config, [report]).run()
    report.save(options.output, options.input.name)
    print(options.output)
