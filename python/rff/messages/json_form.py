"""Messages as the JSON events of docs/formats.md, and back."""

import json
import math
from typing import Any

import numpy as np
import pmt

from ..phy import IMPAIRMENT_NAMES
from .schema import Fields, Message, from_fields, specs
from .stream import Frame, Summary

_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False)
_ALWAYS, _IF_SET, _FEATURES = (
    [(name, spec.digits) for name, spec in specs(Frame).items() if spec.json == when]
    for when in ("always", "if set", "features")
)


def _plain(value: Any) -> Any:
    """Whatever a user's block put in a PDU, in the types that JSON has."""
    if isinstance(value, pmt.pmt_base):
        try:
            value = pmt.to_python(value)
        except ValueError:
            return str(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, complex):
        value = [value.real, value.imag]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value.hex() if isinstance(value, bytes) else value


def encode(fields: Fields) -> str:
    try:
        return _ENCODER.encode(fields)
    except (TypeError, ValueError):
        return _ENCODER.encode(_plain(fields))


def _frame_fields(frame: Frame, with_features: bool) -> Fields:
    event: Fields = {"event": frame.event}
    for name, digits in _ALWAYS + _FEATURES if with_features else _ALWAYS:
        value = getattr(frame, name)
        event[name] = value if digits is None or value is None else round(value, digits or None)
    event["psdu"] = frame.psdu.hex()
    for name, digits in _IF_SET:
        value = getattr(frame, name)
        if digits is None:
            if value:
                event[name] = value
        elif not math.isnan(value):
            event[name] = round(value, digits)
    if with_features and frame.impairments is not None and frame.impairment_variance is not None:
        pairs = np.column_stack([frame.impairments, np.sqrt(frame.impairment_variance)])
        rounded = pairs.astype(float).round(5).tolist()
        event["features"] = dict(zip(IMPAIRMENT_NAMES, rounded, strict=True))
    return event


def to_json(message: Message, with_features: bool = False) -> str:
    if isinstance(message, Frame):
        fields = _frame_fields(message, with_features)
    else:
        fields = {"event": message.event} | message.as_fields()
    if isinstance(message, Summary):
        for name, count in sorted(fields.pop("counters").items()):
            fields.setdefault(name, count)
    for name, value in (message.extra or {}).items():
        fields.setdefault(name, value)
    return encode(fields)


def from_json(line: str) -> Message:
    """Raises ValueError, LookupError, TypeError or AttributeError if the line is no event."""
    fields = json.loads(line)
    if fields["event"] == Frame.event:
        fields["psdu"] = bytes.fromhex(fields["psdu"])
    elif fields["event"] == Summary.event:
        names = [name for name, value in fields.items() if type(value) is int and name != "time"]
        fields["counters"] = {name: fields.pop(name) for name in names}
    return from_fields(fields)
