"""Trains a network with Adam and early stopping, and resumes where it was interrupted."""

import hashlib
import io
import time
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
from .examples import BATCH_ROWS, CACHE_BYTES, Examples
from .networks import Standardise, build_network
from .own_models import input_of
from .recipe import Epoch, Recipe

_MOST_AT_ONCE = {"lccnn": 32, "hccnn": 8}
"""Windows in one pass on a CPU, so that the activations stay in its cache."""
_CHECKPOINT_S = 5.0
Kind = str | type[nn.Module]
"""One of the paper's networks, or a class that takes the number of devices."""


def _signature(kind: Kind, training: Examples, recipe: Recipe) -> str:
    settings = str(kind), training.snr_db, recipe.learning_rate, recipe.batch_size, recipe.seed
    return hashlib.sha256(
        repr((*settings, recipe.anneals and recipe.most_epochs)).encode()
        + training.dataset.labels[training.rows].tobytes()
    ).hexdigest()


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise RffError("PyTorch finds no CUDA device")
    return torch.device(name)


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class Runner:
    """A network on its device. The paper's multiply in bfloat16 where the hardware can, but only
    after the mean window is taken out: a fingerprint lies 40 dB under that."""

    def __init__(self, kind: Kind, training: Examples, recipe: Recipe) -> None:
        self.device, self.input = _device(recipe.device), input_of(kind)
        torch.manual_seed(recipe.seed)
        count = len(training.identities)
        self.network = (
            build_network(kind, count) if isinstance(kind, str) else nn.Sequential(kind(count))
        )
        self._scaling: nn.Module = nn.Identity()
        self._body: nn.Module = self.network
        self._dtype = None
        if isinstance(scaling := self.network[0], Standardise):
            sample = torch.from_numpy(training.read(self.input, np.arange(len(training))[:2048]))
            scaling.mean = sample.mean(0)
            scaling.spread = (sample - scaling.mean).std() + 1e-9
            self._scaling, self._body = scaling, self.network[1:]
            self._dtype = torch.bfloat16 if _has_bfloat16(self.device) else None
        self.network.to(self.device)
        on_cpu = _MOST_AT_ONCE.get(kind, BATCH_ROWS) if isinstance(kind, str) else 64
        self.at_once = BATCH_ROWS if self.device.type == "cuda" else on_cpu

    def prepare(self, inputs: np.ndarray) -> torch.Tensor:
        scaled: torch.Tensor = self._scaling(torch.from_numpy(inputs).to(self.device))
        return scaled.to(self._dtype)

    def logits(self, prepared: torch.Tensor) -> torch.Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._dtype is not None):
            logits: torch.Tensor = self._body(prepared)
        return logits.float()

    def log_probabilities(self, inputs: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            parts = [self.logits(part) for part in self.prepare(inputs).split(self.at_once)]
        return np.asarray(torch.cat(parts).log_softmax(1).cpu())


class _Feed:
    """Examples as the network takes them: kept on its device if they fit, or else read again."""

    def __init__(self, runner: Runner, examples: Examples, classes: np.ndarray) -> None:
        self._runner, self._examples = runner, examples
        self.classes = torch.from_numpy(classes).to(runner.device)
        self._kept = None
        is_gpu = runner.device.type == "cuda"
        room_bytes = torch.cuda.mem_get_info(runner.device)[0] / 4 if is_gpu else CACHE_BYTES
        first = self._read(np.arange(1))
        if first.nbytes * len(examples) <= room_bytes:
            self._kept = first.new_empty((len(examples), *first.shape[1:]))
            for batch in examples.batches():
                self._kept[batch[0] : batch[-1] + 1] = self._read(batch)

    def _read(self, places: np.ndarray) -> torch.Tensor:
        return self._runner.prepare(self._examples.read(self._runner.input, places))

    def __getitem__(self, places: torch.Tensor) -> torch.Tensor:
        if self._kept is None:
            return self._read(np.asarray(places.cpu()))
        return self._kept.index_select(0, places)


class _Trainer:
    def __init__(
        self, runner: Runner, training: Examples, validation: Examples, recipe: Recipe
    ) -> None:
        self._runner, self._recipe = runner, recipe
        identities = training.identities
        self._training, self._validation = (
            _Feed(runner, part, part.classes(identities)) for part in (training, validation)
        )
        counts = torch.bincount(self._training.classes)
        self._class_weights = len(training) / len(counts) / counts
        self.optimizer = torch.optim.Adam(
            runner.network.parameters(), recipe.learning_rate, fused=True
        )

    def _pass(self, feed: _Feed, places: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The summed loss, and the logits."""
        logits = self._runner.logits(feed[places])
        return nn.functional.cross_entropy(
            logits, feed.classes[places], self._class_weights, ignore_index=-1, reduction="sum"
        ), logits

    def epoch(self, number: int) -> Epoch:
        runner, recipe = self._runner, self._recipe
        torch.manual_seed(recipe.seed * 100_003 + number)
        order = torch.randperm(len(self._training.classes)).to(runner.device)
        runner.network.train()
        total = torch.zeros((), device=runner.device)
        batches = order.split(recipe.batch_size)
        for step, batch in enumerate(progress(batches, f"epoch {number + 1}")):
            self.optimizer.param_groups[0]["lr"] = recipe.rate_at(number + step / len(batches))
            self.optimizer.zero_grad()
            for places in batch.split(runner.at_once):
                loss, _ = self._pass(self._training, places)
                (loss / len(batch)).backward()
                total += loss.detach()
            self.optimizer.step()
        runner.network.eval()
        held_out = torch.arange(len(self._validation.classes), device=runner.device)
        with torch.no_grad():
            passes = [self._pass(self._validation, p) for p in held_out.split(runner.at_once)]
        named = torch.cat([logits.argmax(1) for _, logits in passes])
        return Epoch(
            number + 1,
            float(total) / len(order),
            float(sum(loss for loss, _ in passes)) / len(held_out),
            float(matthews_corrcoef(self._validation.classes.cpu(), named.cpu())),
        )


def fit_network(
    kind: Kind,
    training: Examples,
    validation: Examples,
    recipe: Recipe,
    checkpoint: Path | None = None,
    on_epoch: Callable[[Epoch], object] = lambda _: None,
) -> tuple[Runner, list[float]]:
    """The network with its best weights, and each epoch's validation loss."""
    runner = Runner(kind, training, recipe)
    network, trainer = runner.network, _Trainer(runner, training, validation, recipe)
    state: dict[str, Any] = {"signature": _signature(kind, training, recipe), "losses": []}
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, runner.device, weights_only=True)
        if saved["signature"] != state["signature"]:
            raise RffError(f"{checkpoint} is from other data or settings; delete it to start anew")
        state = saved
        network.load_state_dict(state["network"])
        trainer.optimizer.load_state_dict(state["optimizer"])

    losses: list[float] = state["losses"]
    saved_s = -np.inf
    for number in progress(range(len(losses), recipe.most_epochs), "training"):
        if losses and number - 1 - np.argmin(losses) >= recipe.patience:
            break
        on_epoch(epoch := trainer.epoch(number))
        if not np.isfinite(epoch.held_out_loss):
            raise RffError(f"training diverged in epoch {epoch.number}")
        losses.append(epoch.held_out_loss)
        if np.argmin(losses) == number:
            state["best"] = deepcopy(network.state_dict())
        if checkpoint and time.monotonic() > saved_s + _CHECKPOINT_S:
            state |= {"network": network.state_dict(), "optimizer": trainer.optimizer.state_dict()}
            torch.save(state, content := io.BytesIO())
            write_atomically(checkpoint, content.getvalue())
            saved_s = time.monotonic()
    network.load_state_dict(state["best"])
    network.eval()
    return runner, losses
