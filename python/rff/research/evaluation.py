"""How well a model names radios (closed set) and verifies claims (open set)."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import matthews_corrcoef, roc_curve

from ..errors import RffError
from ..files.dataset import burst_keys
from ..identity.model import Model
from ..identity.verdicts import flaw, judge, out_of_range
from ..messages import Frame
from ..progress import progress
from .examples import BATCH_ROWS, Examples
from .own_models import PythonScorer

_SNR_STEP_DB = 5
_MOST_FORGERIES = 7
_ROC_POINTS = 200


class Outcomes(NamedTuple):
    """By burst. A forgery is the burst presented under another enrolled address."""

    true: np.ndarray
    """Its sender's place in the model; those that the model lacks come after."""
    named: np.ndarray
    genuine_margin: np.ndarray
    forged_margins: np.ndarray
    accepted: np.ndarray
    forgeries_rejected: np.ndarray


def outcomes(model: Model | PythonScorer, examples: Examples) -> Outcomes:
    if not len(examples):
        raise RffError(f"{examples.dataset.folder} has no bursts to evaluate")
    enrolled = len(model.index)
    true = examples.classes(
        [*model.index, *(i for i in examples.identities if i not in model.index)]
    )
    thresholds = np.array([device.threshold for device in model.card.devices])
    rng = np.random.default_rng(0)
    steps = rng.permutation(np.arange(1, enrolled))[:_MOST_FORGERIES]
    parts = []
    size = BATCH_ROWS if isinstance(model, PythonScorer) else 64  # a graph's memory grows with it
    for batch in progress(examples.batches(size), "evaluating", len(examples) // size + 1):
        results = model.run(examples.columns(batch, model.columns))
        claims = (true[batch, None] + np.append(0, steps)) % enrolled
        margins = np.take_along_axis(results["scores"] - thresholds, claims, 1)
        information = np.take_along_axis(
            results.get("information", np.full_like(results["scores"], np.inf)), claims, 1
        )
        parts.append((results.get("fit", results["scores"]).argmax(1), margins, information))
    named, margins, information = map(np.concatenate, zip(*parts, strict=True))

    keys = ("channel", "snr_db", "partial_preamble", "interference", "narrow_hz")
    labels = (
        Frame.build(dict(zip(keys, row, strict=True)))
        for row in zip(*(examples.label(k).tolist() for k in keys), strict=True)
    )
    judged = np.array([not (flaw(label) or out_of_range(label, model.card)) for label in labels])
    verdicts = np.frompyfunc(lambda *pair: judge(*pair)[0], 2, 1)(margins, information)
    is_enrolled = true < enrolled
    # Every claim of a device that the model lacks is a forgery.
    forged = (np.arange(margins.shape[1]) > 0) | ~is_enrolled[:, None]
    rejected = np.ma.masked_array(verdicts == "mismatch", ~forged, float).mean(1).filled(np.nan)
    accepted = np.where(is_enrolled, judged & (verdicts[:, 0] == "match"), np.nan)
    return Outcomes(
        true,
        named,
        np.where(is_enrolled, margins[:, 0], np.nan),
        np.where(forged, margins, np.nan),
        accepted,
        rejected * judged,
    )


def _known_mean(values: np.ndarray) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))


def rates(result: Outcomes, chosen: np.ndarray | slice = slice(None)) -> dict[str, Any]:
    """`undecided` counts as neither accepted nor rejected. With one device, MCC is undefined."""
    accepted, rejected = result.accepted[chosen], result.forgeries_rejected[chosen]
    enrolled = ~np.isnan(accepted)
    true, named = result.true[chosen][enrolled], result.named[chosen][enrolled]
    return {
        "bursts": len(accepted),
        "mcc": float(matthews_corrcoef(true, named)) if len(np.unique(true)) > 1 else None,
        "genuine_accepted": _known_mean(accepted),
        "forgeries_rejected": _known_mean(rejected),
    }


def rates_by(result: Outcomes, groups: np.ndarray) -> dict[str, dict[str, Any]]:
    return {str(group): rates(result, groups == group) for group in np.unique(groups)}


def _roc(result: Outcomes) -> dict[str, Any]:
    genuine, forged = (m[np.isfinite(m)] for m in (result.genuine_margin, result.forged_margins))
    if not (len(genuine) and len(forged)):
        return {"eer": None, "roc": None}
    passed, accepted, _ = roc_curve(
        np.arange(len(genuine) + len(forged)) < len(genuine), np.append(genuine, forged)
    )
    kept = np.unique(np.linspace(0, len(passed) - 1, _ROC_POINTS).astype(int))
    return {
        "eer": float(np.interp(1, passed + accepted, passed)),
        "roc": {
            "forgeries_accepted": passed[kept].tolist(),
            "genuine_accepted": accepted[kept].tolist(),
        },
    }


def evaluate(model: Model, examples: Examples) -> dict[str, Any]:
    """Bursts of devices that the model lacks count as forgeries, and not in the MCC."""
    result = outcomes(model, examples)
    identities = [*model.index, *(i for i in examples.identities if i not in model.index)]
    shown = np.minimum(result.true, len(model.index))
    names = [*map(str, model.index), "others"][: min(len(identities), len(model.index) + 1)]
    sampled = set(map(bytes.fromhex, model.card.sampled_bursts))
    keys = set(burst_keys(examples.dataset.labels[examples.rows]))
    snr_db = (examples.label("snr_db") // _SNR_STEP_DB * _SNR_STEP_DB).astype(int)
    return {
        "origin": "simulated" if examples.dataset.simulated else "real",
        **rates(result),
        "trained_share": len(sampled & keys) / len(sampled) if sampled else None,
        "by_channel": rates_by(result, examples.label("channel")),
        "by_snr_db": rates_by(result, snr_db),
        "devices": names,
        "confusion": [
            np.bincount(result.named[shown == sender], minlength=len(names)).tolist()
            for sender in range(len(names))
        ],
        **_roc(result),
    }
