"""Trains a network with Adam and early stopping, and resumes where it was interrupted."""

import hashlib
import io
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import matthews_corrcoef
from torch import nn

from ..atomic import write_atomically
from ..errors import RffError
from ..progress import progress
from .examples import Examples
from .networks import Standardise, build_network
from .own_models import input_of
from .recipe import Epoch, Recipe

_MOST_AT_ONCE = 64
"""Windows in one pass; the HCCNN's activations for 512 would take 5 GB."""
Kind = str | type[nn.Module]
"""One of the paper's networks, or a class that takes the number of devices."""


def _signature(kind: Kind, training: Examples, recipe: Recipe) -> str:
    settings = str(kind), training.snr_db, recipe.learning_rate, recipe.batch_size, recipe.seed
    return hashlib.sha256(
        repr(settings).encode() + training.dataset.labels[training.rows].tobytes()
    ).hexdigest()


class _Trainer:
    def __init__(
        self, kind: Kind, training: Examples, validation: Examples, recipe: Recipe
    ) -> None:
        wanted = (
            recipe.device
            if recipe.device != "auto"
            else "cuda"
            if torch.cuda.is_available()
            else "cpu"
        )
        if wanted.startswith("cuda") and not torch.cuda.is_available():
            raise RffError("PyTorch finds no CUDA device")
        self.device, self.recipe = torch.device(wanted), recipe
        identities = training.identities
        self.parts = [
            (part, torch.from_numpy(part.classes(identities))) for part in (training, validation)
        ]
        counts = torch.bincount(self.parts[0][1])
        self.class_weights = (len(training) / len(counts) / counts).to(self.device)
        self.at_once = recipe.batch_size if kind == "ann" else _MOST_AT_ONCE

        torch.manual_seed(recipe.seed)
        self.input, count = input_of(kind), len(identities)
        self.network = (
            build_network(kind, count) if isinstance(kind, str) else nn.Sequential(kind(count))
        )
        if isinstance(scaling := self.network[0], Standardise):
            first = np.arange(min(len(training), 2048))
            sample = torch.from_numpy(training.inputs(self.input, first))
            scaling.mean = sample.mean(0)
            scaling.spread = (sample - scaling.mean).std() + 1e-9
        self.network.to(self.device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), recipe.learning_rate)

    def _pass(self, part: int, places: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """The summed loss, and the logits."""
        examples, classes = self.parts[part]
        logits = self.network(torch.from_numpy(examples.inputs(self.input, places)).to(self.device))
        wanted = classes[places].to(self.device)
        return nn.functional.cross_entropy(
            logits, wanted, self.class_weights, ignore_index=-1, reduction="sum"
        ), logits

    def epoch(self, number: int) -> Epoch:
        torch.manual_seed(self.recipe.seed * 100_003 + number)
        (training, _), (validation, classes) = self.parts
        order = np.random.default_rng([self.recipe.seed, number]).permutation(len(training))
        self.network.train()
        total = torch.zeros((), device=self.device)
        for batch in progress(
            list(training.batches(self.recipe.batch_size)), f"epoch {number + 1}"
        ):
            self.optimizer.zero_grad()
            for begin in range(0, len(batch), self.at_once):
                loss, _ = self._pass(0, order[batch[begin : begin + self.at_once]])
                (loss / len(batch)).backward()
                total += loss.detach()
            self.optimizer.step()
        self.network.eval()
        with torch.no_grad():
            passes = [self._pass(1, batch) for batch in validation.batches(self.at_once)]
        named = torch.cat([logits.argmax(1) for _, logits in passes]).cpu()
        return Epoch(
            number + 1,
            float(total) / len(training),
            sum(float(loss) for loss, _ in passes) / len(validation),
            float(matthews_corrcoef(classes, named)),
        )


def log_probabilities(network: nn.Module, inputs: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        return np.asarray(network(torch.from_numpy(inputs)).log_softmax(1))


def fit_network(
    kind: Kind,
    training: Examples,
    validation: Examples,
    recipe: Recipe,
    checkpoint: Path | None = None,
    on_epoch: Callable[[Epoch], object] = lambda _: None,
) -> tuple[nn.Sequential, list[float]]:
    """The network with its best weights, and each epoch's validation loss."""
    trainer = _Trainer(kind, training, validation, recipe)
    state: dict[str, Any] = {"signature": _signature(kind, training, recipe), "losses": []}
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, trainer.device, weights_only=True)
        if saved["signature"] != state["signature"]:
            raise RffError(f"{checkpoint} is from other data or settings; delete it to start anew")
        state = saved
        trainer.network.load_state_dict(state["network"])
        trainer.optimizer.load_state_dict(state["optimizer"])

    losses: list[float] = state["losses"]
    for number in progress(range(len(losses), recipe.most_epochs), "training"):
        if losses and number - 1 - np.argmin(losses) >= recipe.patience:
            break
        on_epoch(epoch := trainer.epoch(number))
        if not np.isfinite(epoch.held_out_loss):
            raise RffError(f"training diverged in epoch {epoch.number}")
        losses.append(epoch.held_out_loss)
        if np.argmin(losses) == number:
            state["best"] = deepcopy(trainer.network.state_dict())
        if checkpoint:
            state |= {
                "network": trainer.network.state_dict(),
                "optimizer": trainer.optimizer.state_dict(),
            }
            torch.save(state, content := io.BytesIO())
            write_atomically(checkpoint, content.getvalue())
    trainer.network.load_state_dict(state["best"])
    return trainer.network.cpu().eval(), losses
