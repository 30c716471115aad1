"""Events in plain words."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timezone

from ..errors import printable
from ..phy import Message

_EARLIEST_DATE_S = 1e8


def clock(time_s: float) -> str:
    """UTC, or seconds from the start for a recording that has no date."""
    if time_s < _EARLIEST_DATE_S:
        return f"{time_s:.3f} s"
    return datetime.fromtimestamp(time_s, timezone.utc).isoformat(" ", "milliseconds")[:-6] + "Z"


def device(subject: Message) -> str:
    name = subject["source"]
    if subject.get("tag"):
        name = f"{subject['tag']} ({name})"
    return name if subject["network"] is None else f"{name} on network {subject['network']}"


def channel_list(channels: list[int]) -> str:
    """Such as 11-14, 20."""
    firsts = [c for c in channels if c - 1 not in channels]
    lasts = [c for c in channels if c + 1 not in channels]
    runs = zip(firsts, lasts, strict=True)
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in runs) or "none"


def _differences(event: Message) -> str:
    return ", ".join(
        f"{name} ({sigma:g} sigma)" for name, sigma in (event["differs"] or {}).items()
    )


def _mismatch(event: Message) -> str:
    parts = [
        f"{event['mismatches']} bursts since {clock(event['since'])} are not from {device(event)}"
    ]
    if event["differs"]:
        parts.append(f"they differ in {_differences(event)}")
    heard = "is still heard" if event["genuine_still_heard"] else "was not heard between them"
    parts.append(f"the genuine radio {heard}")
    if event["resembles"]:
        parts.append(f"the sender resembles {device(event['resembles'])}")
    if "evidence" in event:
        parts.append(f"evidence: {event['evidence'] or 'not kept, its folder is at the limit'}")
    return "; ".join(parts)


_SENTENCES: dict[str, Callable[[Message], str]] = {
    "identity_mismatch": _mismatch,
    "incident_closed": lambda e: f"{device(e)}, after {e['mismatches']} mismatches ({e['reason']})",
    "known_radio_new_address": lambda e: (
        f"{device(e)} is not enrolled, but its radio is that of {device(e['resembles'])}"
    ),
    "unverifiable": lambda e: f"most bursts from {device(e)} get no verdict ({e['reason']})",
    "drifted": lambda e: (
        f"most bursts from {device(e)} mismatch, but by no more than weather might explain; "
        f"check that its radio was not swapped, then enrol it again"
    ),
    "receiver_changed": lambda e: (
        f"all devices have shifted alike at receiver {e['receiver']}, in {_differences(e)}; "
        f"enrol again"
    ),
    "not_listening": lambda e: f"nothing from receiver {e['receiver']} for {e['silent_s']:g} s",
    "listening_again": lambda e: f"receiver {e['receiver']} is back",
    "samples_missing": lambda e: (
        f"receiver {e['receiver']} delivers only {e['coverage']:.0%} of its samples"
    ),
    "health": lambda e: f"receiver {e['receiver']}: {e['advice'] or 'frames arrive again'}",
    "model_reloaded": lambda e: f"the model now holds {e['devices']} devices",
    "model_unusable": lambda e: f"{e['reason']}; the earlier model stays in use",
    "record_limit": lambda e: f"{e['dataset']} has reached its size limit; recording has stopped",
}


def sentence(event: Message) -> str:
    """An alert or a notice, on one line."""
    return printable(_SENTENCES[event["kind"]](event))


def line(event: Message) -> str:
    return f"{clock(event['time'])}  {event['kind']}: {sentence(event)}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, less those that are empty throughout."""
    cells = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    columns = [column for column in zip(*cells, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    padded = [
        [cell.ljust(width) for cell in column]
        for column, width in zip(columns, widths, strict=True)
    ]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def some(names: Sequence[object], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
