"""rff demo --console: a simulated plant with a past, through the monitor's own classes."""

import logging
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..console.server import Console
from ..files.evidence import DEFAULT_EVIDENCE_BYTES
from ..files.model_file import save_model
from ..identity import enrolment
from ..messages import Frame, ReceiverState, Status
from ..messages.stream import ChannelUse
from ..outputs import Output
from ..service import acceptance
from ..service.config import MonitorConfig
from ..service.monitor import Monitor
from ..sim import refinery
from ..sim.days import EPOCH_S, HOUR_S
from ..sim.plant import Site, Traffic
from ..sim.receiver import Receiver
from ..sim.scene import write_plant
from ..stages.verifying import Verifying
from ..state import actions, queries
from ..state.actions import Deed
from ..state.database import DAY_S, MODEL_FILE, opened
from ..state.keeper import Keeper
from . import common
from .console import login_link

_USER = "demo"
_HEAD_START_S, _STEP_S, _PAST_STATUS_S = 120.0, 1.0, 900.0


class _Band(Output):
    def __init__(self) -> None:
        self.uses: list[ChannelUse] = []

    def status(self, status: Status) -> None:
        self.uses = status.band or self.uses


def _measure_band(folder: Path) -> list[ChannelUse]:
    """The frames are simulated one by one, so the band is measured once, on a scene with Wi-Fi."""
    band, path = _Band(), folder / "band"
    write_plant(path, Site(), Traffic(duration_s=0.1, wifi=True), Receiver.draw(0))
    Monitor(MonitorConfig(recording=path), [band]).run()
    for file in folder.glob("band.sigmf-*"):
        file.unlink()
    return band.uses


class _Plant:
    def __init__(self, folder: Path) -> None:
        self._folder, self._band = folder, _measure_band(folder)
        self._enrol()
        self._verifying = Verifying("", False, "", DEFAULT_EVIDENCE_BYTES, None, Keeper(folder))
        self._offset_s = time.time() - _HEAD_START_S - (EPOCH_S + refinery.NOW_HOUR * HOUR_S)
        self._status_s = self._time_s(refinery.ENROLMENT_HOURS)

    def _time_s(self, hour: float) -> float:
        return EPOCH_S + hour * HOUR_S + self._offset_s

    def _enrol(self) -> None:
        heard = enrolment.Candidates()
        for frames in refinery.past(0, refinery.ENROLMENT_HOURS):
            heard.add(frames)
        model = enrolment.enrol(heard.bursts(), simulated=True)
        for device in model.card.devices:
            device.tag = refinery.tag_of(int(device.source, 16))
        save_model(model, self._folder / MODEL_FILE)

    def _report(self, time_s: float) -> None:
        state = ReceiverState(
            name="north-mast", health="ok", level_dbfs=None, time_estimated=False, listened_s=0
        )
        status = Status(time=time_s, receivers=[state], receiver=state["name"], band=self._band)
        status.listened_s, self._status_s = time_s - self._status_s, time_s
        self._verifying.process([status])

    def _hear(self, frames: Sequence[Frame]) -> None:
        self._verifying.process([replace(f, time=f.time + self._offset_s) for f in frames])
        while frames and self._status_s + _PAST_STATUS_S < frames[-1].time + self._offset_s:
            self._report(self._status_s + _PAST_STATUS_S)

    def live_through_the_week(self) -> None:
        is_accepted = False
        for frames in refinery.past(refinery.ENROLMENT_HOURS, refinery.NOW_HOUR):
            self._hear(frames)
            if not is_accepted and frames[-1].time > EPOCH_S + 170 * HOUR_S:
                is_accepted = True
                self._act_on("identity_mismatch", "Transmitter replaced under a work order")
        self._act_on("device_silent", "Flat battery; a new one is on order")

    def _act_on(self, kind: str, reason: str) -> None:
        assert self._verifying.keeper
        self._verifying.keeper.flush()
        with opened(self._folder) as database:
            for found in queries.incidents(database, ("open",)):
                if found["kind"] == kind == "device_silent":
                    actions.acknowledge(database, found["id"], Deed(_USER, reason))
                elif found["kind"] == kind and int(found["source"], 16) == refinery.REPLACED:
                    acceptance.accept(database, self._folder, found["id"], Deed(_USER, reason))

    def catch_up(self, first_hour: float) -> float:
        hour = (time.time() - self._offset_s - EPOCH_S) / HOUR_S
        self._hear(refinery.live(first_hour, hour))
        self._report(self._time_s(hour))
        return hour

    def flush(self) -> None:
        assert self._verifying.keeper
        self._verifying.keeper.flush()

    def close(self) -> None:
        self._verifying.close()


def run_console_demo(folder: Path, address: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    common.show_log(logging.WARNING)
    with opened(folder, create=True):
        console = Console(folder, address)
    print("simulating a plant of 60 instruments, and a week of its life", flush=True)
    threading.Thread(target=console.serve, daemon=True).start()
    try:
        plant = _Plant(folder)
        try:
            plant.live_through_the_week()
            hour = plant.catch_up(refinery.NOW_HOUR)
            plant.flush()
            print(f"open {login_link(console, folder, _USER, DAY_S)}\nCtrl-C ends it", flush=True)
            with suppress(KeyboardInterrupt):
                while True:
                    time.sleep(_STEP_S)
                    hour = plant.catch_up(hour)
        finally:
            plant.close()
    finally:
        console.stop()
