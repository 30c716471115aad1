"""An ideal transmitter in double precision that shares no code with the product."""

import binascii
from dataclasses import dataclass

import numpy as np

SYMBOL_ZERO = np.array([int(c) for c in "11011001110000110101001000101110"]) * 2 - 1
SYMBOLS = np.array(
    [np.roll(SYMBOL_ZERO, 4 * (k % 8)) * ([1, -1] * 16 if k > 7 else 1) for k in range(16)]
)


def add_fcs(body):
    def reverse(data):
        return bytes(int(f"{byte:08b}"[::-1], 2) for byte in data)

    return body + reverse(binascii.crc_hqx(reverse(body), 0).to_bytes(2, "big"))


def random_psdu(rng, size=20):
    return add_fcs(rng.bytes(size - 2))


def center_hz(channel):
    return 2405e6 + 5e6 * (channel - 11)


def waveform(psdu, time_s):
    packet = b"\0\0\0\0\xa7" + bytes([len(psdu)]) + psdu
    chips = SYMBOLS[[nibble for byte in packet for nibble in (byte & 15, byte >> 4)]].ravel()
    rails = np.concatenate([[0], chips * np.resize([1, 1j], len(chips)), [0]])
    position = time_s * 2e6
    rising = np.floor(position).astype(int)
    angle = np.pi / 2 * (position - rising)
    return rails.take(rising + 1, mode="clip") * np.sin(angle) + rails.take(
        rising, mode="clip"
    ) * np.cos(angle)


@dataclass
class Air:
    """White noise, to which frames and interferers are added."""

    duration_s: float
    rate_hz: float = 20e6
    tuned_hz: float = 2442.5e6
    seed: int = 0
    noise_rms: float = 1e-3

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.samples = self.noise(round(self.duration_s * self.rate_hz)) * np.float32(
            self.noise_rms
        )
        self.sent = []

    def noise(self, count):
        return self.rng.standard_normal(2 * count, np.float32).view(np.complex64) * np.float32(
            0.5**0.5
        )

    def amplitude(self, ebn0_db):
        return self.noise_rms * np.sqrt(10 ** (ebn0_db / 10) * 250e3 / self.rate_hz)

    def add(self, start_s, duration_s, frequency_hz, baseband):
        first = max(int(start_s * self.rate_hz), 0)
        end = min(int((start_s + duration_s) * self.rate_hz), len(self.samples))
        time_s = np.arange(first, end) / self.rate_hz - start_s
        phase = 2 * np.pi * (frequency_hz - self.tuned_hz) * time_s + self.rng.uniform(0, 7)
        self.samples[first:end] += baseband(time_s) * np.exp(1j * phase)

    def frame(self, start_s, channel, ebn0_db=30, size=20, cfo_hz=0, clock_ppm=0, psdu=None):
        psdu = psdu or random_psdu(self.rng, size)
        self.add(
            start_s,
            (6 + len(psdu)) * 32e-6 + 2e-6,
            center_hz(channel) + cfo_hz,
            lambda t: self.amplitude(ebn0_db) * waveform(psdu, t * (1 + clock_ppm * 1e-6)),
        )
        self.sent.append((channel, psdu))
        return psdu

    def tone(self, start_s, duration_s, frequency_hz, ebn0_db):
        self.add(start_s, duration_s, frequency_hz, lambda t: self.amplitude(ebn0_db))

    def wifi(self, start_s, duration_s, frequency_hz, ebn0_db):
        """As strong within 2 MHz as a frame at `ebn0_db`."""

        def band_noise(time_s):
            spectrum = self.noise(len(time_s))
            spectrum[abs(np.fft.fftfreq(len(time_s), 1 / self.rate_hz)) > 8.3e6] = 0
            gain = self.amplitude(ebn0_db) * np.sqrt(self.rate_hz / 2e6)
            return gain * np.fft.ifft(spectrum, norm="ortho")

        self.add(start_s, duration_s, frequency_hz, band_noise)

    def bluetooth(self, start_s, duration_s, frequency_hz, ebn0_db):
        def fsk(time_s):
            bits = self.rng.choice([-1, 1], int(duration_s * 1e6) + 2)[(time_s * 1e6).astype(int)]
            return self.amplitude(ebn0_db) * np.exp(
                2j * np.pi * 160e3 / self.rate_hz * np.cumsum(bits)
            )

        self.add(start_s, duration_s, frequency_hz, fsk)


def overlapping(count, seed, apart_db, weak_db, cfo_hz=1e5):
    """Pairs of frames on one channel, the stronger first in `sent`. Levels are ranges."""
    air = Air(0.01 + 0.008 * count, 10e6, 2441e6, seed)
    for start_s in 0.012 + 0.008 * np.arange(count):
        sizes, level_db = air.rng.integers(10, 60, 2), air.rng.uniform(*weak_db)
        strong_s, weak_s = (sizes + 6) * 32e-6
        delay_s = air.rng.choice([air.rng.uniform(-weak_s, strong_s), air.rng.normal(0, 5e-5)])
        for at_s, db, size in (0, air.rng.uniform(*apart_db), sizes[0]), (delay_s, 0, sizes[1]):
            air.frame(start_s + at_s, 18, level_db + db, size, air.rng.uniform(-cfo_hz, cfo_hz))
    return air
