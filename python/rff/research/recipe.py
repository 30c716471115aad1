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
