"""rff report"""

import argparse
from pathlib import Path

from ..errors import RffError
from ..files.event_log import read_event_log
from ..outputs.site_report import SiteReport
from ..service.config import MonitorConfig
from ..service.monitor import Monitor
from . import common
from .sources import add_recording_options, configured

EXAMPLES = (
    "rff report events.jsonl -o site.html",
    "rff report tuesday.sigmf-meta --model site.onnx -o site.html",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="an event log, or a recording")
    add("-o", "--output", type=Path, default=Path("report.html"), metavar="HTML")
    group = parser.add_argument_group("for a recording")
    group.add_argument("--model", metavar="ONNX")
    add_recording_options(group)


def run(options: argparse.Namespace) -> None:
    common.check_output(options.output, ".html")
    report = SiteReport()
    if options.input.is_file() and ".sigmf" not in options.input.name and not options.sample_format:
        if options.model:
            raise RffError("an event log has its verdicts already; --model is for a recording")
        read_event_log(options.input, report.add)
    else:
        config = configured(MonitorConfig, vars(options) | {"recording": options.input})
        Monitor(config, [report]).run()
    report.save(options.output, options.input.name)
    print(options.output)
