"""The console's enrolment, step by step."""

import threading
from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request, url_for

from ..errors import RffError
from ..files.device_list import parse_device_list
from ..identity.enrolment import FEWEST_BURSTS
from ..identity.protection import ADVISED_BURSTS
from ..service import site_enrolment
from .access import deed, given
from .api import state_folder

enrolment = Blueprint("enrolment", __name__, url_prefix="/enrolment")


@enrolment.get("")
def page() -> Any:
    plan = site_enrolment.plan_of(g.database)
    is_gathering = plan and plan["stage"] == "gathering"
    rows = site_enrolment.progress(g.database, plan) if plan and is_gathering else []
    return render_template(
        "enrolment.html",
        plan=plan,
        rows=rows,
        ready=sum(row["bursts"] >= ADVISED_BURSTS for row in rows),
        usable=sum(row["bursts"] >= FEWEST_BURSTS for row in rows),
        advised=ADVISED_BURSTS,
        fewest=FEWEST_BURSTS,
    )


@enrolment.post("/<step>")
def advance(step: str) -> Any:
    database, folder = g.database, state_folder()
    if step == "begin":
        site_enrolment.begin(database, bool(given("past")), deed())
    elif step == "list":
        if not (upload := request.files.get("list")):
            raise RffError("choose a file first")
        site_enrolment.set_listings(database, parse_device_list(upload.read()))
    elif step == "fit":
        site_enrolment.start_fitting(database)
        threading.Thread(target=site_enrolment.fit, args=[folder], daemon=True).start()
    elif step == "back":
        site_enrolment.go_back(database)
    elif step == "cancel":
        site_enrolment.cancel(database, folder)
    elif step == "confirm":
        site_enrolment.put_into_effect(
            database, folder, set(request.form.getlist("device")), deed()
        )
        return redirect(url_for("pages.devices"), 303)
    else:
        abort(404)
    return redirect(url_for(".page"), 303)
