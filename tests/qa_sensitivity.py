import numpy as np
import pytest

from air import Air
from helpers import heard, receive


@pytest.mark.parametrize(
    ("size", "ebn0_db", "count", "rate_hz", "most_lost"),
    [
        (20, 8, 500, 10e6, 0.01),
        (20, 10, 300, 10e6, 0.01),
        (127, 9, 200, 10e6, 0.01),
        (20, 7, 1000, 12.5e6, 0.03),
    ],
)
def test_few_weak_frames_are_lost(size, ebn0_db, count, rate_hz, most_lost):
    spacing_s = (6 + size) * 32e-6 + 3e-3
    air = Air(0.01 + count * spacing_s, rate_hz, 2441e6)
    for start_s in 0.01 + spacing_s * np.arange(count) + air.rng.uniform(0, 1e-4, count):
        air.frame(
            start_s, 18, ebn0_db, size, air.rng.uniform(-40, 40) * 2440, air.rng.uniform(-40, 40)
        )
    frames = heard(receive(air))
    assert set(frames) <= set(air.sent)
    assert len(frames) >= (1 - most_lost) * count


def test_noise_gives_no_frame():
    # At 4 MS/s there are no gaps between channels to compare with.
    for rate_hz in 4e6, 20e6:
        sink = receive(Air(8e6 / rate_hz, rate_hz, 2440e6))
        assert sink.totals["preambles"] == 0
