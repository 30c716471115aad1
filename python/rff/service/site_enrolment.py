"""Enrols a site from the monitor's live stream: begin, gather, review, and then put into effect."""

from collections.abc import Collection
from pathlib import Path

from ..errors import RffError, one_line
from ..files.model_file import save_model
from ..identity import changes, enrolment
from ..identity.listings import Listing, apply_listings, listed_aliases
from ..identity.model import Model
from ..identity.protection import ADVISED_BURSTS
from ..state import actions, queries
from ..state.actions import Deed
from ..state.database import Database, get_meta, opened, set_meta, transaction

_KEY, _DRAFT_FILE = "enrolment", "draft.onnx"


def plan_of(database: Database) -> queries.Row | None:
    """Its `stage` is `gathering`, `fitting` or `review`."""
    return get_meta(database, _KEY)


def _plan_at(database: Database, *stages: str) -> queries.Row:
    if not (plan := plan_of(database)) or plan["stage"] not in stages:
        raise RffError("the enrolment is not at that step; reload the page")
    return plan


def begin(database: Database, uses_past: bool, deed: Deed) -> None:
    since_s = 0 if uses_past else queries.site_time_s(database)
    with transaction(database):
        set_meta(database, _KEY, {"stage": "gathering", "since": since_s, "listings": []})
        actions.log_deed(database, deed, "begin enrolment")


def set_listings(database: Database, listings: list[Listing]) -> None:
    set_meta(database, _KEY, _plan_at(database, "gathering") | {"listings": listings})


def progress(database: Database, plan: queries.Row) -> list[queries.Row]:
    """Each address that has been heard or is listed, with its bursts; the furthest behind first."""
    listings = [Listing(*row) for row in plan["listings"]]
    tags = {(entry.network, entry.source): entry.tag for entry in listings}
    rows = database.execute(
        f"""SELECT device, network, source, tag, (SELECT count(*) FROM (SELECT 1 FROM bursts
            WHERE bursts.device = devices.device AND time >= ?1 LIMIT {ADVISED_BURSTS})) AS bursts
        FROM devices WHERE last_heard >= ?1""",
        (plan["since"],),
    )
    heard = [
        dict(row)
        | {
            "tag": tags.get(
                (row["network"], row["source"]), tags.get((None, row["source"]), row["tag"])
            )
        }
        for row in rows
    ]
    missing = {e.tag: e.source for e in reversed(listings)}
    for row in heard:
        missing.pop(row["tag"], None)
    heard += [{"device": source, "tag": tag, "bursts": 0} for tag, source in missing.items()]
    return sorted(heard, key=lambda row: (row["bursts"], row["tag"] or "~", row["device"]))


def start_fitting(database: Database) -> None:
    set_meta(
        database, _KEY, _plan_at(database, "gathering") | {"stage": "fitting", "problem": None}
    )


def fit(folder: Path) -> None:
    """Takes 50 ms a device. The outcome is left in the plan."""
    with opened(folder) as database:
        plan = _plan_at(database, "fitting")
        try:
            outcome = _draft(database, folder, plan) | {"stage": "review"}
        except Exception as error:
            outcome = {"stage": "gathering", "problem": one_line(error)}
        with transaction(database):
            if plan_of(database) == plan:  # unless the operator has cancelled or gone back
                set_meta(database, _KEY, plan | outcome)


def _draft(database: Database, folder: Path, plan: queries.Row) -> queries.Row:
    candidates, listings = enrolment.Candidates(), [Listing(*row) for row in plan["listings"]]
    for device in queries.devices(database):
        candidates.add(queries.bursts(database, device["device"], plan["since"], most=200))
    bursts = candidates.bursts()
    model = enrolment.enrol(bursts, candidates.simulated, listed_aliases(listings, list(bursts)))
    remarks = apply_listings(listings, model.card) if listings else []
    model.save(folder / _DRAFT_FILE)
    devices = [
        {"device": d.key, "tag": d.tag, "bursts": d.bursts, "snr_db": d.snr_db, "notes": d.notes}
        | {"caught_in": d.protection and d.protection.frames}
        for d in model.card.devices
    ]
    return {"devices": devices, "remarks": [r for r in remarks if r.startswith("listed")]}


def go_back(database: Database) -> None:
    set_meta(database, _KEY, _plan_at(database, "review", "fitting") | {"stage": "gathering"})


def cancel(database: Database, folder: Path) -> None:
    set_meta(database, _KEY, None)
    (folder / _DRAFT_FILE).unlink(missing_ok=True)


def put_into_effect(database: Database, folder: Path, chosen: Collection[str], deed: Deed) -> None:
    _plan_at(database, "review")
    model = Model.load(folder / _DRAFT_FILE)
    if left_out := [d.identity for d in model.card.devices if d.key not in chosen]:
        model = changes.without_devices(model, left_out)
    before, after = save_model(model, queries.model_path(database, folder))
    actions.log_deed(database, deed, "enrol", before=before, after=after, count=len(model.index))
    cancel(database, folder)
