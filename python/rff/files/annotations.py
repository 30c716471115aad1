"""The SigMF metadata of a dataset's whole bursts."""

import json
from datetime import datetime, timezone

import numpy as np

from ..phy import WINDOW_RATE_HZ, channel_center_hz
from ..protocol.claims import Identity
from ..recordings.sigmf import sigmf_global
from .dataset_layout import WHOLE_BURST_LEAD


def describe_whole_bursts(labels: np.ndarray) -> bytes:
    """One capture and one annotation for each."""
    captures, annotations, begin = [], [], 0
    for row in labels:
        if (end := int(row["burst_end"])) > begin:
            time_s = max(row["time"] - WHOLE_BURST_LEAD / WINDOW_RATE_HZ, 0)
            date = datetime.fromtimestamp(time_s, timezone.utc)
            network = None if row["network"] < 0 else int(row["network"])
            captures.append(
                {
                    "core:sample_start": begin,
                    "core:frequency": channel_center_hz(int(row["channel"])),
                    "core:datetime": date.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
                }
            )
            annotations.append(
                {
                    "core:sample_start": begin,
                    "core:sample_count": end - begin,
                    "core:label": str(Identity(network, row["source"].decode())),
                    "rff:receiver": row["receiver"].decode(errors="replace"),
                    "rff:channel": int(row["channel"]),
                    "rff:snr_db": round(float(row["snr_db"]), 1),
                    "rff:cfo_hz": round(float(row["cfo_hz"])),
                }
            )
            begin = end
    meta = {
        "global": sigmf_global("cf32_le", WINDOW_RATE_HZ, bool(labels["simulated"].any())),
        "captures": captures or [{"core:sample_start": 0}],
        "annotations": annotations,
    }
    return json.dumps(meta).encode()
