"""The bytes of one ZMQ message. docs/formats.md describes them."""

import json
import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import RffError
from ..messages import Event, Frame, Message, Status, from_fields, specs
from ..messages.json_form import encode
from ..messages.stream import LATEST_TIME_S, NAME_BYTES
from ..phy import BURST_RATES_HZ, CHANNELS, IMPAIRMENT_NAMES, MAX_PSDU_BYTES, WINDOW_LENGTH

VERSION = 4
FRAMES, STATUS, END, EVENT = range(4)
MOST_MESSAGE_BYTES = 4 << 20
MOST_EXTRA_BYTES = 1 << 16
"""Of the keys that users have added to one frame, as JSON."""
MOST_COUNTERS = 256

_MAGIC = b"RFFB"
_HEADER = struct.Struct(f"<4sHHQQQd?I{NAME_BYTES}s")
_STORED = {name: spec for name, spec in specs(Frame).items() if spec.stored}
_TEXTS = [name for name, spec in _STORED.items() if spec.stored[0] == "S"]
_NUMBERS = [name for name in _STORED if name not in _TEXTS]
_NULLABLE = [name for name in _NUMBERS if _STORED[name].nullable]
_ABSENT = -1
_STRUCT_CODES = {"<f8": "d", "<f4": "f", "<i8": "q", "<i4": "i", "u1": "B", "?": "?"}
_FRAME = struct.Struct(
    "<"
    + "".join(_STRUCT_CODES[_STORED[name].stored] for name in _NUMBERS)
    + "".join(f"{_STORED[name].stored[1:]}s" for name in _TEXTS)
    # The whole burst's rate and start; then the lengths of the PSDU, the users' keys, the
    # impairments, the preamble and the whole burst, which follow in that order.
    + "ddBIHHI"
)
_CHECKS = [
    (place, *spec.limits, name in _NULLABLE, getattr(Frame, name, 0) is math.nan)
    for place, name in enumerate(_NUMBERS)
    if (spec := _STORED[name]).limits[1] < math.inf
]
_TERMS = len(IMPAIRMENT_NAMES)
_TEXT_BYTES = bytes(range(ord("0"), ord("z") + 1))


class Envelope(NamedTuple):
    kind: int
    session: int
    """Random, and new each time a sink starts."""
    sequence: int
    frames_before: int
    receiver: str
    sent_s: float = 0.0
    """By the sender's PC clock."""
    live: bool = False


class OtherVersion(RffError):
    """The sender runs another release."""


def check_name(name: str) -> str:
    if not (name.isprintable() and 0 < len(name.encode()) <= NAME_BYTES):
        raise RffError(f"a receiver's name has 1 to {NAME_BYTES} bytes of printable text: {name!r}")
    return name


def encode_frame(frame: Frame) -> bytes:
    numbers = [_ABSENT if (v := getattr(frame, name)) is None else v for name in _NUMBERS]
    texts = [(getattr(frame, name) or "").encode() for name in _TEXTS]
    extra = encode(frame.extra).encode() if frame.extra else b""
    if len(extra) > MOST_EXTRA_BYTES:
        raise RffError(f"the keys added to a frame may take {MOST_EXTRA_BYTES} bytes as JSON")
    terms, variances, preamble, samples = (
        b"" if array is None else array.data
        for array in (frame.impairments, frame.impairment_variance, frame.preamble, frame.samples)
    )
    head = _FRAME.pack(
        *numbers, *texts, frame.sample_rate_hz or 0, frame.start_index or 0,
        len(frame.psdu), len(extra), len(terms), len(preamble), len(samples),
    )  # fmt: skip
    return b"".join([head, frame.psdu, extra, terms, variances, preamble, samples])


def encode_other(message: Status | Event) -> bytes:
    return encode(message.as_fields()).encode()


def pack(envelope: Envelope, parts: Sequence[bytes]) -> bytes:
    *numbers, receiver, sent_s, live = envelope
    size = sum(map(len, parts))
    header = _HEADER.pack(_MAGIC, VERSION, *numbers, sent_s, live, size, receiver.encode())
    return b"".join([header, *parts])


def _decode_frame(message: bytes, at: int) -> tuple[Frame, int]:
    *values, rate_hz, start_index, psdu_bytes, extra_bytes, terms, window, sample_count = (
        _FRAME.unpack_from(message, at)
    )
    fields = dict(zip(_NUMBERS, values, strict=False))
    for place, low, high, is_nullable, may_be_nan in _CHECKS:
        if not low <= (value := values[place]) <= high:
            if is_nullable and value == _ABSENT:
                fields[_NUMBERS[place]] = None
            elif may_be_nan and math.isnan(value):
                del fields[_NUMBERS[place]]
            else:
                raise RffError(f"a frame's {_NUMBERS[place]} is out of range")
    for name, text in zip(_TEXTS, values[len(_NUMBERS) :], strict=True):
        if (text := text.rstrip(b"\0")).strip(_TEXT_BYTES):
            raise RffError(f"a frame's {name} is not plain text")
        fields[name] = text.decode() or None
    has_usable_rate = BURST_RATES_HZ[0] <= rate_hz <= BURST_RATES_HZ[1]
    if not (
        0 < psdu_bytes <= MAX_PSDU_BYTES
        and extra_bytes <= MOST_EXTRA_BYTES
        and terms in (0, _TERMS)
        and window in (0, WINDOW_LENGTH)
        and (not sample_count or (has_usable_rate and abs(start_index) < 1e6))
    ):
        raise RffError("a frame's lengths are out of range")

    at += _FRAME.size + psdu_bytes
    fields["psdu"] = message[at - psdu_bytes : at]
    floats = np.frombuffer(message, "<f4", 2 * (terms + window + sample_count), at + extra_bytes)
    if terms:
        fields["impairments"] = floats[:terms]
        fields["impairment_variance"] = floats[terms : 2 * terms]
    if window:
        fields["preamble"] = floats[2 * terms :].view("<c8")[:window]
    if sample_count:
        samples = floats[2 * terms :].view("<c8")[window:]
        fields.update(samples=samples, sample_rate_hz=rate_hz, start_index=start_index)
    frame = Frame.build(fields)
    if extra_bytes:
        added = json.loads(message[at : at + extra_bytes])
        frame.extra = {name: value for name, value in added.items() if name not in specs(Frame)}
    return frame, at + extra_bytes + floats.nbytes


def _decode_status(body: bytes) -> Status:
    status = from_fields(json.loads(body))
    if not (
        isinstance(status, Status)
        and all(abs(v) < LATEST_TIME_S for v in (status.time, status.level_dbfs))
        and 0 < status.input_rate_hz < 1e12
        and len(status.counters) <= MOST_COUNTERS
        and all(type(n) is int and 0 <= n < 1 << 55 for n in status.counters.values())
        and len(status.band) <= len(CHANNELS)
        and all(
            use["channel"] in CHANNELS
            and 0 <= use["busy_share"] <= 1
            and abs(use["noise_dbfs"]) < 1000
            for use in status.band
        )
    ):
        raise RffError("a status's fields are out of range")
    status.time_estimated = bool(status.time_estimated)
    return status


def _decode_event(body: bytes) -> Event:
    event = from_fields(json.loads(body))
    if not (
        isinstance(event, Event)
        and 0 <= event.time < LATEST_TIME_S
        and isinstance(event.network, int | None)
        and all(isinstance(t, str | None) for t in (event.kind, event.source, event.incident))
    ):
        raise RffError("an event's fields are out of range")
    event.message = str(event.message or event.describe())
    return event


def unpack(message: bytes) -> tuple[Envelope, Sequence[Message]]:
    """Raises RffError unless the whole message is sound."""
    try:
        magic, version = struct.unpack_from("<4sH", message)
        if magic == _MAGIC and version != VERSION:
            raise OtherVersion(f"it sends message version {version}, and not {VERSION}")
        _, _, kind, *counts, sent_s, live, size, name = _HEADER.unpack_from(message)
        if magic != _MAGIC or kind > EVENT or not 0 <= sent_s < LATEST_TIME_S:
            raise RffError("not a gr-rff message")
        if len(message) != _HEADER.size + size:
            raise RffError("a message is cut short or too long")
        session, sequence, before = counts
        name = check_name(name.rstrip(b"\0").decode())
        envelope = Envelope(kind, session, sequence, before, name, sent_s, live)
        if kind == END:
            return envelope, []
        if kind != FRAMES:
            decode = _decode_status if kind == STATUS else _decode_event
            return envelope, [decode(message[_HEADER.size :])]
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
