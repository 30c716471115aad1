"""The tracker's state as JSON. Loading builds only the tracker's own dataclasses."""

import base64
import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ..errors import RffError
from . import crystal, gains, habits, hardware, link, place, rival, site_state, slot_clock

FORMAT_VERSION = 2
"""A field may be added if it has a default. Any other change to these classes needs a new
version, and a migration here."""
_CLASSES = {
    cls.__name__: cls
    for module in (crystal, gains, habits, hardware, link, place, rival, site_state, slot_clock)
    for cls in vars(module).values()
    if isinstance(cls, type) and cls.__module__ == module.__name__
}
_FIELDS = {
    cls: [field.name for field in fields(cls)] if is_dataclass(cls) else cls._fields  # type: ignore[attr-defined]
    for cls in _CLASSES.values()
    if is_dataclass(cls) or issubclass(cls, tuple)
}
_TYPES = {"float32": "<f4", "float64": "<f8"}


def _plain(value: Any) -> Any:
    if (kind := type(value)) is float:
        return value
    if names := _FIELDS.get(kind):
        return {"class": kind.__name__, "fields": {n: _plain(getattr(value, n)) for n in names}}
    if isinstance(value, np.ndarray):  # as decimals, arrays took nine tenths of the time
        name = f"float{8 * value.itemsize}"
        content = base64.b64encode(value.astype(_TYPES[name], copy=False).tobytes()).decode()
        return {"base64": content, "type": name, "shape": value.shape}
    if isinstance(value, dict):
        return {"items": [[key, _plain(item)] for key, item in value.items()]}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _built(plain: dict[str, Any]) -> Any:
    if "class" in plain:
        return _CLASSES[plain["class"]](**plain["fields"])
    if "base64" in plain:
        values = np.frombuffer(base64.b64decode(plain["base64"]), _TYPES[plain["type"]])
        return values.reshape(plain["shape"]).copy()
    if "array" in plain:  # version 1
        return np.array(plain["array"], _TYPES[plain["type"]])
    return dict(plain["items"]) if "items" in plain else plain


def dump_state(state: object) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, "state": _plain(state)})


def load_state(text: str) -> Any:
    try:
        saved = json.loads(text, object_hook=_built)
        if saved["format_version"] not in (1, FORMAT_VERSION):
            raise ValueError
        return saved["state"]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise RffError("the saved state is damaged, or is from a later release") from error
