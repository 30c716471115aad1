"""A batch of frames through the model: each one's score, and its hardware reading."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..messages import Frame
from .hardware import HardwareReading
from .inputs import to_columns
from .priors import PRIOR

if TYPE_CHECKING:
    from .model import Model

_NOTABLE_SIGMA = 3.0
_AXIS_OUTPUTS = ("axis_residuals", "axis_noise", "axis_bias_variance")
ROUTINE_OUTPUTS = ("scores", "information", *_AXIS_OUTPUTS)


class Scored(NamedTuple):
    score: float
    information: float
    reading: HardwareReading | float | None
    """A classifier gives only a score, which the card turns into nats."""


def score_frames(model: "Model", frames: Sequence[Frame], devices: Sequence[int]) -> list[Scored]:
    if not frames:
        return []
    results = model.run(to_columns(frames, model.columns), np.array(devices), ROUTINE_OUTPUTS)
    scores = results["scores"].tolist()
    information = (
        results["information"].tolist() if "information" in results else [math.inf] * len(scores)
    )
    readings: list[HardwareReading | float | None]
    if model.spreads:
        residuals, noises, biases = (results[name] for name in _AXIS_OUTPUTS)
        readings = [
            HardwareReading(
                2 * frame.channel + frame.clipped, residual, noise, bias, model.spreads[device]
            )
            for frame, device, residual, noise, bias in zip(
                frames, devices, residuals, noises, biases, strict=True
            )
        ]
    else:
        margins = (
            s - model.card.devices[d].threshold for s, d in zip(scores, devices, strict=True)
        )
        readings = [model.card.pooling.evidence(m) if math.isfinite(m) else None for m in margins]
    return [
        Scored(score, told, reading if math.isfinite(score) else None)
        for score, told, reading in zip(scores, information, readings, strict=True)
    ]


def is_channel_effect(model: "Model", frame: Frame, device: int) -> bool:
    """Whether a mismatch is within what a channel far from the enrolled ones may change."""
    enrolled = model.card.devices[device]
    if frame.channel in enrolled.channels or "lenient_scores" not in model.outputs:
        return False
    results = model.run(to_columns([frame], model.columns), np.array([device]), ["lenient_scores"])
    return bool(results["lenient_scores"][0] >= enrolled.threshold)


def differences(model: "Model", frames: Sequence[Frame], device: int) -> dict[str, float]:
    """The groups of impairments that stand out, in standard deviations, largest first."""
    if "residuals" not in model.outputs or not frames:
        return {}
    results = model.run(to_columns(frames, model.columns), np.full(len(frames), device))
    sigmas = np.abs(np.median(results["residuals"] / np.sqrt(results["tolerances"]), axis=0))
    worst: dict[str, float] = {}
    for term in np.argsort(-sigmas):
        if not worst or sigmas[term] >= _NOTABLE_SIGMA:
            worst.setdefault(str(PRIOR.label[term]), round(float(sigmas[term]), 1))
    return worst
