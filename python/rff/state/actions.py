"""What people do to incidents. Each deed goes into the journal, where the monitor finds it."""

import json
import re
import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import RffError
from ..protocol.claims import parse_pattern
from .database import DAY_S, Database, get_meta, transaction

VERDICTS = ("attack", "false_alarm", "planned_change", "fault", "unknown")
MOST_TEXT = 10_000
_LONGEST_MAINTENANCE_S = 92 * DAY_S


class Missing(RffError):
    """There is no such incident or device."""


class Deed(NamedTuple):
    who: str
    reason: str = ""


def log_deed(
    database: Database, deed: Deed, action: str, incident: str | None = None, **details: object
) -> None:
    if len(deed.reason) > MOST_TEXT:
        raise RffError(f"a note may have up to {MOST_TEXT} characters")
    database.execute(
        "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        (time.time(), deed.who, action, incident, deed.reason.strip(), json.dumps(details)),
    )


def find_incident(database: Database, text: str) -> sqlite3.Row:
    """By its id, or the first four or more characters of that."""
    text = text.strip()
    found = database.execute("SELECT * FROM incidents WHERE id = ?", (text,)).fetchall()
    if not found and re.fullmatch("[0-9a-fA-F]{4,}", text):
        found = database.execute(
            "SELECT * FROM incidents WHERE id LIKE ?", (f"{text}%",)
        ).fetchall()
    if len(found) != 1:
        raise Missing(f"{len(found) or 'no'} incident{'s' * bool(found)} with the id {text!r}")
    return found[0]


def find_device(database: Database, text: str) -> str:
    """The key of the device with this tag, or [NETWORK/]ADDRESS."""
    rows = database.execute(
        "SELECT device FROM devices WHERE tag = ?1 COLLATE NOCASE OR device = ?1", (text.strip(),)
    ).fetchall()
    if not rows and re.search("0x|[:-]", text.lower()) and re.fullmatch(r"[\w/:. -]+", text):
        try:
            network, source = parse_pattern(text)
        except RffError:
            network, source = None, ""
        rows = database.execute(
            "SELECT device FROM devices WHERE source = ?1 AND (?2 IS NULL OR network = ?2)",
            (source, network),
        ).fetchall()
    if not rows:
        raise Missing(f"no device has the tag or address {text!r}")
    if len(rows) > 1:
        raise RffError(f"{text!r} could be {rows[0][0]} or {rows[1][0]}; write one of those")
    return rows[0][0]


def still_open(database: Database, text: str) -> sqlite3.Row:
    if (incident := find_incident(database, text))["state"] == "closed":
        raise RffError(f"incident {incident['id']} is closed already")
    return incident


def acknowledge(database: Database, text: str, deed: Deed) -> None:
    with transaction(database):
        incident = still_open(database, text)["id"]
        database.execute(
            "UPDATE incidents SET state = 'acknowledged', acknowledged_by = ? WHERE id = ?",
            (deed.who, incident),
        )
        log_deed(database, deed, "acknowledge", incident)


def mark_closed(database: Database, incident: sqlite3.Row, verdict: str) -> None:
    """At the site's time, which for a recording is not today's."""
    latest_s = get_meta(database, "monitor", {}).get("time", 0)
    now_s = time.time() if abs(time.time() - latest_s) < 30 * DAY_S else latest_s
    database.execute(
        """UPDATE incidents SET verdict = ?, state = 'closed', closed = ifnull(closed, ?),
        reason = ifnull(reason, 'closed_by_person') WHERE id = ?""",
        (verdict, max(now_s, incident["updated"]), incident["id"]),
    )


def close(database: Database, text: str, verdict: str, deed: Deed) -> None:
    """One that has closed by itself can still be given a verdict."""
    if verdict not in VERDICTS:
        raise RffError(f"a verdict is one of {', '.join(VERDICTS)}")
    with transaction(database):
        incident = find_incident(database, text)
        mark_closed(database, incident, verdict)
        log_deed(database, deed, "close", incident["id"], verdict=verdict)


def add_note(database: Database, text: str, deed: Deed) -> None:
    if not deed.reason.strip():
        raise RffError("the note is empty")
    log_deed(database, deed, "note", find_incident(database, text)["id"])


def declare_maintenance(
    database: Database, begins_s: float, length_s: float, devices: Sequence[str], deed: Deed
) -> int:
    """With no `devices`, it covers the whole site."""
    if not 0 < length_s <= _LONGEST_MAINTENANCE_S:
        raise RffError(f"maintenance lasts up to {_LONGEST_MAINTENANCE_S // DAY_S} days")
    if not deed.reason.strip():
        raise RffError("say what the maintenance is for")
    with transaction(database):
        keys = [find_device(database, text) for text in devices]
        number = database.execute(
            "INSERT INTO maintenance (begins, ends, devices, who, reason) VALUES (?, ?, ?, ?, ?)",
            (begins_s, begins_s + length_s, json.dumps(keys), *deed),
        ).lastrowid
        log_deed(database, deed, "declare maintenance", maintenance=number, devices=keys)
    return int(number or 0)


def end_maintenance(database: Database, number: int, deed: Deed) -> None:
    with transaction(database):
        changed = database.execute(
            """UPDATE maintenance SET ends = ?1, begins = min(begins, ?1)
            WHERE id = ?2 AND ends > ?1""",
            (time.time(), number),
        )
        if not changed.rowcount:
            raise Missing(f"no maintenance {number} is planned or under way")
        log_deed(database, deed, "end maintenance", maintenance=number)
