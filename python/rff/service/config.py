"""What a monitor listens to, and where its events go."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..errors import RffError
from ..files.evidence import DEFAULT_EVIDENCE_BYTES
from ..files.recorder import DEFAULT_DATASET_BYTES
from ..outputs.choice import View
from ..phy import CHANNELS
from ..recordings.sigmf import sigmf_paths

FileName = str | os.PathLike[str]
_OF_THE_VERIFIER = (
    "model", "jsonl", "pcap", "record", "evidence", "syslog", "metrics", "listen", "state",
    "remote_syslog", "webhook",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class InputConfig:
    """Where samples come from. None leaves a setting to the recording or the radio."""

    uhd: str | None = None
    soapy: str | None = None
    sample_format: str | None = None
    sample_rate_hz: float | None = None
    center_hz: float | None = None
    swap_iq: bool = False
    """Of a recording."""
    gain_db: float | None = None
    antenna: str | None = None
    channels: Sequence[int] = CHANNELS
    """To tune a narrow radio for."""
    duration_s: float | None = None
    name: str | None = None
    """The receiver's, in events, datasets and models."""


@dataclass(frozen=True, kw_only=True)
class MonitorConfig(InputConfig):
    """The options of rff_monitor.py, with units in their names. Give one of `recording`,
    `uhd`, `soapy` and `listen`. Raises RffError if the settings cannot work together."""

    recording: FileName | None = None
    paced: bool = False
    repeat: bool = False

    model: FileName = ""
    allow_simulated_model: bool = False
    false_alerts_per_year: float | None = None
    """For every 100 devices. None takes the model's, which is 1."""
    evidence: FileName = ""
    evidence_limit_gb: float = DEFAULT_EVIDENCE_BYTES / 1e9

    state: FileName = ""
    """A live monitor's default is its user's state folder; a recording's is none."""
    no_state: bool = False

    view: View = "none"
    jsonl: FileName = ""
    features: bool = False
    pcap: FileName = ""
    rotate_gb: float = 1.0
    syslog: bool = False
    metrics: str = ""
    remote_syslog: str = ""
    remote_syslog_format: Literal["json", "cef"] = "json"
    webhook: str = ""
    ca_file: FileName = ""
    heartbeat_s: float = 60.0
    record: FileName = ""
    record_limit_gb: float = DEFAULT_DATASET_BYTES / 1e9
    expect: Sequence[str] = ()
    whole_bursts: bool = False

    forward: str | None = None
    listen: str | None = None
    keys: FileName = ""
    silence_s: float = 3.0

    def __post_init__(self) -> None:
        inputs = self.recording, self.uhd, self.soapy, self.listen
        if sum(given is not None for given in inputs) != 1:
            raise RffError("give one input: a recording, --uhd, --soapy or --listen; see --help")
        for name in (
            "duration_s",
            "false_alerts_per_year",
            "evidence_limit_gb",
            "rotate_gb",
            "record_limit_gb",
            "silence_s",
            "heartbeat_s",
        ):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise RffError(f"{name} must be a positive number, not {value}")
        for name in _OF_THE_VERIFIER:
            if self.forward and getattr(self, name):
                option = name.replace("_", "-")
                raise RffError(f"--{option} belongs with the verifier, not with --forward")
        read = [self.model]
        if self.recording:
            read += [self.recording, *sigmf_paths(Path(self.recording))]
        taken = {os.path.realpath(path) for path in read if path and path != "-"}
        for path in filter(None, (self.jsonl, self.pcap)):
            if os.path.realpath(path) in taken:
                raise RffError(f"{path} cannot be an output and another input or output too")
            taken.add(os.path.realpath(path))

    @property
    def is_endless(self) -> bool:
        """Whether the input has no known length, so that `duration_s` goes by the clock."""
        return self.rotates or self.recording == "-"

    @property
    def rotates(self) -> bool:
        return not self.recording or self.repeat

    @property
    def is_live(self) -> bool:
        """Whether the input keeps its own pace, so that no output may hold it up."""
        return not self.recording or self.paced
