"""Reads the site's state as plain dicts, for the console, its API and the commands."""

import json
import math
import sqlite3
import time
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ..messages import Frame
from ..messages.events import Severity
from ..protocol.claims import parse_claim, parse_pattern
from .actions import find_device, find_incident
from .database import DAY_S, EVIDENCE_FOLDER, HOUR_S, MODEL_FILE, Database, get_meta, is_monitored
from .tally import FLAGS

Row = dict[str, Any]
INCIDENT_STATES = ("open", "acknowledged", "closed")
DEVICE_GROUPS = {
    "all": "1",
    "attention": "incident NOT NULL",
    "enrolled": "enrolled",
    "unenrolled": "NOT enrolled",
    "unheard": "last_heard IS NULL",
}
_STALE_S = 15.0
_BY_SEVERITY = " ".join(f"WHEN '{name}' THEN {n}" for n, name in enumerate(get_args(Severity)))
_URGENCY = f"CASE severity {_BY_SEVERITY} END"
_DEVICES = f"""SELECT * FROM devices LEFT JOIN (
    SELECT device, id AS incident, kind, severity, min({_URGENCY}) AS urgency
    FROM incidents WHERE state IN ('open', 'acknowledged') GROUP BY device) USING (device)"""


def _rows(database: Database, query: str, *values: object) -> list[Row]:
    return list(map(dict, database.execute(query, values)))


def site_time_s(database: Database) -> float:
    """Of the latest signal."""
    return get_meta(database, "monitor", {}).get("time", time.time())


def model_path(database: Database, folder: Path) -> Path:
    return folder / get_meta(database, "monitor", {}).get("model", MODEL_FILE)


def status(database: Database, folder: Path) -> Row:
    monitor, now_s = get_meta(database, "monitor", {}), site_time_s(database)
    is_running = is_monitored(folder)
    is_fresh = is_running and time.time() - monitor.get("written", 0) < _STALE_S
    receivers = [
        r | {"listening": is_fresh and r["health"] != "no_samples"}
        for r in monitor.get("receivers", [])
    ]
    states = dict(map(tuple, database.execute("SELECT state, count(*) FROM incidents GROUP BY 1")))
    devices = database.execute(
        """SELECT total(enrolled), total(enrolled AND last_heard > ?1),
        total(NOT enrolled AND last_heard > ?1) FROM devices""",
        (now_s - DAY_S,),
    ).fetchone()
    return {
        "monitor": "running" if is_fresh else "unresponsive" if is_running else "stopped",
        "time": monitor.get("time"),
        "simulated": get_meta(database, "simulated", False),
        "receivers": receivers,
        "incidents": {state: states.get(state, 0) for state in INCIDENT_STATES},
        "devices": dict(zip(("enrolled", "heard", "unenrolled"), map(int, devices), strict=True)),
        "maintenance": [w for w in maintenance(database) if w["begins"] <= now_s < w["ends"]],
        "counters": monitor.get("counters", {}),
    }


def _incident(row: sqlite3.Row) -> Row:
    alert = json.loads(row["alert"])
    return dict(row) | {"alert": alert, "evidence": alert.get("evidence")}


def incidents(
    database: Database,
    states: tuple[str, ...] = INCIDENT_STATES,
    limit: int = -1,
    offset: int = 0,
    device: str | None = None,
) -> list[Row]:
    """Those that need a person first, by severity; closed ones from the latest back."""
    order = f"state = 'closed', state != 'open', iif(state = 'closed', 0, {_URGENCY}), opened DESC"
    rows = database.execute(
        f"""SELECT * FROM incidents WHERE state IN (SELECT value FROM json_each(?1))
        AND (?2 IS NULL OR device = ?2) ORDER BY {order} LIMIT ?3 OFFSET ?4""",
        (json.dumps(states), device, limit, offset),
    )
    return list(map(_incident, rows))


def incident(database: Database, text: str) -> Row:
    """With its `timeline`: its events, and then what people did."""
    found = _incident(find_incident(database, text))
    rows = database.execute(
        "SELECT json FROM events WHERE incident = ? ORDER BY time DESC LIMIT 200", (found["id"],)
    )
    events = [json.loads(row[0]) for row in rows][::-1]
    timeline = [
        {"time": e["time"], "who": None, "action": e["kind"], "text": e["message"]}
        for e in events
        if e["kind"] != "person_acted" and e.get("reason") != "closed_by_person"
    ]
    timeline += [
        {"time": d["time"], "who": d["who"], "action": d["action"], "text": d["reason"]}
        | d["details"]
        for d in journal(database, found["id"])[::-1]
    ]
    return found | {"timeline": sorted(timeline, key=lambda entry: entry["time"])}


def evidence_folder(found: Row, folder: Path) -> Path | None:
    """Also where the state has been moved, or restored from a backup."""
    if not found["evidence"]:
        return None
    stated = Path(found["evidence"])
    return next((p for p in (folder / EVIDENCE_FOLDER / stated.name, stated) if p.is_dir()), None)


def journal(database: Database, incident: str | None = None, limit: int = 1000) -> list[Row]:
    condition = "incident = ?1" if incident else "?1 IS NULL"
    rows = _rows(
        database,
        f"SELECT * FROM journal WHERE {condition} ORDER BY number DESC LIMIT ?2",
        incident,
        limit,
    )
    return [row | {"details": json.loads(row["details"])} for row in rows]


def maintenance(database: Database) -> list[Row]:
    rows = _rows(database, "SELECT * FROM maintenance ORDER BY ends DESC LIMIT 100")
    return [row | {"devices": json.loads(row["devices"])} for row in rows]


def devices(
    database: Database, search: str = "", group: str = "all", limit: int = -1, offset: int = 0
) -> list[Row]:
    """With the most urgent open `incident` of each."""
    return _rows(
        database,
        f"""{_DEVICES} WHERE {DEVICE_GROUPS[group]}
        AND instr(lower(ifnull(tag, '') || ' ' || device), lower(?))
        ORDER BY urgency NULLS LAST, NOT enrolled, tag NULLS LAST, device LIMIT ? OFFSET ?""",
        *(search.strip(), limit, offset),
    )


def device(database: Database, text: str) -> Row:
    key = find_device(database, text)
    (found,) = _rows(database, f"{_DEVICES} WHERE device = ?", key)
    enrolment = database.execute("SELECT json FROM enrolment WHERE device = ?", (key,)).fetchone()
    return found | {
        "enrolment": enrolment and json.loads(enrolment[0]),
        "channels": _rows(database, "SELECT * FROM channels WHERE device = ?", key),
        "hours": history(database, key, HOUR_S, 14 * 24),
        "days": history(database, key, DAY_S, 400),
        "incidents": incidents(database, limit=50, device=key),
    }


def history(database: Database, key: str, span_s: int, count: int) -> list[Row]:
    last = int(site_time_s(database) // span_s)
    starts = json.dumps([span_s * n for n in range(last - count, last + 1)])
    return _rows(
        database,
        """SELECT start, frames, matches, mismatches, snr_sum / frames AS snr_db,
            ppm_sum / frames AS carrier_ppm, score_sum / nullif(matches + mismatches, 0) AS score
        FROM json_each(?) CROSS JOIN history ON span = ? AND start = value AND device = ?""",
        *(starts, span_s, key),
    )


def frames_by_hour(database: Database, hours: int) -> list[Row]:
    return _rows(
        database,
        """SELECT start, max(frames) AS frames FROM (SELECT start, sum(frames) AS frames FROM band
        WHERE start > ? GROUP BY start, receiver) GROUP BY start""",
        site_time_s(database) - hours * HOUR_S,
    )


def bursts(
    database: Database,
    key: str,
    since_s: float = -math.inf,
    until_s: float = math.inf,
    most: int = 1000,
) -> list[Frame]:
    """The latest that are kept of a device, in order."""
    (network, source), frames = parse_pattern(key), []
    for row in _rows(
        database,
        "SELECT * FROM bursts WHERE device = ? AND time BETWEEN ? AND ? ORDER BY time DESC LIMIT ?",
        *(key, since_s, until_s, most),
    ):
        flags, terms = row.pop("flags"), row.pop("terms")
        del row["device"], row["pinned"]
        row |= {name: bool(flags >> bit & 1) for bit, name in enumerate(FLAGS)}
        if terms:
            row["impairments"], row["impairment_variance"] = np.frombuffer(terms, "<f4").reshape(
                2, -1
            )
        row |= {"network": network, "source": source, "protocol": parse_claim(row["psdu"])[0]}
        frames.append(Frame.build({name: v for name, v in row.items() if v is not None}))
    return frames[::-1]


def links(database: Database, days: int = 7) -> list[Row]:
    """`lost` is the share of frames that asked for an ACK and had none that we heard."""
    return _rows(
        database,
        """SELECT sender, listener, a.tag AS sender_tag, b.tag AS listener_tag, sums.frames,
            asking, answered, max(0, 1 - 1.0 * answered / nullif(asking, 0)) AS lost
        FROM (SELECT sender, listener, sum(frames) AS frames, sum(asking) AS asking,
            sum(answered) AS answered FROM links WHERE start > ? GROUP BY 1, 2) AS sums
        LEFT JOIN devices AS a ON a.device = sender LEFT JOIN devices AS b ON b.device = listener
        ORDER BY iif(asking >= 10, lost, 0) DESC, sums.frames DESC""",
        site_time_s(database) - days * DAY_S,
    )


def band(database: Database, hours: int, receiver: str | None = None) -> list[Row]:
    """By receiver and channel; or one receiver's by hour. `interference` is the share of the
    time that a channel is busy with anything but frames."""
    by = "receiver, channel" if receiver is None else "start, channel"
    return _rows(
        database,
        f"""SELECT {by}, sum(frames) AS frames, sum(noise_sum) / sum(listened_s) AS noise_dbfs,
            min(sum(air_s) / sum(listened_s), 1) AS use,
            max(sum(busy_s) - sum(air_s), 0) / sum(listened_s) AS interference
        FROM band WHERE start > ?1 AND (?2 IS NULL OR receiver = ?2) GROUP BY {by}""",
        *(site_time_s(database) - hours * HOUR_S, receiver),
    )
