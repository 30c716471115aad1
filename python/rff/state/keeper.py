"""Keeps what a running monitor knows in the database, and brings it what people have done."""

import json
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..identity.verifier import Verifier
from ..messages import Alert, Event, Frame, Message, Status, site_events
from ..messages.json_form import from_json
from ..worker import Worker
from . import tracks, writing
from .casebook import Case, Maintenance, closing, device_of
from .database import DAY_S, Database, get_meta, set_meta
from .store import Change, Store
from .tally import Tally, burst_row
from .watch import SiteWatch

if TYPE_CHECKING:
    from ..identity.model import Model

_FLUSH_S, _SLOWEST_FLUSH_S, _ROWS_PER_S = 2.0, 30.0, 200
_WATCH_S, _RETENTION_S = 60.0, 3600.0
_LINKS_PER_S, _LINK_AGE_S = 5, 60.0
"""Quiet links are saved in turn, at this rate and no oftener than this."""
_MOST_RESENT = 10_000


def _load_cases(database: Database) -> list[Case]:
    cases = []
    for text, updated_s in database.execute(
        "SELECT alert, updated FROM incidents WHERE state IN ('open', 'acknowledged')"
    ):
        with suppress(ValueError, LookupError, TypeError):
            if isinstance(alert := from_json(text), Event):
                cases.append(Case(alert, updated_s, is_inherited=True))
    return cases


def _save_tracks(database: Database, rows: Sequence[tuple[str, str]]) -> None:
    database.executemany("REPLACE INTO tracks VALUES (?, ?)", rows)


class Keeper:
    """An alert and the tracks behind it are written in one transaction, so a restart neither
    loses the incident nor opens a second. Writing is a worker's job, and holds nothing up."""

    def __init__(self, folder: Path, counts_as_output: bool = True) -> None:
        self.folder, self._counts_as_output = folder, counts_as_output
        self.worker = Worker("state", stall_s=30)
        self._store, self._tally = Store(folder), Tally()
        self._deeds: deque[dict[str, Any]] = deque()
        self._unsaved: dict[str, None] = {}
        self._bookmarks: dict[str, Callable[[], str | None]] = {}
        self._status = Status()
        self._model_path, self._is_simulated = "", False
        self._done_s = dict.fromkeys(("flush", "poll", "watch", "links", "sums"), time.monotonic())
        self._done_s["retention"] = -_RETENTION_S
        self._is_announced = False
        try:
            self._store.load(self._load)
        except BaseException:
            self._store.close()
            raise

    def _load(self, database: Database) -> None:
        self.tracks, saved = tracks.load_tracks(database), None
        with suppress(ValueError, TypeError):
            row = database.execute("SELECT saved FROM tracks WHERE name = 'watch'").fetchone()
            saved = json.loads(row[0])
        self.watch = SiteWatch(_load_cases(database), saved)
        last = database.execute("SELECT number, time FROM journal ORDER BY number DESC").fetchone()
        self._last_deed = tuple(last or (0, 0.0))
        self._read_maintenance(database)

    def attach(self, verifier: Verifier, model_path: str) -> None:
        self._verifier = verifier
        path = Path(model_path).absolute()
        self._model_path = str(path.name if path.parent == self.folder.absolute() else path)
        # People may have closed incidents while no monitor ran.
        for incident in set(verifier.open_incidents()) - self.watch.casebook.cases.keys():
            verifier.dismiss(incident)

    @property
    def counts_as_output(self) -> bool:
        return self._counts_as_output and not self.worker.error

    def _submit(self, *changes: Change) -> None:
        self.worker.submit(self._store.write, changes)

    def add_events(self, events: Sequence[Event]) -> None:
        self._submit(partial(writing.add_events, events=events))

    def use(self, model: "Model") -> None:
        self._submit(partial(writing.set_enrolled, card=model.card))

    def keep_suspects(self, alert: Event, frames: Sequence[Frame]) -> None:
        key = device_of(alert)
        rows = [burst_row(key, f, True) for f in frames if key and self.watch.key_of(f) == key]
        self._tally.sums.bursts += rows

    def undelivered(self, name: str, bookmark: Callable[[], str | None]) -> list[Event]:
        """What the named output had not taken when the last run ended. From now on, `bookmark`
        is asked for the id of the last event that it has."""

        def read(database: Database) -> list[str]:
            if (last := get_meta(database, f"delivered to {name}")) is None:
                row = database.execute("SELECT id FROM events ORDER BY number DESC").fetchone()
                last = row[0] if row else ""
                with suppress(sqlite3.OperationalError):  # the next flush tries again
                    set_meta(database, f"delivered to {name}", last)
            rows = database.execute(
                """SELECT json FROM events
                WHERE number > ifnull((SELECT number FROM events WHERE id = ?), 0)
                ORDER BY number DESC LIMIT ?""",
                (last, _MOST_RESENT),
            )
            return [row[0] for row in rows][::-1]

        self._bookmarks[name] = bookmark
        return [e for e in map(from_json, self._store.load(read)) if isinstance(e, Event)]

    def process(self, messages: Sequence[Message]) -> list[Message]:
        passed: list[Message] = []
        news: list[Event] = []
        status_before = self._status
        for message in messages:
            if isinstance(message, Frame):
                key = self.watch.key_of(message)
                self._tally.add_frame(message, key)
                self._is_simulated = message.simulated
                if key and message.verdict != "unenrolled":
                    self._unsaved[key] = None
            elif isinstance(message, Event):
                news.append(message)
            elif isinstance(message, Status):
                self._status = message
                self._tally.add_status(message)
                passed += (raised := self._raise_own(message.time))
                news += raised
            passed.append(message)
        if news:
            self._record(news)
        if self._status is not status_before:
            self._write_what_is_due()
        return passed

    def _record(self, news: Sequence[Event]) -> None:
        keys = {key for event in news if (key := device_of(event)) and event.incident}
        if group := self._verifier.state.readdressing:
            keys |= group.radios.keys()
        for event in news:
            if (
                isinstance(event, Alert)
                and (key := device_of(event))
                and event.incident == event.id
            ):
                self._tally.follow_closely(key)
        self._submit(
            partial(writing.add_sums, sums=self._tally.take()),
            partial(writing.add_events, events=news),
            self._tracks_change(list(keys)),
        )

    def _tracks_change(self, keys: Sequence[str]) -> Change:
        state = self._verifier.state
        keys = [*keys, *state.suspects]
        for key in keys:
            self._unsaved.pop(key, None)
        return partial(_save_tracks, rows=[tracks.core_row(state), *tracks.link_rows(state, keys)])

    def _raise_own(self, time_s: float) -> list[Event]:
        raised = self.worker.report(time_s)
        if not self._is_announced:
            self._is_announced, count = True, sum(c.is_inherited for c in self._cases())
            raised += [site_events.Resumed(time=time_s, open_incidents=count)] * bool(count)
        while self._store.repairs:
            raised.append(
                site_events.StateRepaired(time=time_s, kept=str(self._store.repairs.pop()))
            )
            self.watch.casebook.file(raised[-1])
        while self._deeds:
            raised += self._carry_out(self._deeds.popleft(), time_s)
        return raised

    def _cases(self) -> list[Case]:
        return list(self.watch.casebook.cases.values())

    def _carry_out(self, deed: dict[str, Any], time_s: float) -> list[Event]:
        action, incident = deed["action"], deed["incident"]
        if action == "begin enrolment":
            self._tally.start_again()
        raised: list[Event] = [
            site_events.PersonActed(
                time=time_s, id=f"deed-{deed['number']}-{deed['time']:.0f}", incident=incident,
                who=deed["who"], action=action, reason=deed["reason"],
            )
        ]  # fmt: skip
        if action in ("close", "accept") and (case := self.watch.dismiss(incident)):
            if action == "close":  # an acceptance comes as a new model
                self._verifier.dismiss(incident)
            raised.append(closing(case.alert, time_s, "closed_by_person"))
        return raised

    def _read_maintenance(self, database: Database) -> None:
        rows = database.execute(
            "SELECT id, begins, ends, devices FROM maintenance ORDER BY id DESC"
        )
        windows = [
            Maintenance(n, begins, ends, json.loads(keys))
            for n, begins, ends, keys in rows.fetchmany(1000)
        ]
        self.watch.casebook.maintenance = windows

    def _poll(self, _: object) -> None:
        def read(database: Database) -> None:
            number, time_s = self._last_deed
            query = "SELECT * FROM journal WHERE"
            if database.execute(f"{query} number = ? AND time = ?", self._last_deed).fetchone():
                rows = database.execute(f"{query} number > ?", (number,))
            else:  # a repair has lost the journal's end, so its numbers come again
                rows = database.execute(f"{query} time > ?", (time_s,))
            if deeds := list(map(dict, rows)):
                self._read_maintenance(database)
                self._deeds += deeds
                self._last_deed = deeds[-1]["number"], deeds[-1]["time"]

        self._store.use(read)

    def _takes_turn(self, task: str, interval_s: float) -> bool:
        if is_due := time.monotonic() - self._done_s[task] > interval_s:
            self._done_s[task] = time.monotonic()
        return is_due

    def _write_what_is_due(self) -> None:
        if self.worker.is_busy:  # the sums go on gathering, in bounded memory
            return
        if self._takes_turn("poll", 0.4):
            self.worker.submit(self._poll)
        is_first = self._done_s["retention"] < 0
        if not (self._takes_turn("flush", _FLUSH_S) or is_first):
            return
        changes = [self._meta_change(), *self._rewrite_if_lost()]
        wait_s = min(len(self._tally.sums.hours) / _ROWS_PER_S, _SLOWEST_FLUSH_S)
        if self._takes_turn("sums", wait_s):
            changes.append(partial(writing.add_sums, sums=self._tally.take()))
        if self._takes_turn("links", _LINK_AGE_S / 6):
            count = min(len(self._unsaved) // 6 + 1, round(_LINKS_PER_S * _LINK_AGE_S / 6))
            changes.append(self._tracks_change(list(self._unsaved)[:count]))
        if self._takes_turn("watch", _WATCH_S) or is_first:
            changes.append(self._watch_change())
        if self._takes_turn("retention", _RETENTION_S) or is_first:
            changes.append(partial(writing.apply_retention, time_s=self._status.time - DAY_S))
        self._submit(*changes)

    def _rewrite_if_lost(self) -> list[Change]:
        if not self._store.has_lost_rows:
            return []
        self._store.has_lost_rows = False
        state, model = self._verifier.state, self._verifier.model
        self._unsaved |= dict.fromkeys(state.revisions)
        if model:
            self.use(model)
        alerts = [case.alert for case in self._cases()]
        keys = [key for alert in alerts if (key := device_of(alert))]
        return [partial(writing.add_events, events=alerts), self._tracks_change(keys)]

    def _watch_change(self) -> Change:
        return partial(_save_tracks, rows=[("watch", json.dumps(self.watch.saved()))])

    def _meta_change(self) -> Change:
        status = self._status
        facts = {
            "time": status.time, "written": time.time(), "counters": dict(status.counters),
            "receivers": status.receivers, "model": self._model_path,
        }  # fmt: skip
        meta = {"monitor": facts, "simulated": self._is_simulated}

        def change(database: Database) -> None:
            marks = {f"delivered to {name}": mark() for name, mark in self._bookmarks.items()}
            for key, value in (meta | marks).items():
                if value:
                    set_meta(database, key, value)

        return change

    def flush(self) -> bool:
        """Writes everything now, and waits. False if that fails."""
        if self._status.counters or self._unsaved:
            changes = self._rewrite_if_lost()
            changes.append(partial(writing.add_sums, sums=self._tally.take()))
            changes += [self._tracks_change(list(self._unsaved)), self._watch_change()]
            self._submit(*changes, self._meta_change())
        return self.worker.drain()

    def close(self) -> None:
        """Raises if the state could not be saved."""
        is_saved = self.flush()
        self.worker.close()
        if not self.worker.is_stuck:
            self._store.close()
        if not is_saved and self.worker.error:
            raise self.worker.error
