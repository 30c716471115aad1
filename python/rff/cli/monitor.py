"""rff_monitor.py: listen, verify and report."""

import argparse
import os
import socket
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import __version__
from ..blocks.burst_sink import burst_sink
from ..blocks.burst_source import burst_source
from ..blocks.dataset_sink import DEFAULT_DATASET_BYTES, dataset_sink
from ..blocks.event_sink import VIEWS, event_sink
from ..blocks.identity_verifier import identity_verifier
from ..blocks.pcap_sink import pcap_sink
from ..errors import RffError
from ..files.evidence import DEFAULT_EVIDENCE_BYTES
from ..files.recording import Recording, sigmf_paths
from ..link.wire import NAME_BYTES
from ..service.flowgraphs import Flowgraph, FrontEnd, play
from ..service.radios import Stream
from ..service.supervisor import Supervisor
from . import common
from .config import config_defaults
from .sources import add_source_options, announce, hint_at_format, radio_from, recording_from

_SATURATED_BURSTS_PER_S = 3000
_VERIFIER_OPTIONS = ("model", "jsonl", "pcap", "record", "evidence", "syslog", "metrics")


def make_parser() -> argparse.ArgumentParser:
    parser = common.Parser(
        prog="rff_monitor.py",
        description="Decodes every 802.15.4 channel in a wideband stream and, with a model, flags\n"
        "transmitters whose RF fingerprint does not fit the address they claim.",
        epilog=common.examples(
            "rff_monitor.py plant.sigmf-meta --model site.onnx",
            "rff_monitor.py capture.raw --format ci16 --sample-rate 20e6 --center-freq 2442.5e6",
            "rff_monitor.py --uhd addr=192.168.40.2 --model site.onnx --jsonl events.jsonl",
        ),
    )
    parser.add_argument("recording", nargs="?", help="SigMF, a raw file, or - for standard input")
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--config", type=Path, metavar="TOML", help="holds any of these options")
    add_source_options(parser)
    add = parser.add_argument_group("replay").add_argument
    add("--paced", action="store_true", help="play the recording in real time")
    add("--repeat", action="store_true", help="play it again and again")

    add = parser.add_argument_group("verifying").add_argument
    add("--model", default="", metavar="ONNX", help="from `rff enroll` or `rff train`")
    add(
        "--allow-simulated-model",
        action="store_true",
        help="apply a model of simulated radios to other input",
    )
    add("--evidence", default="", metavar="DIR", help="keep each alert's bursts here")
    add(
        "--evidence-limit-gb",
        type=common.positive,
        default=DEFAULT_EVIDENCE_BYTES / 1e9,
        metavar="GB",
        help="default: %(default)g",
    )

    add = parser.add_argument_group("output").add_argument
    add("--view", choices=VIEWS, help="what the terminal lists; a bare sniffer lists frames")
    add("--jsonl", default="", metavar="PATH|-", help="append events as JSON Lines")
    add("--features", action="store_true", help="add each frame's impairments to its event")
    add("--pcap", default="", metavar="PATH|-", help="append frames as pcapng")
    add(
        "--rotate-gb",
        type=common.positive,
        default=1.0,
        metavar="GB",
        help="live logs start anew at this size, and four old ones stay (default: %(default)g)",
    )
    add("--syslog", action="store_true", help="send alerts to syslog")
    add(
        "--metrics",
        default="",
        metavar="[HOST:]PORT",
        help="serve Prometheus metrics, on loopback unless HOST is given",
    )
    add("--record", default="", metavar="DATASET", help="append validated bursts to a dataset")
    add(
        "--record-limit-gb",
        type=common.positive,
        default=DEFAULT_DATASET_BYTES / 1e9,
        metavar="GB",
        help="default: %(default)g",
    )
    add(
        "--expect",
        type=common.words,
        default=[],
        metavar="ADDRESSES",
        help="record only these, such as 0x0002,1229/0x0005",
    )
    add(
        "--whole-bursts",
        action="store_true",
        help="record or forward each whole uncorrected burst too",
    )

    add = parser.add_argument_group("several receivers").add_argument
    add(
        "--forward",
        metavar="ENDPOINT",
        help="send bursts to a verifier, such as tcp://10.0.0.5:5754",
    )
    add("--listen", metavar="ENDPOINT", help="be that verifier")
    add("--keys", default="", metavar="DIR", help="this host's folder from `rff keys`")
    add(
        "--silence",
        type=common.positive,
        default=3.0,
        metavar="SECONDS",
        help="without samples, before not_listening (default: %(default)g)",
    )
    return parser


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_args(arguments)
    if options.config:
        defaults = config_defaults(options.config, parser)
        sources = ("recording", "uhd", "soapy", "listen")
        if any(getattr(options, name) is not None for name in sources):
            defaults = {name: value for name, value in defaults.items() if name not in sources}
        parser.set_defaults(**defaults)
        options = parser.parse_args(arguments)
    if (
        sum(
            value is not None
            for value in (options.recording, options.uhd, options.soapy, options.listen)
        )
        != 1
    ):
        raise RffError("give one input: a recording, --uhd, --soapy or --listen; see --help")
    if options.forward and (
        misplaced := [n for n in (*_VERIFIER_OPTIONS, "listen") if getattr(options, n)]
    ):
        raise RffError(f"--{misplaced[0]} belongs with the verifier, not with --forward")
    read = [
        options.recording,
        options.model,
        *(sigmf_paths(Path(options.recording)) if options.recording else ()),
    ]
    taken = {os.path.realpath(path) for path in read if path and path != "-"}
    for path in filter(None, (options.jsonl, options.pcap)):
        if os.path.realpath(path) in taken:
            raise RffError(f"{path} cannot be an output and another input or output too")
        taken.add(os.path.realpath(path))
    return options


def _verifier(options: argparse.Namespace, recording: Recording | None) -> identity_verifier:
    verifier = identity_verifier(
        options.model,
        options.allow_simulated_model,
        options.evidence,
        int(options.evidence_limit_gb * 1e9),
    )
    if model := verifier.model:
        simulated_input = options.listen or (recording and recording.simulated)
        model.card.check_origin(bool(simulated_input or options.allow_simulated_model))
        if (speed := model.bursts_per_second()) < _SATURATED_BURSTS_PER_S:
            print(
                f"this model verifies about {speed:.0f} bursts a second, and a plant sends 200 to "
                f"{_SATURATED_BURSTS_PER_S}; live input beyond that is shed and counted",
                file=sys.stderr,
            )
    return verifier


def _outputs(options: argparse.Namespace, endless: bool) -> tuple[list[Any], list[Any]]:
    """The chain that follows the verifier, and the blocks beside its last."""
    rotate_bytes = options.rotate_gb * 1e9 if endless else 0
    is_sniffer = not (options.model or options.jsonl or options.pcap or options.record)
    chain: list[Any] = []
    if options.record:
        chain.append(dataset_sink(options.record, options.expect, options.record_limit_gb * 1e9))
    taps = [pcap_sink(options.pcap, rotate_bytes)] if options.pcap else []
    view = options.view or ("frames" if is_sniffer else "devices")
    chain.append(
        event_sink(
            options.jsonl,
            view,
            options.features,
            options.syslog,
            options.metrics,
            rotate_bytes,
            options.pcap == "-",
        )
    )
    return chain, taps


def monitor(options: argparse.Namespace, also: Sequence[Any] = ()) -> dict[str, Any]:
    """Runs to the end and returns the summary. `also` are further outputs for the events."""
    radio = radio_from(options)
    recording = recording_from(options.recording, options) if options.recording else None
    wall_s = options.duration
    if recording and not options.repeat and options.recording != "-":
        recording, wall_s = recording.first(options.duration), None
    verifier = None if options.forward else _verifier(options, recording)
    stream = (
        radio.open()
        if radio
        else play(recording, options.paced, options.repeat)
        if recording
        else None
    )
    supervisor = Supervisor(options.silence + 0.5, wall_s)
    endpoint = options.forward or options.listen or f"inproc://rff-{time.monotonic_ns()}"
    name = options.name or (socket.gethostname()[:NAME_BYTES] if options.forward else "local")
    keys = options.keys if options.forward or options.listen else ""
    model_wants_preamble = verifier and verifier.model and "preamble" in verifier.model.columns
    keep_preamble = bool(
        options.forward or options.record or options.evidence or model_wants_preamble
    )

    def front_end(stream: Stream) -> FrontEnd:
        sink = burst_sink(endpoint, name, stream.live, stream.simulated, keys)
        front = FrontEnd(stream, sink, supervisor.changed, keep_preamble, options.whole_bursts)
        announce(stream)
        return front

    back = source = None
    summary: dict[str, Any] = {}
    if verifier:
        source = burst_source(endpoint, bool(recording), 0 if recording else options.silence, keys)
        if radio:
            source.expected.append(name)
        chain, taps = _outputs(
            options, endless=not recording or options.repeat or options.recording == "-"
        )
        chain[-1].outputs += also
        back, summary = (
            Flowgraph([source, verifier, *chain], supervisor.changed, taps),
            chain[-1].summary,
        )
    supervisor.front = front_end(stream) if stream else None
    del stream  # a driver frees its device only with the last reference
    supervisor.run((lambda: front_end(radio.open())) if radio else None, back, source)

    if recording and verifier and not summary.get("frames"):
        hint_at_format(recording)
    return summary


def main(arguments: Sequence[str] | None = None) -> int:
    def command() -> None:
        monitor(parse_options(arguments))

    return common.run_command("rff_monitor.py", command)
