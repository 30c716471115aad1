"""Ways to run blocks and commands."""

import contextlib
import csv
import io
import json
import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr

from gnuradio.rff import rff_python as native
from gnuradio.rff.blocks.receiver import receiver
from gnuradio.rff.cli import main
from gnuradio.rff.cli.monitor import parse_config
from gnuradio.rff.demodulation import Demodulator
from gnuradio.rff.files.dataset_writer import DatasetWriter
from gnuradio.rff.identity import enrolment
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.messages import Message, Status
from gnuradio.rff.phy import channel_center_hz
from gnuradio.rff.protocol.claims import parse_claim
from gnuradio.rff.service.monitor import Monitor
from gnuradio.rff.sim.air import Transmission, Tuning
from gnuradio.rff.sim.bursts import Conditions, simulate_bursts
from gnuradio.rff.sim.plant import Site
from gnuradio.rff.sim.receiver import Receiver, noise
from gnuradio.rff.sim.scene import add_at
from gnuradio.rff.stages.verifying import Verifying
from gnuradio.rff.state.keeper import Keeper

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
RECORDINGS = SHARED / "recordings" / "zigbee-pluto"
EASY_SITE = Site(seed=7, family="iq-uncalibrated")
MONITOR = [sys.executable, str(ROOT / "gr-rff" / "rff_monitor.py")]
RFF = [sys.executable, str(ROOT / "gr-rff" / "rff")]
PATIENCE_S = 300
"""For any one wait. It only ends a hang: a busy machine can take ten times as long as usual."""

needs_shared = pytest.mark.skipif(
    not RECORDINGS.is_dir(), reason="the shared recordings are absent"
)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def can_unshare(*options):
    return (
        shutil.which("unshare")
        and not subprocess.run(["unshare", *options, "true"], capture_output=True).returncode
    )


needs_namespaces = pytest.mark.skipif(
    not can_unshare("-n"), reason="no network namespace can be made"
)
needs_uhd_bridge = pytest.mark.skipif(
    not any(Path(gr.prefix()).glob("lib*/*/uhd/modules/libsoapySupport.so"))
    and not any(Path(gr.prefix()).glob("lib*/uhd/modules/libsoapySupport.so")),
    reason="this UHD cannot open SoapySDR devices",
)


class PlainBlock(gr.basic_block):
    """A block as a user would write one: it gives each PDU to `on_pdu`."""

    def __init__(self, on_pdu=None):
        gr.basic_block.__init__(self, "plain_block", None, None)
        self.on_pdu = on_pdu or self.send
        self.message_port_register_in(pmt.intern("in"))
        self.message_port_register_out(pmt.intern("out"))
        self.set_msg_handler(pmt.intern("in"), self.handle)

    def handle(self, pdu):
        self.on_pdu(pdu)

    def send(self, pdu):
        self.message_port_pub(pmt.intern("out"), pdu)


class Collector(PlainBlock):
    def __init__(self, before_each=lambda: None):
        super().__init__()
        self.messages, self.before_each = [], before_each

    def handle(self, pdu):
        self.before_each()
        self.messages.append(native.pdu_to_dict(pdu))

    @property
    def bursts(self):
        return [message for message in self.messages if "counters" not in message]

    @property
    def totals(self):
        return next(message["counters"] for message in self.messages[::-1] if "counters" in message)


def source(samples, tags=()):
    made = [
        gr.tag_utils.python_to_tag((offset, pmt.intern(key), value, pmt.PMT_F))
        for offset, key, value in tags
    ]
    return blocks.vector_source_c(samples.astype(np.complex64), False, 1, made)


def receive(air, tags=(), most_items=None, **options):
    """Runs the whole receiver, with default settings, on an `Air`."""
    top, sink = gr.top_block(), Collector()
    stream = source(air.samples, tags)
    if most_items:
        stream.set_max_noutput_items(most_items)
    chain = receiver("cf32", air.rate_hz, air.tuned_hz, **options)
    top.connect(stream, chain)
    top.msg_connect(chain, "out", sink, "in")
    top.run()
    return sink


def heard(sink):
    return sorted((frame["channel"], frame["psdu"]) for frame in sink.bursts)


def through(block, messages):
    """Runs one message block on messages, dicts or PMTs, and returns what it publishes."""
    top, sink = gr.top_block(), Collector()
    ends = not pmt.length(block.to_basic_block().message_ports_out())
    feeder = block if not ends else PlainBlock()
    top.msg_connect(feeder, "out", block if ends else sink, "in")
    feed(feeder, messages)
    top.run()
    return sink


def feed(block, messages):
    for message in messages:
        message = message.as_fields() if isinstance(message, Message) else message
        pdu = native.dict_to_pdu(message) if isinstance(message, dict) else message
        block.to_basic_block()._post(pmt.intern("in"), pdu)
    block.to_basic_block()._post(
        pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1))
    )


STATUS = Status(
    time=1.0, last=True, input_rate_hz=20e6, center_hz=2440e6, level_dbfs=-50.0,
    counters={"samples": 1000},
)  # fmt: skip


def bursts_after(air, *stages):
    """What the given DSP stages make of an `Air`, as input for the next block."""
    plan = native.BandPlan(air.rate_hz, air.tuned_hz)
    return native.process_samples(air.samples, "cf32", plan, list(stages), True, True)


def shared_frames():
    with (RECORDINGS / "frames.csv").open() as listing:
        return list(csv.DictReader(listing))


def rff(*arguments):
    """Runs `rff` in this process, and returns what it prints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert not main.dispatch([str(argument) for argument in arguments])
    return printed.getvalue()


def run(program, *arguments, timeout=PATIENCE_S, **options):
    return subprocess.run(
        [*program, *map(str, arguments)], capture_output=True, text=True, timeout=timeout, **options
    )


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def monitor(*arguments, **options):
    done = run(MONITOR, *arguments, "--jsonl", "-", **options)
    assert done.returncode == 0, done.stderr
    return parse(done.stdout)


def monitor_here(*arguments):
    """Runs rff_monitor.py's options in this process, and returns the summary's counters."""
    return Monitor(parse_config([*map(str, arguments)])).run().counters


def only(events, kind):
    """Of JSON events, PDUs' dicts or typed messages."""

    def names(event):
        if isinstance(event, dict):
            return event["event"], event.get("kind")
        return event.event, getattr(event, "kind", None)

    return [event for event in events if kind in names(event)]


def truth(recording):
    return json.loads(Path(f"{recording}.sigmf-meta").read_text())["annotations"]


def assert_refused(done, cause):
    lines = [
        line for line in done.stderr.splitlines() if "MS/s at" not in line or "holds no" in line
    ]
    assert done.returncode != 0
    assert len(lines) == 1, done.stderr
    assert cause in lines[0]


def wait_until(condition, seconds=PATIENCE_S):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def logged(path):
    text = path.read_text() if path.exists() else ""
    return parse(text[: text.rfind("\n") + 1])


@contextlib.contextmanager
def running(*command, **options):
    process = subprocess.Popen(
        list(map(str, command)),
        stderr=subprocess.PIPE,
        text=True,
        **{"stdout": subprocess.DEVNULL} | options,
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def stop(process, number=15):
    process.send_signal(number)
    errors = process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == 0, errors
    return errors


def simulated(count, channels=range(11, 26), site=None, **conditions):
    """`count` frames from each radio on each channel, from radios that are easy to tell apart."""
    batches = simulate_bursts(
        site or EASY_SITE, Conditions(**{"snr_db": (30, 30)} | conditions), count, channels
    )
    return [frame for batch in batches for frame in batch]


def collided(site, pairs, seed=0):
    """Each pair of addresses at once: the second at 5 to 25 dB, and the first 6 to 20 dB above."""
    rng, demodulate, frames = np.random.default_rng(seed), Demodulator(), []
    for number, pair in enumerate(pairs):
        channel, weak_db = 11 + number % 15, rng.uniform(5, 25)
        tuning, air = Tuning(8e6, channel_center_hz(channel)), noise(24_000, rng)
        for address, snr_db in zip(pair, (weak_db + rng.uniform(6, 20), weak_db), strict=True):
            psdu = site.frame(address, 9, number, int(rng.integers(19, 50)), rng)
            radio = site.transmitters[address], site.places[address]
            sent = Transmission(rng.uniform(3e-4, 7e-4), channel, psdu, snr_db, *radio)
            add_at(air, *sent.render(tuning, Receiver.draw(0), rng))
        for frame in demodulate(air, 8e6, tuning.center_hz, detect=False):
            frame.protocol, frame.network, frame.source = parse_claim(frame.psdu)
            frames.append(
                replace(frame, time=frame.time + number, receiver="simulated", simulated=True)
            )
    return frames


def enrolled(frames):
    candidates = enrolment.Candidates()
    candidates.add(frames)
    return enrolment.enrol(candidates.bursts(), simulated=True)


def save_dataset(folder, frames):
    with DatasetWriter(folder) as writer:
        writer.append(frames)
    return folder


def sent_by(frames, source):
    return [replace(frame) for frame in frames if frame.source == source]


def timed(frames):
    """Copies, 10 ms apart. They no longer follow a slot clock, so they claim no WirelessHART."""
    return [replace(f, time=n / 100, protocol="ieee802154") for n, f in enumerate(frames)]


def verify(model, frames):
    verifier = Verifier(model)
    return verifier.process(timed(frames)) + verifier.advance(len(frames) / 100, is_last=True)


def assert_adds_up(summary):
    """The equations of docs/formats.md."""
    text = (ROOT / "docs" / "formats.md").read_text()
    equations = re.findall(r"^(\w+) += (\w+(?: \+ \w+)+)$", text, re.M)
    assert len(equations) == 5
    for total, parts in equations:
        assert summary[total] == sum(summary[part] for part in parts.split(" + ")), total


class SiteRun:
    """One run of a monitor's verifier and state, on frames that follow no slot clock."""

    SITE = EASY_SITE

    def __init__(self, state, model_path, time_s=1.7e9):
        self.state, self.time_s = state, time_s
        self.stage = Verifying(str(model_path), False, "", 10**9, None, Keeper(state))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stage.close()

    def hear(self, frames, gap_s=0.01):
        sent = [
            replace(frame, time=self.time_s + n * gap_s, protocol="ieee802154")
            for n, frame in enumerate(frames)
        ]
        self.time_s += len(frames) * gap_s
        status = Status(time=self.time_s, listened_s=len(frames) * gap_s)
        results = self.stage.process([*sent, status])
        self.stage.keeper.flush()
        return results


def incidents(state, *options):
    return json.loads(rff("incidents", "list", "--state", state, "--json", *options))


def incident_states(state):
    return sorted((i["kind"], i["source"], i["state"]) for i in incidents(state))


def swapped(genuine, forged, source="0x0005"):
    """The site's frames, with another radio in place of one."""
    others = iter(sent_by(forged, source) * 2)
    return [next(others) if frame.source == source else frame for frame in genuine]
