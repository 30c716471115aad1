"""What flows from the receiver: bursts, frames, and statuses about them."""

import math
import struct
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal, TypedDict

import numpy as np

from ..phy import BURST_RATES_HZ, CHANNELS
from .schema import Fields, M, Message, Spec, specs, take_extra

Verdict = Literal["match", "mismatch", "undecided", "unenrolled", "anonymous"]
LATEST_TIME_S = 2e11
NAME_BYTES = 32
"""Of a receiver's name."""


def _flag(meaning: str) -> Spec:
    return Spec(meaning, "?", json="if set")


@dataclass(kw_only=True)
class Burst(Message):
    """One channel's samples while it is active. The PDU's vector is `samples`.

    Each stage of the receiver fills in more. An *index* counts the burst's samples, and a
    *sample* counts the wideband input.
    """

    event: ClassVar[str] = "burst"

    time: Annotated[
        float,
        Spec(
            "Of the first chip: seconds since 1970 UTC, or since an undated recording began",
            "<f8", (-LATEST_TIME_S, LATEST_TIME_S), "always", 7,
        ),
    ] = 0.0  # fmt: skip
    sample: Annotated[
        int, Spec("Of the first chip; negative if that came before the input", "<i8", json="always")
    ] = 0
    channel: Annotated[int, Spec("11 to 26", "u1", (CHANNELS[0], CHANNELS[-1]), "always")]
    snr_db: Annotated[
        float,
        Spec("In 4 MHz, as in the paper; Eb/N0 is 12 dB more", "<f4", (-400, 400), "always", 1),
    ] = 0.0
    cfo_hz: Annotated[
        float,
        Spec(
            "Carrier offset. The meter refines it to that after the turn-on has settled: to 20 Hz "
            "at high SNR, and 400 Hz at the lowest",
            "<f4", (-1e6, 1e6), "always", 0,
        ),
    ] = 0.0  # fmt: skip
    correlation: Annotated[float, Spec("With the ideal preamble, 0 to 1", "<f4", (0, 10))] = 0.0
    clipped: Annotated[bool, _flag("The input clipped")] = False
    partial_preamble: Annotated[bool, _flag("The input began within the preamble")] = False
    snr_estimated: Annotated[
        bool, _flag("There was too little silence before it for the paper's noise window")
    ] = False
    preamble: Annotated[
        np.ndarray | None, Spec("The paper's window, if kept: 1605 samples at 10 MS/s")
    ] = None

    samples: Annotated[
        np.ndarray | None,
        Spec("Complex baseband, with `cfo_hz` at 0 Hz. The meter drops it and the keys below"),
    ] = None
    sample_rate_hz: Annotated[
        float | None,
        Spec("Of `samples`: {:g} to {:g} MS/s".format(*np.divide(BURST_RATES_HZ, 1e6))),
    ] = None
    input_rate_hz: Annotated[float | None, Spec("Of the wideband input")] = None
    first_sample: Annotated[float | None, Spec("Of index 0")] = None
    first_time_s: Annotated[float | None, Spec("Of index 0")] = None
    search_begin_index: Annotated[float | None, Spec("The earliest start of a frame")] = None
    search_end_index: Annotated[float | None, Spec("The latest start of a frame")] = None
    start_index: Annotated[float | None, Spec("Of the first chip")] = None
    psdu_bytes: Annotated[int | None, Spec("The PHY header's length field")] = None
    tone_spans: Annotated[
        np.ndarray | None, Spec("Pairs of indices between which a tone was cancelled")
    ] = None
    interference: Annotated[bool, _flag("A tone was cancelled within the frame")] = False
    collision: Annotated[
        bool, _flag("It overlapped another frame, and each was measured with the other taken out")
    ] = False
    clock_ppm: Annotated[float, Spec("Chip clock error", "<f4", (-1e4, 1e4), "features", 1)] = 0.0

    @classmethod
    def build(cls: type[M], given: Fields) -> M:
        # Thousands come each second, so the dict becomes the object without being copied.
        # Fields that it lacks read as the class's defaults.
        if "channel" not in given:
            raise ValueError("a burst or frame needs a channel")
        if extra := take_extra(cls, given):
            given["extra"] = extra
        message = cls.__new__(cls)
        message.__dict__ = given
        return message

    def as_fields(self) -> Fields:
        own = {k: v for k, v in vars(self).items() if v is not None or k in _NULLABLE}
        own["event"] = self.event
        return own.pop("extra") | own if "extra" in own else own


@dataclass(kw_only=True)
class Frame(Burst):
    """A burst that has been decoded, with a good FCS: it has a burst's keys, and these.

    The PDU's vector is `psdu`. Frames come as their bursts end, so not quite in order of `time`.
    """

    event: ClassVar[str] = "frame"

    psdu: Annotated[bytes, Spec("With its FCS; hexadecimal in JSON", json="always")]
    level_dbfs: Annotated[
        float,
        Spec("Mean power of the frame; 0 is full scale", "<f4", (-700, 700), "if set", 2),
    ] = math.nan
    tilt_db_per_mhz: Annotated[
        float,
        Spec("Slope of the path's gain across the channel", "<f4", (-700, 700), "if set", 2),
    ] = math.nan
    impairments: Annotated[
        np.ndarray | None, Spec("The transmitter's [35 terms](models.md#impairments)")
    ] = None
    impairment_variance: Annotated[np.ndarray | None, Spec("Of each term")] = None

    protocol: Annotated[
        str | None,
        Spec(
            "`wirelesshart`, `zigbee`, `6lowpan`, or `ieee802154` when the payload does not "
            "say, as in Thread's secured frames",
            "S12", json="always",
        ),
    ] = None  # fmt: skip
    network: Annotated[
        int | None, Spec("The claimed PAN, or null", "<i4", (0, 0xFFFF), "always", nullable=True)
    ] = None
    source: Annotated[
        str | None,
        Spec(
            "The claimed link-layer address: `0x0005`, `00:1b:1e:...` or null",
            "S23", json="always", nullable=True,
        ),
    ] = None  # fmt: skip

    receiver: Annotated[str, Spec("The burst sink's name", json="if set")] = ""
    duplicate: Annotated[
        bool,
        Spec(
            "Another receiver's copy of this transmission came first. The verifier weighs it and "
            "datasets keep it, but it is no event"
        ),
    ] = False
    simulated: Annotated[bool, _flag("The input is from the simulator")] = False
    narrow_hz: Annotated[
        float,
        Spec("Its recording's rate, if that is under 4 MS/s", "<f4", (2e6, 4e6), "if set", 0),
    ] = math.nan

    verdict: Annotated[
        Verdict | None, Spec("[Of this burst's hardware](formats.md#verdicts)", json="always")
    ] = None
    score: Annotated[
        float | None,
        Spec(
            "Higher fits better; the site model's threshold is 0",
            json="always", digits=2, nullable=True,
        ),
    ] = None  # fmt: skip
    reason: Annotated[str | None, Spec("Why the verdict is `undecided`", json="if set")] = None
    tag: Annotated[str | None, Spec("The enrolled device's instrument tag", json="if set")] = None

    def copy(self) -> "Frame":
        frame = Frame.__new__(Frame)
        frame.__dict__ = vars(self).copy()
        return frame

    def without_samples(self) -> "Frame":
        """A copy of 2 kB, for keeping; the preamble alone has 13 kB."""
        return Frame.build({k: v for k, v in vars(self).items() if k not in _BULKY})


_BULKY = ("preamble", "samples", "extra")
_NULLABLE = frozenset(name for name, spec in specs(Frame).items() if spec.nullable)


@dataclass(kw_only=True)
class Spectrum(Message):
    """The band at a glance, every 4 ms, from the burst detector. The PDU's vector is `samples`."""

    event: ClassVar[str] = "spectrum"

    center_hz: Annotated[float, Spec("Of the input")]
    samples: Annotated[np.ndarray, Spec("Each bin's peak power, from the lowest frequency up")]


class ChannelUse(TypedDict):
    channel: int
    noise_dbfs: float
    busy_share: float


class ReceiverState(TypedDict):
    name: str
    health: str
    level_dbfs: float | None
    time_estimated: bool | None
    listened_s: float


@dataclass(kw_only=True)
class Summary(Message):
    """The last JSON event of a run. There, each counter is a key of its own."""

    event: ClassVar[str] = "summary"

    time: Annotated[float, Spec("Of the latest sample")] = 0.0
    counters: Annotated[
        dict[str, int], Spec("[Totals](formats.md#counters), to which each block adds its own")
    ] = field(default_factory=dict)
    receivers: Annotated[
        list[ReceiverState],
        Spec(
            "From the burst source: each one's `name`, `health`, `level_dbfs`, `time_estimated`, "
            "and `listened_s`: how much signal it has delivered"
        ),
    ] = field(default_factory=list)


@dataclass(kw_only=True)
class Status(Summary):
    """Comes every half second of signal, and at the end. The PDU's vector is empty.

    It has a summary's keys, and these.
    """

    event: ClassVar[str] = "status"

    last: Annotated[bool, Spec("The stream ends here")] = False
    live: Annotated[bool, Spec("From a radio, so overload sheds frames")] = False
    time_estimated: Annotated[bool, Spec("The source gives no `rx_time`")] = False
    input_rate_hz: Annotated[float, Spec("Of the wideband input")] = 0.0
    center_hz: Annotated[float, Spec("Of the wideband input")] = 0.0
    level_dbfs: Annotated[float, Spec("Mean power of the whole band")] = 0.0
    band: Annotated[
        list[ChannelUse],
        Spec(
            "Since the last status, each `channel`'s `noise_dbfs` in 2 MHz, and its "
            "`busy_share`: the time that it spent 6 dB above that"
        ),
    ] = field(default_factory=list)
    receiver: Annotated[str, Spec("From the burst source: whose `band` this is, or empty")] = ""
    listened_s: Annotated[float, Spec("And how much signal that covers")] = 0.0
    open_incidents: Annotated[dict[str, int], Spec("From the verifier: how many, by severity")] = (
        field(default_factory=dict)
    )

    def count(self, counters: dict[str, int]) -> None:
        for name, count in counters.items():
            self.counters[name] = self.counters.get(name, 0) + count


KEY_FIELDS = ("sample", "cfo_hz", "snr_db", "correlation")
_KEY = struct.Struct("<qfff")
burst_key = _KEY.pack
"""Of the values of KEY_FIELDS. It tells one burst from any other, whatever it is labelled."""


def key_of(frame: Frame) -> bytes:
    return burst_key(*(getattr(frame, name) for name in KEY_FIELDS))
