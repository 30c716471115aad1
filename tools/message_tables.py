"""Writes docs/messages.md from the declarations in gnuradio.rff.messages.

python tools/message_tables.py > docs/messages.md, or `make format`.
"""

import inspect
from collections.abc import Iterator
from typing import Any

from gnuradio.rff.messages import Alert, Burst, Event, Frame, Spec, Spectrum, Status, Summary, specs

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


if __name__ == "__main__":
    print(page(), end="")
