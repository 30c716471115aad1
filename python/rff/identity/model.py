"""A model file: an ONNX graph that scores bursts, and its card."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from google.protobuf.message import Message as Proto

from ..atomic import write_atomically
from ..errors import RffError, one_line
from .card import METADATA_KEY, Card
from .inputs import (
    CANDIDATES,
    CONTROLS,
    FORGIVING,
    INPUTS,
    POOLED,
    Columns,
    blank_columns,
    make_input,
)

MOST_MODEL_BYTES = 1 << 29


def _tensors(proto: Any) -> Iterator[onnx.TensorProto]:
    if isinstance(proto, onnx.TensorProto):
        yield proto
        return
    for field, value in proto.ListFields():
        if field.message_type:
            for child in [value] if isinstance(value, Proto) else value:
                yield from _tensors(child)


def read_graph(path: Path) -> onnx.ModelProto:
    with path.open("rb") as file:
        content = file.read(MOST_MODEL_BYTES + 1)
    if len(content) > MOST_MODEL_BYTES:
        raise RffError(f"{path}: a model may have up to {MOST_MODEL_BYTES >> 20} MB")
    try:
        graph = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise RffError(f"{path}: not an ONNX model") from error
    if any(t.external_data or t.data_location == t.EXTERNAL for t in _tensors(graph)):
        raise RffError(f"{path}: its weights are in other files; export it as one file")
    return graph


class Model:
    """Raises RffError unless the graph runs and gives one score for each device."""

    def __init__(self, graph: onnx.ModelProto, card: Card) -> None:
        self.graph, self.card = graph, card
        self.index = {identity: i for i, identity in enumerate(card.identities)}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                graph.SerializeToString(), options, ["CPUExecutionProvider"]
            )
            names = [given.name for given in self._session.get_inputs()]
            self._takes_candidates = CANDIDATES in names
            self._inputs = [name for name in names if name not in CONTROLS]
            self.can_pool = POOLED in names
            if unknown := set(self._inputs) - set(INPUTS):
                raise RffError(
                    f"it wants the input {min(unknown)!r}; there are {', '.join(INPUTS)}"
                )
            self.columns = {INPUTS[name].column for name in self._inputs}
            self.outputs = [given.name for given in self._session.get_outputs()]
            trial = self.run(blank_columns(2))
        except RffError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise RffError(f"it does not run: {one_line(error)}") from error
        if np.shape(trial.get("scores", ())) != (2, len(self.index)):
            raise RffError(f"it must give 'scores' of shape [batch, {len(self.index)}]")

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        graph = read_graph(Path(path))
        metadata = {entry.key: entry.value for entry in graph.metadata_props}
        try:
            if METADATA_KEY not in metadata:
                raise RffError("it has no gr-rff metadata; `rff calibrate` adds that")
            return cls(graph, Card.from_json(metadata[METADATA_KEY]))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = error if isinstance(error, RffError) else f"its metadata is damaged ({error!r})"
            raise RffError(f"{path}: unusable model: {cause}") from error

    def save(self, path: str | Path) -> None:
        onnx.helper.set_model_props(self.graph, {METADATA_KEY: self.card.to_json()})
        write_atomically(Path(path), self.graph.SerializeToString())

    def run(
        self,
        columns: Columns,
        claimed: np.ndarray | None = None,
        pooled: np.ndarray | int = 1,
        forgiving: bool = False,
    ) -> dict[str, np.ndarray]:
        """Outputs by burst and device, or by burst for the `claimed` device numbers alone.

        A row may be the mean of `pooled` bursts. `forgiving` allows for the drift of a season.
        """
        feeds = {name: make_input(name, columns) for name in self._inputs}
        count = len(next(iter(feeds.values())))
        if self.can_pool:
            feeds[POOLED] = np.full(count, pooled, np.float32)
            feeds[FORGIVING] = np.full(count, forgiving, np.float32)
        if self._takes_candidates:
            feeds[CANDIDATES] = (
                np.tile(np.arange(len(self.index)), (count, 1))
                if claimed is None
                else claimed[:, None]
            )
        results = zip(self.outputs, self._session.run(None, feeds), strict=True)
        if claimed is None:
            return dict(results)
        if self._takes_candidates:
            return {name: values[:, 0] for name, values in results}
        return {
            name: values[np.arange(count), claimed] for name, values in results if name == "scores"
        }

    def bursts_per_second(self) -> float:
        """On one core, in the batches that form under load."""
        columns, claimed = blank_columns(16), np.zeros(16, np.int64)
        began = time.thread_time()
        self.run(columns, claimed)
        return len(claimed) / max(time.thread_time() - began, 1e-6)
