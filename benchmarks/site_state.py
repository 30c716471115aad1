"""What the site's state costs the monitor, and how fast the console is on a large old site."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rig
import speed

from gnuradio.rff.console.app import make_app
from gnuradio.rff.state import accounts
from gnuradio.rff.state.actions import Deed
from gnuradio.rff.state.database import opened

_DEVICES, _DAYS = 5000, 90
# Each row of the demo's site, again for more devices and for earlier days.
_GROW = f"""
CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i <
    {_DEVICES}) SELECT i FROM n;
CREATE TEMP TABLE one AS SELECT * FROM devices WHERE enrolled ORDER BY frames DESC LIMIT 1;
CREATE TEMP TABLE new AS SELECT i, printf('1229/0x%04x', 256 + i) AS key, device AS model FROM n,
    one WHERE i < {_DEVICES} - (SELECT count(*) FROM devices);
CREATE TEMP TABLE now AS SELECT max(start) AS hour, max(start) / 86400 * 86400 AS day FROM
    history;
INSERT INTO devices SELECT key, 1229, substr(key, 6), 'FT-' || i, 1, protocol, first_heard -
    {_DAYS} * 86400, last_heard, frames, snr_db FROM new, one;
INSERT INTO enrolment SELECT key, json FROM new JOIN enrolment ON device = model;
INSERT INTO channels SELECT key, channel, frames, level_dbfs FROM new JOIN channels ON device =
    model;
INSERT INTO bursts SELECT key, time, receiver, channel, snr_db, cfo_hz, level_dbfs,
    tilt_db_per_mhz, score, verdict, flags, psdu, terms, 0 FROM new JOIN bursts ON device = model;
INSERT INTO history SELECT 3600, hour - 3600 * n.i, key, 60, 59, 0, 120, 1300, 60 FROM now, n
    CROSS JOIN new WHERE n.i < 14 * 24;
INSERT INTO history SELECT 86400, day - 86400 * n.i, key, 1440, 1430, 1, 2900, 31000, 1400 FROM
    now, n CROSS JOIN new WHERE n.i < {_DAYS};
INSERT INTO links SELECT day - 86400 * n.i, key, printf('1229/0x%04x', 256 + new.i / 4), 1440,
    700, 690 FROM now, n CROSS JOIN new WHERE n.i < {_DAYS};
INSERT OR IGNORE INTO band SELECT hour - 3600 * i, receiver, channel, listened_s, noise_sum,
    busy_s, frames, air_s FROM now JOIN band ON start = hour, n WHERE i < {_DAYS} * 24;
INSERT OR IGNORE INTO listening SELECT hour - 3600 * i, receiver, 3600 FROM now JOIN listening ON
    start = hour, n WHERE i < {_DAYS} * 24;
INSERT INTO incidents SELECT 'old' || i, kind, severity, 'closed', opened - 3800 * i, opened -
    3800 * i, opened - 3700 * i, key, network, source, tag, receiver, message, NULL, 'unknown',
    NULL, alert FROM new, (SELECT * FROM incidents ORDER BY opened DESC LIMIT 1) WHERE i < 2000;
"""


def _cpu_s(*options: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, rig.SCRIPT, *map(str, options)], check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cost() -> None:
    recording, model = speed.scene("plant")
    live = recording, "--model", model, "--paced", "--repeat", "--view=none", "--duration=10"
    with tempfile.TemporaryDirectory() as folder:
        runs = [(_cpu_s(*live, "--no-state"), _cpu_s(*live, "--state", folder)) for _ in range(2)]
    without_s, with_s = map(min, zip(*runs, strict=True))
    print(f"10 s of the plant: {without_s:.2f} s of CPU; {with_s / without_s - 1:+.1%} with state")


def pages(state: Path) -> None:
    with opened(state) as database:
        database.executescript(f"BEGIN; {_GROW} COMMIT;")
        accounts.set_user(database, "bench", "viewer", "a long password", Deed("bench"))
        (incident,) = database.execute("SELECT id FROM incidents ORDER BY opened DESC").fetchone()
    client = make_app(state).test_client()
    client.post("/login", data={"name": "bench", "password": "a long password"})
    since = time.strftime("%Y-%m-%d", time.gmtime(time.time() - _DAYS * 86400))
    for path in (
        "/", "/incidents", "/incidents?state=all", f"/incidents/{incident}", "/devices",
        "/devices?q=FT-49", "/devices/1229/0x0400", "/network", "/band", "/enrolment", "/report",
        f"/report?from={since}", "/api/devices",
    ):  # fmt: skip
        began_s = time.perf_counter()
        status = client.get(path).status_code
        print(f"{path:32} {time.perf_counter() - began_s:5.2f} s", "" if status == 200 else status)


def make_demo(folder: Path) -> None:
    command = [sys.executable, str(rig.ROOT / "gr-rff" / "rff"), "demo", "--console"]
    with subprocess.Popen(
        [*command, "--keep", str(folder), "--listen=127.0.0.1:0"], stdout=subprocess.PIPE
    ) as demo:
        assert demo.stdout
        next(line for line in demo.stdout if b"/enter/" in line)
        demo.terminate()


if __name__ == "__main__":
    print(rig.machine())
    if "pages" not in sys.argv:
        cost()
    if "cost" not in sys.argv:
        with tempfile.TemporaryDirectory() as kept:
            make_demo(Path(kept))
            pages(next(Path(kept).rglob("site.db")).parent)
