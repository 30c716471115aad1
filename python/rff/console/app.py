"""The console as a WSGI application."""

import gzip
import socket
import sqlite3
from collections.abc import Sequence
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from flask import Flask, Response, g, jsonify, render_template, request
from werkzeug.exceptions import HTTPException

from ..errors import RffError, one_line
from ..files.device_list import MOST_BYTES
from ..state import queries
from ..state.actions import Missing
from ..state.database import connect, reported
from . import rendering
from .access import Guesses, access, csrf_token
from .api import api, state_folder
from .enrolment_pages import enrolment
from .pages import pages

_HEADERS = {
    # Plotly sets styles on the elements that it draws.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


@cache
def _plotly() -> bytes:
    spec = find_spec("plotly")
    assert spec and spec.origin
    path = Path(spec.origin).parent / "package_data" / "plotly.min.js"
    return gzip.compress(path.read_bytes(), 1)


def _chart_library() -> Response:
    headers = {"Content-Encoding": "gzip", "Cache-Control": "max-age=604800"}
    return Response(_plotly(), headers=headers, mimetype="text/javascript")


def _explain(error: Exception) -> Any:
    if isinstance(error, HTTPException):
        code, text = error.code or 500, str(error.description)
    else:
        code = 404 if isinstance(error, Missing) else 400 if isinstance(error, RffError) else 503
        text = one_line(error)
        if isinstance(error, sqlite3.DatabaseError):
            text = reported(state_folder(), error)
    if request.path.startswith("/api/"):
        return jsonify(error=text), code
    if code == 503:  # so that the page does not read the database again
        g.pop("user", None)
    return render_template("error.html", code=code, text=text[:1].upper() + text[1:]), code


def _secure(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint not in ("static", "chart_library"):
        response.headers["Cache-Control"] = "no-store"
    return response


def _disconnect(_: BaseException | None) -> None:
    if database := g.pop("database", None):
        database.close()


def make_app(folder: Path, host_names: Sequence[str] = ()) -> Flask:
    app = Flask(__name__)
    names = {"localhost", socket.gethostname(), *host_names}
    app.config.update(
        STATE=folder,
        CONNECT=partial(connect, folder),
        HOST_NAMES={name.lower() for name in names},
        GUESSES=Guesses(),
        MAX_CONTENT_LENGTH=MOST_BYTES + (1 << 16),
    )
    rendering.configure(app.jinja_env)
    app.jinja_env.globals["csrf_token"] = csrf_token
    app.context_processor(
        lambda: {"site": queries.status(g.database, folder) if g.get("user") else None}
    )
    for blueprint in access, api, pages, enrolment:
        app.register_blueprint(blueprint)
    app.add_url_rule("/plotly.js", "chart_library", _chart_library)
    for kind in HTTPException, RffError, OSError, sqlite3.Error:
        app.register_error_handler(kind, _explain)
    app.after_request(_secure)
    app.teardown_request(_disconnect)
    _plotly()
    return app
