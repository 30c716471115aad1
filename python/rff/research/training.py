"""From a dataset to a model that the monitor accepts."""

import math
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import onnx

from ..errors import RffError
from ..files.dataset import Dataset, burst_keys
from ..identity import enrolment
from ..identity.card import Card, Device, Pooling
from ..identity.model import Model
from ..protocol.claims import Identity
from .examples import Examples
from .mda import fit_mda
from .own_models import PythonScorer, input_of
from .recipe import NETWORKS, Epoch, Recipe
from .splits import split

_REJECTED_SHARE = 0.01
_SNR_MARGIN_DB = 6


def _card(kind: str, identities: list[Identity], validation: Examples) -> Card:
    card = Card(
        kind,
        "simulated" if validation.dataset.simulated else "real",
        [Device(*identity) for identity in identities],
        np.unique(validation.label("channel")).tolist(),
        round(float(np.quantile(validation.label("snr_db"), 0.01)) - _SNR_MARGIN_DB, 1),
    )
    if (widths_hz := validation.label("narrow_hz")).min(initial=math.inf) > 0:
        card.narrow_hz = float(round(np.median(widths_hz)))
    enrolment.record(card, "calibrate", identities)
    return card


def _set_thresholds(model: Model | PythonScorer, validation: Examples) -> None:
    """And the weight of a classifier's mismatches, on unseen bursts."""
    card, identities = model.card, model.card.identities
    classes = validation.classes(identities)
    own, best_other = np.empty((2, len(classes)))
    for batch in validation.batches(64):
        scores = model.run(validation.columns(batch, model.columns))["scores"].astype(float)
        own[batch] = scores[np.arange(len(batch)), classes[batch]]
        scores[np.arange(len(batch)), classes[batch]] = -np.inf
        best_other[batch] = scores.max(1)
    # Midway between a typical genuine score and a typical runner-up, unless that would
    # reject more than a few genuine bursts.
    known = classes >= 0
    right_share = float(np.mean(own[known] >= best_other[known]))
    if card.kind == "own" and len(identities) > 1 and right_share <= 1 / len(identities):
        raise RffError(
            f"it names the right device for {right_share:.0%} of the bursts, which is no better "
            "than chance; is --devices in the order of its scores?"
        )
    lenient = (np.median(own[known]) + np.median(best_other[known])) / 2
    worst_rejection = 2 * _REJECTED_SHARE
    for number, device in enumerate(card.devices):
        mine = classes == number
        device.bursts, device.channels = int(mine.sum()), card.channels
        device.threshold = float(
            min(
                lenient,
                np.quantile(own[mine], _REJECTED_SHARE, method="lower") if mine.any() else lenient,
            )
        )
        # Few bursts cannot show that a genuine one is seldom rejected.
        worst_rejection = max(
            worst_rejection, ((own[mine] < device.threshold).sum() + 3) / (mine.sum() + 4)
        )
    # A classifier's confidence means little, so every mismatch weighs the same.
    impostor_share = min(max(0.5, 2 * worst_rejection), (1 + worst_rejection) / 2)
    card.pooling = Pooling(impostor_share, 100.0, math.log(impostor_share / worst_rejection), 0.0)


def calibrate(
    graph: onnx.ModelProto, kind: str, identities: list[Identity], validation: Examples
) -> Model:
    model = Model(graph, _card(kind, identities, validation))
    _set_thresholds(model, validation)
    return model


def _check_held_out(validation: Examples) -> None:
    if not len(validation):
        raise RffError(f"{validation.dataset.folder} has too few bursts to hold any out")


def load_torch() -> ModuleType:
    try:
        return import_module("torch")
    except ModuleNotFoundError as error:
        raise RffError("the networks need PyTorch: pip install torch") from error


def fit_model(
    kind: str,
    training: Examples,
    validation: Examples,
    recipe: Recipe,
    checkpoint: Path | None = None,
    on_epoch: Callable[[Epoch], object] = lambda _: None,
) -> Model:
    """`kind` is mda, ann, lccnn, hccnn, or site for the model of `rff enroll`."""
    if kind == enrolment.KIND:
        classes = training.classes(training.identities)
        bursts = {}
        for number, identity in enumerate(training.identities):
            places = np.flatnonzero(classes == number)[: enrolment.MOST_BURSTS]
            in_order = places[np.argsort(training.rows[places])]
            bursts[identity] = training.frames(in_order)
        return enrolment.enrol(bursts, training.dataset.simulated)
    _check_held_out(validation)
    if kind in NETWORKS:
        load_torch()
        from .descent import fit_network
        from .networks import export_network

        runner, _ = fit_network(kind, training, validation, recipe, checkpoint, on_epoch)
        graph = export_network(runner.network)
    else:
        graph = fit_mda(training).export()
    model = calibrate(graph, kind, training.identities, validation)
    model.card.sample_bursts(burst_keys(training.dataset.labels[training.rows]))
    return model


def is_network(made: Any) -> bool:
    return made in NETWORKS or hasattr(made, "forward")


def fit_scorer(
    name: str,
    made: Any,
    training: Examples,
    validation: Examples,
    recipe: Recipe,
    checkpoint: Path | None,
    on_epoch: Callable[[Epoch], object],
) -> PythonScorer:
    """For an experiment, with no export: `made` is one of NETWORKS, or a researcher's class."""
    _check_held_out(validation)
    card = _card(name, training.identities, validation)
    if is_network(made):
        from .descent import fit_network

        runner, _ = fit_network(made, training, validation, recipe, checkpoint, on_epoch)
        scorer = PythonScorer(card, input_of(made), runner.log_probabilities)
    else:
        np.random.seed(recipe.seed)
        estimator, inputs = made(), training.inputs(input_of(made), np.arange(len(training)))
        estimator.fit(inputs, training.classes(training.identities))
        scorer = PythonScorer(
            card,
            input_of(made),
            lambda x: np.log(np.asarray(estimator.predict_proba(x), float) + 1e-300),
        )
    _set_thresholds(scorer, validation)
    return scorer


def train(
    dataset: Dataset,
    kind: str,
    recipe: Recipe | None = None,
    checkpoint: Path | None = None,
    on_epoch: Callable[[Epoch], object] = lambda _: None,
) -> Model:
    """Trains on the whole dataset, less a share for early stopping and thresholds."""
    recipe = recipe or Recipe()
    parts = split(dataset, recipe.seed, (0.85, 0.15, 0))
    training, validation = Examples(dataset, parts.training), Examples(dataset, parts.validation)
    model = fit_model(kind, training, validation, recipe, checkpoint, on_epoch)
    if kind != enrolment.KIND:
        model.card.channels = np.unique(training.label("channel")).tolist()
    return model
