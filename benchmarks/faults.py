"""A seeded campaign of faults against a live monitor that is under attack.

python benchmarks/faults.py [FAULTS [SITES_AT_ONCE [FIRST_SEED]]], as root. Before each fault the
attack's incident is closed, so that a new alert is due while the fault lasts.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import rig
from fault_kinds import FAULTS
from fault_site import BAND, Site

from gnuradio.rff.errors import RffError
from gnuradio.rff.files.model_file import change_model
from gnuradio.rff.state import actions
from gnuradio.rff.state.database import opened

FAULTS_A_SITE, _PATIENCE_S, _BYTES_COMPARED = 20, 40.0, 8192
_FORGED = "0x0005"
_EQUATIONS = re.findall(
    r"^(\w+) += (\w+(?: \+ \w+)+)$", (rig.ROOT / "docs" / "formats.md").read_text(), re.M
)


def make_kit(kit: Path) -> None:
    rig.rff("simulate", "-o", kit / "clean", "--duration", 2, *BAND)
    rig.rff(
        "simulate", "-o", kit / "attack", "--duration=2.56", "--day=1", "--impostor", _FORGED, *BAND
    )
    rig.rff("enroll", kit / "clean", "-o", kit / "site.onnx")
    (kit / "soapy").mkdir()
    rig.build_library("fake_radio", kit / "soapy" / "fake.so", "-lSoapySDR")
    rig.build_library("clock_step", kit / "clock_step.so")


def _time_until_s(condition: Callable[[], object]) -> float | None:
    began_s = time.monotonic()
    while not condition():
        if time.monotonic() - began_s > _PATIENCE_S:
            return None
        time.sleep(0.1)
    return time.monotonic() - began_s


def _alerts(site: Site) -> list[dict[str, Any]]:
    kinds = "identity_mismatch", "moved", "replayed"
    # The radio plays its file in a loop, so its frames do repeat byte for byte.
    alerts = (e for e in site.at_the_soc.copy() if e["kind"] in kinds and not e.get("repeats"))
    return list({alert["id"]: alert for alert in alerts}.values())


def _hears_anew(site: Site) -> Callable[[], bool]:
    """Whether a frame that was sent from now on has reached the log."""
    began_s = time.time()

    def has_heard() -> bool:
        step = (site.folder / "verifier.step").read_bytes()
        step_s = int.from_bytes(step, "little", signed=True)
        times_s = (e["time"] - step_s for e in site.latest_events() if e["event"] == "frame")
        return any(began_s < time_s < time.time() + 0.2 for time_s in times_s)

    return has_heard


def _close_the_attack(site: Site) -> bool:
    with suppress(RffError), opened(site.state) as database:
        query = "SELECT id FROM incidents WHERE kind = 'identity_mismatch' AND closed IS NULL"
        for (incident,) in database.execute(f"{query} AND source = ?", [_FORGED]).fetchall():
            actions.close(database, incident, "attack", actions.Deed("campaign"))
            return True
    return False


def _stored(site: Site) -> Iterator[tuple[Path, int, bytes]]:
    """The end of what each file holds for good. A dataset's last rows may still be moved."""
    for path in site.log, *site.disk.glob("evidence/2*/*"), *site.folder.glob("*.versions/*"):
        with suppress(FileNotFoundError):
            yield _ending(path, path.stat().st_size)
    with suppress(FileNotFoundError, ValueError):
        rows = json.loads((site.dataset / "dataset.json").read_text())["rows"]
        for name, row_bytes in ("preambles.sigmf-data", 8 * 1605), ("details.bin", 407):
            yield _ending(site.dataset / name, rows * row_bytes)


def _ending(path: Path, size: int) -> tuple[Path, int, bytes]:
    with path.open("rb") as file:
        file.seek(max(size - _BYTES_COMPARED, 0))
        return path, size, file.read(min(size, _BYTES_COMPARED))


def _miscounts(counters: dict[str, int]) -> list[str]:
    return [
        f"{total} does not add up"
        for total, parts in _EQUATIONS
        if counters[total] != sum(counters[part] for part in parts.split(" + "))
    ]


def _suffer(site: Site, name: str, rng: random.Random) -> dict[str, Any]:
    stored, count, failures = list(_stored(site)), len(_alerts(site)), []
    is_due = _time_until_s(lambda: _close_the_attack(site)) is not None
    time.sleep(rng.uniform(0, 0.8))
    with FAULTS[name](site, rng) as harmed:
        time.sleep(rng.uniform(0.2, 5) * (name not in ("kill", "step_clock")))
    recovery_s = _time_until_s(_hears_anew(site))
    if not is_due or _time_until_s(lambda: len(_alerts(site)) > count) is None:
        failures.append("the attack went unreported")
    for path, size, ending in stored:
        if harmed not in (path, *path.parents) and (
            not path.exists() or _ending(path, size)[2] != ending
        ):
            failures.append(f"{path.name} lost bytes")
    failures += ["it did not listen again"] * (recovery_s is None)
    return {"fault": name, "recovery_s": recovery_s, "failures": failures}


def run_site(kit: Path, folder: Path, seed: int, count: int) -> list[dict[str, Any]]:
    """In namespaces of its own. The last result is of the run as a whole."""
    rng, site = random.Random(seed), Site(kit, folder)
    results: list[dict[str, Any]] = []
    try:
        change_model(site.model, lambda model: model)
        _time_until_s(lambda: _alerts(site))
        while len(results) < count:
            names = rng.sample(sorted(FAULTS), min(len(FAULTS), count - len(results)))
            results += [_suffer(site, name, rng) for name in names]
    finally:
        site.stop()
    summaries = re.findall(rb'^\{"event":"summary".*', site.log.read_bytes(), re.M)
    failures = [f for line in summaries if b"\0" not in line for f in _miscounts(json.loads(line))]
    failures += ["no summary"] * (not summaries)
    failures += [
        f"{a['source']} was accused: {a['message']}"
        for a in _alerts(site)
        if a["source"] != _FORGED
    ]
    failures += [
        f"the verifier exited with {c}" for n, c in site.exits if n == "verifier" and c > 0
    ]
    if failures or any(result["failures"] for result in results):
        print(seed, [result["fault"] for result in results], site.exits, file=sys.stderr)
        print((folder / "verifier.log").read_text()[-1000:], file=sys.stderr)
    return [*results, {"fault": "end", "recovery_s": 0, "failures": failures}]


def campaign(faults: int, sites_at_once: int, first_seed: int) -> list[dict[str, Any]]:
    def one(begin: int) -> list[dict[str, Any]]:
        seed, count = first_seed + begin // FAULTS_A_SITE, min(FAULTS_A_SITE, faults - begin)
        with tempfile.TemporaryDirectory() as folder:
            command = ["unshare", "-nm", sys.executable, __file__, "site", kit, folder, seed, count]
            done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True)
        return [result | {"seed": seed} for result in json.loads(done.stdout)]

    with tempfile.TemporaryDirectory() as kit, ThreadPoolExecutor(sites_at_once) as pool:
        make_kit(Path(kit))
        return [r for results in pool.map(one, range(0, faults, FAULTS_A_SITE)) for r in results]


def main(faults: int = 1000, sites_at_once: int = 3, first_seed: int = 0) -> int:
    print(rig.machine())
    results = campaign(faults, sites_at_once, first_seed)
    counts = Counter(result["fault"] for result in results)
    for name in FAULTS.keys() & counts.keys():
        times_s = sorted(r["recovery_s"] or _PATIENCE_S for r in results if r["fault"] == name)
        late = sum(time_s > 10 for time_s in times_s)
        print(
            f"{name}: {counts[name]} times; listening again after "
            f"{times_s[len(times_s) // 2]:.1f} s (median), {times_s[-1]:.1f} s at most; "
            f"{late} over 10 s"
        )
    failed = [result for result in results if result["failures"]]
    print(*failed, f"{len(failed)} failures in {faults} faults", sep="\n")
    return int(bool(failed))


if __name__ == "__main__":
    if sys.argv[1:2] == ["site"]:
        kit, folder, seed, count = sys.argv[2:]
        print(json.dumps(run_site(Path(kit), Path(folder), int(seed), int(count))))
    else:
        sys.exit(main(*map(int, sys.argv[1:])))
