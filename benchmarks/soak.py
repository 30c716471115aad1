"""The plant scene at 100 MS/s in real time, through gr-uhd and the tests' fake radio.

python benchmarks/soak.py [MINUTES]; it needs the right to run `unshare -n`.
"""

import json
import subprocess
import sys
import time
from collections import Counter

import rig

from gnuradio.rff.recordings.sigmf import sigmf_paths


def resident_mb(process: subprocess.Popen) -> int:
    """With its radio's process."""
    family = ["ps", "-o", "rss=", "--pid", str(process.pid), "--ppid", str(process.pid)]
    return sum(map(int, subprocess.run(family, capture_output=True).stdout.split())) // 1024


def main(minutes: float) -> None:
    print(rig.machine())
    meta_path, data_path = sigmf_paths(
        rig.scene("soak", "--day", 2, "--duration", 1, "--warming", 10, copies=1)
    )
    sent = [
        annotation["rff:psdu"] for annotation in json.loads(meta_path.read_text())["annotations"]
    ]
    log = rig.FOLDER / "soak.jsonl"
    process = rig.on_fake_usrp(data_path, log, 60 * minutes)
    memory_mb = []
    for _ in range(10):
        time.sleep(6 * minutes)
        memory_mb.append(resident_mb(process))
    print(
        f"exit status {process.wait()}; memory at each tenth, with the radio's 400 MB of "
        f"samples: {memory_mb} MB"
    )

    order, previous, skipped = {psdu: n for n, psdu in enumerate(sent)}, -1, 0
    kinds: Counter[str] = Counter()
    with log.open() as lines:
        for event in map(json.loads, lines):
            kinds[event.get("verdict") or event.get("kind") or event["event"]] += 1
            if event["event"] == "frame":
                skipped += (order[event["psdu"]] - previous - 1) % len(sent)
                previous = order[event["psdu"]]
    print(f"frames missing from the sequence: {skipped}; events: {dict(kinds)}\n{event}")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 30)
