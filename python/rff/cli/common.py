"""Option types, and the way every command ends."""

import argparse
import logging
import math
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from ..errors import RffError, one_line

_MULTIPLIERS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {one_line(RffError(message))}; see --help\n")


def examples(*lines: str) -> str:
    return "example:\n" + "\n".join(f"  {line}" for line in lines)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a number")
    return float(text)


def count(text: str) -> int:
    if not 0 < int(text) < 10**9:
        raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")
    return int(text)


def seed(text: str) -> int:
    return 0 if int(text) == 0 else count(text)


def hertz(text: str) -> float:
    """Such as 100e6, 100M or 2.44 GHz."""
    match = re.fullmatch(r"([\d._]+(?:e[+-]?\d+)?) ?([kmg]?)(?:hz|s/s|sps)?", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a frequency such as 100e6 or 2440M")
    return round(positive(match[1]) * _MULTIPLIERS[match[2]], 4)


def channels(text: str) -> list[int]:
    """Such as 11-14,20."""
    from ..phy import CHANNELS  # `rff doctor` uses this module where the bindings do not load

    chosen: set[int] = set()
    for part in text.split(","):
        first, _, last = part.partition("-")
        if not CHANNELS[0] <= int(first) <= int(last or first) <= CHANNELS[-1]:
            raise argparse.ArgumentTypeError(f"channels run from 11 to 26, not {part}")
        chosen.update(range(int(first), int(last or first) + 1))
    return sorted(chosen)


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def show_log(level: int, handler: logging.Handler | None = None) -> None:
    """Sends gr-rff's log to standard error, from `level` up."""
    log = logging.getLogger(__name__.rpartition(".cli")[0])
    log.handlers, log.propagate = [handler or logging.StreamHandler(sys.stderr)], False
    log.setLevel(level)


def run_command(name: str, command: Callable[[], int | None]) -> int:
    show_log(logging.INFO)
    try:
        return command() or 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if os.environ.get("RFF_TRACEBACK"):
            raise
        expected = isinstance(error, RffError | OSError)
        cause = (
            one_line(error)
            if expected
            else f"{type(error).__name__}: {one_line(error)} (RFF_TRACEBACK=1 shows where)"
        )
        print(f"{name}: {cause}", file=sys.stderr, flush=True)
        if isinstance(error, BrokenPipeError) or getattr(error, "blocks_exit", False):
            os._exit(1)
        return 1


def check_output(path: Path, suffix: str) -> None:
    """Refuses, before the work and not after it, to write where it would fail or do harm."""
    if not os.access(path.parent, os.W_OK):
        raise RffError(f"cannot write in {path.parent.resolve()}")
    if path.exists() and (path.is_dir() or path.suffix.lower() != suffix):
        raise RffError(f"{path} exists and is no {suffix} file; choose another name")
