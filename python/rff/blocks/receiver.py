"""The C++ stages, wired up."""

from collections.abc import Collection

from gnuradio import gr

from .. import rff_python as native
from ..phy import covered_channels
from ..recordings.samples import COMPONENTS


class receiver(gr.hier_block2):
    """Wideband samples in; frames with a good FCS and their measurements out.

    Only `channels` are decoded, or all in the band if none are given. `threshold_db` is the
    detector's, as signal plus noise over noise, and `min_correlation` is the correlator's.
    """

    def __init__(
        self,
        sample_format: str,
        sample_rate_hz: float,
        center_hz: float,
        live: bool = False,
        keep_preamble: bool = True,
        keep_samples: bool = False,
        channels: Collection[int] = (),
        threshold_db: float = native.DEFAULT_THRESHOLD_DB,
        min_correlation: float = native.DEFAULT_MIN_CORRELATION,
    ) -> None:
        covered_channels(sample_rate_hz, center_hz, channels)
        plan = native.BandPlan(sample_rate_hz, center_hz, list(channels))
        self._channelizer = native.channelizer.detecting(sample_format, plan, live, threshold_db)
        demodulator = native.demodulator(keep_preamble, keep_samples, min_correlation)
        wideband = gr.io_signature(1, 1, 2 * COMPONENTS[sample_format].itemsize)
        super().__init__("receiver", wideband, gr.io_signature(0, 0, 0))
        self.connect(self, self._channelizer)
        self.msg_connect(self._channelizer, "out", demodulator, "in")
        for port, block in ("out", demodulator), ("spectrum", self._channelizer):
            self.message_port_register_hier_out(port)
            self.msg_connect(block, port, self, port)

    def set_center_hz(self, center_hz: float) -> None:
        """Follows a source that has been retuned, and does not tag `rx_freq`."""
        self._channelizer.set_center_hz(center_hz)

    def finish(self) -> None:
        """Ends the stream here, and lets everything already received drain."""
        self._channelizer.finish()

    def failed_block(self) -> str:
        """After the run: the block downstream whose failure ended it, or ""."""
        return str(self._channelizer.failed_block())
