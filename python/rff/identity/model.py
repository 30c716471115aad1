"""A model file: an ONNX graph that scores bursts, and its card."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from google.protobuf.message import Message as Proto

from ..atomic import write_atomically
from ..errors import RffError, one_line
from ..messages import Frame
from ..protocol import mac
from ..protocol.claims import Identity
from .card import METADATA_KEY, Card
from .fingerprint import hidden_variance
from .hardware import Spreads
from .inputs import (
    CANDIDATES,
    CONSTANTS,
    CONTROLS,
    INPUTS,
    Columns,
    blank_columns,
    make_input,
)
from .makes import Make
from .readings import ROUTINE_OUTPUTS
from .site_graph import build_graph, read_fingerprints, spreads_of

MOST_MODEL_BYTES = 1 << 29
SITE_KIND = "site"
_CHECKSUM_KEY, _BLANK_CHECKSUM, _FIRST_CHECKED_VERSION = "rff_sha256", "0" * 64, 3
_ZEROED_SECTOR = bytes(512)
_ARRAYS = {"preamble", "impairments", "impairment_variance"}


def _tensors(proto: Any) -> Iterator[onnx.TensorProto]:
    if isinstance(proto, onnx.TensorProto):
        yield proto
        return
    for field, value in proto.ListFields():
        if field.message_type:
            for child in [value] if isinstance(value, Proto) else value:
                yield from _tensors(child)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MOST_MODEL_BYTES + 1)
    if len(content) > MOST_MODEL_BYTES:
        raise RffError(f"{path}: a model may have up to {MOST_MODEL_BYTES >> 20} MB")
    return content


def _with_checksum(content: bytes, old: str, new: str) -> bytes:
    before, _, after = content.rpartition(old.encode())
    return before + new.encode() + after


def _is_whole(content: bytes, graph: onnx.ModelProto, metadata: dict[str, str]) -> bool:
    """The checksum is the SHA-256 of the file with zeros in its place."""
    if stated := metadata.get(_CHECKSUM_KEY):
        blanked = _with_checksum(content, stated, _BLANK_CHECKSUM)
        return hashlib.sha256(blanked).hexdigest() == stated
    if json.loads(metadata[METADATA_KEY])["format_version"] >= _FIRST_CHECKED_VERSION:
        return False
    # Earlier versions have none, but fitted weights are never 0 for a whole sector on end.
    return not any(
        _ZEROED_SECTOR in tensor.raw_data and tensor.raw_data.strip(b"\0")
        for tensor in graph.graph.initializer
    )


def read_graph(path: Path, content: bytes | None = None) -> onnx.ModelProto:
    content = _read(path) if content is None else content
    try:
        graph = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise RffError(f"{path}: not an ONNX model") from error
    if any(t.external_data or t.data_location == t.EXTERNAL for t in _tensors(graph)):
        raise RffError(f"{path}: its weights are in other files; export it as one file")
    return graph


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = error if isinstance(error, RffError) else f"its metadata is damaged ({error!r})"
        raise RffError(f"{path}: unusable model: {cause}") from error


def _read_checked(path: Path) -> tuple[onnx.ModelProto, Card]:
    content = _read(path)
    graph = read_graph(path, content)
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    with _naming(path):
        if METADATA_KEY not in metadata:
            raise RffError("it has no gr-rff metadata; `rff calibrate` adds that")
        card = Card.from_json(metadata[METADATA_KEY])
        if not _is_whole(content, graph, metadata):
            raise RffError("it is damaged; `rff devices versions` lists those to go back to")
    return graph, card


def read_card(path: Path) -> Card:
    return _read_checked(path)[1]


def makes_of(card: Card) -> list[Make]:
    return [Make(**{name: np.array(part) for name, part in make.items()}) for make in card.makes]


def _upgraded(graph: onnx.ModelProto, card: Card) -> onnx.ModelProto:
    """A version 1 site model lacks the tracker's outputs, so its graph is built anew from the
    fingerprints that it holds. The scores stay the same."""
    if card.kind != SITE_KIND or not any(given.name in CONSTANTS for given in graph.graph.input):
        return graph
    fingerprints, makes = read_fingerprints(graph, len(card.devices)), makes_of(card)
    for fingerprint, device in zip(fingerprints, card.devices, strict=True):
        fingerprint.unheard = hidden_variance(device.channels, makes[device.make])
    return build_graph(makes, [device.make for device in card.devices], fingerprints)


def _session(graph: onnx.ModelProto, outputs: list[str]) -> onnxruntime.InferenceSession:
    """ONNX Runtime runs every node whatever it is asked for, so unwanted ones are cut first."""
    if len(outputs) < len(graph.graph.output):
        inputs = [given.name for given in graph.graph.input]
        graph = onnx.utils.Extractor(graph).extract_model(inputs, outputs)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        graph.SerializeToString(), options, ["CPUExecutionProvider"]
    )


class Model:
    """Raises RffError unless the graph runs and gives one score for each device."""

    def __init__(self, graph: onnx.ModelProto, card: Card) -> None:
        self.graph, self.card = graph, card
        self.index = {identity: i for i, identity in enumerate(card.identities)}
        self.numbers = {device.key: i for i, device in enumerate(card.devices)}
        self._claims = {i: n for n, device in enumerate(card.devices) for i in device.identities}
        self._by_source: dict[str, list[int]] = defaultdict(list)
        for identity, number in self._claims.items():
            self._by_source[identity.source].append(number)
        self.outputs = [given.name for given in graph.graph.output]
        self._routine_outputs = [
            name for name in self.outputs if name in ROUTINE_OUTPUTS or card.kind != SITE_KIND
        ]
        try:
            self._routine_session = _session(graph, self._routine_outputs)
            names = [given.name for given in self._routine_session.get_inputs()]
            self._takes_candidates = CANDIDATES in names
            self._inputs = [name for name in names if name not in CONTROLS]
            self._constants = {name: CONSTANTS[name] for name in names if name in CONSTANTS}
            if unknown := set(self._inputs) - set(INPUTS):
                raise RffError(
                    f"it wants the input {min(unknown)!r}; there are {', '.join(INPUTS)}"
                )
            self.columns = {INPUTS[name].column for name in self._inputs}
            self.arrays = sorted(self.columns & _ARRAYS)
            trial = self.run(blank_columns(2), wanted=self._routine_outputs)
        except RffError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise RffError(f"it does not run: {one_line(error)}") from error
        if np.shape(trial.get("scores", ())) != (2, len(self.index)):
            raise RffError(f"it must give 'scores' of shape [batch, {len(self.index)}]")
        self.makes = makes_of(card)
        self.spreads: list[Spreads] = []
        """By device, in a site model."""
        if card.kind == SITE_KIND and "axis_residuals" in self.outputs:
            pairs = zip(read_fingerprints(graph, len(card.devices)), card.devices, strict=True)
            self.spreads = [spreads_of(fingerprint, self.makes[d.make]) for fingerprint, d in pairs]

    @cached_property
    def _whole_session(self) -> onnxruntime.InferenceSession:
        return _session(self.graph, self.outputs)

    def rotation(self, device: int) -> np.ndarray:
        """From the meter's terms to the axes of the device's make."""
        return self.makes[self.card.devices[device].make].rotation

    def claimed_by(self, frame: Frame) -> int | None:
        """The device that a listener would take the frame's sender for.

        An EUI-64 names one device on any network. A short address counts on the network that
        the frame is sent to, whatever source PAN it gives, or on any if it names none.
        """
        source = frame.source or ""
        if (number := self._claims.get(Identity(frame.network, source))) is not None:
            return number
        if not (namesakes := self._by_source.get(source)):
            return None
        header = mac.parse_header(frame.psdu)
        addressed = header.destination_pan if header else None
        if (number := self._claims.get(Identity(addressed, source))) is not None:
            return number
        is_anywhere = ":" in source or frame.network in (None, mac.BROADCAST_PAN)
        return namesakes[0] if is_anywhere and len(namesakes) == 1 else None

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        graph, card = _read_checked(Path(path))
        with _naming(Path(path)):
            return cls(_upgraded(graph, card), card)

    def to_bytes(self) -> bytes:
        metadata = {METADATA_KEY: self.card.to_json(), _CHECKSUM_KEY: _BLANK_CHECKSUM}
        onnx.helper.set_model_props(self.graph, metadata)
        content = self.graph.SerializeToString()
        return _with_checksum(content, _BLANK_CHECKSUM, hashlib.sha256(content).hexdigest())

    def save(self, path: str | Path) -> None:
        """A plain copy. files/model_file.py writes a model that is in use."""
        write_atomically(Path(path), self.to_bytes())

    def run(
        self, columns: Columns, claimed: np.ndarray | None = None, wanted: Collection[str] = ()
    ) -> dict[str, np.ndarray]:
        """Outputs by burst and device, or by burst for the `claimed` device numbers alone.

        It gives those of `wanted` that the graph has, or all that it has.
        """
        feeds = {name: make_input(name, columns) for name in self._inputs}
        count = len(next(iter(feeds.values())))
        for name, value in self._constants.items():
            feeds[name] = np.full(count, value, np.float32)
        if self._takes_candidates:
            feeds[CANDIDATES] = (
                np.tile(np.arange(len(self.index)), (count, 1))
                if claimed is None
                else claimed[:, None]
            )
        names = [name for name in self.outputs if name in wanted or not wanted]
        is_routine = all(name in self._routine_outputs for name in names)
        session = self._routine_session if is_routine else self._whole_session
        results = zip(names, session.run(names, feeds), strict=True)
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
        self.run(columns, claimed, self._routine_outputs)
        return len(claimed) / max(time.thread_time() - began, 1e-6)
