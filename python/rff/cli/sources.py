"""The options that say where samples come from."""

import argparse
import math
import sys
from collections.abc import Callable

from ..blocks.receiver import covered_channels
from ..errors import RffError
from ..files.dataset import Dataset, is_dataset
from ..files.recording import SIGMF_DATATYPES, Recording, open_recording
from ..files.samples import likely_format
from ..link.wire import check_name
from ..outputs.words import channel_list
from ..phy import CHANNELS, Message
from ..progress import progress
from ..service.collection import receive
from ..service.flowgraphs import play
from ..service.radios import Radio, Stream
from . import common


def add_source_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input")
    group.add_argument("--format", choices=SIGMF_DATATYPES, help="of a raw file's samples")
    group.add_argument("--sample-rate", type=common.hertz, metavar="HZ", help="4e6 to 125e6")
    group.add_argument(
        "--center-freq", type=common.hertz, metavar="HZ", help="a radio's default suits --channels"
    )
    group.add_argument(
        "--uhd", metavar="ARGS", help="a USRP, such as addr=192.168.40.2, or '' for any"
    )
    group.add_argument("--soapy", metavar="ARGS", help="a SoapySDR radio, such as driver=hackrf")
    group.add_argument(
        "--gain", type=common.finite, metavar="DB", help="default: half the radio's range"
    )
    group.add_argument("--antenna", help="the radio's port")
    group.add_argument(
        "--channels",
        type=common.channels,
        default=list(CHANNELS),
        metavar="LIST",
        help="to tune a narrow radio for, such as 15,20-22",
    )
    group.add_argument(
        "--duration",
        type=common.positive,
        metavar="SECONDS",
        help="of each input, at most",
    )
    group.add_argument("--name", help="this receiver's name, in events and datasets")


def radio_from(options: argparse.Namespace) -> Radio | None:
    drivers = [driver for driver in ("uhd", "soapy") if getattr(options, driver) is not None]
    if len(drivers) > 1:
        raise RffError("give --uhd or --soapy, not both")
    if not drivers:
        return None
    return Radio(
        drivers[0], getattr(options, drivers[0]), options.sample_rate, options.center_freq,
        options.gain, options.antenna, options.channels,
    )  # fmt: skip


def recording_from(path: str, options: argparse.Namespace) -> Recording:
    recording = open_recording(path, options.format, options.sample_rate, options.center_freq)
    try:
        covered_channels(recording.sample_rate_hz, recording.center_hz)
    except RffError as error:
        raise RffError(f"{recording.name}: {error}") from error
    return recording


def announce(stream: Stream) -> None:
    covered = covered_channels(stream.sample_rate_hz, stream.center_hz)
    missed = [channel for channel in CHANNELS if channel not in covered]
    print(
        f"{stream.sample_rate_hz / 1e6:g} MS/s at {stream.center_hz / 1e6:g} MHz: "
        f"channels {channel_list(covered)}; missed: {channel_list(missed)}",
        file=sys.stderr,
    )


def hint_at_format(silent: Recording) -> None:
    if guess := likely_format(silent):
        print(
            f"no frames, and the samples look like {guess}; try --format {guess}", file=sys.stderr
        )


def gather_frames(
    options: argparse.Namespace,
    take: Callable[[list[Message]], object],
    keep_preamble: bool = False,
    keep_samples: bool = False,
) -> None:
    """Hands `take` the frames of `options.inputs`, or of the radio for `--duration`."""
    name = check_name(options.name or "local")
    radio = radio_from(options)
    if bool(radio) == bool(options.inputs):
        raise RffError("give recordings, or a radio with --uhd or --soapy")
    if radio:
        if not options.duration:
            raise RffError("say how long to listen, with --duration")
        stream = radio.open()
        announce(stream)
        receive(stream, take, name, options.duration, keep_preamble, keep_samples)
    # All are opened first, so that a mistake in the last costs no time.
    inputs = [Dataset(p) if is_dataset(p) else recording_from(p, options) for p in options.inputs]
    for source in progress(inputs, "reading"):
        if isinstance(source, Dataset):
            end_s = source.labels["time"].min(initial=math.inf) + (options.duration or math.inf)
            for frames in source.frames(keep_preamble):
                take([frame for frame in frames if frame["time"] < end_s])
            continue
        stream = play(source.first(options.duration))
        if not receive(stream, take, name, None, keep_preamble, keep_samples):
            hint_at_format(source)
