"""Progress bars for long jobs."""

from collections.abc import Iterable, Sized
from typing import Any, TypeVar

Item = TypeVar("Item")


def meter(label: str, total: float | None, unit: str = "it") -> Any:
    """Shown on a terminal only, and only once the job has taken a second."""
    from tqdm import tqdm  # the monitor starts without it

    return tqdm(
        None, label, total, leave=False, disable=None, delay=1, unit=unit, unit_scale=unit != "it"
    )


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    with meter(label, len(items) if isinstance(items, Sized) else total) as bar:
        for item in items:
            yield item
            bar.update()
