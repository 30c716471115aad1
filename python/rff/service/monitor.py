"""The monitor, for the commands and for Python programs."""

import logging
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from ..blocks.burst_sink import burst_sink
from ..blocks.burst_source import burst_source
from ..blocks.dataset_sink import dataset_sink
from ..blocks.event_sink import event_sink
from ..blocks.identity_verifier import identity_verifier
from ..errors import RffError, one_line
from ..folders import state_home
from ..link.sockets import private_endpoint
from ..messages import Summary
from ..messages.stream import NAME_BYTES
from ..outputs import Output
from ..outputs.pcapng import Pcapng
from ..state.database import InUse
from ..state.keeper import Keeper
from .config import MonitorConfig
from .flowgraphs import Flowgraph, FrontEnd, play
from .hints import hint_at_options
from .inputs import announce, radio_from, recording_from
from .radio_child import Orders
from .radio_process import RadioProcess
from .radios import Stream
from .supervisor import Supervisor

_SATURATED_BURSTS_PER_S = 3000
_log = logging.getLogger(__name__)


class Monitor:
    """Listens, verifies and reports, as rff_monitor.py does. `outputs` get every event too.

    It is two flowgraphs joined by ZMQ: the front end, from samples to parsed frames, and the
    verifier with its outputs. A radio's front end is in a child process, so its driver can crash
    or hang while the verifier carries on.
    """

    def __init__(self, config: MonitorConfig, outputs: Sequence[Output] = ()) -> None:
        self.config, self._outputs = config, outputs
        self._radio = radio_from(config)
        self._recording = recording_from(config.recording, config) if config.recording else None
        if self._recording and not config.is_endless:
            self._recording = self._recording.first(config.duration_s)
        self._supervisor = Supervisor(config.duration_s if config.is_endless else None)
        self._endpoint = config.forward or config.listen or private_endpoint(bool(self._radio))
        self._keys = str(config.keys) if config.forward or config.listen else ""
        self._name = config.name or (
            socket.gethostname()[:NAME_BYTES] if config.forward else "local"
        )
        self._keeps_preamble = bool(config.forward or config.record or config.evidence)
        self._front: FrontEnd | RadioProcess | None = None
        self._has_run = False

    @property
    def stream(self) -> Stream | None:
        """The open radio or recording, with the rate and centre that it really has."""
        return self._front.stream if self._front else None

    def run(self) -> Summary:
        """Returns when the recording ends, the time is up, stop() is called or, on the main
        thread, SIGINT or SIGTERM comes. Raises whatever a block fails with."""
        if self._has_run:
            raise RffError("a Monitor runs once; make another")
        self._has_run = True
        config, supervisor = self.config, self._supervisor
        back = source = events = None
        with ExitStack() as held, ExitStack() as unstarted:
            if keeper := None if config.forward else self._open_state():
                held.callback(self._close_state, keeper)
            verifier = None if config.forward else self._make_verifier(keeper)
            if verifier:
                unstarted.callback(verifier.stop)
                source = self._make_source(verifier)
                unstarted.callback(source.listener.close)
                back, events = self._make_back_end(source, verifier, keeper)
            with supervisor.signals():
                self._front = self._open()
                unstarted.pop_all()
                supervisor.run(self._front, back, source)
        summary = events.summary if events else Summary()
        is_silent = summary.counters.get("samples") and not summary.counters.get("frames")
        if config.recording and is_silent and not supervisor.interrupted:
            hint_at_options(config.recording, config)
        return summary

    def stop(self) -> None:
        """From any thread: drains what has been received, and makes run() return."""
        self._supervisor.interrupt()

    def set_center_hz(self, center_hz: float) -> None:
        """Retunes the running radio. The setting also holds if the radio is reopened."""
        self._running_radio().adjust(center_hz=center_hz)

    def set_gain_db(self, gain_db: float) -> None:
        self._running_radio().adjust(gain_db=gain_db)

    def _running_radio(self) -> RadioProcess:
        if not isinstance(self._front, RadioProcess):
            raise RffError("no radio is open")
        return self._front

    def _open(self) -> FrontEnd | RadioProcess | None:
        kept = self._keeps_preamble, self.config.whole_bursts
        if self._radio:
            radio = RadioProcess(Orders(self._radio, self._endpoint, self._name, self._keys, *kept))
            radio.open(lambda: self._supervisor.interrupted)
            return radio
        if not self._recording:
            return None
        stream = play(self._recording, self.config.paced, self.config.repeat)
        sink = burst_sink(self._endpoint, self._name, False, stream.simulated, self._keys)
        announce(stream)
        return FrontEnd(stream, sink, self._supervisor.changed, *kept)

    def _open_state(self) -> Keeper | None:
        config = self.config
        if config.no_state or (self._recording and not config.state):
            return None
        if config.state:
            return Keeper(Path(config.state))
        for number in count(1):  # several monitors may run for one user
            folder = state_home() / f"monitor-{number}" if number > 1 else state_home()
            try:
                keeper = Keeper(folder, counts_as_output=False)
            except InUse:
                continue
            except OSError as error:
                _log.warning("no state is kept, so give --state: %s", one_line(error))
                return None
            if number > 1:
                _log.info("another monitor has the usual state, so this one's is in %s", folder)
            return keeper
        raise AssertionError

    def _close_state(self, keeper: Keeper) -> None:
        try:
            keeper.close()
        except (RffError, OSError) as error:
            if not self.config.is_live:
                raise
            _log.warning("the state was not saved: %s", one_line(error))

    def _remote_outputs(self, keeper: Keeper | None) -> list[Output]:
        config = self.config
        if not (config.remote_syslog or config.webhook):
            return []
        from ..outputs import remote  # TLS and HTTP take 30 ms to load

        common, outputs = (str(config.ca_file), config.heartbeat_s), list[remote.Remote]()
        if url := config.remote_syslog:
            outputs.append(remote.RemoteSyslog(url, config.remote_syslog_format, *common))
        if config.webhook:
            outputs.append(remote.Webhook(config.webhook, *common))
        for output in outputs if keeper else ():
            assert keeper
            output.earlier += keeper.undelivered(
                output.name, partial(getattr, output, "delivered_id")
            )
        return list(outputs)

    def _make_verifier(self, keeper: Keeper | None) -> identity_verifier:
        config = self.config
        verifier = identity_verifier(
            str(config.model),
            config.allow_simulated_model,
            str(config.evidence),
            int(config.evidence_limit_gb * 1e9),
            config.false_alerts_per_year or 0,
            keeper or "",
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

    def _make_source(self, verifier: identity_verifier) -> burst_source:
        is_recording = bool(self._recording)
        silence_s = 0 if is_recording else self.config.silence_s
        source = burst_source(
            self._endpoint, is_recording, silence_s, self._keys, bool(self.config.listen)
        )
        source.backlog.is_enrolled = verifier.is_enrolled
        if self._radio:
            source.listener.expected.append(self._name)
        return source

    def _make_back_end(
        self, source: burst_source, verifier: identity_verifier, keeper: Keeper | None
    ) -> tuple[Flowgraph, event_sink]:
        config, is_live = self.config, self.config.is_live
        rotate_bytes = config.rotate_gb * 1e9 if config.rotates else 0
        chain: list[Any] = [source, verifier]
        if config.record:
            limit_bytes = config.record_limit_gb * 1e9
            chain.append(dataset_sink(str(config.record), config.expect, limit_bytes, is_live))
        outputs = self._remote_outputs(keeper)
        if config.pcap:
            outputs.append(Pcapng(str(config.pcap), rotate_bytes))
        events = event_sink(
            str(config.jsonl), config.view, config.features, config.syslog, config.metrics,
            rotate_bytes, config.pcap == "-", [*outputs, *self._outputs], is_live,
        )  # fmt: skip
        events.reporting.record = keeper
        return Flowgraph([*chain, events], self._supervisor.changed), events
