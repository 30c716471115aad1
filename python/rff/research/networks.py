"""The paper's three networks, rebuilt from their parameter counts, and their export."""

import numpy as np
import onnx
import torch
from torch import nn

from ..errors import RffError
from ..identity.graphs import Graph
from ..phy import WINDOW_LENGTH
from .winograd import SameConvolution

_LEAK = 0.1
_WIDE = 128
"""With fewer channels, Winograd's transforms cost more than they save."""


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


class _Same(nn.Conv2d):
    """Along time, padded to keep the length. PyTorch's fast channels-last kernels are all 2-D."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__(inputs, outputs, (1, kernel), padding=(0, kernel // 2))
        self.pads = [(kernel - 1) // 2, kernel // 2]
        self.to(memory_format=torch.channels_last)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if values.is_cpu and values.dtype == torch.float32 and self.in_channels >= _WIDE:
            kernel = self.weight.squeeze(2).permute(2, 1, 0)
            result = SameConvolution.apply(values.permute(0, 2, 3, 1).squeeze(1), kernel)
            return result.add_(self.bias).unsqueeze(1).permute(0, 3, 1, 2)
        return super().forward(values)[..., self.pads[1] - self.pads[0] :]


def _convolutions(widths: list[int], kernels: tuple[int, int]) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Unflatten(2, (1, WINDOW_LENGTH))]
    for before, width in zip([2, *widths], widths, strict=False):
        first, second = _Same(before, width, kernels[0]), _Same(width, width, kernels[1])
        # Pooling before the second ReLU gives the same values for half the work.
        layers += [first, nn.ReLU(), second, nn.MaxPool2d((1, 2)), nn.ReLU()]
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
        if isinstance(layer, _Same | nn.Linear) and layer.bias is not None:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return network


def export_network(network: nn.Sequential) -> onnx.ModelProto:
    """Layer by layer, which needs none of the packages that torch.onnx does."""
    g = Graph()
    value = g.input("preamble")
    for layer in network:
        weights = [np.asarray(tensor.cpu()) for tensor in layer.state_dict().values()]
        match layer:
            case Standardise():
                value = g("Div", g("Sub", value, weights[0]), weights[1])
            case _Same():
                value = g("Conv", value, weights[0][:, :, 0], weights[1], pads=layer.pads)
            case nn.MaxPool2d():
                value = g("MaxPool", value, kernel_shape=[2], strides=[2])
            case nn.Linear():
                value = g("Gemm", value, *weights, transB=1)
            case nn.Flatten():
                value = g("Flatten", value)
            case nn.ReLU():
                value = g("Relu", value)
            case nn.LeakyReLU():
                value = g("LeakyRelu", value, alpha=_LEAK)
            case nn.Dropout() | nn.Unflatten():
                pass
            case _:
                raise RffError(f"{type(layer).__name__} cannot be exported here; use torch.onnx")
    g("LogSoftmax", value, name="scores", axis=1)
    return g.finish(scores=2)
