"""Changes the model from what the monitor has already heard, in one step that can be undone."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..errors import RffError
from ..files.model_file import change_model, versions
from ..identity import changes
from ..identity.enrolment import FEWEST_BURSTS
from ..identity.model import Model
from ..identity.verdicts import flaw
from ..messages import Frame
from ..protocol.claims import Identity, parse_pattern
from ..state import actions, queries
from ..state.actions import Deed
from ..state.database import Database, transaction

ACCEPTABLE = {
    "identity_mismatch": "Accept the replacement",
    "moved": "Accept the move",
    "readdressed": "Accept the new addresses",
    "known_radio_new_address": "Accept the new address",
    "new_device": "Enrol this device",
    "device_silent": "Retire this device",
}
Change = Callable[[Model], Model]


def usable_bursts(database: Database, key: str, since_s: float = float("-inf")) -> list[Frame]:
    kept = queries.bursts(database, key, since_s)
    frames = [frame for frame in kept if frame.impairments is not None and not flaw(frame)]
    if len(frames) < FEWEST_BURSTS:
        raise RffError(
            f"only {len(frames)} usable bursts of {key} have been heard, and {FEWEST_BURSTS} are "
            "needed; wait until it has sent more"
        )
    return frames


def _enrolling(database: Database, key: str, since_s: float, action: str) -> Change:
    identity, frames = parse_pattern(key), usable_bursts(database, key, since_s)

    def change(model: Model) -> Model:
        if (identity in model.index) != (action == "replace"):
            raise RffError(f"{key} is {'not ' * (action == 'replace')}enrolled")
        return changes.with_devices(model, {identity: frames}, frames[0].simulated, action)

    return change


def _plan(database: Database, incident: queries.Row) -> tuple[Change, list[Identity]]:
    """The change, and the addresses that it touches."""
    kind, key, alert = incident["kind"], incident["device"], incident["alert"]
    identity = Identity(incident["network"], incident["source"])
    if kind == "identity_mismatch":
        if alert["genuine_still_heard"]:
            raise RffError("the enrolled radio is still sending too, so this is no replacement")
        return _enrolling(database, key, alert["since"], "replace"), [identity]
    if kind == "new_device":
        return _enrolling(database, key, float("-inf"), "add"), [identity]
    if kind == "moved":
        frames = usable_bursts(database, key, alert["since"])
        return lambda model: changes.with_place(model, identity, frames), [identity]
    if kind == "device_silent":
        return lambda model: changes.without_devices(model, [identity]), [identity]
    if kind == "readdressed":
        moves = {
            Identity(move["network"], move["source"]): Identity(move["network"], move["now"])
            for move in alert["moves"]
        }
    else:
        moves = {Identity(alert["resembles"]["network"], alert["resembles"]["source"]): identity}
    return lambda model: changes.readdressed(model, moves), [*moves, *moves.values()]


def _apply(
    database: Database, folder: Path, change: Change, touched: Sequence[Identity]
) -> dict[str, object]:
    if not (path := queries.model_path(database, folder)).exists():
        raise RffError("the site has no model yet; enrol it first")
    _, before, after = change_model(path, change)
    return {"before": before, "after": after, "devices": sorted(set(map(str, touched)))}


def accept(database: Database, folder: Path, text: str, deed: Deed) -> None:
    incident = queries.incident(database, actions.still_open(database, text)["id"])
    if incident["kind"] not in ACCEPTABLE:
        raise RffError(f"a {incident['kind']} incident has nothing to accept; close it instead")
    details = _apply(database, folder, *_plan(database, incident))
    with transaction(database):
        actions.mark_closed(database, actions.find_incident(database, text), "planned_change")
        actions.log_deed(database, deed, "accept", incident["id"], **details)


def undoable(database: Database, incident: str) -> queries.Row | None:
    deeds = [d for d in queries.journal(database, incident) if d["action"] in ("accept", "undo")]
    return deeds[0] if deeds and deeds[0]["action"] == "accept" else None


def undo(database: Database, folder: Path, text: str, deed: Deed) -> None:
    """Other changes to the model stay. If the cause lasts, a new incident opens."""
    incident = actions.find_incident(database, text)["id"]
    if not (accepted := undoable(database, incident)):
        raise RffError(f"nothing has been accepted for incident {incident}")
    touched = list(map(parse_pattern, accepted["details"]["devices"]))
    if not (
        kept := versions(queries.model_path(database, folder)).get(accepted["details"]["before"])
    ):
        raise RffError("the model's earlier version has been deleted")
    earlier = Model.load(kept)
    details = _apply(database, folder, lambda m: changes.reverted(m, earlier, touched), touched)
    with transaction(database):
        database.execute("UPDATE incidents SET verdict = 'unknown' WHERE id = ?", (incident,))
        actions.log_deed(database, deed, "undo", incident, **details)
