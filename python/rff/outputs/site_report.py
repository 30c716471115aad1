"""A site at a glance, from its events."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import words
from ..errors import printable
from ..messages import Alert, Event, Frame, Message, Summary
from ..phy import CHANNELS
from ..protocol.claims import Identity
from . import Output
from .page import Page
from .roster import Roster

_MOST_INCIDENTS = 200
_MOST_POINTS = 1500
_PLOTTED_DEVICES = 12
_MAPPED_DEVICES = 40


class _Thinned:
    """An even sample of a series of any length."""

    def __init__(self) -> None:
        self.points: list[tuple[float, float]] = []
        self._stride, self._seen = 1, 0

    def add(self, time_s: float, value: float) -> None:
        if self._seen % self._stride == 0:
            self.points.append((time_s, value))
            if len(self.points) > _MOST_POINTS:
                self.points, self._stride = self.points[::2], 2 * self._stride
        self._seen += 1


class SiteReport(Output):
    """An output of the event sink. Its memory does not grow with the number of frames."""

    def __init__(self) -> None:
        self.event_count = 0
        self._roster = Roster()
        self._coverage: dict[Identity, Counter[int]] = defaultdict(Counter)
        self._scores: dict[tuple[Identity, bool], _Thinned] = defaultdict(_Thinned)
        self._snrs_db: Counter[int] = Counter()
        self._incidents: list[tuple[bool, str]] = []
        self._incident_count = 0
        self._totals: Counter[str] = Counter()
        self._span_s = [np.inf, -np.inf]
        self._simulated = False

    def write(self, events: Sequence[Frame | Event]) -> None:
        for event in events:
            self.add(event)

    def close(self, summary: Summary) -> None:
        self.add(summary)

    def add(self, event: Message) -> None:
        self.event_count += 1
        if isinstance(event, Frame):
            self._roster.add(event)
            self._add_frame(event)
        elif isinstance(event, Event):
            self._roster.add(event)
            self._add_incident(event)
        elif isinstance(event, Summary):
            self._totals.update(event.counters)

    def _add_frame(self, frame: Frame) -> None:
        self._span_s = [min(self._span_s[0], frame.time), max(self._span_s[1], frame.time)]
        self._snrs_db[round(frame.snr_db)] += 1
        self._simulated |= frame.simulated
        identity = Identity(frame.network, frame.source or "")
        if identity in self._roster.entries:
            self._coverage[identity][frame.channel] += 1
            if frame.score is not None:
                self._scores[identity, frame.verdict == "mismatch"].add(
                    frame.time, float(frame.score)
                )

    def _add_incident(self, event: Event) -> None:
        self._incident_count += 1
        # Lesser events must not crowd out an impersonation.
        room = _MOST_INCIDENTS * (5 if event.severity == "critical" else 1)
        if len(self._incidents) < room:
            self._incidents.append((isinstance(event, Alert), event.line))

    def save(self, path: Path, source_name: str) -> None:
        page = Page("gr-rff site report")
        frames = self._snrs_db.total()
        span = (
            f" from {words.clock(self._span_s[0])} to {words.clock(self._span_s[1])}"
            if frames
            else ""
        )
        page.paragraph(
            f"{source_name}: {frames:,} frames{span}."
            + " These radios are simulated." * self._simulated
        )
        page.heading("Incidents")
        for is_alert, text in self._incidents or [(False, "None.")]:
            page.paragraph(text, alarm=is_alert)
        if self._incident_count > len(self._incidents):
            page.paragraph(
                f"And {self._incident_count - len(self._incidents)} more; see the event log."
            )
        if self._roster.entries:
            self._add_devices(page)
            self._add_plots(page)
        if self._totals:
            page.heading("Counters")
            page.table(
                ("counter", "count"),
                ((name, f"{n:,}") for name, n in sorted(self._totals.items()) if n),
            )
        page.save(path)

    def _add_devices(self, page: Page) -> None:
        networks = defaultdict(list)
        for identity, entry in self._roster.entries.items():
            networks[identity.network].append(entry)
        page.heading("Networks")
        page.table(
            ("network", "protocols", "addresses", "frames", "channels"),
            (
                (
                    "-" if network is None else f"{network} (0x{network:04x})",
                    ", ".join(sorted({e.protocol for e in entries})),
                    len(entries),
                    sum(e.frames for e in entries),
                    words.channel_list(sorted({c for e in entries for c in e.channels})),
                )
                for network, entries in networks.items()
            ),
        )
        page.heading("Devices")
        page.table(Roster.HEADINGS, self._roster.rows())
        if self._roster.unlisted_frames:
            page.paragraph(
                f"{self._roster.unlisted_frames:,} frames from further addresses are not listed."
            )

    def _add_plots(self, page: Page) -> None:
        entries = self._roster.entries
        ranked = sorted(
            entries, key=lambda i: (-entries[i].verdicts["mismatch"], -entries[i].frames)
        )
        names = {i: printable(entries[i].tag or str(i))[:30] for i in ranked}
        mapped = sorted(ranked[:_MAPPED_DEVICES], key=Identity.sort_key)
        page.heading("Channel coverage and SNR")
        with page.plots(
            "Frames by device and channel, and by SNR", 2, 2, max(3, 0.2 * len(mapped))
        ) as (grid, snr):
            counts = np.ma.masked_equal(
                [[self._coverage[i][c] for c in CHANNELS] for i in mapped], 0
            )
            grid.figure.colorbar(grid.imshow(counts, aspect="auto", vmin=0), label="frames")
            grid.set_xticks(range(len(CHANNELS)), map(str, CHANNELS), fontsize=8)
            grid.set_yticks(range(len(mapped)), [names[i] for i in mapped])
            grid.set_xlabel("channel")
            snr.bar(list(self._snrs_db), list(self._snrs_db.values()), 0.9)
            snr.set(xlabel="SNR (dB)", ylabel="frames")

        scored = [i for i in ranked if (i, False) in self._scores or (i, True) in self._scores][
            :_PLOTTED_DEVICES
        ]
        if not scored:
            return
        page.heading("Scores over time")
        page.paragraph(
            "Higher fits the enrolled radio better; mismatches are red. Devices with the most "
            "mismatches come first."
        )
        with page.plots("Each device's scores over time", len(scored), 3, 2) as plots:
            for plot, identity in zip(plots, scored, strict=True):
                for mismatch, colour in (False, "C0"), (True, "C3"):
                    times_s, scores = np.reshape(self._scores[identity, mismatch].points, (-1, 2)).T
                    plot.plot(times_s - self._span_s[0], scores, ".", color=colour, markersize=3)
                plot.set(title=names[identity], xlabel="seconds", ylabel="score")
