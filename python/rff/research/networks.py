"""The paper's three networks, rebuilt from their parameter counts, and their export."""

import numpy as np
import onnx
import torch
from torch import nn

from ..errors import RffError
from ..identity.graphs import Graph
from ..phy import WINDOW_LENGTH

_LEAK = 0.1


class Standardise(nn.Module):
    """Takes out the training windows' mean, which is nearly all of a window. Not trained."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(2, WINDOW_LENGTH))
        self.register_buffer("spread", torch.ones(()))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return (windows - self.mean) / self.spread


def _convolutions(widths: list[int], kernels: tuple[int, int]) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for before, width in zip([2, *widths], widths, strict=False):
        for inputs, kernel in zip((before, width), kernels, strict=True):
            padding = nn.ConstantPad1d(((kernel - 1) // 2, kernel // 2), 0)
            layers += [padding, nn.Conv1d(inputs, width, kernel), nn.ReLU()]
        layers.append(nn.MaxPool1d(2))
    return layers


def build_network(kind: str, class_count: int) -> nn.Sequential:
    """From [batch, 2, 1605] to logits."""
    body: list[nn.Module]
    if kind == "ann":
        body = [
            nn.Flatten(),
            nn.Linear(2 * WINDOW_LENGTH, 64),
            nn.ReLU(),
            nn.Linear(64, 32),
            nn.ReLU(),
        ]
        latent = 32
    elif kind == "lccnn":
        body = [
            *_convolutions([16, 16, 16, 8], (20, 15)),
            nn.Flatten(),
            nn.Linear(800, 256),
            nn.ReLU(),
        ]
        # A plain ReLU this narrow loses units in training.
        body += [nn.Linear(256, 4), nn.LeakyReLU(_LEAK)]
        latent = 4
    else:
        body = [*_convolutions([128] * 4, (7, 5)), nn.Flatten()]
        for inputs, latent in (12_800, 256), (256, 128):
            body += [nn.Linear(inputs, latent), nn.ReLU(), nn.Dropout(0.5)]
    network = nn.Sequential(Standardise(), *body, nn.Linear(latent, class_count))
    for layer in network:
        if isinstance(layer, nn.Conv1d | nn.Linear) and layer.bias is not None:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return network


def export_network(network: nn.Sequential) -> onnx.ModelProto:
    """Layer by layer, which needs none of the packages that torch.onnx does."""
    g = Graph()
    value, pads = g.input("preamble"), [0, 0]
    for layer in network:
        weights = [np.asarray(tensor.cpu()) for tensor in layer.state_dict().values()]
        match layer:
            case Standardise():
                value = g("Div", g("Sub", value, weights[0]), weights[1])
            case nn.ConstantPad1d():
                pads = list(layer.padding)
            case nn.Conv1d():
                value = g("Conv", value, *weights, pads=pads)
            case nn.MaxPool1d():
                value = g("MaxPool", value, kernel_shape=[2], strides=[2])
            case nn.Linear():
                value = g("Gemm", value, *weights, transB=1)
            case nn.Flatten():
                value = g("Flatten", value)
            case nn.ReLU():
                value = g("Relu", value)
            case nn.LeakyReLU():
                value = g("LeakyRelu", value, alpha=_LEAK)
            case nn.Dropout():
                pass
            case _:
                raise RffError(f"{type(layer).__name__} cannot be exported here; use torch.onnx")
    g("LogSoftmax", value, name="scores", axis=1)
    return g.finish(scores=2)
