"""Wide convolutions on a CPU with 2.5 times fewer products, by Winograd's minimal filtering.

A tile d of 10 samples and a kernel g of r taps give 11 - r outputs: y = A' ((G g) * (B' d)).
G and A evaluate polynomials at 10 points, and B interpolates. Summed over the input channels,
the products at each point are one matrix product.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import nn

_POINTS = np.array([0, 1, -1, 0.5, -0.5, 2, -2, 0.75, -4 / 3])  # and infinity
_TILE = len(_POINTS) + 1


def _evaluation(terms: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


@cache
def _transforms(taps: int) -> tuple[torch.Tensor, ...]:
    """A, G and B'."""
    matrices = _evaluation(_TILE + 1 - taps), _evaluation(taps), np.linalg.inv(_evaluation(_TILE)).T
    return tuple(torch.tensor(matrix, dtype=torch.float32) for matrix in matrices)


def _tiles(values: torch.Tensor, lead: int, size: int, step: int) -> torch.Tensor:
    """[time, channel] as [tile, size, channel], with zeros around it."""
    tail = -len(values) % step + size - step - lead
    return nn.functional.pad(values, (0, 0, lead, tail)).unfold(0, size, step).mT


def _times(matrix: torch.Tensor, tiles: torch.Tensor) -> torch.Tensor:
    return torch.bmm(matrix.expand(len(tiles), -1, -1), tiles)


def _convolve(
    values: torch.Tensor, kernel: torch.Tensor, kept: list[torch.Tensor] | None = None
) -> torch.Tensor:
    """One sequence at a time, to stay in the cache. Each B' d is `kept` as [tile, point, input]."""
    taps, inputs, outputs = kernel.shape
    a, g, b = _transforms(taps)
    kernel_at_points = (g @ kernel.flatten(1)).view(_TILE, inputs, outputs)
    result = values.new_empty(*values.shape[:2], outputs)
    for sequence, room in zip(values, result, strict=True):
        at_points = _times(b, _tiles(sequence, taps // 2, _TILE, a.shape[1]))
        products = torch.bmm(at_points.transpose(0, 1), kernel_at_points)
        room.copy_(_times(a.T, products.transpose(0, 1)).flatten(0, 1)[: len(room)])
        if kept is not None:
            kept.append(at_points)
    return result


class SameConvolution(torch.autograd.Function):
    """As conv1d with an odd kernel and "same" padding, but of values [batch, time, input] and a
    kernel [tap, input, output]."""

    @staticmethod
    def forward(context: Any, values: torch.Tensor, kernel: torch.Tensor) -> torch.Tensor:
        kept: list[torch.Tensor] = []
        result = _convolve(values, kernel, kept)
        context.save_for_backward(kernel, *kept)
        return result

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        kernel, *kept = context.saved_tensors
        a, g, _ = _transforms(len(kernel))
        by_point = kernel.new_zeros(_TILE, *kernel.shape[1:])
        for sequence, at_points in zip(gradient, kept, strict=True):
            spread = _times(a, _tiles(sequence, 0, a.shape[1], a.shape[1]))
            by_point.baddbmm_(at_points.permute(1, 2, 0), spread.transpose(0, 1))
        by_kernel = (g.T @ by_point.flatten(1)).view_as(kernel)
        return _convolve(gradient, kernel.flip(0).mT), by_kernel
