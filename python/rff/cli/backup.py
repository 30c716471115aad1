"""rff backup"""

import argparse
import os
import shutil
from pathlib import Path

from ..errors import RffError
from ..state import queries
from ..state.database import (
    DATABASE_FILE,
    EVIDENCE_FOLDER,
    MODEL_FILE,
    copy_to,
    get_meta,
    opened,
    set_meta,
)
from .site import add_state_option

EXAMPLES = ("rff backup --state /var/lib/rff -o /mnt/backup/rff-2027-01-31",)


def add_options(parser: argparse.ArgumentParser) -> None:
    add_state_option(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR",
        help="a new folder, which works as --state: the database, the models and the evidence",
    )  # fmt: skip


class _Copier:
    """Keeps hard links, through which alerts share one copy of the model."""

    def __init__(self) -> None:
        self._copies: dict[tuple[int, int], str] = {}

    def __call__(self, source: str, target: str) -> None:
        facts = os.stat(source)
        try:
            os.link(self._copies[facts.st_dev, facts.st_ino], target)
        except (KeyError, OSError):
            self._copies[facts.st_dev, facts.st_ino] = shutil.copy2(source, target)


def _copy(state: Path, draft: Path) -> int:
    with opened(state) as database:
        copy_to(database, draft / DATABASE_FILE)
    with opened(draft) as database:
        model, incidents = queries.model_path(database, state), queries.incidents(database)
        if monitor := get_meta(database, "monitor"):
            set_meta(database, "monitor", monitor | {"model": MODEL_FILE})
    copier = _Copier()
    if model.exists():
        shutil.copy2(model, draft / MODEL_FILE)
    if (kept := Path(f"{model.resolve()}.versions")).is_dir():
        shutil.copytree(kept, draft / f"{MODEL_FILE}.versions")
    for folder in {queries.evidence_folder(found, state) for found in incidents}:
        if folder:
            shutil.copytree(folder, draft / EVIDENCE_FOLDER / folder.name, copy_function=copier)
    return len(incidents)


def run(options: argparse.Namespace) -> None:
    if options.output.exists():
        raise RffError(f"{options.output} exists; name a new folder")
    draft = options.output.with_name(f".{options.output.name}.{os.getpid()}")
    draft.mkdir(0o700)
    try:
        count = _copy(options.state, draft)
        os.sync()
        draft.rename(options.output)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    print(f"{options.output}: the site's state, with {count} incidents")
