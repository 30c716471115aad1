"""What happened on the site between two times, for a report."""

import json
import math
from dataclasses import dataclass
from datetime import datetime, timezone

from ..errors import RffError
from .database import DAY_S, HOUR_S, Database, get_meta
from .queries import Row


def parse_time(text: str, is_end: bool = False) -> float:
    """An ISO date or time, in UTC unless it names a zone. An end date includes its whole day."""
    try:
        when = datetime.fromisoformat(text.strip().replace("Z", "+00:00"))
    except ValueError as error:
        raise RffError(
            f"{text!r} is not a date; write it as 2027-01-31 or 2027-01-31T06:00"
        ) from error
    time_s = when.replace(tzinfo=when.tzinfo or timezone.utc).timestamp()
    return time_s + DAY_S * (is_end and len(text.strip()) <= 10)


@dataclass
class Period:
    begin_s: float
    end_s: float
    simulated: bool
    receivers: list[Row]
    days: list[Row]
    incidents: list[Row]
    devices: list[Row]
    deeds: list[Row]
    counters: dict[str, int]


def _bounds(database: Database, begin_s: float | None, end_s: float | None) -> tuple[float, float]:
    """Left open, they are those of what was heard. History comes in whole hours."""
    first_s, last_s = database.execute(
        "SELECT min(first_heard), max(last_heard) FROM devices"
    ).fetchone()
    last_s = max(last_s or 0, get_meta(database, "monitor", {}).get("time", 0))
    begin_s = (last_s if first_s is None else first_s) if begin_s is None else begin_s
    if end_s is not None and end_s <= begin_s:
        raise RffError("the report would end before it begins")
    return begin_s, max(last_s, begin_s) if end_s is None else end_s


def _device_sums(database: Database, first_s: int, end_s: int) -> dict[str, tuple]:
    """From whole days, and hours at either end. Where those are gone, whole days stand in."""
    oldest_s = database.execute(f"SELECT min(start) FROM history WHERE span = {HOUR_S}").fetchone()[
        0
    ]
    whole_from, whole_to = -(-first_s // DAY_S) * DAY_S, end_s // DAY_S * DAY_S
    if oldest_s is None or first_s < oldest_s:
        whole_from = first_s // DAY_S * DAY_S
    if oldest_s is None or whole_to < oldest_s:
        whole_to = -(-end_s // DAY_S) * DAY_S
    spans = [
        (DAY_S, whole_from, whole_to),
        (HOUR_S, first_s, whole_from),
        (HOUR_S, whole_to, end_s),
    ]
    if whole_from >= whole_to:
        spans = [(HOUR_S, first_s, end_s)]
    parts = " UNION ALL ".join(
        "SELECT device, frames, matches, mismatches, snr_sum FROM history "
        f"WHERE span = {span} AND start >= {low} AND start < {high}"
        for span, low, high in spans
    )
    rows = database.execute(
        f"""SELECT device, sum(frames), sum(matches), sum(mismatches), sum(snr_sum) / sum(frames)
        FROM ({parts}) GROUP BY device"""
    )
    return {row[0]: row[1:] for row in rows}


def period(database: Database, begin_s: float | None = None, end_s: float | None = None) -> Period:
    begin_s, end_s = _bounds(database, begin_s, end_s)
    hours = int(begin_s // HOUR_S) * HOUR_S, max(math.ceil(end_s / HOUR_S), 1) * HOUR_S

    def rows(query: str, *values: object) -> list[Row]:
        return list(map(dict, database.execute(query, values)))

    sums = _device_sums(database, *hours)
    heard_on = dict(
        map(tuple, database.execute("SELECT device, sum(1 << channel) FROM channels GROUP BY 1"))
    )
    devices = [
        device
        | dict(
            zip(
                ("frames", "matches", "mismatches", "snr_db"), found or (0, 0, 0, None), strict=True
            )
        )
        | {"channel_mask": heard_on.get(device["device"], 0)}
        for device in rows("SELECT * FROM devices ORDER BY NOT enrolled, tag NULLS LAST, device")
        if (found := sums.get(device["device"])) or device["enrolled"]
    ]
    incidents = rows(
        "SELECT * FROM incidents WHERE opened <= ? AND ifnull(closed >= ?, 1) ORDER BY opened",
        *(max(end_s, hours[1] - 1e-3), begin_s),
    )
    listening = "FROM listening WHERE start >= ? AND start < ?"
    return Period(
        begin_s,
        end_s,
        get_meta(database, "simulated", False),
        rows(f"SELECT receiver, sum(listened_s) AS listened_s {listening} GROUP BY 1", *hours),
        rows(
            f"""SELECT day, max(listened_s) AS listened_s
            FROM (SELECT start / {DAY_S} * {DAY_S} AS day,
            sum(listened_s) AS listened_s {listening} GROUP BY 1, receiver) GROUP BY 1""",
            *hours,
        ),
        [incident | {"alert": json.loads(incident["alert"])} for incident in incidents],
        devices,
        rows("SELECT * FROM journal WHERE time BETWEEN ? AND ? ORDER BY number", begin_s, end_s),
        get_meta(database, "monitor", {}).get("counters", {}),
    )
