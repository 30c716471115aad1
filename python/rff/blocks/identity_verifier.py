"""Checks each frame against the radio enrolled under its address."""

from typing import TYPE_CHECKING

from ..files.evidence import DEFAULT_EVIDENCE_BYTES
from ..stages.verifying import Verifying
from .base import MessageBlock

if TYPE_CHECKING:
    from ..identity.model import Model


class identity_verifier(MessageBlock):
    """Gives every frame a verdict, and raises alerts. With no model, all are unenrolled.

    A changed model file is picked up between frames. With `evidence_dir`, each alert about a
    device keeps its bursts and the model there. `false_alerts_per_year` is the budget for every
    100 devices; 0 takes the model's, which is 1.
    """

    def __init__(
        self,
        model_path: str = "",
        allow_simulated: bool = False,
        evidence_dir: str = "",
        most_evidence_bytes: int = DEFAULT_EVIDENCE_BYTES,
        false_alerts_per_year: float = 0,
    ) -> None:
        self._verifying = Verifying(
            model_path,
            allow_simulated,
            evidence_dir,
            most_evidence_bytes,
            false_alerts_per_year or None,
        )
        super().__init__(self._verifying)

    @property
    def model(self) -> "Model | None":
        return self._verifying.verifier.model
