"""Live radios, through gr-uhd and gr-soapy. They only ever receive."""

import math
import re
import shutil
import subprocess
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from ..errors import RffError, one_line
from ..phy import CHANNELS
from .tuning import best_center_hz

WHOLE_BAND_HZ = 100e6
_B200_HZ = 56e6
_PLUTO_HZ = 4e6  # it offers far more than its USB link carries
_USB_RECEIVE_FRAMES = 1024
"""8 MB, which is 37 ms at 56 MS/s. UHD's default is 16, and Linux allows all of USB 16 MB."""
_UHD_TIMEOUT_S, _UHD_STEP_S = 0.1, 0.4e-3
_STREAM_ARGUMENTS = {"bladerf": "buffers=128,buflen=65536,transfers=16"}
"""136 ms at 61.44 MS/s, where the default is 2 ms."""
_HACKRF_LNA_DB, _HACKRF_VGA_DB, _HACKRF_AMP_DB, _HACKRF_USUAL_DB = 40, 62, 14, 48.0
_HOW_TO_INSTALL = {"plutosdr": "Debian 13: soapysdr-module-plutosdr; on 12, build SoapyPlutoSDR"}


@dataclass(frozen=True)
class Stream:
    """An opened source, with the settings that it really has."""

    block: Any
    """None where it runs in another process."""
    sample_format: str
    sample_rate_hz: float
    center_hz: float
    live: bool = True
    paced: bool = True
    simulated: bool = False
    narrow_hz: float = math.nan
    bandwidth_hz: float | None = None
    """Of a radio's analogue filter."""
    gain: str = ""
    antenna: str = ""


def _pairs(arguments: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in arguments.split(","))
    return {key.strip(): value.strip() for key, _, value in pairs}


def _checked_gain_db(gain_db: float | None, low_db: float, high_db: float) -> float:
    if gain_db is not None and not low_db <= gain_db <= high_db:
        raise RffError(f"this radio's gain is {low_db:g} to {high_db:g} dB, not {gain_db:g}")
    return (low_db + high_db) / 2 if gain_db is None else gain_db


def _checked_port(antenna: str | None, ports: list[str]) -> str | None:
    if antenna and ports and antenna not in ports:
        raise RffError(f"this radio's ports are {', '.join(ports)}, not {antenna!r}")
    return antenna or ("RX2" if "RX2" in ports else None)


def _filter_hz(rate_hz: float, offers: list[tuple[float, float]]) -> float | None:
    """The widest filter within the sample rate, so that nothing aliases; or else the narrowest."""
    within = [min(high, rate_hz) for low, high in offers if high > 0 and low <= rate_hz]
    return max(within, default=min((low for low, _ in offers if low > 0), default=None))


def hackrf_stages_db(gain_db: float) -> dict[str, float]:
    """The LNA has steps of 8 dB, and the VGA of 2. Strong signals can burn the amplifier out, so
    it comes on only once those two are used up."""
    amp_db = _HACKRF_AMP_DB * (gain_db > _HACKRF_LNA_DB + _HACKRF_VGA_DB)
    rest_db = gain_db - amp_db
    lna_db = min(8 * round(rest_db / 16), _HACKRF_LNA_DB)
    return {"LNA": lna_db, "VGA": 2 * round((rest_db - lna_db) / 2), "AMP": amp_db}


@dataclass(frozen=True)
class Radio:
    driver: str
    arguments: str
    sample_rate_hz: float | None = None
    center_hz: float | None = None
    gain_db: float | None = None
    antenna: str | None = None
    channels: Collection[int] = CHANNELS

    def open(self) -> Stream:
        try:
            return self._open_uhd() if self.driver == "uhd" else self._open_soapy()
        except ImportError as error:
            raise RffError(f"this GNU Radio has no gr-{self.driver}: {one_line(error)}") from error
        except RffError:
            raise
        except (RuntimeError, ValueError, LookupError) as error:
            raise RffError(
                f"cannot open the radio {self.arguments!r}: {one_line(error)}"
            ) from error

    def _open_uhd(self) -> Stream:
        from gnuradio import uhd

        arguments = self.arguments
        if not _pairs(arguments).keys() & {"addr", "resource", "num_recv_frames"}:
            arguments = ",".join(
                filter(None, (arguments, f"num_recv_frames={_USB_RECEIVE_FRAMES}"))
            )
        source = uhd.usrp_source(arguments, uhd.stream_args("sc16", "sc16", channels=[0]))
        try:
            source.set_samp_rate(self.sample_rate_hz or WHOLE_BAND_HZ)
        except (RuntimeError, ValueError):
            if self.sample_rate_hz:
                raise
            # Most USRPs take the nearest rate that they have. A B200 refuses.
            source.set_samp_rate(_B200_HZ)
        rate_hz, offers = source.get_samp_rate(), source.get_bandwidth_range(0)
        if filter_hz := _filter_hz(rate_hz, [(offers.start(), offers.stop())]):
            source.set_bandwidth(filter_hz, 0)
        if port := _checked_port(self.antenna, source.get_antennas(0)):
            source.set_antenna(port, 0)
        stream = Stream(
            source, "ci16", rate_hz, 0,
            bandwidth_hz=source.get_bandwidth(0) or None, antenna=source.get_antenna(0),
        )  # fmt: skip
        stream = self.set_gain(self.tune(stream))
        # By default each call takes one packet: 20 us of signal at 100 MS/s.
        source.set_recv_timeout(_UHD_TIMEOUT_S, False)
        source.set_max_noutput_items(int(rate_hz * _UHD_STEP_S))
        source.set_time_now(uhd.time_spec(time.time()), uhd.ALL_MBOARDS)
        return stream

    def _open_soapy(self) -> Stream:
        from gnuradio import soapy

        if not (driver := _pairs(self.arguments).get("driver")):
            raise RffError("--soapy needs a driver, such as driver=hackrf")
        # Floats, because drivers differ in where an integer's full scale lies.
        stream_arguments = _STREAM_ARGUMENTS.get(driver, "")
        try:
            source = soapy.source(
                f"driver={driver}", "fc32", 1, self.arguments, stream_arguments, [""], [""]
            )
        except RuntimeError as error:
            if (drivers := soapy_drivers()) is None or driver in drivers:
                raise
            how = _HOW_TO_INSTALL.get(driver, f"Debian: soapysdr-module-{driver}")
            raise RffError(
                f"SoapySDR has no driver {driver!r}; install its module ({how})"
            ) from error
        offered_hz = [offer.maximum() for offer in source.get_sample_rate_range(0)]
        limit_hz = _PLUTO_HZ if "pluto" in driver else WHOLE_BAND_HZ
        source.set_sample_rate(
            0, self.sample_rate_hz or min(max(offered_hz, default=limit_hz), limit_hz)
        )
        rate_hz = source.get_sample_rate(0)
        offers = [(offer.minimum(), offer.maximum()) for offer in source.get_bandwidth_range(0)]
        if filter_hz := _filter_hz(rate_hz, offers):
            source.set_bandwidth(0, filter_hz)
        # Automatic gain would move within a preamble, and so change its fingerprint.
        if source.has_gain_mode(0):
            source.set_gain_mode(0, False)
        if port := _checked_port(self.antenna, source.list_antennas(0)):
            source.set_antenna(0, port)
        stream = Stream(
            source, "cf32", rate_hz, 0,
            bandwidth_hz=source.get_bandwidth(0) or None, antenna=source.get_antenna(0),
        )  # fmt: skip
        stream = self.set_gain(self.tune(stream))
        if source.has_hardware_time(""):  # last, since a bladeRF's restarts with its rate
            source.set_hardware_time(time.time_ns(), "")
        return stream

    def tune(self, stream: Stream) -> Stream:
        source = stream.block
        center_hz = self.center_hz or best_center_hz(
            stream.sample_rate_hz, self.channels, stream.bandwidth_hz
        )
        if self.driver == "uhd":
            source.set_center_freq(center_hz, 0)
            return replace(stream, center_hz=float(source.get_center_freq(0)))
        source.set_frequency(0, center_hz)
        return replace(stream, center_hz=float(source.get_frequency(0)))

    def set_gain(self, stream: Stream) -> Stream:
        source, gains = stream.block, stream.block.get_gain_range(0)
        if self.driver == "uhd":
            source.set_gain(_checked_gain_db(self.gain_db, gains.start(), gains.stop()), 0)
            return replace(stream, gain=f"{source.get_gain(0):g} dB")
        gain_db = _checked_gain_db(self.gain_db, gains.minimum(), gains.maximum())
        if _pairs(self.arguments)["driver"] != "hackrf":
            source.set_gain(0, gain_db)
            return replace(stream, gain=f"{source.get_gain(0):g} dB")
        stages_db = hackrf_stages_db(_HACKRF_USUAL_DB if self.gain_db is None else gain_db)
        for stage, stage_db in stages_db.items():
            source.set_gain(0, stage, stage_db)
        read = (f"{stage} {abs(source.get_gain(0, stage)):g} dB" for stage in stages_db)
        return replace(stream, gain=", ".join(read))


def soapy_drivers() -> list[str] | None:
    """The installed SoapySDR drivers, or None without the tool that lists them."""
    if not (tool := shutil.which("SoapySDRUtil")):
        return None
    info = subprocess.run([tool, "--info"], capture_output=True, text=True, check=False).stdout
    listed = re.search(r"Available factories\.\.\.(.*)", info)
    return re.findall(r"[\w-]+", listed[1]) if listed else None
