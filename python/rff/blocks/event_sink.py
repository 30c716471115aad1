"""Reports verdicts and alerts."""

from collections.abc import Sequence

from ..messages import Summary
from ..outputs import Output
from ..outputs.choice import open_outputs
from ..stages.reporting import Reporting
from .base import MessageBlock


class event_sink(MessageBlock):
    """To the terminal, JSON Lines, syslog, Prometheus and any further `outputs`, ending with a
    summary.

    `view` is what the terminal lists: every frame, each device once, or nothing. It goes to
    standard error when `jsonl` is "-" or `stdout_taken`.
    """

    def __init__(
        self,
        jsonl: str = "",
        view: str = "devices",
        with_features: bool = False,
        syslog: bool = False,
        metrics: str = "",
        rotate_bytes: float = 0,
        stdout_taken: bool = False,
        outputs: Sequence[Output] = (),
        live: bool = False,
    ) -> None:
        usual = open_outputs(
            jsonl, view, with_features, syslog, metrics, rotate_bytes, stdout_taken
        )
        self.reporting = Reporting([*usual, *outputs], live=live)
        super().__init__(self.reporting, has_output=False)

    @property
    def summary(self) -> Summary:
        return self.reporting.summary
