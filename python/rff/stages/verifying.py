"""Verdicts, alerts and incidents, with the model kept up to date and the site's state stored."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import RffError, one_line
from ..files.evidence import EvidenceStore
from ..files.model_file import ModelFile
from ..identity.site_state import Checkpoint
from ..identity.verifier import Verifier
from ..messages import Event, Frame, Message, Status, events
from ..messages.identity_events import DeviceAlert
from ..state.database import EVIDENCE_FOLDER, MODEL_FILE
from ..state.keeper import Keeper
from ..state.watch import SiteWatch

if TYPE_CHECKING:
    from ..identity.model import Model


class Verifying:
    """With a `keeper`, its folder is the default place of the model and of the evidence."""

    def __init__(
        self,
        model_path: str,
        allow_simulated: bool,
        evidence_dir: str,
        most_evidence_bytes: int,
        false_alerts_per_year: float | None,
        keeper: Keeper | None = None,
        closes_keeper: bool = True,
    ) -> None:
        self._closes_keeper = closes_keeper
        self.keeper, is_model_named = keeper, bool(model_path)
        if keeper:
            model_path = model_path or str(keeper.folder / MODEL_FILE)
            evidence_dir = evidence_dir or str(keeper.folder.absolute() / EVIDENCE_FOLDER)
        self._file = ModelFile(model_path, is_model_named) if model_path else None
        self._store = (
            EvidenceStore(Path(evidence_dir), most_evidence_bytes) if evidence_dir else None
        )
        self._watch = keeper.watch if keeper else SiteWatch()
        self.verifier = Verifier(
            self._file.model if self._file else None,
            allow_simulated,
            self._keep_evidence if self._store else None,
            false_alerts_per_year,
            keeper.tracks if keeper else None,
        )
        if keeper:
            keeper.attach(self.verifier, model_path)
        self._unannounced = self.verifier.model

    def _keep_evidence(
        self,
        alert: DeviceAlert,
        bursts: Sequence[Frame],
        model: "Model",
        checkpoint: Checkpoint | None,
    ) -> None:
        assert self._store
        self._store.keep(alert, bursts, model, checkpoint)
        if self.keeper:
            self.keeper.keep_suspects(alert, bursts)

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        results: list[Message] = []
        if messages and (model := self._unannounced):
            self._unannounced = None
            results += self._announce(model, getattr(messages[0], "time", 0.0))
        for _, group in groupby(messages, type):
            run = list(group)
            if frames := [message for message in run if isinstance(message, Frame)]:
                if frames[0].protocol is None:
                    raise RffError("its frames claim no address; put frame_parser before it")
                results += self._watch.process(self.verifier.process(frames))
                continue
            for message in run:
                if isinstance(message, Status):
                    results += self._before_status(message)
                elif isinstance(message, events.ClockSkew | events.ClockAgrees):
                    self.verifier.forget_clocks(str(message.receiver))
                results += self._watch.process([message])
        return self.keeper.process(results) if self.keeper else results

    def _before_status(self, status: Status) -> list[Message]:
        if status.live:
            self.verifier.untimed.update(r["name"] for r in status.receivers if r["time_estimated"])
        raised = self._watch.process(self.verifier.advance(status.time, status.last))
        raised += self._reload(status.time)
        if self._store:
            self._store.look_for_room()
            if status.last:
                self._store.worker.drain()
            raised += self._watch.process(self._store.worker.report(status.time))
        status.count(self.verifier.counters)
        return raised

    def _announce(self, model: "Model", time_s: float) -> list[Event]:
        closed = self._watch.use(model, time_s)
        for notice in closed:
            self.verifier.dismiss(str(notice.incident))
        if self.keeper:
            self.keeper.use(model)
        return closed

    def _reload(self, time_s: float) -> list[Message]:
        try:
            if not (model := self._file and self._file.reload()):
                return []
        except (RffError, OSError) as error:
            return self._watch.process([events.ModelUnusable(time=time_s, reason=one_line(error))])
        still_open = self._watch.casebook.cases
        closed = [e for e in self.verifier.use(model, time_s) if e.incident in still_open]
        notice = events.ModelReloaded(time=time_s, devices=len(model.card.devices))
        return [*self._watch.process([notice, *closed]), *self._announce(model, time_s)]

    def close(self) -> None:
        if self._store:
            self._store.worker.drain()
            self._store.worker.close()
        if self.keeper and self._closes_keeper:
            self.keeper.close()
