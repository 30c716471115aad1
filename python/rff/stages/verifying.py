"""Verdicts and alerts, with the model kept up to date and each alert's evidence stored."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from ..errors import RffError, one_line
from ..files.evidence import EvidenceStore
from ..files.model_file import ModelFile
from ..identity.verifier import Verifier
from ..messages import Event, Frame, Message, Status, events


class Verifying:
    def __init__(
        self,
        model_path: str,
        allow_simulated: bool,
        evidence_dir: str,
        most_evidence_bytes: int,
        false_alerts_per_year: float | None,
    ) -> None:
        self._file = ModelFile(model_path) if model_path else None
        store = EvidenceStore(Path(evidence_dir), most_evidence_bytes) if evidence_dir else None
        self.verifier = Verifier(
            self._file.model if self._file else None,
            allow_simulated,
            store.keep if store else None,
            false_alerts_per_year,
        )

    def process(self, messages: Sequence[Message]) -> Sequence[Message]:
        results: list[Message] = []
        for _, group in groupby(messages, type):
            run = list(group)
            if frames := [message for message in run if isinstance(message, Frame)]:
                if frames[0].protocol is None:
                    raise RffError("its frames claim no address; put frame_parser before it")
                results += self.verifier.process(frames)
                continue
            for message in run:
                if isinstance(message, Status):
                    results += self.verifier.advance(message.time, message.last)
                    results += self._reload(message.time)
                    message.count(self.verifier.counters)
                results.append(message)
        return results

    def _reload(self, time_s: float) -> list[Event]:
        try:
            if not (self._file and self._file.reload()):
                return []
        except (RffError, OSError) as error:
            return [events.ModelUnusable(time=time_s, reason=one_line(error))]
        model = self._file.model
        closed = self.verifier.use(model, time_s)
        return [events.ModelReloaded(time=time_s, devices=len(model.card.devices)), *closed]

    def close(self) -> None:
        """Nothing is held open."""
