"""The options that say where samples come from."""

import argparse
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

from ..recordings.recording import FORMATS
from ..service.collection import Taker, gather_frames
from ..service.config import InputConfig
from . import common

Config = TypeVar("Config", bound=InputConfig)


def add_recording_options(group: argparse._ActionsContainer, has_swap: bool = True) -> None:
    add = group.add_argument
    add(
        "--format",
        dest="sample_format",
        metavar="FORMAT",
        help=f"of raw samples: {', '.join(FORMATS)}",
    )
    if has_swap:
        add("--swap-iq", action="store_true", help="a recording has Q before I")
    add("--sample-rate", dest="sample_rate_hz", type=common.hertz, metavar="HZ", help="up to 125e6")
    add(
        "--center-freq",
        dest="center_hz",
        type=common.hertz,
        metavar="HZ",
        help="a radio's default suits --channels",
    )


def add_source_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input")
    add_recording_options(group)
    add = group.add_argument
    add("--uhd", metavar="ARGS", help="a USRP, such as addr=192.168.40.2, or '' for any")
    add("--soapy", metavar="ARGS", help="a SoapySDR radio, such as driver=hackrf")
    add(
        "--gain",
        dest="gain_db",
        type=common.finite,
        metavar="DB",
        help="default: half the radio's range",
    )
    add("--antenna", help="the radio's port")
    add(
        "--channels",
        type=common.channels,
        metavar="LIST",
        help="to tune a narrow radio for, such as 15,20-22",
    )
    add(
        "--duration",
        dest="duration_s",
        type=common.positive,
        metavar="SECONDS",
        help="of each input, at most",
    )
    add("--name", help="this receiver's name, in events, datasets and models")


def configured(kind: type[Config], settings: Mapping[str, Any]) -> Config:
    """The configuration that parsed options spell. Those not given keep its defaults."""
    names = [field.name for field in fields(kind) if settings.get(field.name) is not None]
    return kind(**{name: settings[name] for name in names})


def gather(
    options: argparse.Namespace,
    take: Taker,
    keep_preamble: bool = False,
    keep_samples: bool = False,
) -> None:
    config = configured(InputConfig, vars(options))
    gather_frames(options.inputs, config, take, keep_preamble, keep_samples)
