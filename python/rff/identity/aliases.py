"""Finds the radios that were heard under both their short address and their EUI-64."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..messages import Frame
from ..protocol.claims import Identity
from .inputs import Columns, to_columns
from .two_radios import are_one_radio, carriers_ppm

_COLUMNS = ("impairments", "impairment_variance", "channel", "clipped", "cfo_hz", "time")
_SAME_CARRIER_PPM = 0.4
_MOST_TRIED = 8


def _carrier_gap_ppm(short: Columns, long: Columns) -> float:
    """The median distance between two addresses' carriers at the same moments."""
    order = np.argsort(short["time"])
    expected = np.interp(long["time"], short["time"][order], carriers_ppm(short)[order])
    return float(np.median(np.abs(carriers_ppm(long) - expected)))


def find_aliases(bursts: Mapping[Identity, Sequence[Frame]]) -> dict[Identity, str]:
    """By short address, the EUI-64 that has its carrier and its hardware, if only one has."""
    longs = [identity for identity in bursts if ":" in identity.source]
    shorts = [identity for identity in bursts if ":" not in identity.source]
    if not (longs and shorts):
        return {}
    columns = {identity: to_columns(frames, _COLUMNS) for identity, frames in bursts.items()}
    medians_ppm = np.array([np.median(carriers_ppm(columns[short])) for short in shorts])
    found: dict[Identity, list[str]] = {}
    for long in longs:
        nearest = np.argsort(np.abs(medians_ppm - np.median(carriers_ppm(columns[long]))))
        same = [
            short
            for short in (shorts[n] for n in nearest[:_MOST_TRIED])
            if long.network in (short.network, None)
            and _carrier_gap_ppm(columns[short], columns[long]) < _SAME_CARRIER_PPM
            and are_one_radio(columns[short], columns[long])
        ]
        if len(same) == 1:
            found.setdefault(same[0], []).append(long.source)
    return {short: sources[0] for short, sources in found.items() if len(sources) == 1}
