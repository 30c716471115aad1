-- Format version 1. docs/formats.md describes the tables. A device is keyed as "1229/0x0005".
CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS tracks (name TEXT PRIMARY KEY, saved TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS incidents (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, severity TEXT NOT NULL, state TEXT NOT NULL,
    opened REAL NOT NULL, updated REAL NOT NULL, closed REAL,
    device TEXT, network INTEGER, source TEXT, tag TEXT, receiver TEXT, message TEXT NOT NULL,
    acknowledged_by TEXT, verdict TEXT, reason TEXT, alert TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS incidents_by_state ON incidents (state, opened);
CREATE INDEX IF NOT EXISTS incidents_by_device ON incidents (device);
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, time REAL NOT NULL, incident TEXT,
    json TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS events_by_incident ON events (incident, time);
CREATE TABLE IF NOT EXISTS journal (
    number INTEGER PRIMARY KEY, time REAL NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL,
    incident TEXT, reason TEXT NOT NULL, details TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS journal_by_incident ON journal (incident);
CREATE TABLE IF NOT EXISTS maintenance (
    id INTEGER PRIMARY KEY, begins REAL NOT NULL, ends REAL NOT NULL, devices TEXT NOT NULL,
    who TEXT NOT NULL, reason TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS devices (
    device TEXT PRIMARY KEY, network INTEGER, source TEXT NOT NULL, tag TEXT,
    enrolled INTEGER NOT NULL DEFAULT 0, protocol TEXT, first_heard REAL, last_heard REAL,
    frames INTEGER NOT NULL DEFAULT 0, snr_db REAL
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS enrolment (device TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS channels (
    device TEXT, channel INTEGER, frames INTEGER NOT NULL, level_dbfs REAL,
    PRIMARY KEY (device, channel)
) WITHOUT ROWID;
-- Keyed by time first, so that a write touches few pages.
CREATE TABLE IF NOT EXISTS history (
    span INTEGER, start INTEGER, device TEXT, frames INTEGER, matches INTEGER, mismatches INTEGER,
    score_sum REAL, snr_sum REAL, ppm_sum REAL,
    PRIMARY KEY (span, start, device)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS bursts (
    device TEXT NOT NULL, time REAL NOT NULL, receiver TEXT NOT NULL, channel INTEGER NOT NULL,
    snr_db REAL, cfo_hz REAL, level_dbfs REAL, tilt_db_per_mhz REAL, score REAL, verdict TEXT,
    flags INTEGER NOT NULL, psdu BLOB NOT NULL, terms BLOB, pinned INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX IF NOT EXISTS bursts_by_device ON bursts (device, time, receiver);
CREATE TABLE IF NOT EXISTS links (
    start INTEGER, sender TEXT, listener TEXT, frames INTEGER, asking INTEGER, answered INTEGER,
    PRIMARY KEY (start, sender, listener)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS band (
    start INTEGER, receiver TEXT, channel INTEGER, listened_s REAL, noise_sum REAL, busy_s REAL,
    frames INTEGER, air_s REAL,
    PRIMARY KEY (start, receiver, channel)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS listening (
    start INTEGER, receiver TEXT, listened_s REAL, PRIMARY KEY (start, receiver)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS users (name TEXT PRIMARY KEY, role TEXT NOT NULL, password_hash TEXT);
CREATE TABLE IF NOT EXISTS tokens (
    digest TEXT PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, expires REAL
);
PRAGMA user_version = 1;
