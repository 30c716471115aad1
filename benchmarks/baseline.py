"""Today's usual receiver, less its framing, from GNU Radio's own blocks."""

from pathlib import Path

from gnuradio import analog, blocks, digital, filter, gr
from gnuradio.filter import firdes, pfb

RATE_HZ = 100e6
_WAYS = 20
_BUFFER_ITEMS = 262_144


def run_baseline(data_path: Path, sample_count: int) -> None:
    """On ci16 at 100 MS/s and 2440 MHz. It gets the large buffers that suit it too."""
    top = gr.top_block()
    wideband = [
        blocks.file_source(2 * gr.sizeof_short, str(data_path), False, 0, sample_count),
        blocks.interleaved_short_to_complex(True, False, 32768),
    ]
    for block in wideband:
        block.set_min_output_buffer(0, _BUFFER_ITEMS)
    bank = pfb.channelizer_ccf(_WAYS, firdes.low_pass(1, RATE_HZ, 1.6e6, 2e6), 1)
    top.connect(*wideband, bank)
    used = {(channel - 18) % _WAYS for channel in range(11, 27)}
    for way in range(_WAYS):
        if way not in used:
            top.connect((bank, way), blocks.null_sink(gr.sizeof_gr_complex))
            continue
        frequency, difference = analog.quadrature_demod_cf(1), blocks.sub_ff()
        top.connect((bank, way), frequency, (difference, 0))
        top.connect(frequency, filter.single_pole_iir_filter_ff(0.00016), (difference, 1))
        clock = digital.clock_recovery_mm_ff(2.5, 0.000225, 0.5, 0.03, 0.0002)
        top.connect(difference, clock, blocks.null_sink(gr.sizeof_float))
    top.run()
