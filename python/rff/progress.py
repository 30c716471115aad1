"""Progress bars for long jobs."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Shown on a terminal only, and only once the job has taken a second."""
    bar: Iterable[Item] = tqdm(items, label, total, leave=False, disable=None, delay=1)
    return bar
