import numpy as np
import pytest

from air import Air
from helpers import heard, receive


@pytest.mark.parametrize(("size", "ebn0_db", "count"), [(20, 8, 500), (20, 10, 300), (127, 9, 200)])
def test_at_most_one_frame_in_a_hundred_is_lost(size, ebn0_db, count):
    spacing_s = (6 + size) * 32e-6 + 3e-3
    air = Air(0.01 + count * spacing_s, 10e6, 2441e6)
    for start_s in 0.01 + spacing_s * np.arange(count) + air.rng.uniform(0, 1e-4, count):
        air.frame(
            start_s, 18, ebn0_db, size, air.rng.uniform(-40, 40) * 2440, air.rng.uniform(-40, 40)
        )
    frames = heard(receive(air))
    assert set(frames) <= set(air.sent)
    assert len(frames) >= 0.99 * count


def test_noise_gives_no_frame():
    # At 4 MS/s there are no gaps between channels to compare with.
    for rate_hz in 4e6, 20e6:
        sink = receive(Air(8e6 / rate_hz, rate_hz, 2440e6))
        assert sink.totals["preambles"] == 0
