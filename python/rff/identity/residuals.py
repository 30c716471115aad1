"""One address's bursts as differences from its enrolled radio, and scores of their means."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..messages import Frame
from .inputs import Columns, to_columns

if TYPE_CHECKING:
    from .model import Model

_OUTLIER_SIGMA = 3.0


class Shift(NamedTuple):
    """What weather or a changed receiver adds to every burst, and that estimate's variance."""

    terms: np.ndarray
    variance: np.ndarray

    def removed_from(self, columns: Columns) -> Columns:
        return {
            **columns,
            "impairments": columns["impairments"] - self.terms,
            "impairment_variance": columns["impairment_variance"] + self.variance,
        }


class Residuals:
    """Members and groups are places in `frames`."""

    def __init__(self, model: "Model", device: int, frames: Sequence[Frame]) -> None:
        self._model, self._device = model, device
        self._columns = to_columns(frames, model.columns)
        results = model.run(self._columns, np.full(len(frames), device))
        self.all, self.scores = np.arange(len(frames)), results["scores"]
        self.terms, self.tolerances = results["residuals"], results["tolerances"]

    def mean(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the residuals, with outliers reined in, and each member's share in it."""
        residuals, tolerances = self.terms[members], self.tolerances[members]
        shares = 1 / tolerances
        shares /= shares.sum(0)
        ordered = np.sort(residuals, 0)
        middle = (ordered[len(members) // 2] + ordered[(len(members) - 1) // 2]) / 2
        reach = _OUTLIER_SIGMA * np.sqrt(tolerances)
        return (shares * np.clip(residuals, middle - reach, middle + reach)).sum(0), shares

    def direction(self, members: np.ndarray) -> np.ndarray:
        """Their mean, in the terms where it stands out of the noise."""
        mean, shares = self.mean(members)
        return np.asarray(mean * (mean**2 > 4 * (shares**2 * self.tolerances[members]).sum(0)))

    def leanings(self, members: np.ndarray) -> np.ndarray:
        """By how many nats each burst is more like these than like the enrolled radio."""
        mean = self.direction(members)
        return np.asarray(((self.terms - mean / 2) * mean / self.tolerances).sum(1))

    def _as_one(self, members: np.ndarray) -> Columns:
        mean, shares = self.mean(members)
        columns = self._columns
        # It stands on the channel that is least well known.
        enrolled = self._model.card.devices[self._device].channels
        anchor = members[np.abs(columns["channel"][members, None] - enrolled).min(1).argmax()]
        return {
            "impairments": columns["impairments"][anchor] - self.terms[anchor] + mean,
            "impairment_variance": (shares**2 * columns["impairment_variance"][members]).sum(0),
            "channel": columns["channel"][anchor],
            "clipped": columns["clipped"][members].max(),
            "psdu_bytes": columns["psdu_bytes"][members].mean(),
        }

    def pooled_scores(
        self, groups: Sequence[np.ndarray], shift: Shift | None, forgiving: bool = True
    ) -> np.ndarray:
        """Of each group's mean, as it is or less the shift, whichever fits better."""
        rows = [self._as_one(members) for members in groups]
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        claimed, counts = np.full(len(rows), self._device), np.array(list(map(len, groups)))
        trials = [columns, *([shift.removed_from(columns)] if shift else [])]
        return np.max([self._model.run(t, claimed, counts, forgiving)["scores"] for t in trials], 0)

    def shift(self, members: np.ndarray) -> Shift:
        return Shift(self.mean(members)[0], 1 / (1 / self.tolerances[members]).sum(0))
