"""Where events go."""

from collections.abc import Sequence

from ..messages import Event, Frame, Status, Summary


class Output:
    """The base of every output. Its methods are called from one block's thread."""

    def write(self, events: Sequence[Frame | Event]) -> None:
        """Takes frames with their verdicts, alerts and notices, in order."""

    def status(self, status: Status) -> None:
        """Takes the counters so far, twice a second of signal."""

    def close(self, summary: Summary) -> None:
        """Called once, at the end of the run."""
