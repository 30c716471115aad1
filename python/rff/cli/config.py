"""A TOML file in place of command-line options."""

import argparse
import sys
from pathlib import Path

from ..errors import RffError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_PATH_OPTIONS = ("recording", "model", "jsonl", "pcap", "record", "evidence", "keys")


def config_defaults(path: Path, parser: argparse.ArgumentParser) -> dict[str, object]:
    """Keys are the long options. Paths count from the file's own folder."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise RffError(f"{path}: {error}") from error
    actions = {
        action.dest: action
        for action in parser._actions
        if action.dest not in ("help", "config", "version")
    }
    defaults: dict[str, object] = {}
    for key, value in settings.items():
        name = key.replace("-", "_")
        if name not in actions:
            raise RffError(f"{path}: there is no option {key!r}")
        try:
            defaults[name] = _convert(actions[name], value)
        except (ValueError, argparse.ArgumentTypeError) as error:
            raise RffError(f"{path}: {key}: {error}") from error
        if name in _PATH_OPTIONS and value not in ("", "-"):
            defaults[name] = str(path.parent / Path(str(value)).expanduser())
    return defaults


def _convert(action: argparse.Action, value: object) -> object:
    if (action.nargs == 0) != isinstance(value, bool) or isinstance(value, dict):
        raise ValueError(
            "it takes true or false" if action.nargs == 0 else "it takes a number or text"
        )
    if action.nargs == 0:
        return value
    parts = value if isinstance(value, list) else [value]
    if action.dest == "expect" and not all(isinstance(part, str) for part in parts):
        raise ValueError('write each address in quotes, as "0x0005"')
    text = ",".join(map(str, parts))
    if action.choices and text not in action.choices:
        raise ValueError(f"it takes one of {', '.join(action.choices)}")
    return action.type(text) if callable(action.type) else text
