"""Who may see and do what: logins, roles, and the guards against other sites' pages."""

import hmac
import ipaddress
import threading
import time
from collections import OrderedDict
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, abort, current_app, g, redirect, render_template, request, url_for

from ..state import accounts
from ..state.actions import Deed

access = Blueprint("access", __name__)
_OPEN_ENDPOINTS = ("static", "chart_library", "access.login", "access.enter")
_FREE_GUESSES = {"address": 5, "name": 10}
_LONGEST_LOCK_S, _FORGET_S, _MOST_REMEMBERED = 900.0, 86400.0, 100_000


class Guesses:
    """After a few wrong passwords from one address, or for one name, each doubles the wait."""

    def __init__(self) -> None:
        self._tries: OrderedDict[tuple[str, str], tuple[int, float]] = OrderedDict()
        self._lock = threading.Lock()

    def admit(self, **keys: str) -> float:
        """Returns how long to wait; or 0, and counts the try at once, as parallel ones would."""
        now_s = time.monotonic()
        with self._lock:
            tries = {key: self._tries.get(key, (0, now_s)) for key in keys.items()}
            waits_s = [
                last_s + min(5 * 2.0 ** min(count - free, 20), _LONGEST_LOCK_S) - now_s
                for (kind, _), (count, last_s) in tries.items()
                if count >= (free := _FREE_GUESSES[kind])
            ]
            if (wait_s := max(waits_s, default=0.0)) > 0:
                return wait_s
            for key, (count, last_s) in tries.items():
                self._tries[key] = count * (now_s - last_s < _FORGET_S) + 1, now_s
                self._tries.move_to_end(key)
            while len(self._tries) > _MOST_REMEMBERED:
                self._tries.popitem(last=False)
        return 0.0

    def forgive(self, **keys: str) -> None:
        """A right password clears its name. Its address only gets that one try back."""
        with self._lock:
            self._tries.pop(("name", keys["name"]), None)
            count, last_s = self._tries.get(key := ("address", keys["address"]), (1, 0.0))
            self._tries[key] = count - 1, last_s


def _is_own_host(host: str, names: Collection[str]) -> bool:
    """DNS rebinding needs a name that the attacker controls, so any literal address is safe."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name.rstrip(".") in names or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _cookie_name() -> str:
    return f"rff-session-{request.environ['SERVER_PORT']}"  # cookies ignore the port


def csrf_token() -> str:
    return accounts.digest("csrf " + request.cookies.get(_cookie_name(), ""))


def deed() -> Deed:
    return Deed(g.user.name, given("reason"))


def given(name: str, default: str = "") -> str:
    """A field of the posted form or JSON object."""
    fields: Any = request.get_json() if request.is_json else request.form
    if not hasattr(fields, "get") or not isinstance(value := fields.get(name, default), str):
        abort(400, f"{name} has to be text.")
    return value.encode(errors="replace").decode()


@access.before_app_request
def check() -> Any:
    if not _is_own_host(request.host, current_app.config["HOST_NAMES"]):
        abort(400, "This console is not known by that name; start it with --host-name.")
    is_change = request.method not in ("GET", "HEAD", "OPTIONS")
    origin = request.headers.get("Origin")
    if is_change and origin is not None and origin.partition("://")[2] != request.host:
        abort(403, "That request came from another site.")
    if request.endpoint in _OPEN_ENDPOINTS[:2]:
        return None
    g.database = current_app.config["CONNECT"]()
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    is_api, has_token = request.path.startswith("/api/"), scheme.lower() == "bearer"
    if has_token:
        g.user = accounts.holder(g.database, token, "api")
    else:
        g.user = accounts.holder(g.database, request.cookies.get(_cookie_name(), ""), "session")
    if request.endpoint in _OPEN_ENDPOINTS:
        return None
    if not g.user:
        if is_api or is_change:
            abort(401, "Log in first.")
        return redirect(url_for("access.login", next=request.full_path.rstrip("?")))
    if is_change and not has_token:
        offered = request.headers.get("X-CSRF-Token") or request.form.get("csrf", "")
        if not hmac.compare_digest(offered.encode(errors="replace"), csrf_token().encode()):
            abort(403, "That form is out of date. Go back, reload the page and try again.")
    if is_change and g.user.role != "operator" and request.endpoint != "access.logout":
        abort(403, "Only an operator can do that.")
    return None


def _start_session(name: str) -> Any:
    target = request.args.get("next", "/")
    is_ours = target.startswith("/") and target[1:2] not in ("/", "\\") and target.isprintable()
    response = redirect(target if is_ours else "/", 303)
    token = accounts.issue(g.database, name, "session", accounts.SESSION_S)
    response.set_cookie(
        _cookie_name(), token, httponly=True, samesite="Lax", secure=request.is_secure
    )
    return response


@access.route("/login", methods=["GET", "POST"])
def login() -> Any:
    has_users = any(has_password for _, _, has_password, _ in accounts.list_users(g.database))
    problem, code = None, 200
    if request.method == "POST":
        guesses, name = current_app.config["GUESSES"], given("name").strip()[:100]
        keys = {"address": str(request.remote_addr), "name": name}
        if wait_s := guesses.admit(**keys):
            problem, code = f"Too many wrong passwords. Try again in {wait_s + 1:.0f} s.", 429
        elif accounts.is_password(g.database, name, given("password")[:2000]):
            guesses.forgive(**keys)
            return _start_session(name)
        else:
            problem, code = "That name and password do not match.", 401
    return render_template("login.html", problem=problem, has_users=has_users), code


@access.get("/enter/<token>")
def enter(token: str) -> Any:
    if not (user := accounts.holder(g.database, token, "link")):
        abort(401, "That link has expired.")
    return _start_session(user.name)


@access.post("/logout")
def logout() -> Any:
    accounts.end_session(g.database, request.cookies.get(_cookie_name(), ""))
    return redirect(url_for("access.login"), 303)
