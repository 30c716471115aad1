"""A researcher's own model, as a Python class. docs/experiments.md has the two forms."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..errors import RffError, one_line
from ..identity.card import Card
from ..identity.inputs import INPUTS, Columns, make_input


@dataclass(frozen=True)
class OwnModel:
    """It carries its source, so a worker needs no copy and an edit makes results stale."""

    name: str
    path: Path
    source: bytes

    @classmethod
    def named(cls, text: str) -> "OwnModel":
        """From FILE.py:CLASS."""
        file, _, name = text.rpartition(":")
        model = cls(name, Path(file).resolve(), Path(file).read_bytes())
        model.load()
        return model

    def load(self) -> Any:
        module = sys.modules[f"rff_own_{self.name}"] = ModuleType(f"rff_own_{self.name}")
        module.__file__ = str(self.path)
        if str(self.path.parent) not in sys.path:
            sys.path.append(str(self.path.parent))
        try:
            exec(compile(self.source, self.path, "exec"), vars(module))
            found = getattr(module, self.name)
        except Exception as error:
            raise RffError(f"{self.path}: {one_line(error)}") from error
        if not (hasattr(found, "forward") or hasattr(found, "fit")):
            raise RffError(f"{self.name} must be a torch.nn.Module, or have fit and predict_proba")
        if input_of(found) not in INPUTS:
            raise RffError(f"{self.name}.input must be one of {', '.join(INPUTS)}")
        return found


def input_of(model_class: Any) -> str:
    return getattr(model_class, "input", "preamble")


class PythonScorer:
    """Stands in for an ONNX model while one is evaluated."""

    def __init__(self, card: Card, name: str, score: Callable[[np.ndarray], np.ndarray]) -> None:
        self.card, self._name, self._score = card, name, score
        self.index = {identity: n for n, identity in enumerate(card.identities)}
        self.columns = {INPUTS[name].column}

    def run(self, columns: Columns) -> dict[str, np.ndarray]:
        inputs = make_input(self._name, columns)
        if np.shape(scores := self._score(inputs)) != (len(inputs), len(self.index)):
            raise RffError(f"{self.card.kind} must give one score for each burst and device")
        return {"scores": scores}
