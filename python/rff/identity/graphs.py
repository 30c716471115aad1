"""A short way to write ONNX graphs."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .inputs import CONTROLS, INPUTS

OPSET = 17


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: list[onnx.TensorProto] = []

    def input(self, name: str) -> str:
        _, dtype, shape, _ = (INPUTS | CONTROLS)[name]
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["batch", *shape]))
        return name

    def constant(self, value: object, name: str | None = None) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, name or f"c{len(self._constants)}"))
        return str(self._constants[-1].name)

    def __call__(
        self, operator: str, *operands: object, name: str = "", **attributes: object
    ) -> str:
        """Adds a node. An operand is a value's name, or else a constant."""
        inputs = [o if isinstance(o, str) else self.constant(o) for o in operands]
        output = name or f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def finish(self, **output_ranks: int) -> onnx.ModelProto:
        outputs = [
            helper.make_tensor_value_info(
                name, onnx.TensorProto.FLOAT, ["batch"] + [None] * (rank - 1)
            )
            for name, rank in output_ranks.items()
        ]
        graph = helper.make_graph(self._nodes, "rff", self._inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name="gr-rff")
