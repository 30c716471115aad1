"""A TOML file in place of command-line options."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path

from ..errors import RffError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_PATH_OPTIONS = (
    "recording",
    "model",
    "jsonl",
    "pcap",
    "record",
    "evidence",
    "keys",
    "state",
    "ca_file",
)


def convert_settings(
    settings: Mapping[str, object], parser: argparse.ArgumentParser
) -> dict[str, object]:
    """From values by long option to checked values by the configuration's field."""
    actions = {
        (action.option_strings or [action.dest])[-1].lstrip("-"): action
        for action in parser._actions
        if action.dest not in ("help", "config", "version")
    }
    converted: dict[str, object] = {}
    for key, value in settings.items():
        if not (action := actions.get(key.replace("_", "-"))):
            raise RffError(f"there is no option {key!r}")
        try:
            converted[action.dest] = _convert(action, value)
        except (ValueError, argparse.ArgumentTypeError) as error:
            raise RffError(f"{key}: {error}") from error
    return converted


def read_settings(path: Path, parser: argparse.ArgumentParser) -> dict[str, object]:
    """Keys are the long options. Paths count from the file's own folder."""
    try:
        settings = convert_settings(tomllib.loads(path.read_text(encoding="utf-8-sig")), parser)
    except ValueError as error:
        raise RffError(f"{path}: {error}") from error
    for name in _PATH_OPTIONS:
        if settings.get(name, "") not in ("", "-"):
            settings[name] = str(path.parent / Path(str(settings[name])).expanduser())
    return settings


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
