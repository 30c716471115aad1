"""Opens the radio or recording that a configuration names."""

import logging

from .. import words
from ..errors import RffError
from ..phy import CHANNELS, covered_channels
from ..recordings.opening import open_recording
from ..recordings.recording import Recording
from .config import FileName, InputConfig
from .radios import Radio, Stream
from .tuning import passed_channels

_log = logging.getLogger(__name__)


def radio_from(config: InputConfig) -> Radio | None:
    if config.uhd is not None and config.soapy is not None:
        raise RffError("give --uhd or --soapy, not both")
    driver, arguments = ("soapy", config.soapy) if config.uhd is None else ("uhd", config.uhd)
    if arguments is None:
        return None
    if config.swap_iq:
        raise RffError("--swap-iq is for recordings")
    return Radio(
        driver, arguments, config.sample_rate_hz, config.center_hz,
        config.gain_db, config.antenna, config.channels,
    )  # fmt: skip


def recording_from(path: FileName, config: InputConfig) -> Recording:
    recording = open_recording(
        str(path), config.sample_format, config.sample_rate_hz, config.center_hz, config.swap_iq
    )
    try:
        covered_channels(recording.sample_rate_hz, recording.center_hz)
        if not config.duration_s:  # or a look at the start would read the whole file
            recording.verify()
    except RffError as error:
        raise RffError(f"{recording.name}: {error}") from error
    return recording


def announce(stream: Stream) -> None:
    covered = passed_channels(stream.sample_rate_hz, stream.center_hz, stream.bandwidth_hz)
    missed = [channel for channel in CHANNELS if channel not in covered]
    bandwidth = stream.bandwidth_hz and f"{stream.bandwidth_hz / 1e6:g} MHz"
    settings = {"filter": bandwidth, "gain": stream.gain, "port": stream.antenna}
    _log.info(
        "%g MS/s at %g MHz: channels %s; missed: %s%s",
        stream.sample_rate_hz / 1e6,
        stream.center_hz / 1e6,
        words.channel_list(covered),
        words.channel_list(missed),
        "".join(f"; {name} {value}" for name, value in settings.items() if value),
    )
