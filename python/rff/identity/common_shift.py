"""Tells a changed receiver, which shifts every device alike, from attacks on each."""

from collections import OrderedDict, deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..messages import Frame
from .inputs import to_columns
from .residuals import Residuals, Shift

if TYPE_CHECKING:
    from .model import Model

_WITNESSES = 12
_WITNESS_BURSTS = 4
_FEWEST_DEVICES = 3
_AGREEING_SHARE = 0.8
_EXPLAINED_SCORE = -1.5


class CommonShift:
    """One receiver's latest bursts from each of the devices that it heard last."""

    def __init__(self) -> None:
        self.shift: Shift | None = None
        self._latest: OrderedDict[int, deque[Frame]] = OrderedDict()

    def observe(self, device: int, frame: Frame) -> None:
        if device not in self._latest:
            self._latest[device] = deque(maxlen=_WITNESS_BURSTS)
            if len(self._latest) > _WITNESSES:
                self._latest.popitem(last=False)
        self._latest[device].append(frame)
        self._latest.move_to_end(device)

    def test(
        self, model: "Model", device: int, suspects: Sequence[Frame]
    ) -> tuple[str, Shift | None]:
        """Whether the other devices have shifted as the suspects did: "yes", "no" or "perhaps"."""
        witnesses = {
            other: frames
            for other, latest in self._latest.items()
            if other != device and (frames := [f for f in latest if f.time >= suspects[0].time])
        }
        if not witnesses or not model.can_pool:
            return "no", None
        heard = [Residuals(model, *witness) for witness in witnesses.items()]
        means, variances = np.swapaxes([bursts.shift(bursts.all) for bursts in heard], 0, 1)
        shift = Shift(np.median(means, 0), np.median(variances, 0) * np.pi / 2 / len(heard))

        suspected = Residuals(model, device, suspects)
        direction = suspected.direction(suspected.all)
        weights = direction / variances
        goes_along = (means * weights).sum(1) > (direction * weights).sum(1) / 2
        columns = to_columns([frames[-1] for frames in witnesses.values()], model.columns)
        matches = model.run(shift.removed_from(columns), np.array(list(witnesses)))["scores"] >= 0
        if (
            min(goes_along.mean(), matches.mean()) < _AGREEING_SHARE
            or suspected.pooled_scores([suspected.all], shift)[0] < _EXPLAINED_SCORE
        ):
            return "no", None
        if len(witnesses) + 1 >= min(_FEWEST_DEVICES, len(model.index)):
            return "yes", shift
        return "perhaps", None
