"""Checks each frame against the radio enrolled under its address."""

import os
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import RffError, one_line
from ..files.evidence import DEFAULT_EVIDENCE_BYTES, EvidenceStore
from ..identity.verifier import Verifier
from ..phy import Message
from .base import MessageBlock

if TYPE_CHECKING:
    from ..identity.model import Model


class identity_verifier(MessageBlock):
    """Gives every frame a verdict, and raises alerts. With no model, all are unenrolled.

    A changed model file is picked up between frames. With `evidence_dir`, each
    `identity_mismatch` keeps its bursts and the model there.
    """

    def __init__(
        self,
        model_path: str = "",
        allow_simulated: bool = False,
        evidence_dir: str = "",
        most_evidence_bytes: int = DEFAULT_EVIDENCE_BYTES,
    ) -> None:
        super().__init__()
        self._path = model_path
        self.model: Model | None = None
        if model_path:
            self._stamp = self._read_stamp()
            self.model = self._load()
        self._verifier = Verifier(self.model, allow_simulated)
        self.counters = self._verifier.counters
        self._evidence = (
            EvidenceStore(Path(evidence_dir), most_evidence_bytes) if evidence_dir else None
        )

    def _load(self) -> "Model":
        from ..identity.model import Model  # a sniffer starts faster without ONNX Runtime

        return Model.load(self._path)

    def _read_stamp(self) -> tuple[int, int, int] | None:
        try:
            facts = os.stat(self._path)
        except OSError:
            return None
        return facts.st_ino, facts.st_mtime_ns, facts.st_size

    def process(self, messages: list[Message]) -> list[Message]:
        events = []
        for are_frames, run in groupby(messages, lambda message: "psdu" in message):
            if are_frames:
                events += self._verify(list(run))
                continue
            for message in run:
                if "counters" in message:
                    events += self._verifier.advance(message["time"]) + self._reload(
                        message["time"]
                    )
                    self.add_counters(message)
                events.append(message)
        return events

    def _verify(self, frames: list[Message]) -> list[Message]:
        if "source" not in frames[0]:
            raise RffError("its frames claim no address; put frame_parser before it")
        events = self._verifier.process(frames)
        for event in events:
            if (bursts := event.pop("bursts", None)) and self._evidence and self.model:
                event["evidence"] = self._evidence.keep(event, bursts, self.model)
        return events

    def _reload(self, time_s: float) -> list[Message]:
        if not self.model or (stamp := self._read_stamp()) == self._stamp:
            return []
        self._stamp = stamp
        event = {"time": time_s, "network": None, "source": None}
        try:
            model = self._load()
            if (
                "preamble" in model.columns - self.model.columns
                or model.card.origin != self.model.card.origin
            ):
                raise RffError(
                    "the new model has other inputs or another origin; restart to use it"
                )
        except (RffError, OSError) as error:
            return [
                {"event": "alert", "kind": "model_unusable", **event, "reason": one_line(error)}
            ]
        self.model = model
        self._verifier.use(model)
        return [{"event": "notice", "kind": "model_reloaded", **event, "devices": len(model.index)}]
