"""What the monitor writes to the database, and what it deletes again."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from ..identity.card import Card
from ..messages import Alert, Event
from ..messages.identity_events import IncidentUpdated
from ..messages.json_form import to_json
from ..messages.site_events import MaintenanceOver
from .casebook import device_of
from .database import DAY_S, HOUR_S, Database
from .tally import KEPT_BURSTS, Sums, listener_key

HOURLY_DAYS, DAILY_DAYS, BAND_DAYS, NOTICE_DAYS, STRANGER_DAYS = 14, 1096, 92, 366, 92
MOST_STRANGERS = 10_000
_DEVICE_TABLES = ("devices", "channels", "bursts")


def add_events(database: Database, events: Iterable[Event]) -> None:
    for event in events:
        text, incident = to_json(event), event.incident
        database.execute(
            "INSERT OR IGNORE INTO events (id, time, incident, json) VALUES (?, ?, ?, ?)",
            (event.id, event.time, incident, text),
        )
        if isinstance(event, Alert) and incident == event.id:
            _open_incident(database, event, text)
        elif event.ends:
            database.execute(
                "UPDATE incidents SET state = 'closed', closed = ?1, updated = ?1, reason = ?2 "
                "WHERE id = ?3 AND state != 'closed'",
                (event.time, getattr(event, "reason", "cause_gone"), incident),
            )
        elif incident:
            _update_incident(database, event)


def _open_incident(database: Database, alert: Alert, text: str) -> None:
    device = device_of(alert)
    about = device, alert.network, alert.source, alert.tag, alert.receiver
    database.execute(
        """INSERT INTO incidents (id, kind, severity, state, opened, updated,
            device, network, source, tag, receiver, message, alert)
        VALUES (?, ?, ?, 'open', ?4, ?4, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
        (alert.id, alert.kind, alert.severity, alert.time, *about, alert.sentence, text),
    )
    database.execute("UPDATE bursts SET pinned = 1 WHERE device = ? AND NOT pinned", (device,))


def _update_incident(database: Database, event: Event) -> None:
    changes: dict[str, object] = {}
    if isinstance(event, IncidentUpdated):
        changes = {"moves": event.moves} if event.moves else {"genuine_still_heard": True}
    elif isinstance(event, MaintenanceOver):
        changes = {"maintenance": None, "severity": event.severity}
        database.execute(
            "UPDATE incidents SET severity = ?, state = 'open' WHERE id = ? AND state != 'closed'",
            (event.severity, event.incident),
        )
    database.execute(
        "UPDATE incidents SET updated = ?, alert = json_patch(alert, ?) WHERE id = ?",
        (event.time, json.dumps(changes), event.incident),
    )


def add_sums(database: Database, sums: Sums) -> None:
    hours = sums.hours.items()
    database.executemany(
        """INSERT INTO devices (device, network, source, protocol, first_heard, last_heard, frames,
            snr_db) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET frames = frames + excluded.frames,
            protocol = iif(excluded.protocol = 'ieee802154', ifnull(protocol, excluded.protocol),
                excluded.protocol),
            first_heard = min(ifnull(first_heard, 1e18), excluded.first_heard),
            last_heard = max(ifnull(last_heard, 0), excluded.last_heard),
            snr_db = 0.8 * ifnull(snr_db, excluded.snr_db) + 0.2 * excluded.snr_db""",
        [
            (key, f.network, f.source, f.protocol, f.time, h.last_s, h.frames, h.snr_sum / h.frames)
            for (key, _), h in hours
            if (f := h.first)
        ],
    )
    database.executemany(
        """INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            frames = frames + excluded.frames, matches = matches + excluded.matches,
            mismatches = mismatches + excluded.mismatches, snr_sum = snr_sum + excluded.snr_sum,
            score_sum = score_sum + excluded.score_sum, ppm_sum = ppm_sum + excluded.ppm_sum""",
        [
            (span, start - start % span, key, h.frames, h.matches, h.mismatches,
             h.score_sum, h.snr_sum, h.ppm_sum)
            for span in (HOUR_S, DAY_S)
            for (key, start), h in hours
        ],
    )  # fmt: skip
    database.executemany(
        """INSERT INTO channels VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            frames = frames + excluded.frames,
            level_dbfs = coalesce(0.75 * level_dbfs + 0.25 * excluded.level_dbfs,
                excluded.level_dbfs, level_dbfs)""",
        [(key, channel, *row) for (key, _), h in hours for channel, row in h.channels.items()],
    )
    database.executemany(
        """INSERT INTO links VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            frames = frames + excluded.frames, asking = asking + excluded.asking,
            answered = answered + excluded.answered""",
        [
            (day, sender, listener_key(network, destination), *counts)
            for (day, sender, network, destination), counts in sums.links.items()
        ],
    )
    database.executemany(
        """INSERT INTO band VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            listened_s = listened_s + excluded.listened_s, busy_s = busy_s + excluded.busy_s,
            noise_sum = noise_sum + excluded.noise_sum, frames = frames + excluded.frames,
            air_s = air_s + excluded.air_s""",
        [(*key, *row) for key, row in sums.band.items()],
    )
    database.executemany(
        """INSERT INTO listening VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET listened_s = listened_s + excluded.listened_s""",
        [(*key, span_s) for key, span_s in sums.listening.items()],
    )
    add_bursts(database, sums.bursts)


def add_bursts(database: Database, rows: Sequence[tuple]) -> None:
    database.executemany(f"INSERT OR IGNORE INTO bursts VALUES ({', '.join('?' * 14)})", rows)
    database.executemany(
        f"""DELETE FROM bursts WHERE device = ?1 AND NOT pinned AND time < (SELECT time FROM bursts
            WHERE device = ?1 ORDER BY time DESC LIMIT 1 OFFSET {KEPT_BURSTS - 1})""",
        {row[:1] for row in rows},
    )


def set_enrolled(database: Database, card: Card) -> None:
    database.execute("UPDATE devices SET enrolled = 0, tag = NULL WHERE enrolled")
    database.execute("DELETE FROM enrolment")
    for device in card.devices:
        database.execute(
            """INSERT INTO devices (device, network, source, tag, enrolled) VALUES (?, ?, ?, ?, 1)
            ON CONFLICT DO UPDATE SET tag = excluded.tag, enrolled = 1""",
            (device.key, device.network, device.source, device.tag),
        )
        facts = {
            n: getattr(device, n) for n in ("bursts", "notes", "aliases", "mobile", "threshold")
        }
        facts["protection"] = device.protection and asdict(device.protection)
        facts["levels"] = {n: [row[:2] for row in b.profile] for n, b in device.baselines.items()}
        database.execute("INSERT INTO enrolment VALUES (?, ?)", (device.key, json.dumps(facts)))
    database.execute("DELETE FROM devices WHERE NOT enrolled AND NOT frames")


def apply_retention(database: Database, time_s: float) -> None:
    """Incidents, their events and pinned bursts, the journal and uptime are never deleted."""
    now_s = min(time_s, time.time())  # a wrong clock must not age everything at once
    for table, condition, days in (
        ("history", f"span = {HOUR_S} AND start < ?", HOURLY_DAYS),
        ("history", f"span = {DAY_S} AND start < ?", DAILY_DAYS),
        ("band", "start < ?", BAND_DAYS),
        ("links", "start < ?", BAND_DAYS),
        ("events", "incident IS NULL AND time < ?", NOTICE_DAYS),
    ):
        database.execute(f"DELETE FROM {table} WHERE {condition}", (now_s - days * DAY_S,))
    strangers = database.execute(
        """SELECT device, last_heard FROM devices WHERE NOT enrolled
        AND device NOT IN (SELECT device FROM incidents WHERE device NOT NULL)
        ORDER BY frames DESC, last_heard DESC"""
    ).fetchall()
    gone = [
        (key,)
        for place, (key, heard_s) in enumerate(strangers)
        if place >= MOST_STRANGERS or (heard_s or 0) < now_s - STRANGER_DAYS * DAY_S
    ]
    for table in _DEVICE_TABLES:
        database.executemany(f"DELETE FROM {table} WHERE device = ?", gone)
    if len(strangers) > MOST_STRANGERS:  # a flood of made-up addresses
        for table, column in ("history", "device"), ("links", "sender"):
            database.execute(
                f"DELETE FROM {table} WHERE {column} NOT IN (SELECT device FROM devices)"
            )
