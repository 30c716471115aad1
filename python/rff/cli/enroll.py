"""rff enroll"""

import argparse
from pathlib import Path

from .. import words
from ..errors import RffError
from ..files.device_list import apply_tags
from ..files.model_file import locked, save_keeping_previous
from ..identity import enrolment
from ..identity.card import Card
from ..protocol.claims import find_identity, parse_pattern
from . import common
from .sources import add_source_options, gather

EXAMPLES = (
    "rff enroll monday.sigmf-meta -o site.onnx",
    "rff enroll --uhd addr=192.168.40.2 --duration 1800 --tags gateway.csv -o site.onnx",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="recordings or datasets")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="ONNX")
    parser.add_argument(
        "--expect", type=common.words, default=[], metavar="ADDRESSES", help="enrol only these"
    )
    parser.add_argument("--tags", type=Path, metavar="CSV", help="the gateway's device list")
    add_source_options(parser)


def device_table(card: Card) -> str:
    return words.table(
        ("network", "source", "tag", "bursts", "channels", "SNR dB", "coverage"),
        (
            (
                "-" if d.network is None else d.network, d.source, d.tag or "", d.bursts,
                words.channel_list(d.channels), "" if d.snr_db is None else d.snr_db,
                "; ".join(d.notes) or "well covered",
            )
            for d in card.devices
        ),
    )  # fmt: skip


def run(options: argparse.Namespace) -> None:
    common.check_output(options.output, ".onnx")
    if options.tags:  # a fault in the list should show before an hour of listening
        apply_tags(options.tags, Card(enrolment.KIND, "real", [], []))
    for text in options.expect:
        parse_pattern(text)
    candidates = enrolment.Candidates()
    gather(options, candidates.add)
    bursts = candidates.columns()
    if options.expect:
        found = {text: find_identity(text, list(bursts)) for text in options.expect}
        if missing := [text for text, identities in found.items() if not identities]:
            raise RffError(
                f"fewer than {enrolment.FEWEST_BURSTS} usable bursts from {', '.join(missing)}"
            )
        bursts = {i: bursts[i] for identities in found.values() for i in identities}
    model = enrolment.enrol(bursts, candidates.simulated)
    remarks = apply_tags(options.tags, model.card) if options.tags else []
    with locked(options.output):
        if earlier := save_keeping_previous(model, options.output):
            remarks.append(f"the model that was there is now {earlier}")

    print(device_table(model.card), *remarks, sep="\n")
    if rare := candidates.too_few():
        named = words.some(list(rare))
        print(f"not enrolled, with fewer than {enrolment.FEWEST_BURSTS} usable bursts: {named}")
    print(f"{options.output}: {len(model.index)} {model.card.origin} radios")
