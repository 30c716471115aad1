"""Numbers of the 802.15.4 O-QPSK PHY. The C++ library defines them."""

import math
from collections.abc import Collection
from typing import Any

from . import rff_python as native
from .errors import RffError

CHANNELS = range(native.FIRST_CHANNEL, native.FIRST_CHANNEL + native.CHANNEL_COUNT)
HART_CHANNELS = CHANNELS[:-1]
MAIN_LOBE_HZ: float = native.MAIN_LOBE_HZ
CHIP_RATE_HZ: float = native.CHIP_RATE_HZ
MAX_PSDU_BYTES: int = native.MAX_PSDU_BYTES
WINDOW_RATE_HZ: float = native.WINDOW_RATE_HZ
WINDOW_LENGTH: int = native.WINDOW_LENGTH
BURST_RATES_HZ: tuple[float, float] = native.BURST_RATES_HZ
IMPAIRMENT_NAMES: tuple[str, ...] = native.IMPAIRMENT_NAMES
_SYMBOL_S: float = native.SYMBOL_S
_HEADER_SYMBOLS: int = native.HEADER_SYMBOLS
_FIRST_CENTER_HZ: float = native.FIRST_CENTER_HZ
_SPACING_HZ: float = native.CHANNEL_SPACING_HZ
BIT_RATE_HZ = 4 / _SYMBOL_S

# The noise bandwidth of the paper's Butterworth filter, in which SNR is stated.
SNR_BANDWIDTH_HZ = 4.02e6
EBN0_OVER_SNR_DB = 10 * math.log10(SNR_BANDWIDTH_HZ / BIT_RATE_HZ)


def channel_center_hz(channel: Any) -> Any:
    """Of one channel, or of an array of them."""
    return _FIRST_CENTER_HZ + _SPACING_HZ * (channel - CHANNELS.start)


def band_position(channel: Any) -> Any:
    """From -1 on channel 11 to 1 on channel 25."""
    return (channel - 18) / 7


def air_time_s(psdu_bytes: int) -> float:
    return (_HEADER_SYMBOLS + 2 * psdu_bytes) * _SYMBOL_S


def with_fcs(body: bytes) -> bytes:
    return body + int(native.crc16(body)).to_bytes(2, "little")


def channels_in_band(
    sample_rate_hz: float, center_hz: float, wanted: Collection[int] = ()
) -> list[int]:
    """The `wanted` channels, or all, whose main lobes lie within the input's band."""
    try:
        return list(native.BandPlan(sample_rate_hz, center_hz, list(wanted)).channels)
    except ValueError as error:
        raise RffError(str(error)) from error


def covered_channels(
    sample_rate_hz: float, center_hz: float, wanted: Collection[int] = ()
) -> list[int]:
    """As channels_in_band(), but raises RffError if there is none."""
    if channels := channels_in_band(sample_rate_hz, center_hz, wanted):
        return channels
    missing = f"channel of {list(wanted)}" if wanted else "802.15.4 channel"
    raise RffError(
        f"{sample_rate_hz / 1e6:g} MS/s at {center_hz / 1e6:g} MHz holds no whole "
        f"{missing} (2405 to 2480 MHz, 3 MHz each)"
    )
