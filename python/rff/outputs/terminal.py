"""The live view for a person."""

from collections.abc import Sequence
from typing import TextIO

from .. import words
from ..errors import printable
from ..link.health import ADVICE
from ..messages import Alert, Event, Frame, Status, Summary
from . import Output
from .roster import Roster

_STATUS_INTERVAL_S = 10.0
_MOST_ANNOUNCED = 60
_MOST_ROWS_ON_A_SCREEN = 60
_TALLIED = (
    "match", "mismatch", "undecided", "unenrolled", "anonymous", "alerts",
    "bad_fcs", "truncated", "samples_lost", "bursts_shed", "frames_shed", "frames_lost",
)  # fmt: skip


def _tally(counters: dict[str, int]) -> str:
    counts = [f"{name} {counters[name]}" for name in _TALLIED if counters.get(name)]
    return ", ".join([f"frames {counters.get('frames', 0)}", *counts])


def _frame_line(frame: Frame) -> str:
    network = "-" if frame.network is None else frame.network
    return (
        f"{words.clock(frame.time)}  ch {frame.channel}  {frame.protocol:12} {network:>5} "
        f"{frame.source or '-':6}  {len(frame.psdu):3} B  {frame.snr_db:3.0f} dB  "
        f"{frame.cfo_hz / 1e3:+6.1f} kHz  {frame.verdict}"
    )


class Terminal(Output):
    """New addresses, alerts, a status line every ten seconds, and a closing table."""

    name, gather_s = "terminal", 0.2

    def __init__(self, stream: TextIO, show_frames: bool) -> None:
        self._stream, self._show_frames = stream, show_frames
        self._roster = Roster()
        self._last_status_s: float | None = None

    def _print(self, lines: Sequence[str]) -> None:
        if lines:
            print(*lines, sep="\n", file=self._stream, flush=True)

    def write(self, events: Sequence[Frame | Event]) -> None:
        lines = []
        for event in events:
            is_new = self._roster.add(event)
            if isinstance(event, Event):
                lines.append(self._announcement(event))
            elif self._show_frames:
                lines.append(_frame_line(event))
            elif is_new and len(self._roster.entries) <= _MOST_ANNOUNCED:
                lines.append(f"{_frame_line(event)}  first heard")
        self._print(lines)

    def _announcement(self, event: Event) -> str:
        title = printable(f"{event.event.upper()} {event.kind}")
        if isinstance(event, Alert) and self._stream.isatty():
            title = f"\033[1;97;41m {title} \033[0m"
        return f"{words.clock(event.time)}  {title}: {event.sentence}"

    def status(self, status: Status) -> None:
        if self._last_status_s is not None:
            if abs(status.time - self._last_status_s) < _STATUS_INTERVAL_S:
                return
            unwell = [
                f"; {r['name']}: {r['health']}" for r in status.receivers if r["health"] != "ok"
            ]
            self._print([f"{words.clock(status.time)}  {_tally(status.counters)}{''.join(unwell)}"])
        self._last_status_s = status.time

    def close(self, summary: Summary) -> None:
        rows = self._roster.rows()
        shown = rows[:_MOST_ROWS_ON_A_SCREEN] if self._stream.isatty() else rows
        lines = ["", words.table(Roster.HEADINGS, shown)] if rows else []
        if len(rows) > len(shown):
            lines.append(f"and {len(rows) - len(shown)} more addresses; a file or pipe gets all")
        lines.append(_tally(summary.counters))
        lines += [
            f"{r['name']}: {ADVICE[r['health']]}" for r in summary.receivers if r["health"] != "ok"
        ]
        self._print(lines)
