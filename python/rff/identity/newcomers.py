"""Addresses that are not enrolled: an enrolled radio after a rejoin, or a flood of made-up ones."""

from collections import OrderedDict
from typing import TYPE_CHECKING

from ..messages import Event, Frame
from ..messages.identity_events import AddressFlood, KnownRadioNewAddress
from ..protocol.claims import Identity
from .incidents import resemblance
from .resemblance import best_match
from .tracker import Tracker
from .verdicts import obstacle

if TYPE_CHECKING:
    from .model import Model

_MOST_ADDRESSES = 4096
_FRAMES_TO_NAME = 5
_ENROLLED_SHARE, _SURE = 0.2, 0.99
_REPEAT_AFTER_S = 3600.0
_FLOOD_ADDRESSES, _FLOOD_S, _FLOOD_REPEAT_S = 500, 10.0, 600.0
_SCORES_PER_S, _MOST_SCORES = 10_000, 200_000
"""Of one burst against one device. That is about 2% of a core, whatever a flood sends."""


class Newcomers:
    """Memory, time and alerts stay bounded however many addresses are invented."""

    def __init__(self) -> None:
        self._frames: OrderedDict[Identity, list[Frame] | None] = OrderedDict()
        """None for an address that has been looked at."""
        self._reported_s: dict[str, float] = {}
        self._window_s, self._new_in_window, self._flooded_s = -1e18, 0, -1e18
        self._allowance, self._allowed_s = float(_MOST_SCORES), 0.0

    def observe(
        self, frame: Frame, model: "Model", tracker: Tracker, allow_simulated: bool
    ) -> list[Event]:
        identity = Identity(frame.network, frame.source or "")
        if identity not in self._frames:
            self._frames[identity] = []
            if len(self._frames) > _MOST_ADDRESSES:
                self._frames.popitem(last=False)
            if flood := self._count_new(frame):
                return flood
        self._frames.move_to_end(identity)
        frames = self._frames[identity]
        # A classifier cannot tell a stranger, and a clipped burst passes for its whole make.
        if frames is None or not model.spreads or frame.clipped:
            return []
        if len(frames) < _FRAMES_TO_NAME and not obstacle(frame, model, allow_simulated):
            frames.append(frame.without_samples())
        if len(frames) < _FRAMES_TO_NAME or not self._may_score(model, frame.time):
            return []
        self._frames[identity] = None
        match = best_match(model, tracker, frames, _ENROLLED_SHARE)
        if not match or match.probability < _SURE:
            return []
        device = model.card.devices[match.device]
        if abs(frame.time - self._reported_s.get(device.key, -1e18)) < _REPEAT_AFTER_S:
            return []
        self._reported_s[device.key] = frame.time
        alert = KnownRadioNewAddress(
            time=frame.time,
            network=frame.network,
            source=frame.source,
            receiver=frame.receiver,
            resembles=resemblance(device, match.probability),
        )
        return [alert]

    def _may_score(self, model: "Model", time_s: float) -> bool:
        earned = _SCORES_PER_S * abs(time_s - self._allowed_s)
        self._allowance, self._allowed_s = min(self._allowance + earned, _MOST_SCORES), time_s
        cost = _FRAMES_TO_NAME * (len(model.card.devices) + 400)  # as much again is overhead
        if self._allowance < cost:
            return False
        self._allowance -= cost
        return True

    def _count_new(self, frame: Frame) -> list[Event]:
        if abs(frame.time - self._window_s) > _FLOOD_S:
            self._window_s, self._new_in_window = frame.time, 0
        self._new_in_window += 1
        if (
            self._new_in_window <= _FLOOD_ADDRESSES
            or abs(frame.time - self._flooded_s) < _FLOOD_REPEAT_S
        ):
            return []
        self._flooded_s = frame.time
        return [
            AddressFlood(time=frame.time, receiver=frame.receiver, addresses=self._new_in_window)
        ]
