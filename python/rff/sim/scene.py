"""A plant as a wideband recording, with the truth in its SigMF annotations."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..phy import MAIN_LOBE_HZ, air_time_s, channel_center_hz, channels_in_band
from ..progress import progress
from ..protocol.claims import parse_claim
from ..recordings.sigmf import SIGMF_DATATYPES, sigmf_global, sigmf_paths
from .air import Transmission, Tuning, WifiBurst
from .plant import Site, Traffic, transmissions, wifi_bursts
from .receiver import Receiver, noise

_CHUNK_SAMPLES = 1 << 19
WHOLE_BAND = Tuning(100e6, 2440e6)


def render(
    signals: Sequence[Transmission | WifiBurst],
    duration_s: float,
    tuning: Tuning,
    receiver: Receiver,
    seed: int,
) -> Iterator[np.ndarray]:
    """The signals and the receiver's noise, a chunk at a time."""
    total = round(duration_s * tuning.sample_rate_hz)
    waiting = sorted(signals, key=lambda signal: signal.span_s[0], reverse=True)
    noise_rng = np.random.Generator(np.random.SFC64([seed, 0]))
    rng = np.random.default_rng([seed, 1])
    on_air: list[tuple[int, np.ndarray]] = []
    with ThreadPoolExecutor(1) as noise_maker:
        coming = noise_maker.submit(noise, _CHUNK_SAMPLES, noise_rng)
        for begin in range(0, total, _CHUNK_SAMPLES):
            end = min(begin + _CHUNK_SAMPLES, total)
            air = coming.result()[: end - begin]
            coming = noise_maker.submit(noise, _CHUNK_SAMPLES, noise_rng)
            while waiting and waiting[-1].span_s[0] * tuning.sample_rate_hz < end:
                on_air.append(waiting.pop().render(tuning, receiver, rng))
            for first, samples in on_air:
                add_at(air, first - begin, samples)
            on_air = [(first, samples) for first, samples in on_air if first + len(samples) > end]
            yield air


def add_at(air: np.ndarray, first: int, samples: np.ndarray) -> None:
    """Adds the part of `samples`, starting at index `first`, that falls inside `air`."""
    inside = samples[max(-first, 0) : max(len(air) - first, 0)]
    air[max(first, 0) :][: len(inside)] += inside


def annotation(sent: Transmission, tuning: Tuning, receiver: Receiver) -> dict[str, object]:
    carrier_hz = channel_center_hz(sent.channel)
    _, network, source = parse_claim(sent.psdu)
    return {
        "core:sample_start": round(sent.time_s * tuning.sample_rate_hz),
        "core:sample_count": round(air_time_s(len(sent.psdu)) * tuning.sample_rate_hz),
        "core:freq_lower_edge": carrier_hz - MAIN_LOBE_HZ,
        "core:freq_upper_edge": carrier_hz + MAIN_LOBE_HZ,
        "core:label": f"impostor {source}" if sent.impostor else source,
        "rff:channel": sent.channel,
        "rff:psdu": sent.psdu.hex(),
        "rff:network": network,
        "rff:source": source,
        "rff:impostor": sent.impostor,
        "rff:snr_db": round(sent.snr_db, 2),
        "rff:cfo_hz": round(sent.ppm(receiver) * carrier_hz * 1e-6),
    }


def write_plant(
    path: Path,
    site: Site,
    traffic: Traffic,
    receiver: Receiver,
    tuning: Tuning = WHOLE_BAND,
    sample_format: str = "ci16",
) -> list[Transmission]:
    """Writes a SigMF pair, and returns the transmissions on the channels that it covers."""
    covered = channels_in_band(tuning.sample_rate_hz, tuning.center_hz)
    heard = [sent for sent in transmissions(site, traffic) if sent.channel in covered]
    heard.sort(key=lambda sent: sent.time_s)
    reach_hz = tuning.sample_rate_hz / 2 + 10e6
    wifi = [w for w in wifi_bursts(traffic) if abs(w.center_hz - tuning.center_hz) < reach_hz]

    meta_path, data_path = sigmf_paths(path)
    chunks = render([*heard, *wifi], traffic.duration_s, tuning, receiver, traffic.seed)
    chunk_count = int(np.ceil(traffic.duration_s * tuning.sample_rate_hz / _CHUNK_SAMPLES))
    with data_path.open("wb") as data:
        for air in progress(chunks, "simulating", chunk_count):
            data.write(receiver.digitize(air, sample_format).data)
    meta = {
        "global": sigmf_global(
            SIGMF_DATATYPES[sample_format], tuning.sample_rate_hz, simulated=True
        ),
        "captures": [{"core:sample_start": 0, "core:frequency": tuning.center_hz}],
        "annotations": [annotation(sent, tuning, receiver) for sent in heard],
    }
    meta_path.write_text(json.dumps(meta, indent=1))
    return heard
