"""Times, devices, lists and tables as text for people."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timezone

from .errors import printable

_EARLIEST_DATE_S = 1e8


def is_date(time_s: float) -> bool:
    """False for the times of an undated recording, which count from its start."""
    return time_s >= _EARLIEST_DATE_S


def clock(time_s: float) -> str:
    """UTC, or seconds from the start for a recording that has no date."""
    if not is_date(time_s):
        return f"{time_s:.3f} s"
    return datetime.fromtimestamp(time_s, timezone.utc).isoformat(" ", "milliseconds")[:-6] + "Z"


def duration(span_s: float) -> str:
    """Such as 40 s, 12 min, 3.5 h or 7 days."""
    for unit, size_s, least in ("days", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5):
        if span_s >= least * size_s:
            return f"{round(span_s / size_s, span_s < 10 * size_s):g} {unit}"
    return f"{span_s:.2g} s"


def device(network: int | None, source: str | None, tag: str | None = None) -> str:
    name = f"{tag} ({source})" if tag else str(source)
    return name if network is None else f"{name} on network {network}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def channel_list(channels: list[int]) -> str:
    """Such as 11-14, 20."""
    firsts = [c for c in channels if c - 1 not in channels]
    lasts = [c for c in channels if c + 1 not in channels]
    runs = zip(firsts, lasts, strict=True)
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in runs) or "none"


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
