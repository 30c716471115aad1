"""What the dashboard shows, and what its buttons do, without Qt."""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from .. import words
from ..errors import RffError, one_line
from ..files.model_file import save_model
from ..files.recorder import DEFAULT_DATASET_BYTES, Recorder
from ..link.health import ADVICE
from ..messages import Alert, Event, Frame, Status, Summary
from ..outputs import Output
from ..outputs.roster import Roster
from ..phy import CHANNELS
from ..protocol.claims import Identity

_SHOWN_ALERTS = 2
_MOST_FRAMES, _MOST_FRAMES_EACH, _FEWEST_FRAMES_EACH = 60_000, 600, 8
_STALE_S = 3.0
Level = Literal["alarm", "warning", "neutral", "ok"]


class Condition(NamedTuple):
    level: Level
    text: str


class Bench(Output):
    """The block's thread writes to it and Qt's reads it, so both hold `lock`."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.roster = Roster()
        self.activity = np.zeros((2, len(CHANNELS)), int)
        """Frames and mismatches, by channel."""
        self.latest: dict[Identity, Frame] = {}
        self.history: dict[Identity, deque[Frame]] = defaultdict(deque)
        """Each address's recent frames, without their samples."""
        self.remark = ""
        """What came of the last recording or enrolment."""
        self._recorder: Recorder | None = None
        self._alerts: deque[str] = deque(maxlen=_SHOWN_ALERTS)
        self._unacknowledged = 0
        self._status: Status | None = None
        self._status_clock_s = -math.inf
        self._verified_clock_s = -math.inf
        self._has_ended = False

    def write(self, events: Sequence[Frame | Event]) -> None:
        with self.lock:
            for event in events:
                self.roster.add(event)
                if isinstance(event, Frame):
                    self._add_frame(event)
                elif isinstance(event, Alert):
                    self._alerts.append(event.line)
                    self._unacknowledged += 1
            self._record([event for event in events if isinstance(event, Frame)])

    def _add_frame(self, frame: Frame) -> None:
        self.activity[:, frame.channel - CHANNELS.start] += (1, frame.verdict == "mismatch")
        if frame.verdict in ("match", "mismatch"):
            self._verified_clock_s = time.monotonic()
        identity = Identity(frame.network, frame.source or "")
        if identity not in self.roster.entries:
            return
        self.latest[identity] = frame
        kept = self.history[identity]
        kept.append(frame.without_samples())
        share = max(_MOST_FRAMES // len(self.history), _FEWEST_FRAMES_EACH)
        while len(kept) > min(share, _MOST_FRAMES_EACH):
            kept.popleft()

    def status(self, status: Status) -> None:
        self._status, self._status_clock_s = status, time.monotonic()

    def close(self, summary: Summary) -> None:
        self._has_ended = True
        self.stop_recording()

    @property
    def has_alerts(self) -> bool:
        return self._unacknowledged > 0

    def acknowledge(self) -> None:
        with self.lock:
            self._alerts.clear()
            self._unacknowledged = 0

    def condition(self, clock_s: float) -> Condition:
        """It is "ok" only while receivers listen, frames are verified and nothing is open."""
        with self.lock:
            problems = self._receiver_problems(clock_s)
            if self._alerts:
                earlier = self._unacknowledged - len(self._alerts)
                more = [f"and {words.counted(earlier, 'earlier alert')}"] * (earlier > 0)
                return Condition("alarm", "\n".join([*problems, *self._alerts, *more]))
            entries = self.roster.entries
            if open_ := [f"{i} {e.state}" for i, e in entries.items() if e.incidents]:
                problems.append(f"Acknowledged, and still open: {words.some(open_, 4)}.")
            heard = f"{words.counted(len(entries), 'sender')} heard."
            if problems:
                return Condition("warning", "\n".join(problems))
            if self._status is None:
                return Condition("neutral", "Waiting for the receiver.")
            if self._verified_clock_s == -math.inf:
                return Condition("neutral", f"No frame has been checked against a model. {heard}")
            return Condition("ok", f"Listening and verifying, with no open incident. {heard}")

    def _receiver_problems(self, clock_s: float) -> list[str]:
        if self._has_ended:
            return ["The receiver has stopped."]
        if self._status is None:
            return []
        if clock_s - self._status_clock_s > _STALE_S:
            return [f"No word from the receiver for {clock_s - self._status_clock_s:.0f} s."]
        unwell = [state for state in self._status.receivers if state["health"] != "ok"]
        return [f"Receiver {state['name']}: {ADVICE[state['health']]}." for state in unwell]

    @property
    def is_recording(self) -> bool:
        return self._recorder is not None

    def start_recording(self, folder: Path, chosen: Sequence[Identity]) -> None:
        """From now on, appends the `chosen` addresses' frames to a dataset; with none, all."""
        with self.lock:
            self._recorder = Recorder(folder, list(map(str, chosen)), DEFAULT_DATASET_BYTES)
            self._folder = folder
            self._record([])

    def _record(self, frames: list[Frame]) -> None:
        if not self._recorder:
            return
        try:
            self._recorder.take(frames)
        except OSError as error:  # a full disk must not stop the receiver
            self.stop_recording()
            self.remark = f"Recording has stopped: {one_line(error)}"
            return
        counters = self._recorder.counters
        self.remark = (
            f"{words.counted(counters['frames_recorded'], 'burst')} added to {self._folder}"
        )
        if counters["frames_past_record_limit"]:
            self.remark += ", which has reached its size limit"

    def stop_recording(self) -> None:
        with self.lock:
            recorder, self._recorder = self._recorder, None
        if recorder:
            try:
                recorder.close()
            except OSError as error:
                self.remark = f"Recording has stopped: {one_line(error)}"

    def enrol(self, path: Path, chosen: Sequence[Identity]) -> None:
        """Makes a site model from the frames held of the `chosen` addresses; with none, of all."""
        from ..identity import enrolment

        if path.suffix.lower() != ".onnx":
            raise RffError(f"{path} is no .onnx file; choose another name")
        candidates = enrolment.Candidates()
        with self.lock:
            frames = [frame for i in chosen or self.history for frame in self.history[i]]
        candidates.add(frames)
        model = enrolment.enrol(candidates.bursts(), candidates.simulated)
        save_model(model, path)
        self.remark = f"{words.counted(len(model.card.devices), 'radio')} enrolled in {path}"
