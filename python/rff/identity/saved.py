"""The tracker's state as JSON. Loading builds only the tracker's own dataclasses."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ..errors import RffError
from . import crystal, gains, habits, hardware, link, place, rival, site_state, slot_clock

FORMAT_VERSION = 1
"""A field may be added if it has a default. Any other change to these classes needs a new
version, and a migration here."""
_CLASSES = {
    cls.__name__: cls
    for module in (crystal, gains, habits, hardware, link, place, rival, site_state, slot_clock)
    for cls in vars(module).values()
    if isinstance(cls, type) and cls.__module__ == module.__name__
}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        parts = {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
        return {"class": type(value).__name__, "fields": parts}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        parts = {name: _plain(part) for name, part in value._asdict().items()}
        return {"class": type(value).__name__, "fields": parts}
    if isinstance(value, np.ndarray):
        return {"array": value.tolist(), "type": value.dtype.name}
    if isinstance(value, dict):
        return {"items": [[key, _plain(item)] for key, item in value.items()]}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _built(plain: dict[str, Any]) -> Any:
    if "class" in plain:
        return _CLASSES[plain["class"]](**plain["fields"])
    if "array" in plain:
        return np.array(plain["array"], {"float32": np.float32, "float64": float}[plain["type"]])
    return dict(plain["items"]) if "items" in plain else plain


def dump_state(state: object) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, "state": _plain(state)})


def load_state(text: str) -> Any:
    try:
        saved = json.loads(text, object_hook=_built)
        if saved["format_version"] != FORMAT_VERSION:
            raise ValueError
        return saved["state"]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise RffError("the saved state is damaged, or is from a later release") from error
