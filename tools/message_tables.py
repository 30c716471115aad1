"""Writes docs/messages.md and docs/runbook.md from gnuradio.rff.messages. `make format` runs it."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gnuradio.rff.messages import Alert, Burst, Event, Frame, Spec, Spectrum, Status, Summary, specs
from gnuradio.rff.messages.runbook import RUNBOOK

_RUNBOOK_INTRODUCTION = """# Runbook

<!-- Written by tools/message_tables.py from python/rff/messages/. Edit those, not this. -->

What each alert means, how to check it and what to do. The console and `rff incidents show` give
the same beside each incident. To accept, enrol or retire is `rff incidents accept`, or the button
on the [incident's page](site.md#incidents)."""
_INTRODUCTION = """# Messages

<!-- Written by tools/message_tables.py from python/rff/messages/. Edit those, not this. -->

These are the keys of the [PDUs](blocks.md#pdus) between blocks, the fields of the
[JSON events](formats.md#events), and the attributes of the classes in `gnuradio.rff.messages`.
The key `event` says which of them a message is."""


def _own_specs(cls: Any) -> dict[str, Spec]:
    inherited = specs(cls.__base__)
    return {name: spec for name, spec in specs(cls).items() if name not in inherited}


def _section(
    title: str, cls: Any, fields: dict[str, Spec], is_frame: bool = False
) -> Iterator[str]:
    yield f"\n{title}\n\n{inspect.cleandoc(cls.__doc__)}"
    if not fields:
        return
    yield "\n| Key | Meaning |" + " In a frame's JSON |" * is_frame
    yield "|---|---|" + "---|" * is_frame
    for name, spec in fields.items():
        shown = {"never": "", "features": "with `--features`"}.get(spec.json, spec.json)
        yield f"| `{name}` | {spec.meaning} |" + f" {shown} |" * is_frame


def page() -> str:
    lines = [_INTRODUCTION]
    for cls in Burst, Frame, Spectrum, Summary, Status:
        lines += _section(f"## `{cls.event}`", cls, _own_specs(cls), cls in (Burst, Frame))
    lines += _section("## `alert` and `notice`", Event, specs(Alert))
    for kind, known in Event.kinds.items():
        own = {name: spec for name, spec in specs(known).items() if name not in specs(Alert)}
        title = f"### `{kind}`\n\n{known.event.capitalize()}, of severity {known.severity}."
        lines += _section(title, known, own)
    return "\n".join(lines) + "\n"


def runbook() -> str:
    lines = [_RUNBOOK_INTRODUCTION]
    for kind, entry in RUNBOOK.items():
        lines += [
            f"\n## `{kind}`\n\n**{entry.title}** ({Event.kinds[kind].severity}). {entry.meaning}\n",
            f"- **Check:** {entry.check}\n- **Then:** {entry.remedy}",
        ]
    return "\n".join(lines) + "\n"


PAGES = {"messages.md": page, "runbook.md": runbook}

if __name__ == "__main__":
    for name, text in PAGES.items():
        (Path(__file__).parents[1] / "docs" / name).write_text(text())
