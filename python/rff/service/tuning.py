"""Where to tune a radio."""

from collections.abc import Collection

import numpy as np

from ..phy import MAIN_LOBE_HZ, channel_center_hz, channels_in_band

_FLAT_SHARE = 0.9
"""Of the sample rate. Beyond it, a radio's anti-alias filter rolls off."""
_MIDWAY_HZ = 2.5e6


def best_center_hz(sample_rate_hz: float, channels: Collection[int]) -> float:
    """Covers as many of `channels` as can be, and then keeps the DC spike between them."""
    carriers_hz = channel_center_hz(np.array(list(channels)))

    def merit(center_hz: float) -> tuple[int, float, int, float]:
        covered = channels_in_band(sample_rate_hz, center_hz, channels)
        offsets_hz = np.abs(channel_center_hz(np.array(covered)) - center_hz)
        flat = int((offsets_hz + MAIN_LOBE_HZ <= _FLAT_SHARE * sample_rate_hz / 2).sum())
        nearest_hz = np.abs(carriers_hz - center_hz).min()
        clearance_hz = min(nearest_hz, _MIDWAY_HZ) if flat and nearest_hz >= MAIN_LOBE_HZ else 0
        return flat, clearance_hz, len(covered), -offsets_hz.max(initial=0)

    return float(max(np.arange(2400e6, 2485e6, 0.5e6), key=merit))
