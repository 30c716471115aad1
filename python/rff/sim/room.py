"""Rooms: the echoes between one place and the receiver's antenna."""

from dataclasses import dataclass

import numpy as np

ROOMS = {
    # Decay of the echoes in seconds, and the direct path's power over theirs.
    "bench": (15e-9, 100.0),
    "bench-spots": (15e-9, 3000.0),
    "room": (15e-9, 2.0),
    "factory": (50e-9, 2.0),
    "hall": (60e-9, 1.0),
}
_ECHOES = 12


@dataclass(frozen=True, eq=False)
class Place:
    delays_s: np.ndarray
    gains: np.ndarray

    @classmethod
    def draw(cls, room: str, rng: np.random.Generator) -> "Place":
        decay_s, direct_share = ROOMS[room]
        echoes = rng.standard_normal(2 * _ECHOES).view(complex) / np.sqrt(2 * _ECHOES)
        return cls(
            np.append(0, rng.exponential(decay_s, _ECHOES)),
            np.append(np.sqrt(direct_share), echoes) / np.sqrt(direct_share + 1),
        )

    def response(self, frequency_hz: np.ndarray) -> np.ndarray:
        response: np.ndarray = (
            np.exp(-2j * np.pi * np.outer(frequency_hz, self.delays_s)) @ self.gains
        )
        return response
