"""The receiver's DSP without a flowgraph."""

import numpy as np

from . import rff_python as native
from .messages import Frame, from_fields


class Demodulator:
    """Samples in memory to measured frames, through the C++ classes that the blocks use."""

    def __init__(
        self, keep_preamble: bool = True, keep_samples: bool = False, fragments: bool = False
    ) -> None:
        """With `fragments` it gives only frames that the samples' end cuts short, unchecked."""
        self._stages = (
            native.fragment_stages(keep_preamble)
            if fragments
            else native.frame_stages(keep_preamble, keep_samples=keep_samples)
        )
        self._keep_samples = keep_samples

    def __call__(
        self, samples: np.ndarray, sample_rate_hz: float, center_hz: float, detect: bool = True
    ) -> list[Frame]:
        """With `detect` off, every covered channel is searched throughout."""
        for stage in self._stages:
            stage.restart()
        plan = native.BandPlan(sample_rate_hz, center_hz)
        decoded = native.process_samples(
            np.asarray(samples, np.complex64),
            "cf32",
            plan,
            self._stages,
            detect,
            self._keep_samples,
        )
        # A fragment may end before its first byte.
        messages = (from_fields({"psdu": b""} | fields) for fields in decoded)
        return [frame for frame in messages if isinstance(frame, Frame)]
