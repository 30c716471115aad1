"""Recognises an enrolled radio under an address that is not enrolled, as after a rejoin."""

from collections import Counter, OrderedDict

from ..protocol.claims import Identity

_MOST_ADDRESSES = 4096
_VOTES = 6
_AGREEING_VOTES = 5
_REPEAT_AFTER_S = 3600.0


class Newcomers:
    """Memory and alerts stay bounded however many addresses are invented."""

    def __init__(self) -> None:
        self._votes: OrderedDict[Identity, list[int | None]] = OrderedDict()
        self._reported_s: dict[int, float] = {}

    def is_settled(self, identity: Identity) -> bool:
        votes = self._votes.setdefault(identity, [])
        self._votes.move_to_end(identity)
        if len(self._votes) > _MOST_ADDRESSES:
            self._votes.popitem(last=False)
        return len(votes) >= _VOTES

    def vote(self, identity: Identity, device: int | None, time_s: float) -> int | None:
        """Notes whom one burst resembles. Returns a device when it is time to report it."""
        votes = self._votes[identity]
        votes.append(device)
        favourite, count = Counter(votes).most_common(1)[0]
        if favourite is None or count < _AGREEING_VOTES:
            return None
        if abs(time_s - self._reported_s.get(favourite, -1e18)) < _REPEAT_AFTER_S:
            return None
        self._reported_s[favourite] = time_s
        return favourite
