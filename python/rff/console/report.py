"""A report on a period, as one page that needs no other file."""

import base64
import io
from functools import cache
from typing import Any

from ..errors import printable
from ..state import queries
from ..state.database import DAY_S, Database
from ..state.period import Period
from . import rendering

_PLOTTED_DEVICES = 6
_environment = cache(rendering.standalone)


def plotted_devices(period: Period) -> list[queries.Row]:
    accused = {incident["device"] for incident in period.incidents}
    scored = [d for d in period.devices if d["matches"] + d["mismatches"]]
    ranked = sorted(scored, key=lambda d: (d["device"] not in accused, -d["mismatches"]))
    return ranked[:_PLOTTED_DEVICES]


def scores_png(
    database: Database, span_s: tuple[float, float], devices: list[queries.Row]
) -> bytes:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
    from matplotlib.figure import Figure

    figure = Figure((10, 2.1 * -(-len(devices) // 3)), layout="constrained")
    is_dated = span_s[1] - span_s[0] > 120
    for place, device in enumerate(devices, 1):
        plot = figure.add_subplot(-(-len(devices) // 3), 3, place)
        frames = queries.bursts(database, device["device"], span_s[0] - 1, span_s[1] + 1)
        for verdict, colour in ("match", "#2563a8"), ("mismatch", "#c62828"):
            points = [(f.time, f.score) for f in frames if f.verdict == verdict]
            times = [t / DAY_S if is_dated else t - span_s[0] for t, _ in points]
            plot.plot(times, [score for _, score in points], ".", color=colour, markersize=3)
        if is_dated:
            plot.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
            plot.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        plot.set_title(printable(device["tag"] or device["device"])[:30], size=10, parse_math=False)
        plot.set(ylabel="score", xlabel="" if is_dated else "seconds")
        plot.spines[["top", "right"]].set_visible(False)
    figure.savefig(image := io.BytesIO(), format="png", dpi=110)
    return image.getvalue()


def facts(period: Period) -> dict[str, Any]:
    enrolled = [device for device in period.devices if device["enrolled"]]
    span_s = max(
        [period.end_s - period.begin_s, *(r["listened_s"] for r in period.receivers), 1e-3]
    )
    listened_s = {row["day"]: row["listened_s"] for row in period.days}
    first, last = int(period.begin_s // DAY_S), int((period.end_s - 1e-3) // DAY_S)
    days = []
    for start in range(max(first, last - 400) * DAY_S, (last + 1) * DAY_S, DAY_S):
        length_s = min(start + DAY_S, period.end_s) - max(start, period.begin_s)
        days.append((start, min(listened_s.get(start, 0) / max(length_s, 1e-3), 1)))
    networks: dict[int | None, list[queries.Row]] = {}
    for device in period.devices:
        networks.setdefault(device["network"], []).append(device)
    return {
        "period": period,
        "span_s": span_s,
        "days": days,
        "networks": networks,
        "enrolled": enrolled,
        "unheard": [device for device in enrolled if not device["frames"]],
        "strangers": [device for device in period.devices if not device["enrolled"]],
        "frames": sum(device["frames"] for device in period.devices),
    }


def as_file(database: Database, period: Period, source_name: str) -> bytes:
    devices, picture = plotted_devices(period), None
    if devices:
        encoded = base64.b64encode(
            scores_png(database, (period.begin_s, period.end_s), devices)
        ).decode()
        picture = f"data:image/png;base64,{encoded}"
    style = (rendering.FOLDER / "static" / "console.css").read_text()
    page = _environment().get_template("report_file.html")
    text = page.render(**facts(period), picture=picture, style=style, source_name=source_name)
    return text.encode(errors="replace")
