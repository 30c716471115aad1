"""The verifier's state as rows: one for each link, so that only what has changed is written."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from ..errors import RffError
from ..identity.saved import dump_state, load_state
from ..identity.site_state import SiteState
from .database import Database

_CORE = "core"


def core_row(state: SiteState) -> tuple[str, str]:
    """All but the links, and the checksums of recent frames, which are soon gathered again."""
    receivers = {
        name: replace(
            tracks, links={}, clocks={n: replace(c, heard={}) for n, c in tracks.clocks.items()}
        )
        for name, tracks in state.receivers.items()
    }
    return _CORE, dump_state(replace(state, receivers=receivers, revisions={}))


def link_rows(state: SiteState, keys: Iterable[str]) -> list[tuple[str, str]]:
    rows = []
    for key in keys:
        links = {name: r.links[key] for name, r in state.receivers.items() if key in r.links}
        rows.append((f"device {key}", dump_state([key, state.revisions.get(key), links])))
    return rows


def load_tracks(database: Database) -> SiteState:
    """A link that cannot be read starts again from its enrolment."""
    rows = dict(
        map(tuple, database.execute("SELECT name, saved FROM tracks WHERE name != 'watch'"))
    )
    state = SiteState()
    with suppress(RffError, KeyError):
        state = load_state(rows.pop(_CORE))
    for saved in rows.values():
        with suppress(RffError):
            key, revision, links = load_state(saved)
            for name in links.keys() & state.receivers.keys():
                state.receivers[name].links[key], state.revisions[key] = links[name], revision
    for key, incident in list(state.incidents.items()):
        if key not in state.receivers[incident.receiver].links:
            del state.incidents[key]
    # A suspect's frames were not saved, so its next frame has to pass the threshold again.
    while state.suspects:
        key, suspect = state.suspects.popitem()
        link = state.receivers[suspect.receiver].links.get(key)
        if link and link.accused:
            link.rivals, link.accused, link.is_moved = [link.accused], None, False
    return state
