"""Where to tune a radio."""

from collections.abc import Collection

import numpy as np

from ..phy import CHANNELS, MAIN_LOBE_HZ, channel_center_hz, channels_in_band

_FLAT_SHARE = 0.9
"""Of the sample rate. Beyond it, a radio's anti-alias filter rolls off."""
_MIDWAY_HZ = 2.5e6


def passed_channels(
    sample_rate_hz: float,
    center_hz: float,
    bandwidth_hz: float | None,
    wanted: Collection[int] = CHANNELS,
) -> list[int]:
    """Those whose main lobes are sampled, and lie within the analogue filter."""
    reach_hz = (bandwidth_hz or sample_rate_hz) / 2 - MAIN_LOBE_HZ
    sampled = channels_in_band(sample_rate_hz, center_hz, wanted)
    return [c for c in sampled if abs(channel_center_hz(c) - center_hz) <= reach_hz]


def best_center_hz(
    sample_rate_hz: float, channels: Collection[int], bandwidth_hz: float | None = None
) -> float:
    """Covers as many of `channels` as can be. From five up, one is given up if that keeps the DC
    spike between them."""
    carriers_hz = channel_center_hz(np.array(list(channels)))

    def merit(center_hz: float) -> tuple[float, float, int, float]:
        covered = passed_channels(sample_rate_hz, center_hz, bandwidth_hz, channels)
        offsets_hz = np.abs(channel_center_hz(np.array(covered)) - center_hz)
        flat = int((offsets_hz + MAIN_LOBE_HZ <= _FLAT_SHARE * sample_rate_hz / 2).sum())
        nearest_hz = np.abs(carriers_hz - center_hz).min()
        clearance_hz = min(nearest_hz, _MIDWAY_HZ) if flat and nearest_hz >= MAIN_LOBE_HZ else 0
        worth = flat - 1.5 * (flat >= 5 and clearance_hz < _MIDWAY_HZ)
        return worth, clearance_hz, len(covered), -offsets_hz.max(initial=0)

    return float(max(np.arange(2400e6, 2485e6, 0.5e6), key=merit))
