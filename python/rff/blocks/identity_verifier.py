"""Checks each frame against the radio enrolled under its address."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..files.evidence import DEFAULT_EVIDENCE_BYTES
from ..messages import Frame
from ..stages.verifying import Verifying
from ..state.keeper import Keeper
from .base import MessageBlock

if TYPE_CHECKING:
    from ..identity.model import Model


class identity_verifier(MessageBlock):
    """Gives every frame a verdict, and raises alerts. With no model, all are unenrolled.

    A changed model file is picked up between frames. With `evidence_dir`, each alert about a
    device keeps its bursts and the model there. `false_alerts_per_year` is the budget for every
    100 devices; 0 takes the model's, which is 1. With a `state` folder it carries on from the
    last run, and the console and `rff incidents` can be used.
    """

    def __init__(
        self,
        model_path: str = "",
        allow_simulated: bool = False,
        evidence_dir: str = "",
        most_evidence_bytes: int = DEFAULT_EVIDENCE_BYTES,
        false_alerts_per_year: float = 0,
        state: str | Keeper = "",
    ) -> None:
        keeper = state if isinstance(state, Keeper) else Keeper(Path(state)) if state else None
        self._verifying = Verifying(
            model_path,
            allow_simulated,
            evidence_dir,
            most_evidence_bytes,
            false_alerts_per_year or None,
            keeper,
            closes_keeper=isinstance(state, str),
        )
        super().__init__(self._verifying)

    def is_enrolled(self, frame: Frame) -> bool:
        return bool((model := self.model) and model.claimed_by(frame) is not None)

    @property
    def model(self) -> "Model | None":
        return self._verifying.verifier.model
