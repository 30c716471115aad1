"""The receiver's DSP without a flowgraph."""

import numpy as np

from . import rff_python as native
from .messages import Frame, from_fields


class Demodulator:
    """Samples in memory to measured frames, through the C++ classes that the blocks use."""

    def __init__(self, keep_preamble: bool = True) -> None:
        self._stages = native.frame_stages(keep_preamble)

    def __call__(
        self, samples: np.ndarray, sample_rate_hz: float, center_hz: float, detect: bool = True
    ) -> list[Frame]:
        """With `detect` off, every covered channel is searched throughout."""
        for stage in self._stages:
            stage.restart()
        plan = native.BandPlan(sample_rate_hz, center_hz)
        decoded = native.process_samples(
            np.asarray(samples, np.complex64), "cf32", plan, self._stages, detect, False
        )
        return [frame for frame in map(from_fields, decoded) if isinstance(frame, Frame)]
