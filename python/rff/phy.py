"""Numbers of the 802.15.4 O-QPSK PHY, and the receiver's DSP without a flowgraph."""

from typing import Any

import numpy as np

from . import rff_python as native

Message = dict[str, Any]
"""A burst, frame, status or alert; docs/blocks.md has the keys."""

CHANNELS = range(11, 27)
HART_CHANNELS = range(11, 26)
CHIP_RATE_HZ = 2e6
BIT_RATE_HZ = 250e3
WINDOW_RATE_HZ = 10e6
WINDOW_LENGTH = 1605
IMPAIRMENT_NAMES: tuple[str, ...] = native.IMPAIRMENT_NAMES

# The noise bandwidth of the paper's Butterworth filter, in which SNR is stated.
SNR_BANDWIDTH_HZ = 4.02e6
EBN0_OVER_SNR_DB = float(10 * np.log10(SNR_BANDWIDTH_HZ / BIT_RATE_HZ))


def channel_center_hz(channel: int) -> float:
    return 2405e6 + 5e6 * (channel - CHANNELS[0])


def band_position(channel: Any) -> Any:
    """From -1 on channel 11 to 1 on channel 25."""
    return (channel - 18) / 7


def air_time_s(psdu_bytes: int) -> float:
    return (6 + psdu_bytes) * 8 / BIT_RATE_HZ


def with_fcs(body: bytes) -> bytes:
    return body + int(native.crc16(body)).to_bytes(2, "little")


class Demodulator:
    """Samples in memory to measured frames, through the classes that the blocks use."""

    def __init__(self, keep_preamble: bool = True) -> None:
        self._front = [native.cfo_stage(), native.preamble_stage(keep_preamble)]
        self._meter = native.impairment_stage()

    def __call__(
        self, samples: np.ndarray, sample_rate_hz: float, center_hz: float, detect: bool = True
    ) -> list[Message]:
        """With `detect` off, every covered channel is searched throughout."""
        # The decoder remembers sample numbers, which start again with each call.
        stages = [*self._front, native.decoder_stage(), self._meter]
        plan = native.BandPlan(sample_rate_hz, center_hz)
        frames: list[Message] = native.process_samples(
            np.asarray(samples, np.complex64), "cf32", plan, stages, detect, keep_samples=False
        )
        return frames
