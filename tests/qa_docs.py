"""The manual's commands, links and tables."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from air import Air
from gnuradio.rff.cli import common, main, monitor
from gnuradio.rff.link.hub import COUNTERS
from gnuradio.rff.messages import from_fields
from gnuradio.rff.phy import IMPAIRMENT_NAMES
from helpers import ROOT, receive

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "models" / "README.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def assert_parses(line):
    program, *arguments = shlex.split(line.partition("|")[0], comments=True)
    if program.endswith("rff_monitor.py"):
        monitor.make_parser().parse_args(arguments)
    elif "--help" not in arguments:
        parser = common.Parser()
        import_module(f"gnuradio.rff.cli.{arguments[0]}").add_options(parser)
        parser.parse_args(arguments[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_commands_run_and_its_links_lead_somewhere(page, tmp_path):
    path = os.pathsep.join(
        [str(ROOT / "gr-rff"), str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    scripts = [["bash", "-eo", "pipefail", "-c", text] for text in blocks(page, "console")]
    for script in scripts + [[sys.executable, "-c", text] for text in blocks(page, "python")]:
        done = subprocess.run(
            script,
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, script[-1] + done.stderr
    for line in "".join(blocks(page, "sh")).splitlines():
        if re.match(r"(\S*/)?rff(_monitor.py)? ", line):
            assert_parses(line)
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([\w-]+))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or re.search(
            rf"^#+ `?{anchor.replace('-', '.')}`?$", linked.read_text(), re.I | re.M
        )


@pytest.mark.parametrize("name", main.COMMANDS)
def test_every_commands_help_has_an_example_that_parses(name, capsys):
    with pytest.raises(SystemExit):
        main.dispatch([name, "--help"])
    examples = capsys.readouterr().out.partition("example:\n")[2].splitlines()
    assert examples
    for line in examples:
        assert_parses(line)


def test_the_written_pages_follow_their_declarations():
    for name, text in runpy.run_path(ROOT / "tools" / "message_tables.py")["PAGES"].items():
        assert (ROOT / "docs" / name).read_text() == text(), "run `make format`"


def test_the_receivers_keys_counters_and_terms_are_all_declared():
    air = Air(0.003)
    air.frame(0.001, 18)
    sink = receive(air, keep_samples=True)
    assert [from_fields(dict(message)).extra for message in sink.messages] == [None, None]
    assert sink.totals.keys() <= set(COUNTERS)
    text = (ROOT / "docs" / "models.md").read_text()
    terms = {re.sub(r"_(re|im|\d+us)$", "", name) for name in IMPAIRMENT_NAMES}
    assert [term for term in terms if f"`{term}" not in text] == []
