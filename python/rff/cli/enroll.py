"""rff enroll"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from .. import words
from ..errors import RffError
from ..files.device_list import apply_tags, read_device_list
from ..files.model_file import save_model
from ..identity import enrolment
from ..identity.card import Device
from ..identity.listings import listed_aliases
from ..protocol.claims import find_identity, parse_pattern
from . import common
from .sources import add_source_options, gather

EXAMPLES = (
    "rff enroll monday.sigmf-meta -o site.onnx",
    "rff enroll --uhd addr=192.168.40.2 --duration 1800 --tags gateway.csv -o site.onnx",
)
_KEY = (
    "\ncaught in: the most frames that another enrolled radio needs to be caught under this "
    "address,\nas it is / on this device's carrier and in its place"
)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="recordings or datasets")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="ONNX")
    parser.add_argument(
        "--expect", type=common.words, default=[], metavar="ADDRESSES", help="enrol only these"
    )
    parser.add_argument("--tags", type=Path, metavar="CSV", help="the gateway's device list")
    add_source_options(parser)


def _caught_in(device: Device) -> str:
    if not (found := device.protection):
        return ""
    frames = (str(n or f">{found.tried_frames}") for n in (found.frames, found.hardware_frames))
    return " / ".join(frames)


def device_table(devices: Sequence[Device]) -> str:
    table = words.table(
        ("network", "source", "tag", "bursts", "channels", "SNR dB", "caught in", "coverage"),
        (
            (
                "-" if d.network is None else d.network, " ".join((d.source, *d.aliases)),
                d.tag or "", d.bursts, words.channel_list(d.channels),
                "" if d.snr_db is None else d.snr_db, _caught_in(d),
                "; ".join(d.notes + ["mobile"] * d.mobile) or "well covered",
            )
            for d in devices
        ),
    )  # fmt: skip
    return table + _KEY * any(device.protection for device in devices)


def run(options: argparse.Namespace) -> None:
    common.check_output(options.output, ".onnx")
    # A fault in the list should show before an hour of listening.
    listings = read_device_list(options.tags) if options.tags else []
    for text in options.expect:
        parse_pattern(text)
    candidates = enrolment.Candidates()
    gather(options, candidates.add)
    bursts = candidates.bursts()
    if options.expect:
        found = {text: find_identity(text, list(bursts)) for text in options.expect}
        if missing := [text for text, identities in found.items() if not identities]:
            raise RffError(
                f"fewer than {enrolment.FEWEST_BURSTS} usable bursts from {', '.join(missing)}"
            )
        bursts = {i: bursts[i] for identities in found.values() for i in identities}
    model = enrolment.enrol(bursts, candidates.simulated, listed_aliases(listings, list(bursts)))
    remarks = apply_tags(options.tags, model.card) if options.tags else []
    if earlier := save_model(model, options.output)[0]:
        remarks.append(f"the model that was there is kept as version {earlier}")

    print(device_table(model.card.devices), *remarks, sep="\n")
    if rare := candidates.too_few():
        named = words.some(list(rare))
        print(f"not enrolled, with fewer than {enrolment.FEWEST_BURSTS} usable bursts: {named}")
    print(f"{options.output}: {len(model.index)} {model.card.origin} radios")
