"""Where to tune a radio."""

from collections.abc import Collection

import numpy as np

from ..phy import channel_center_hz

_HALF_WIDTH_HZ = 1.5e6
_USABLE_SHARE = 0.9


def best_center_hz(sample_rate_hz: float, channels: Collection[int]) -> float:
    """Covers as many of `channels` as can be, and then keeps the DC spike between them."""
    carriers_hz = np.array([channel_center_hz(channel) for channel in channels])

    def merit(center_hz: float) -> tuple[int, float, int, float]:
        away_hz = np.abs(carriers_hz - center_hz)
        covered = away_hz[away_hz + _HALF_WIDTH_HZ <= sample_rate_hz / 2]
        usable = int((covered + _HALF_WIDTH_HZ <= _USABLE_SHARE * sample_rate_hz / 2).sum())
        clearance_hz = min(away_hz.min(), 2.5e6) if away_hz.min() >= _HALF_WIDTH_HZ else 0
        return usable, clearance_hz if usable else 0, len(covered), -covered.max(initial=0)

    return float(max(np.arange(2400e6, 2485e6, 0.5e6), key=merit))
