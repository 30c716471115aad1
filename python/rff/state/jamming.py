"""Notices channels that are kept busy by something that is not a frame."""

import statistics
from dataclasses import dataclass, field

from ..messages import Event, Status
from ..messages.site_events import Jamming, JammingOver

_RISE_DB, _BUSY_SHARE = 10.0, 0.9
_ONSET_S, _CLEAR_S = 1.4, 10.0
_FOLLOW_S = 600.0


@dataclass
class JamWatch:
    """Of one receiver. A steady jammer lifts a channel's noise floor; a pulsed or swept one
    keeps the channel above it. Times count the signal received."""

    usual_dbfs: dict[int, float] = field(default_factory=dict)
    is_reported: bool = False
    _jammed_s: dict[int, float] = field(default_factory=dict)
    _clear_s: float = 0.0

    def observe(self, status: Status) -> list[Event]:
        if not status.band:
            return []
        floors = [use["noise_dbfs"] for use in status.band]
        rises_db = {}
        for use in status.band:
            channel, noise_dbfs = use["channel"], use["noise_dbfs"]
            if noise_dbfs < -250:  # zeros say nothing of the air
                continue
            # With no past to go by, the other channels show what is usual.
            first_dbfs = min(noise_dbfs, statistics.median_low(floors))
            rise_db = noise_dbfs - self.usual_dbfs.setdefault(channel, first_dbfs)
            if rise_db > _RISE_DB or use["busy_share"] > _BUSY_SHARE:
                self._jammed_s[channel] = self._jammed_s.get(channel, 0) + status.listened_s
                rises_db[channel] = rise_db
            else:
                self._jammed_s.pop(channel, None)
                self.usual_dbfs[channel] += rise_db * min(status.listened_s / _FOLLOW_S, 1)
        self._clear_s = 0 if rises_db else self._clear_s + status.listened_s
        if self.is_reported and self._clear_s > _CLEAR_S:
            self.is_reported = False
            return [JammingOver(time=status.time, receiver=status.receiver)]
        if self.is_reported or not any(self._jammed_s[c] > _ONSET_S for c in rises_db):
            return []
        self.is_reported = True
        alert = Jamming(time=status.time, receiver=status.receiver, channels=sorted(rises_db))
        alert.rise_db = round(max(rises_db.values()), 1)
        return [alert]
