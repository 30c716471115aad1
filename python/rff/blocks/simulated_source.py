"""A plant to listen to when there is no radio."""

import tempfile
from pathlib import Path

from ..recordings.opening import open_recording
from ..sim.plant import Site, Traffic
from ..sim.receiver import Receiver
from ..sim.scene import write_plant
from .recording_source import recording_source


class simulated_source(recording_source):
    """The simulator's default radios, as ci16 at 100 MS/s and 2440 MHz, in real time.

    Half a second is simulated at the start and then repeats. `impostor` is the nickname
    that a stranger also sends under, or 0 for none.
    """

    def __init__(self, impostor: int = 5, wifi: bool = False) -> None:
        traffic = Traffic(seed=1, duration_s=0.5, links=2, wifi=wifi, impostor=impostor or None)
        # The open file outlives its name, so nothing is left behind however the run ends.
        with tempfile.TemporaryDirectory(prefix="rff-") as folder:
            path = Path(folder) / "plant"
            write_plant(path, Site(), traffic, Receiver.draw(0))
            super().__init__(open_recording(path), paced=True, repeat=True)
