"""Single bursts through the receiver's DSP, without the silence between them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing import get_context
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from ..demodulation import Demodulator
from ..files.dataset_writer import DatasetWriter
from ..messages import Frame
from ..phy import HART_CHANNELS, channel_center_hz
from ..progress import progress
from ..protocol.claims import parse_claim
from ..protocol.wirelesshart import SLOT_S
from .air import Transmission, Tuning, WifiBurst
from .plant import Site
from .receiver import Receiver, noise
from .scene import add_at
from .transmitter import RATE_HZ

_START_S = 200e-6
_JOB_BURSTS = 250
_SAMPLE_RATE_HZ = 8e6
Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Conditions:
    """Pairs are ranges that each burst draws from."""

    seed: int = 0
    snr_db: tuple[float, float] = (41.0, 41.0)
    psdu_bytes: Sequence[int] = (19,)
    warming_c: tuple[float, float] = (0.0, 0.0)
    receiver: Receiver = field(default_factory=lambda: Receiver.draw(0))
    receiver_name: str = "simulated"
    wifi_share: float = 0
    """Of bursts that Wi-Fi, 5 to 25 dB weaker in the channel, overlaps."""
    neighbour_db: float | None = None
    """Level of a frame 5 MHz away that overlaps every burst."""
    stranger: int = 0
    """From 1 up, a stranger of the same product sends from each radio's place."""
    keep_preamble: bool = True
    day: int = 0
    keep_samples: bool = False


def _air(
    site: Site, sent: Transmission, conditions: Conditions, tuning: Tuning, rng: np.random.Generator
) -> np.ndarray:
    air = noise(int(sent.span_s[1] * tuning.sample_rate_hz), rng)
    add_at(air, *sent.render(tuning, conditions.receiver, rng))
    if rng.random() < conditions.wifi_share:
        begin_s = rng.uniform(-0.5e-3, sent.span_s[1])
        span_s = (begin_s, begin_s + rng.uniform(0.1e-3, 1e-3))
        wifi = WifiBurst(span_s, tuning.center_hz + 2e6, sent.snr_db - rng.uniform(5, 25))
        add_at(air, *wifi.render(tuning, conditions.receiver, rng))
    if conditions.neighbour_db is not None:
        address = int(rng.integers(site.radios)) + 1
        neighbour = Transmission(
            rng.uniform(-100e-6, 0),
            sent.channel + (1 if sent.channel < 18 else -1),
            site.frame(address, 0, 0, min(len(sent.psdu) + 11, 127), rng),
            sent.snr_db + conditions.neighbour_db,
            site.transmitters[address],
            site.places[address],
        )
        add_at(air, *neighbour.render(tuning, conditions.receiver, rng))
    return air


def simulate_job(job: tuple[Site, Conditions, int, Sequence[tuple[int, int]]]) -> list[Frame]:
    """One burst for each (address, channel), less any that the receiver loses."""
    site, conditions, number, wanted = job
    rng = np.random.Generator(np.random.SFC64([site.seed, conditions.seed, number]))
    demodulate = Demodulator(conditions.keep_preamble, conditions.keep_samples)
    radios = {address: site.transmitter(address, conditions.stranger) for address in dict(wanted)}
    rate_hz = _SAMPLE_RATE_HZ if conditions.neighbour_db is None else RATE_HZ
    frames = []
    for index, (address, channel) in enumerate(wanted, number * _JOB_BURSTS):
        size = conditions.psdu_bytes[rng.integers(len(conditions.psdu_bytes))]
        sent = Transmission(
            _START_S + rng.uniform(0, 1e-6),
            channel,
            site.frame(address, int(rng.integers(site.radios)) + 1, index, size, rng),
            rng.uniform(*conditions.snr_db),
            radios[address],
            site.places[address],
            rng.uniform(*conditions.warming_c),
        )
        tuning = Tuning(rate_hz, channel_center_hz(channel))
        air = _air(site, sent, conditions, tuning, rng)
        for frame in demodulate(air, rate_hz, tuning.center_hz, detect=False):
            if frame.psdu == sent.psdu and frame.channel == channel:
                frame.protocol, frame.network, frame.source = parse_claim(sent.psdu)
                frame.time = conditions.day * 86400 + index * SLOT_S
                frame.receiver, frame.simulated = conditions.receiver_name, True
                frames.append(frame)
    return frames


def simulate_bursts(
    site: Site,
    conditions: Conditions,
    per_channel: int,
    channels: Iterable[int] = HART_CHANNELS,
) -> Iterator[list[Frame]]:
    """Batches of frames: `per_channel` from each radio on each channel, in turn, on all cores."""
    round_robin = [(address, channel) for channel in channels for address in site.transmitters]
    wanted = round_robin * per_channel
    jobs = [
        (site, conditions, number, wanted[begin : begin + _JOB_BURSTS])
        for number, begin in enumerate(range(0, len(wanted), _JOB_BURSTS))
    ]
    yield from on_all_cores(simulate_job, jobs)


def on_all_cores(
    work: Callable[[Job], Result], jobs: Sequence[Job], least_each: int = 4, start: str = "fork"
) -> Iterator[Result]:
    """The results in order. A few jobs are not worth starting processes for. A caller with threads
    or signal handlers needs `start` "spawn": a fork inherits held locks and the handlers."""
    workers = min(len(os.sched_getaffinity(0)), len(jobs) // least_each)
    with threadpool_limits(1):
        if workers < 2:
            yield from map(work, jobs)
            return
        with get_context(start).Pool(workers, threadpool_limits, (1,)) as pool:
            # In rounds, so that a slow reader does not let results pile up.
            for begin in range(0, len(jobs), 32 * workers):
                yield from pool.imap(work, jobs[begin : begin + 32 * workers])


def fill_dataset(
    writer: DatasetWriter,
    site: Site,
    conditions: Conditions,
    per_channel: int,
    channels: Sequence[int] = HART_CHANNELS,
) -> None:
    batch_count = -(-per_channel * len(channels) * site.radios // _JOB_BURSTS)
    for frames in progress(
        simulate_bursts(site, conditions, per_channel, channels), "simulating", batch_count
    ):
        writer.append(frames)
