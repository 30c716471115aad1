"""The console's pages."""

import io
import tempfile
import time
import zipfile
from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request, send_file, url_for

from ..errors import RffError
from ..files.dataset import Dataset
from ..messages import Frame
from ..outputs.pcapng import encode_capture
from ..service import acceptance
from ..state import actions, queries
from ..state.database import DAY_S, HOUR_S
from ..state.period import Period, parse_time, period
from . import charts, rendering, report
from .access import deed, given
from .api import act, chosen_group, chosen_states, state_folder

pages = Blueprint("pages", __name__)
PAGE_ROWS, LOSSY_SHARE = 100, 0.2
_PAST_BURSTS, _LATER_BURSTS = 120, 120


def _offset() -> int:
    return PAGE_ROWS * (min(max(request.args.get("page", 1, int), 1), 10**6) - 1)


@pages.get("/")
def home() -> Any:
    hours = queries.frames_by_hour(g.database, 7 * 24)
    return render_template(
        "home.html",
        active=queries.incidents(g.database, queries.INCIDENT_STATES[:2], 12),
        closed=queries.incidents(g.database, ("closed",), 4),
        traffic=hours and charts.traffic(hours),
    )


@pages.get("/incidents")
def incidents() -> Any:
    found = queries.incidents(g.database, chosen_states("active"), PAGE_ROWS + 1, _offset())
    return render_template("incidents.html", rows=found[:PAGE_ROWS], more=len(found) > PAGE_ROWS)


def _bursts_around(found: queries.Row) -> list[Frame]:
    key, since_s = found["device"], found["alert"].get("since", found["opened"])
    if not key:
        return []
    later = queries.bursts(g.database, key, since_s, found["closed"] or float("inf"), 5000)
    earlier = queries.bursts(g.database, key, until_s=since_s - 1e-6, most=_PAST_BURSTS)
    return earlier + later[:_LATER_BURSTS]


@pages.get("/incidents/<incident>")
def incident(incident: str) -> Any:
    found = queries.incident(g.database, incident)
    frames, enrolment = _bursts_around(found), None
    if frames:
        enrolment = queries.device(g.database, found["device"])["enrolment"]
    return render_template(
        "incident.html",
        incident=found,
        plots=frames
        and charts.witnesses(frames, found["alert"], (enrolment or {}).get("levels", {})),
        has_evidence=queries.evidence_folder(found, state_folder()),
        acceptance=acceptance.ACCEPTABLE.get(found["kind"]),
        can_undo=acceptance.undoable(g.database, found["id"]),
        verdicts=actions.VERDICTS,
    )


@pages.post("/incidents/<incident>/<action>")
def change_incident(incident: str, action: str) -> Any:
    act(incident, action)
    return redirect(url_for(".incident", incident=incident), 303)


@pages.get("/incidents/<incident>/frames.pcapng")
def capture(incident: str) -> Any:
    found = queries.incident(g.database, incident)
    frames = {(frame.time, frame.receiver): frame for frame in _bursts_around(found)}
    if folder := queries.evidence_folder(found, state_folder()):
        for frame in (frame for batch in Dataset(folder).frames() for frame in batch):
            frame.verdict = "undecided"  # a dataset keeps none
            frames.setdefault((frame.time, frame.receiver), frame)
    content = encode_capture([frames[key] for key in sorted(frames)])
    return send_file(io.BytesIO(content), "application/x-pcapng", True, f"{found['id']}.pcapng")


@pages.get("/incidents/<incident>/evidence.zip")
def evidence(incident: str) -> Any:
    found = queries.incident(g.database, incident)
    if not (folder := queries.evidence_folder(found, state_folder())):
        abort(404, "No evidence is kept for this incident.")
    Dataset(folder)  # the path came in an event, so it has to prove to be evidence
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.iterdir()):
            if path.is_file() and not path.is_symlink():
                archive.write(path, f"{folder.name}/{path.name}")
    file.seek(0)
    return send_file(file, "application/zip", True, f"{folder.name}.zip")


@pages.get("/devices")
def devices() -> Any:
    search = request.args.get("q", "")
    found = queries.devices(g.database, search, chosen_group(), PAGE_ROWS + 1, _offset())
    return render_template(
        "devices.html",
        rows=found[:PAGE_ROWS],
        more=len(found) > PAGE_ROWS,
        groups=queries.DEVICE_GROUPS,
    )


@pages.get("/devices/<path:device>")
def device(device: str) -> Any:
    found, span = queries.device(g.database, device), request.args.get("span", "hours")
    rows = found["days" if span == "days" else "hours"]
    others = queries.devices(g.database, limit=30)
    site_frames = [
        f for other in others for f in queries.bursts(g.database, other["device"], most=5)
    ]
    frames = queries.bursts(g.database, found["device"], most=200)
    return render_template(
        "device.html",
        device=found,
        fingerprint=charts.fingerprint(frames, site_frames),
        levels=found["channels"] and charts.levels(found),
        history=rows and charts.history(rows),
        span=span,
    )


@pages.get("/network")
def network() -> Any:
    links = queries.links(g.database)
    return render_template(
        "network.html",
        rows=links[_offset() :][:PAGE_ROWS],
        more=len(links) > _offset() + PAGE_ROWS,
        count=len(links),
        figure=links and charts.network(links, LOSSY_SHARE),
        lossy_share=LOSSY_SHARE,
    )


@pages.get("/band")
def band() -> Any:
    now = queries.band(g.database, 24)
    names = sorted({row["receiver"] for row in now})
    name = request.args.get("receiver") or min(names, default="")
    now = [row for row in now if row["receiver"] == name]
    hours = queries.band(g.database, 7 * 24, name)
    return render_template(
        "band.html", names=names, name=name, rows=now, figures=now and charts.band(now, hours)
    )


@pages.route("/maintenance", methods=["GET", "POST"])
def maintenance() -> Any:
    if request.method == "GET":
        return render_template(
            "maintenance.html",
            windows=queries.maintenance(g.database),
            deeds=queries.journal(g.database, limit=PAGE_ROWS),
            clock_s=time.time(),
        )
    try:
        hours, ended = float(given("hours", "1")), int(given("end", "0"))
    except ValueError as error:
        raise RffError("the duration has to be a number of hours") from error
    if ended:
        actions.end_maintenance(g.database, min(abs(ended), 1 << 62), deed())
    else:
        begins_s = parse_time(given("begins")) if given("begins") else time.time()
        chosen = [text for text in given("devices").split(",") if text.strip()]
        actions.declare_maintenance(g.database, begins_s, HOUR_S * hours, chosen, deed())
    return redirect(url_for(".maintenance"), 303)


def _dates() -> dict[str, str]:
    now_s = queries.site_time_s(g.database)
    usual = {"from": rendering.day(max(now_s - 6 * DAY_S, 0)), "to": rendering.day(now_s)}
    return {name: request.args.get(name) or date for name, date in usual.items()}


def _period() -> Period:
    begin_s, end_s = parse_time(_dates()["from"]), parse_time(_dates()["to"], is_end=True)
    latest_s = max(queries.site_time_s(g.database), time.time())
    return period(g.database, begin_s, latest_s if begin_s < latest_s < end_s else end_s)


@pages.get("/report")
def report_page() -> Any:
    found, dates = _period(), _dates()
    picture = None
    if plotted := report.plotted_devices(found):
        picture = url_for(".scores", device=[d["device"] for d in plotted], **dates)  # type: ignore[arg-type]
    is_whole = "whole" in request.args
    return render_template(
        "report.html", **report.facts(found), dates=dates, picture=picture,
        most_rows=None if is_whole else 3 * PAGE_ROWS,
    )  # fmt: skip


@pages.get("/report/scores.png")
def scores() -> Any:
    chosen = [queries.device(g.database, key) for key in request.args.getlist("device")[:6]]
    if not chosen:
        abort(404)
    span_s = parse_time(_dates()["from"]), parse_time(_dates()["to"], is_end=True)
    return send_file(io.BytesIO(report.scores_png(g.database, span_s, chosen)), "image/png")


@pages.get("/report/save")
def save_report() -> Any:
    found = _period()
    name = f"report-{rendering.day(found.begin_s)}-{rendering.day(found.end_s - 1e-3)}.html"
    return send_file(io.BytesIO(report.as_file(g.database, found, "")), "text/html", True, name)
