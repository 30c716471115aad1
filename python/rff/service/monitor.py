"""The monitor, for the commands and for Python programs."""

import logging
import socket
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..blocks.burst_sink import burst_sink
from ..blocks.burst_source import burst_source
from ..blocks.dataset_sink import dataset_sink
from ..blocks.event_sink import event_sink
from ..blocks.identity_verifier import identity_verifier
from ..blocks.pcap_sink import pcap_sink
from ..errors import RffError
from ..messages import Summary
from ..messages.stream import NAME_BYTES
from ..outputs import Output
from ..phy import covered_channels
from .config import MonitorConfig
from .flowgraphs import Flowgraph, FrontEnd, play
from .inputs import announce, hint_at_format, radio_from, recording_from
from .radios import Stream
from .supervisor import Supervisor

_SATURATED_BURSTS_PER_S = 3000
_log = logging.getLogger(__name__)


class Monitor:
    """Listens, verifies and reports, as rff_monitor.py does. `outputs` get every event too.

    It is two flowgraphs joined by ZMQ: the front end, from samples to parsed frames, and the
    verifier with its outputs. So a radio can be reopened while incidents stay open.
    """

    def __init__(self, config: MonitorConfig, outputs: Sequence[Output] = ()) -> None:
        self.config, self._outputs = config, outputs
        self._radio = radio_from(config)
        self._recording = recording_from(config.recording, config) if config.recording else None
        if self._recording and not config.is_endless:
            self._recording = self._recording.first(config.duration_s)
        self._supervisor = Supervisor(
            config.silence_s + 0.5, config.duration_s if config.is_endless else None
        )
        self._endpoint = config.forward or config.listen or f"inproc://rff-{uuid.uuid4()}"
        self._keys = str(config.keys) if config.forward or config.listen else ""
        self._name = config.name or (
            socket.gethostname()[:NAME_BYTES] if config.forward else "local"
        )
        self._keeps_preamble = bool(config.forward or config.record or config.evidence)
        self._has_run = False

    @property
    def stream(self) -> Stream | None:
        """The open radio or recording, with the rate and centre that it really has."""
        front = self._supervisor.front
        return front.stream if front else None

    def run(self) -> Summary:
        """Returns when the recording ends, the time is up, stop() is called or, on the main
        thread, SIGINT or SIGTERM comes. Raises whatever a block or an output fails with."""
        if self._has_run:
            raise RffError("a Monitor runs once; make another")
        self._has_run = True
        config, supervisor = self.config, self._supervisor
        verifier = None if config.forward else self._make_verifier()
        stream = self._open()
        back = source = events = None
        if verifier:
            silence_s = 0 if self._recording else config.silence_s
            source = burst_source(self._endpoint, bool(self._recording), silence_s, self._keys)
            if self._radio:
                source.listener.expected.append(self._name)
            back, events = self._make_back_end(source, verifier)
        supervisor.front = self._make_front_end(stream) if stream else None
        del stream  # a driver frees its device only with the last reference
        supervisor.run(self._reopen if self._radio else None, back, source)

        summary = events.summary if events else Summary()
        if self._recording and events and not summary.counters.get("frames"):
            hint_at_format(self._recording)
        return summary

    def stop(self) -> None:
        """From any thread: drains what has been received, and makes run() return."""
        self._supervisor.interrupt()

    def set_center_hz(self, center_hz: float) -> None:
        """Retunes the running radio. The setting also holds if the radio is reopened."""
        radio, front = self._running_radio()
        covered_channels(front.stream.sample_rate_hz, center_hz)
        self._radio = replace(radio, center_hz=center_hz)
        front.stream = replace(front.stream, center_hz=self._radio.tune(front.stream.block))
        if radio.driver != "uhd":  # gr-uhd tags the exact sample at which it retuned
            front.receiver.set_center_hz(front.stream.center_hz)
        announce(front.stream)

    def set_gain_db(self, gain_db: float) -> None:
        radio, front = self._running_radio()
        self._radio = replace(radio, gain_db=gain_db)
        self._radio.set_gain(front.stream.block)

    def _running_radio(self) -> tuple[Any, FrontEnd]:
        if not (self._radio and self._supervisor.front):
            raise RffError("no radio is open")
        return self._radio, self._supervisor.front

    def _open(self) -> Stream | None:
        if self._recording:
            return play(self._recording, self.config.paced, self.config.repeat)
        return self._radio.open() if self._radio else None

    def _reopen(self) -> FrontEnd:
        assert self._radio
        return self._make_front_end(self._radio.open())

    def _make_front_end(self, stream: Stream) -> FrontEnd:
        sink = burst_sink(self._endpoint, self._name, stream.live, stream.simulated, self._keys)
        changed = self._supervisor.changed
        front = FrontEnd(stream, sink, changed, self._keeps_preamble, self.config.whole_bursts)
        announce(stream)
        return front

    def _make_verifier(self) -> identity_verifier:
        config = self.config
        verifier = identity_verifier(
            str(config.model),
            config.allow_simulated_model,
            str(config.evidence),
            int(config.evidence_limit_gb * 1e9),
            config.false_alerts_per_year or 0,
        )
        if model := verifier.model:
            may_be_simulated = config.listen or (self._recording and self._recording.simulated)
            model.card.check_origin(bool(may_be_simulated or config.allow_simulated_model))
            self._keeps_preamble |= "preamble" in model.columns
            if (speed := model.bursts_per_second()) < _SATURATED_BURSTS_PER_S:
                _log.warning(
                    "this model verifies about %.0f bursts a second, and a plant sends 200 to %d; "
                    "live input beyond that is shed and counted",
                    speed,
                    _SATURATED_BURSTS_PER_S,
                )
        return verifier

    def _make_back_end(
        self, source: burst_source, verifier: identity_verifier
    ) -> tuple[Flowgraph, event_sink]:
        config = self.config
        rotate_bytes = config.rotate_gb * 1e9 if config.is_endless else 0
        chain: list[Any] = [source, verifier]
        if config.record:
            limit_bytes = config.record_limit_gb * 1e9
            chain.append(dataset_sink(str(config.record), config.expect, limit_bytes))
        taps = [pcap_sink(str(config.pcap), rotate_bytes)] if config.pcap else []
        events = event_sink(
            str(config.jsonl), config.view, config.features, config.syslog, config.metrics,
            rotate_bytes, config.pcap == "-", self._outputs,
        )  # fmt: skip
        return Flowgraph([*chain, events], self._supervisor.changed, taps), events
