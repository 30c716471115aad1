"""Live radios, through gr-uhd and gr-soapy. They only ever receive."""

import re
import shutil
import subprocess
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ..errors import RffError, one_line
from ..phy import CHANNELS
from .tuning import best_center_hz

WHOLE_BAND_HZ = 100e6
_B200_HZ = 56e6
_PLUTO_HZ = 4e6  # it offers far more than its USB link carries


@dataclass(frozen=True)
class Stream:
    """An opened source, with the rate and centre that it really has."""

    block: Any
    sample_format: str
    sample_rate_hz: float
    center_hz: float
    live: bool = True
    paced: bool = True
    simulated: bool = False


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

        source = uhd.usrp_source(self.arguments, uhd.stream_args("sc16", "sc16", channels=[0]))
        try:
            source.set_samp_rate(self.sample_rate_hz or WHOLE_BAND_HZ)
        except (RuntimeError, ValueError):
            if self.sample_rate_hz:
                raise
            # Most USRPs take the nearest rate that they have. A B200 refuses.
            source.set_samp_rate(_B200_HZ)
        rate_hz = source.get_samp_rate()
        center_hz = self.tune(source)
        self.set_gain(source)
        if self.antenna:
            source.set_antenna(self.antenna, 0)
        source.set_time_now(uhd.time_spec(time.time()), uhd.ALL_MBOARDS)
        return Stream(source, "ci16", rate_hz, center_hz)

    def _open_soapy(self) -> Stream:
        from gnuradio import soapy

        pairs = dict(part.strip().partition("=")[::2] for part in self.arguments.split(","))
        if "driver" not in pairs:
            raise RffError("--soapy needs a driver, such as driver=hackrf")
        if (drivers := soapy_drivers()) is not None and pairs["driver"] not in drivers:
            raise RffError(
                f"SoapySDR has no driver {pairs['driver']!r}; install its module "
                f"(Debian: soapysdr-module-{pairs['driver']})"
            )
        # Floats, because drivers differ in where an integer's full scale lies.
        source = soapy.source(
            f"driver={pairs['driver']}", "fc32", 1, self.arguments, "", [""], [""]
        )
        offered_hz = [offer.maximum() for offer in source.get_sample_rate_range(0)]
        limit_hz = _PLUTO_HZ if "pluto" in pairs["driver"] else WHOLE_BAND_HZ
        source.set_sample_rate(
            0, self.sample_rate_hz or min(max(offered_hz, default=limit_hz), limit_hz)
        )
        rate_hz = source.get_sample_rate(0)
        center_hz = self.tune(source)
        # Automatic gain would move within a preamble, and so change its fingerprint.
        if source.has_gain_mode(0):
            source.set_gain_mode(0, False)
        self.set_gain(source)
        if self.antenna:
            source.set_antenna(0, self.antenna)
        return Stream(source, "cf32", rate_hz, center_hz)

    def tune(self, source: Any) -> float:
        """Returns the centre frequency that the radio reports."""
        if self.driver == "uhd":
            center_hz = self.center_hz or best_center_hz(source.get_samp_rate(), self.channels)
            source.set_center_freq(center_hz, 0)
            return float(source.get_center_freq(0))
        center_hz = self.center_hz or best_center_hz(source.get_sample_rate(0), self.channels)
        source.set_frequency(0, center_hz)
        return float(source.get_frequency(0))

    def set_gain(self, source: Any) -> None:
        if self.driver == "uhd" and self.gain_db is None:
            source.set_normalized_gain(0.5, 0)
        elif self.driver == "uhd":
            source.set_gain(self.gain_db, 0)
        else:
            gains = source.get_gain_range(0)
            low_db, high_db = gains.minimum(), gains.maximum()
            if self.gain_db is not None and not low_db <= self.gain_db <= high_db:
                raise RffError(
                    f"this radio's gain is {low_db:g} to {high_db:g} dB, not {self.gain_db:g}"
                )
            source.set_gain(0, (low_db + high_db) / 2 if self.gain_db is None else self.gain_db)


def soapy_drivers() -> list[str] | None:
    """The installed SoapySDR drivers, or None without the tool that lists them."""
    if not (tool := shutil.which("SoapySDRUtil")):
        return None
    info = subprocess.run([tool, "--info"], capture_output=True, text=True, check=False).stdout
    listed = re.search(r"Available factories\.\.\.(.*)", info)
    return re.findall(r"[\w-]+", listed[1]) if listed else None
