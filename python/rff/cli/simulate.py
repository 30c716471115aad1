"""rff simulate"""

import argparse
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import cast

from ..errors import RffError
from ..files.dataset_writer import DatasetWriter
from ..phy import HART_CHANNELS, covered_channels
from ..protocol.claims import parse_address
from ..recordings.opening import open_recording
from ..recordings.samples import COMPONENTS
from ..recordings.sigmf import sigmf_paths
from ..sim.air import Tuning
from ..sim.bursts import Conditions, fill_dataset
from ..sim.day_files import CAPTURE_S, SAMPLE_RATE_HZ, simulate_days, write_days
from ..sim.days import ATTACK_KINDS, HOUR_S, Attack, AttackKind, Days
from ..sim.plant import Site, Traffic
from ..sim.receiver import Receiver
from ..sim.room import ROOMS
from ..sim.scene import WHOLE_BAND, write_plant
from ..sim.transmitter import FAMILIES
from . import common

EXAMPLES = (
    "rff simulate -o monday --duration 1 --links 4",
    "rff simulate -o tuesday --day 1 --impostor 0x0005",
    "rff simulate -o bursts --dataset 100",
    "rff simulate -o noon --room hall --hours 10 14 --attack clone:0x0003:12.5",
)
_MOST_FRAMES = 10**7
SCENES: dict[str, dict[str, int]] = {
    "plant": {},
    "saturated": {"links": 15, "radios": 30},
    "wifi": {"wifi": True},
}


def add_site_options(parser: argparse.ArgumentParser, room: str) -> None:
    add = parser.add_argument_group("the site").add_argument
    add("--seed", type=common.seed, default=0, help="chooses the radios and their places")
    add("--radios", type=common.count, help="default: 8")
    add("--family", choices=FAMILIES, default="iq", help="how the transmitters are built")
    add("--room", choices=ROOMS, default=room, help="default: %(default)s")


def site_from(options: argparse.Namespace, radios: int = 8) -> Site:
    return Site(options.seed, options.radios or radios, options.family, options.room)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RECORDING")
    add_site_options(parser, "room")
    add = parser.add_argument_group("the day").add_argument
    add("--day", type=common.seed, default=0, help="chooses the traffic and the noise")
    add("--layout", type=common.seed, default=0, help="another number moves every radio")
    add("--warming", type=common.finite, default=0, metavar="CELSIUS")
    add(
        "--channels",
        type=common.channels,
        metavar="LIST",
        help="to hop over; default: those of 11-25 in the band",
    )
    add("--receiver", type=common.seed, default=0, help="chooses the receiver's faults")
    add = parser.add_argument_group("a recording").add_argument
    add("--duration", type=common.positive, default=1.0, metavar="SECONDS", help="default: 1")
    add("--scene", choices=SCENES, default="plant")
    add("--links", type=common.count, help="in each 10 ms slot; default: 1")
    add(
        "--ebn0",
        type=common.finite,
        nargs=2,
        default=Traffic.ebn0_db,
        metavar=("LOW", "HIGH"),
        help="in dB; default: 29 49",
    )
    add("--impostor", metavar="ADDRESS", help="a stranger also sends under this nickname")
    add("--impostor-start", type=common.finite, default=0, metavar="SECONDS")
    add(
        "--impostor-share",
        type=common.positive,
        default=0.5,
        metavar="SHARE",
        help="of that address's frames; default: 0.5",
    )
    add("--sample-rate", type=common.hertz, default=WHOLE_BAND.sample_rate_hz, metavar="HZ")
    add("--center-freq", type=common.hertz, default=WHOLE_BAND.center_hz, metavar="HZ")
    add("--format", choices=("ci16", "cf32", "ci8"), default="ci16")
    add("--gain", type=common.finite, metavar="DB", help="enough of it clips")
    add = parser.add_argument_group("a dataset").add_argument
    add(
        "--dataset",
        type=common.count,
        metavar="BURSTS",
        help="write a dataset, with this many for each radio and channel",
    )
    add(
        "--snr",
        type=common.finite,
        nargs="+",
        default=[41.0],
        metavar="DB",
        help="one value or a range; default: 41",
    )
    add = parser.add_argument_group("hours on a site, with weather and fading").add_argument
    add(
        "--hours",
        type=common.finite,
        nargs=2,
        metavar=("FROM", "TO"),
        help="write a sparse recording of these hours, one capture for each frame",
    )
    add("--as-dataset", action="store_true", help="write a dataset instead")
    add("--receivers", type=common.count, default=1, help="in that dataset; default: 1")
    add("--period", type=common.positive, default=60, metavar="SECONDS", help="default: 60")
    add("--swing", type=common.finite, default=16, metavar="CELSIUS", help="daily; default: 16")
    add(
        "--attack",
        type=_attack,
        action="append",
        default=[],
        metavar="KIND:ADDRESS:HOUR[:FRAMES][:silent]",
        help=f"may be repeated; the kinds are {', '.join(ATTACK_KINDS)}",
    )


def _attack(text: str) -> Attack:
    parts = re.fullmatch(r"([\w-]+):(\w+):(\d+\.?\d*)(?::(\d{1,6}))?(:silent)?", text)
    if not parts or (kind := parts[1]) not in ATTACK_KINDS:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not like twin:0x0005:2.5; the kinds are {', '.join(ATTACK_KINDS)}"
        )
    address = int(parse_address(parts[2]).replace(":", ""), 16)
    is_silent = bool(parts[5]) or kind == "twin-in-place"
    return Attack(cast(AttackKind, kind), address, float(parts[3]), int(parts[4] or 10), is_silent)


def _write_hours(options: argparse.Namespace, site: Site) -> None:
    attacks = [replace(attack, number=n) for n, attack in enumerate(options.attack, 1)]
    channels = options.channels or HART_CHANNELS
    days = Days(site, options.period, options.swing, channels=channels, attacks=attacks)
    first, last = options.hours
    frames = site.radios * (last - first) * HOUR_S / options.period
    if frames * options.receivers > _MOST_FRAMES:
        raise RffError(f"that is {frames:.3g} frames a receiver; the limit is {_MOST_FRAMES:.0e}")
    if options.as_dataset:
        receivers = range(options.receiver, options.receiver + options.receivers)
        with DatasetWriter(options.output) as writer:
            for batch in simulate_days(days, (first, last), receivers, keep_preamble=True):
                writer.append(batch)
        print(f"{options.output}: {writer.count} simulated bursts")
        return
    if options.receivers > 1:
        raise RffError("a recording has one receiver; choose it with --receiver")
    _check_output(options.output, frames * CAPTURE_S * SAMPLE_RATE_HZ * 4)
    count = write_days(options.output, days, (first, last), options.receiver)
    print(f"{sigmf_paths(options.output)[0]}: {count} frames from {site.radios} simulated radios")


def _check_output(path: Path, size_bytes: float) -> None:
    meta_path, data_path = sigmf_paths(path)
    if data_path.exists() and not (meta_path.exists() and open_recording(meta_path).simulated):
        raise RffError(f"{data_path} exists and is not a simulation; choose another name")
    if size_bytes > shutil.disk_usage(data_path.parent).free:
        raise RffError(f"{size_bytes / 1e9:.1f} GB do not fit in {data_path.parent.resolve()}")


def run(options: argparse.Namespace) -> None:
    scene = SCENES[options.scene]
    site = replace(site_from(options, scene.get("radios", 8)), layout=options.layout)
    if options.hours:
        _write_hours(options, site)
        return
    if options.attack or options.as_dataset:
        raise RffError("--attack and --as-dataset go with --hours")
    receiver = Receiver.draw(options.receiver)
    if options.dataset:
        conditions = Conditions(
            options.day,
            (min(options.snr), max(options.snr)),
            warming_c=(options.warming, options.warming),
            receiver=receiver,
            receiver_name=f"simulated-{options.receiver}",
            day=options.day,
        )
        with DatasetWriter(options.output) as writer:
            fill_dataset(
                writer, site, conditions, options.dataset, options.channels or HART_CHANNELS
            )
        print(f"{options.output}: {writer.count} simulated bursts")
        return

    covered = covered_channels(options.sample_rate, options.center_freq)
    impostor = options.impostor and parse_address(options.impostor)
    traffic = Traffic(
        options.day,
        options.duration,
        options.links or scene.get("links", 1),
        options.channels or [c for c in covered if c in HART_CHANNELS] or covered,
        (min(options.ebn0), max(options.ebn0)),
        options.warming,
        bool(scene.get("wifi")),
        int(impostor.replace(":", ""), 16) if impostor else None,
        options.impostor_start,
        options.impostor_share,
    )
    # Eight bits need the noise lifted above one count.
    gain_db = options.gain if options.gain is not None else 20 * (options.format == "ci8")
    _check_output(
        options.output,
        options.duration * options.sample_rate * 2 * COMPONENTS[options.format].itemsize,
    )
    tuning = Tuning(options.sample_rate, options.center_freq)
    sent = write_plant(
        options.output, site, traffic, replace(receiver, gain_db=gain_db), tuning, options.format
    )
    print(
        f"{sigmf_paths(options.output)[0]}: {len(sent)} frames from {site.radios} simulated radios"
    )
