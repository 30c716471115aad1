"""Days on a site as frames, and as a sparse recording: one short capture for each frame."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from ..demodulation import Demodulator
from ..messages import Frame
from ..phy import channel_center_hz
from ..progress import progress
from ..protocol.claims import parse_claim
from ..recordings.sigmf import SIGMF_DATATYPES, sigmf_global, sigmf_paths
from .air import Transmission, Tuning
from .bursts import on_all_cores
from .days import EPOCH_S, Days, Sending
from .receiver import noise
from .scene import add_at, annotation

SAMPLE_RATE_HZ = 8e6
CAPTURE_S = 2.4e-3
"""The longest that a capture lasts."""
_LEAD_S = 220e-6
_JOB_FRAMES = 200


def receiver_name(number: int) -> str:
    return f"simulated-{number}"


def _capture(days: Days, sending: Sending, receiver: int) -> tuple[float, Transmission, np.ndarray]:
    """Its start time, the transmission counted from then, and samples about the channel."""
    sent = days.transmission(sending, receiver)
    begin_s = round(sent.time_s - _LEAD_S, 6)
    sent = replace(sent, time_s=sent.time_s - begin_s)
    rng = np.random.default_rng([days.site.seed, sending.slot, sending.address, receiver, 5])
    air = noise(int(sent.span_s[1] * SAMPLE_RATE_HZ), rng)
    tuning = Tuning(SAMPLE_RATE_HZ, channel_center_hz(sent.channel))
    # One burst's scatter and phase noise are the same at every receiver.
    emission = np.random.default_rng([days.site.seed, sending.slot, sending.address, 6])
    add_at(air, *sent.render(tuning, days.receiver(receiver, begin_s), emission))
    return begin_s, sent, air


def hear(job: tuple[Days, Sequence[Sending], Sequence[int], bool]) -> list[Frame]:
    """The frames that the numbered receivers decode. A forged one has the key `forged`."""
    days, sendings, receivers, keep_preamble = job
    demodulate, frames = Demodulator(keep_preamble), []
    for sending in sendings:
        is_copy = False
        for receiver in receivers:
            begin_s, sent, air = _capture(days, sending, receiver)
            for frame in demodulate(air, SAMPLE_RATE_HZ, channel_center_hz(sent.channel), False):
                frame.protocol, frame.network, frame.source = parse_claim(frame.psdu)
                frame.time += EPOCH_S + begin_s
                frame.sample = round((frame.time - EPOCH_S) * SAMPLE_RATE_HZ)
                frame.receiver, frame.simulated = receiver_name(receiver), True
                if is_copy:
                    frame.duplicate = True
                if sending.attack:
                    frame.extra = {"forged": True}
                frames.append(frame)
                is_copy = True
    return frames


def simulate_days(
    days: Days,
    hours: tuple[float, float],
    receivers: Sequence[int] = (0,),
    keep_preamble: bool = False,
) -> Iterator[list[Frame]]:
    """Batches of frames in order of time, made on all cores."""
    sendings = days.schedule(*hours)
    jobs = [
        (days, sendings[begin : begin + _JOB_FRAMES], receivers, keep_preamble)
        for begin in range(0, len(sendings), _JOB_FRAMES)
    ]
    yield from progress(on_all_cores(hear, jobs), "simulating", len(jobs))


def _encode(job: tuple[Days, Sequence[Sending], int]) -> list[tuple[float, Transmission, bytes]]:
    days, sendings, receiver = job
    captures = (_capture(days, sending, receiver) for sending in sendings)
    # The converter's DC offset would take longer to measure than a capture lasts.
    converter = replace(days.receiver(receiver, 0), dc=0)
    return [(t, sent, converter.digitize(air, "ci16").tobytes()) for t, sent, air in captures]


def write_days(path: Path, days: Days, hours: tuple[float, float], receiver: int = 0) -> int:
    """Writes a SigMF pair with the truth in its annotations, and returns the count of frames."""
    sendings = days.schedule(*hours)
    jobs = [
        (days, sendings[begin : begin + _JOB_FRAMES], receiver)
        for begin in range(0, len(sendings), _JOB_FRAMES)
    ]
    meta_path, data_path = sigmf_paths(path)
    captures, annotations, position = [], [], 0
    with data_path.open("wb") as data:
        for batch in progress(on_all_cores(_encode, jobs), "simulating", len(jobs)):
            for begin_s, sent, samples in batch:
                when = datetime.fromtimestamp(EPOCH_S + begin_s, timezone.utc)
                center_hz = channel_center_hz(sent.channel)
                captures.append(
                    {
                        "core:sample_start": position,
                        "core:frequency": center_hz,
                        "core:datetime": when.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
                    }
                )
                placed = replace(sent, time_s=sent.time_s + position / SAMPLE_RATE_HZ)
                tuning = Tuning(SAMPLE_RATE_HZ, center_hz)
                annotations.append(annotation(placed, tuning, days.receiver(receiver, begin_s)))
                position += data.write(samples) // 4
    header = sigmf_global(SIGMF_DATATYPES["ci16"], SAMPLE_RATE_HZ, simulated=True)
    meta = {"global": header, "captures": captures, "annotations": annotations}
    meta_path.write_text(json.dumps(meta))
    return len(annotations)
