"""The bytes of one ZMQ message. docs/formats.md describes them."""

import json
import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import RffError
from ..phy import CHANNELS, IMPAIRMENT_NAMES, WINDOW_LENGTH, Message
from ..protocol.claims import PROTOCOLS

VERSION = 1
FRAMES, STATUS, END = range(3)
MOST_MESSAGE_BYTES = 4 << 20
NAME_BYTES = 32
FLAGS = ("clipped", "interference", "partial_preamble", "snr_estimated", "simulated")

_MAGIC = b"RFFB"
_HEADER = struct.Struct(f"<4sHHQQQI{NAME_BYTES}s")
_FRAME = struct.Struct("<dqffffddBBBi23sBHHI")
_FLAG_SETS = [
    {f: bool(bits >> i & 1) for i, f in enumerate(FLAGS)} for bits in range(1 << len(FLAGS))
]
_TERMS = len(IMPAIRMENT_NAMES)
_STATUS_TYPES = {
    "time": float,
    "last": bool,
    "live": bool,
    "time_estimated": bool,
    "input_rate_hz": float,
    "center_hz": float,
    "level_dbfs": float,
}
COUNTERS = (
    "samples", "samples_clipped", "samples_lost", "gaps", "retunes",
    "bursts_detected", "bursts_shed", "bursts_not_oqpsk", "bursts_oqpsk", "tones_cancelled",
    "carriers", "carriers_no_preamble", "carriers_with_preamble", "mirrored_preambles",
    "preambles", "bad_fcs", "truncated", "duplicates", "ghosts", "frames_decoded",
    "frames_shed", "acks_without_frame", "malformed_pdus",
)  # fmt: skip
_LATEST_TIME_S = 2e11


class Envelope(NamedTuple):
    kind: int
    session: int
    """Random, and new each time a sink starts."""
    sequence: int
    frames_before: int
    receiver: str


def check_name(name: str) -> str:
    if not (name.isprintable() and 0 < len(name.encode()) <= NAME_BYTES):
        raise RffError(f"a receiver's name has 1 to {NAME_BYTES} bytes of printable text: {name!r}")
    return name


def encode_frame(frame: Message) -> bytes:
    psdu, network = frame["psdu"], frame["network"]
    terms, preamble, samples = (
        frame.get(key, ()) for key in ("impairments", "preamble", "samples")
    )
    flags = sum(1 << bit for bit, flag in enumerate(FLAGS) if frame.get(flag))
    head = _FRAME.pack(
        frame["time"], frame["sample"], frame["snr_db"], frame["cfo_hz"], frame["clock_ppm"],
        frame["correlation"], frame.get("sample_rate_hz", 0), frame.get("start_index", 0),
        frame["channel"], flags, PROTOCOLS.index(frame["protocol"]),
        -1 if network is None else network, (frame["source"] or "").encode(),
        len(psdu), len(terms), len(preamble), len(samples),
    )  # fmt: skip
    arrays = (terms, frame.get("impairment_variance", ()), preamble, samples)
    return b"".join([head, psdu, *(array for array in arrays if len(array))])


def encode_status(status: Message) -> bytes:
    return json.dumps({key: status[key] for key in (*_STATUS_TYPES, "counters")}).encode()


def pack(envelope: Envelope, parts: Sequence[bytes]) -> bytes:
    *numbers, receiver = envelope
    header = _HEADER.pack(_MAGIC, VERSION, *numbers, sum(map(len, parts)), receiver.encode())
    return b"".join([header, *parts])


def _decode_frame(message: bytes, at: int) -> tuple[Message, int]:
    (
        time_s, sample, snr_db, cfo_hz, clock_ppm, correlation, rate_hz, start_index,
        channel, flags, protocol, network, source, psdu_bytes, terms, window, sample_count,
    ) = _FRAME.unpack_from(message, at)  # fmt: skip
    at += _FRAME.size + psdu_bytes
    source = source.rstrip(b"\0")
    if not (
        math.isfinite(snr_db + cfo_hz + clock_ppm + correlation + rate_hz + start_index)
        and abs(time_s) < _LATEST_TIME_S
        and channel in CHANNELS
        and -1 <= network <= 0xFFFF
        and not source.strip(b"0123456789abcdefx:")
        and 0 < psdu_bytes < 128
        and terms in (0, _TERMS)
        and window in (0, WINDOW_LENGTH)
        and (not sample_count or (6e6 <= rate_hz <= 7.5e6 and abs(start_index) < 1e6))
    ):
        raise RffError("a frame's fields are out of range")
    frame = {
        "time": time_s, "sample": sample, "channel": channel, "psdu": message[at - psdu_bytes : at],
        "protocol": PROTOCOLS[protocol], "network": None if network < 0 else network,
        "source": source.decode() or None, "snr_db": snr_db, "cfo_hz": cfo_hz,
        "clock_ppm": clock_ppm, "correlation": correlation, **_FLAG_SETS[flags],
    }  # fmt: skip
    floats = np.frombuffer(message, "<f4", 2 * (terms + window + sample_count), at)
    if terms:
        frame["impairments"], frame["impairment_variance"] = (
            floats[:terms],
            floats[terms : 2 * terms],
        )
    if window or sample_count:
        pairs = floats[2 * terms :].view("<c8")
        if window:
            frame["preamble"] = pairs[:window]
        if sample_count:
            frame.update(samples=pairs[window:], sample_rate_hz=rate_hz, start_index=start_index)
    return frame, at + floats.nbytes


def _decode_status(body: bytes) -> Message:
    sent = json.loads(body)
    status = {key: kind(sent[key]) for key, kind in _STATUS_TYPES.items()}
    counters = {name: int(sent["counters"].get(name, 0)) for name in COUNTERS}
    if not (
        all(abs(value) < _LATEST_TIME_S for value in status.values())
        and status["input_rate_hz"] > 0
        and all(0 <= count < 1 << 55 for count in counters.values())
    ):
        raise RffError("a status's fields are out of range")
    return status | {"counters": counters}


def unpack(message: bytes) -> tuple[Envelope, list[Message]]:
    """Raises RffError unless the whole message is sound."""
    try:
        magic, version, kind, session, sequence, before, size, name = _HEADER.unpack_from(message)
        if magic != _MAGIC or version != VERSION or kind > END:
            raise RffError(f"not a gr-rff message of version {VERSION}")
        if len(message) != _HEADER.size + size:
            raise RffError("a message is cut short or too long")
        envelope = Envelope(
            kind, session, sequence, before, check_name(name.rstrip(b"\0").decode())
        )
        if kind != FRAMES:
            return envelope, [_decode_status(message[_HEADER.size :])] if kind == STATUS else []
        frames, at = [], _HEADER.size
        while at < len(message):
            frame, at = _decode_frame(message, at)
            frames.append(frame)
    except RffError:
        raise
    except (
        struct.error,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise RffError("a message is damaged") from error
    return envelope, frames
