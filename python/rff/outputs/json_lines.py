"""Events as JSON Lines."""

import codecs
import json
import os

from ..errors import RffError
from ..link.wire import FLAGS
from ..phy import IMPAIRMENT_NAMES, Message
from .log_file import LogFile

_encode = json.JSONEncoder(separators=(",", ":")).encode


def frame_event(frame: Message, with_features: bool = False) -> Message:
    score = frame.get("score")
    event = {
        "event": "frame",
        "time": round(frame["time"], 7),
        "sample": frame["sample"],
        "channel": frame["channel"],
        "psdu": frame["psdu"].hex(),
        "protocol": frame["protocol"],
        "network": frame["network"],
        "source": frame["source"],
        "snr_db": round(frame["snr_db"], 1),
        "cfo_hz": round(frame["cfo_hz"]),
        "verdict": frame["verdict"],
        "score": None if score is None else round(score, 2),
    }
    for key in ("reason", "tag", "receiver", *FLAGS):
        if value := frame.get(key):
            event[key] = value
    if with_features and "impairments" in frame:
        terms = zip(
            IMPAIRMENT_NAMES, frame["impairments"], frame["impairment_variance"], strict=True
        )
        event["clock_ppm"] = round(frame["clock_ppm"], 1)
        event["features"] = {
            n: [round(float(v), 5), round(float(s) ** 0.5, 5)] for n, v, s in terms
        }
    return event


def to_json(event: Message, with_features: bool = False) -> str:
    return _encode(frame_event(event, with_features) if "psdu" in event else event)


class JsonLines:
    """Where the log rotates, alerts also go to PATH.alerts, so that no flood can push one out."""

    def __init__(self, path: str, with_features: bool = False, rotate_bytes: float = 0) -> None:
        self._log = LogFile(path, rotate_bytes=rotate_bytes)
        self._with_features = with_features
        self._alerts_path = f"{path}.alerts" if rotate_bytes and self._log.is_plain else None
        if self._log.size_bytes:
            with open(path, "rb") as earlier:
                if not earlier.read(64).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
                    self._log.close()
                    raise RffError(f"{path} exists and is not JSON Lines")
                earlier.seek(-1, os.SEEK_END)
                if earlier.read() != b"\n":  # a power cut left half a line
                    self._log.write(b"\n")

    def write(self, events: list[Message]) -> None:
        lines = [to_json(event, self._with_features) + "\n" for event in events]
        self._log.write("".join(lines).encode())
        alerts = [line for line, e in zip(lines, events, strict=True) if e["event"] == "alert"]
        if alerts and self._alerts_path:
            with open(self._alerts_path, "a") as copy:
                copy.writelines(alerts)

    def status(self, status: Message) -> None:
        """The log holds the counters once, in the summary."""

    def close(self) -> None:
        self._log.close()
