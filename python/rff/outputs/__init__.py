"""Where events go."""

from collections.abc import Sequence

from ..messages import Event, Frame, Status, Summary
from ..worker import STALL_S


class Output:
    """The base of every output. Its methods are never called at the same time.

    In a live run it has a thread of its own. If write() raises there, it is called again with
    the same alerts and notices, and the frames are shed.
    """

    name = ""
    """In alerts and counters; the class's name if empty."""
    takes_frames = takes_events = counts_as_output = True
    is_queued = False
    """Whether it is worth running on for, even while it fails."""
    gather_s = 0.0
    """How long a live run's frames may wait, which saves CPU time."""
    stall_s = STALL_S

    def write(self, events: Sequence[Frame | Event]) -> None:
        """Takes frames with their verdicts, alerts and notices, in order."""

    def status(self, status: Status) -> None:
        """Takes the counters so far, twice a second of signal."""

    def close(self, summary: Summary) -> None:
        """Called once, at the end of the run."""
