"""The console's JSON, under /api/."""

from pathlib import Path
from typing import Any

from flask import Blueprint, abort, current_app, g, jsonify, request

from ..service import acceptance
from ..state import actions, queries
from .access import deed, given

api = Blueprint("api", __name__, url_prefix="/api")


def state_folder() -> Path:
    return current_app.config["STATE"]


def act(incident: str, action: str) -> None:
    database = g.database
    if action == "ack":
        actions.acknowledge(database, incident, deed())
    elif action == "close":
        actions.close(database, incident, given("verdict", "unknown"), deed())
    elif action == "note":
        actions.add_note(database, incident, deed())
    elif action == "accept":
        acceptance.accept(database, state_folder(), incident, deed())
    elif action == "undo":
        acceptance.undo(database, state_folder(), incident, deed())
    else:
        abort(404)


def chosen_states(default: str) -> tuple[str, ...]:
    name = request.args.get("state", default)
    groups = {"all": queries.INCIDENT_STATES, "active": queries.INCIDENT_STATES[:2]}
    if name not in (*groups, *queries.INCIDENT_STATES):
        abort(400, "There is no such state of an incident.")
    return groups.get(name, (name,))


def chosen_group() -> str:
    if (group := request.args.get("group", "all")) not in queries.DEVICE_GROUPS:
        abort(400, "There is no such group of devices.")
    return group


@api.get("/status")
def status() -> Any:
    return jsonify(queries.status(g.database, state_folder()))


@api.get("/incidents")
def incidents() -> Any:
    return jsonify(queries.incidents(g.database, chosen_states("all")))


@api.get("/incidents/<incident>")
def incident(incident: str) -> Any:
    return jsonify(queries.incident(g.database, incident))


@api.post("/incidents/<incident>/<action>")
def change_incident(incident: str, action: str) -> Any:
    act(incident, action)
    return jsonify(queries.incident(g.database, incident))


@api.get("/devices")
def devices() -> Any:
    return jsonify(queries.devices(g.database, request.args.get("q", ""), chosen_group()))


@api.get("/devices/<path:device>")
def device(device: str) -> Any:
    return jsonify(queries.device(g.database, device))


@api.get("/network")
def network() -> Any:
    return jsonify(queries.links(g.database))


@api.get("/band")
def band() -> Any:
    return jsonify(queries.band(g.database, 24))


@api.get("/maintenance")
def maintenance() -> Any:
    return jsonify(queries.maintenance(g.database))


@api.get("/journal")
def journal() -> Any:
    return jsonify(queries.journal(g.database))
