"""Tells a changed receiver, which shifts every device alike, from attacks on each."""

from collections import OrderedDict

import numpy as np

from ..phy import Message
from .inputs import to_columns
from .model import Model

_WITNESSES = 12
_FEWEST_DEVICES = 3
_AGREEING_SHARE = 0.8


class CommonShift:
    """One receiver's latest burst from each of the devices that it heard last."""

    def __init__(self) -> None:
        self.shift: np.ndarray | None = None
        self._latest: OrderedDict[int, Message] = OrderedDict()

    def observe(self, device: int, frame: Message) -> None:
        self._latest[device] = frame
        self._latest.move_to_end(device)
        if len(self._latest) > _WITNESSES:
            self._latest.popitem(last=False)

    def test(self, model: Model, since_s: float) -> tuple[str, np.ndarray | None]:
        """Whether the bursts since then show a common shift: "yes", "no" or "perhaps"."""
        recent = {n: f for n, f in self._latest.items() if f["time"] >= since_s}
        if len(recent) < 2 or "residuals" not in model.outputs:
            return "no", None
        devices = np.array(list(recent))
        columns = to_columns(list(recent.values()), model.columns)
        thresholds = np.array([model.card.devices[n].threshold for n in devices])
        before = model.run(columns, devices)
        shift = np.median(before["residuals"], axis=0)
        columns["impairments"] = columns["impairments"] - shift
        after = model.run(columns, devices)["scores"]
        # A shift need not push every device over its threshold, but must explain them all.
        explained = (after >= thresholds) & (after > before["scores"] + 0.5)
        if explained.mean() < _AGREEING_SHARE:
            return "no", None
        if len(recent) >= min(_FEWEST_DEVICES, len(model.index)):
            return "yes", shift
        return ("perhaps", None) if (before["scores"] < thresholds).all() else ("no", None)
