"""How a network is trained. The defaults are the paper's."""

from dataclasses import dataclass
from typing import NamedTuple

NETWORKS = ("ann", "lccnn", "hccnn")
PAPER_MODELS = ("mda", *NETWORKS)
TITLES = {"mda": "MDA/ML", "ann": "ANN", "lccnn": "LCCNN", "hccnn": "HCCNN", "site": "Site model"}


class Epoch(NamedTuple):
    number: int
    loss: float
    held_out_loss: float
    held_out_mcc: float


@dataclass(frozen=True)
class Recipe:
    learning_rate: float = 1e-4
    batch_size: int = 512
    patience: int = 10
    most_epochs: int = 1000
    seed: int = 0
    device: str = "auto"
    """A PyTorch device; "auto" is CUDA where there is one."""
    anneals: bool = False
    """For a run of few epochs: the rate rises over the first tenth, and then falls to 0."""

    def rate_at(self, epochs_done: float) -> float:
        share = epochs_done / self.most_epochs
        return self.learning_rate * (min(10 * share, (1 - share) / 0.9) if self.anneals else 1)
