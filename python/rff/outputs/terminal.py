"""The live view for a person."""

from typing import TextIO

from ..link.health import ADVICE
from ..phy import Message
from . import words
from .roster import Roster

_STATUS_INTERVAL_S = 10.0
_MOST_ROWS = 60
_LOSSES = ("bad_fcs", "truncated", "samples_lost", "bursts_shed", "frames_shed", "frames_lost")


def _tally(counters: Message) -> str:
    names = (
        "frames",
        "match",
        "mismatch",
        "undecided",
        "unenrolled",
        "anonymous",
        "alerts",
        *_LOSSES,
    )
    return ", ".join(
        f"{name} {counters.get(name, 0)}"
        for name in names
        if counters.get(name) or name == "frames"
    )


class Terminal:
    """New addresses, alerts, a status line every ten seconds, and a closing table."""

    def __init__(self, stream: TextIO, show_frames: bool) -> None:
        self._stream, self._show_frames = stream, show_frames
        self._roster = Roster()
        self._last_status_s: float | None = None

    def write(self, events: list[Message]) -> None:
        lines = []
        for event in events:
            is_new = self._roster.add(event)
            if event["event"] == "summary":
                lines.append(self._summary(event))
            elif event["event"] != "frame":
                lines.append(self._announcement(event))
            elif self._show_frames:
                lines.append(self._frame(event))
            elif is_new and len(self._roster.entries) <= _MOST_ROWS:
                lines.append(f"{self._frame(event)}  first heard")
        if lines:
            print(*lines, sep="\n", file=self._stream, flush=True)

    def status(self, status: Message) -> None:
        time_s = status["time"]
        if (
            self._last_status_s is not None
            and abs(time_s - self._last_status_s) < _STATUS_INTERVAL_S
        ):
            return
        if self._last_status_s is not None:
            health = "".join(
                f"; {r['name']}: {r['health']}"
                for r in status["receivers"] or ()
                if r["health"] != "ok"
            )
            print(
                f"{words.clock(time_s)}  {_tally(status['counters'])}{health}",
                file=self._stream,
                flush=True,
            )
        self._last_status_s = time_s

    def close(self) -> None:
        """The stream is not ours to close."""

    def _announcement(self, event: Message) -> str:
        title = f"{event['event'].upper()} {event['kind']}"
        if event["event"] == "alert" and self._stream.isatty():
            title = f"\033[1;97;41m {title} \033[0m"
        return f"{words.clock(event['time'])}  {title}: {words.sentence(event)}"

    @staticmethod
    def _frame(frame: Message) -> str:
        network = "-" if frame["network"] is None else frame["network"]
        return (
            f"{words.clock(frame['time'])}  ch {frame['channel']}  {frame['protocol']:12} "
            f"{network:>5} "
            f"{frame['source'] or '-':6}  {len(frame['psdu']):3} B  {frame['snr_db']:3.0f} dB  "
            f"{frame['cfo_hz'] / 1e3:+6.1f} kHz  {frame['verdict']}"
        )

    def _summary(self, summary: Message) -> str:
        rows = self._roster.rows()
        lines = ["", words.table(Roster.HEADINGS, rows[:_MOST_ROWS])] if rows else []
        if len(rows) > _MOST_ROWS:
            lines.append(f"and {len(rows) - _MOST_ROWS} more addresses")
        lines.append(_tally(summary))
        lines += [
            f"{r['name']}: {ADVICE[r['health']]}"
            for r in summary["receivers"]
            if r["health"] != "ok"
        ]
        return "\n".join(lines)
