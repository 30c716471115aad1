"""The C++ stages, wired up."""

from gnuradio import gr

from .. import rff_python as native
from ..errors import RffError
from ..files.samples import COMPONENTS


def covered_channels(sample_rate_hz: float, center_hz: float) -> list[int]:
    try:
        channels: list[int] = native.BandPlan(sample_rate_hz, center_hz).channels
    except ValueError as error:
        raise RffError(str(error)) from error
    if not channels:
        raise RffError(
            f"{sample_rate_hz / 1e6:g} MS/s at {center_hz / 1e6:g} MHz holds no whole "
            "802.15.4 channel (2405 to 2480 MHz, 3 MHz each)"
        )
    return channels


class receiver(gr.hier_block2):
    """Wideband samples in; frames with a good FCS and their measurements out."""

    def __init__(
        self,
        sample_format: str,
        sample_rate_hz: float,
        center_hz: float,
        live: bool = False,
        keep_preamble: bool = True,
        keep_samples: bool = False,
    ) -> None:
        covered_channels(sample_rate_hz, center_hz)
        self._detector = native.burst_detector(sample_format, sample_rate_hz, center_hz)
        wideband = gr.io_signature(1, 1, 2 * COMPONENTS[sample_format].itemsize)
        super().__init__("receiver", wideband, gr.io_signature(0, 0, 0))
        self.message_port_register_hier_out("out")
        chain = [
            native.channelizer(sample_format, sample_rate_hz, center_hz, live),
            native.cfo_corrector(),
            native.preamble_correlator(keep_preamble),
            native.oqpsk_decoder(),
            native.impairment_meter(keep_samples),
        ]
        self.connect(self, self._detector, (chain[0], 1))
        self.connect(self, (chain[0], 0))
        for before, after in zip(chain, chain[1:], strict=False):
            self.msg_connect(before, "out", after, "in")
        self.msg_connect(chain[-1], "out", self, "out")
        self.message_port_register_hier_out("spectrum")
        self.msg_connect(self._detector, "out", self, "spectrum")

    def finish(self) -> None:
        """Ends the stream here, and lets everything already received drain."""
        self._detector.finish()
