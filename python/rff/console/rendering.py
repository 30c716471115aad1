"""The templates, and how they show times and numbers."""

import re
from datetime import datetime, timezone
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup, escape

from .. import words
from ..errors import printable
from ..link.health import ADVICE
from ..messages.runbook import entry_for
from ..phy import CHANNELS

FOLDER = Path(__file__).parent


def when(time_s: float | None) -> str:
    if time_s is None:
        return "never"
    return words.clock(time_s)[:19] if words.is_date(time_s) else words.clock(time_s)


def day(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, timezone.utc).date().isoformat()


def _number(value: float | None, digits: int = 0) -> str:
    return "-" if value is None else f"{value:,.{digits}f}"


def _with_code(text: str) -> Markup:
    """For our own sentences, which quote commands in backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _visible(value: object) -> object:
    """A direction override in a tag could otherwise turn the text around it."""
    if type(value) is not str or value.isprintable():
        return value
    return "\n".join(map(printable, value.splitlines()))


def configure(environment: Environment) -> Environment:
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.finalize = _visible
    environment.filters |= {
        "when": when,
        "day": day,
        "duration": words.duration,
        "number": _number,
        "percent": words.percent,
        "code": _with_code,
        "plain": lambda name: str(name).replace("_", " "),
        "channels": lambda mask: words.channel_list([c for c in CHANNELS if mask >> c & 1]),
    }
    environment.globals |= {"runbook": entry_for, "advice": ADVICE, "counted": words.counted}
    return environment


def standalone() -> Environment:
    return configure(Environment(loader=FileSystemLoader(FOLDER / "templates"), autoescape=True))
