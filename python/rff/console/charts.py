"""Figures, as the JSON that Plotly draws. Plotly reads markup in labels, so names are escaped."""

import math
import statistics
from collections import defaultdict, deque
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from .. import words
from ..errors import printable
from ..identity.slot_clock import ACK_DELAY_S, CYCLE_S
from ..messages import Frame
from ..phy import CHANNELS, IMPAIRMENT_NAMES, channel_center_hz
from ..protocol.acks import is_ack
from ..protocol.wirelesshart import SLOT_S
from ..state.queries import Row

Figure = dict[str, Any]
_BLUE, _RED, _GREY, _AMBER = "#3b82c4", "#dc4040", "#94a0b2", "#e0952b"
_MOST_NODES = 90


def _label(text: str) -> str:
    return escape(printable(text), quote=False).replace("%{", "%\u200b{")


def _finite(values: Sequence[float | None]) -> list[float | None]:
    return [round(float(v), 4) if v is not None and math.isfinite(v) else None for v in values]


def _times(times_s: Sequence[float]) -> list[Any]:
    return [words.clock(t)[:-1] if words.is_date(t) else t for t in times_s]


def _figure(traces: list[Row], y_title: str, x_title: str = "", **layout: Any) -> Figure:
    axes = {"xaxis": {"title": {"text": x_title}}, "yaxis": {"title": {"text": y_title}}}
    for name in list(axes):
        axes[name] |= layout.pop(name, {})
    return {"data": traces, "layout": axes | {"showlegend": len(traces) > 1} | layout}


def _dots(name: str, colour: str, x: Sequence[Any], y: Sequence[float | None], **more: Any) -> Row:
    marker = {"color": colour, "size": 6}
    return {"name": name, "mode": "markers", "marker": marker, "x": x, "y": _finite(y)} | more


def _bars(name: str, colour: str, x: Sequence[Any], y: Sequence[float | None]) -> Row:
    return {"type": "bar", "name": name, "marker": {"color": colour}, "x": x, "y": _finite(y)}


def _level_changes_db(frames: Sequence[Frame], since_s: float, enrolled: Row) -> list[float]:
    earlier = defaultdict(list)
    for frame in frames:
        if frame.time < since_s and math.isfinite(frame.level_dbfs):
            earlier[frame.receiver, frame.channel].append(frame.level_dbfs)
    usual = {(name, c): level for name, rows in enrolled.items() for c, level in rows}
    usual |= {place: statistics.median(levels) for place, levels in earlier.items()}
    return [f.level_dbfs - usual.get((f.receiver, f.channel), math.nan) for f in frames]


def _slot_errors_ms(frames: Sequence[Frame], since_s: float) -> np.ndarray:
    """Each frame against the one before it, or the last before the incident, less the drift
    between the network's clock and ours."""
    times_s = np.array([frame.time for frame in frames])
    phases_s = times_s - [SLOT_S * f.psdu[2] + ACK_DELAY_S * is_ack(f) for f in frames]
    last = max(int((times_s < since_s).sum()) - 1, 0)
    earlier = np.clip(np.arange(len(frames)) - 1, 0, last)
    steps_s = (phases_s - phases_s[earlier] + CYCLE_S / 2) % CYCLE_S - CYCLE_S / 2
    gaps_s = times_s - times_s[earlier]
    is_long = (gaps_s > 30) & (times_s < since_s)
    drift = np.median(steps_s[is_long] / gaps_s[is_long]) if is_long.any() else 0
    return 1e3 * (steps_s - drift * gaps_s)


def witnesses(frames: Sequence[Frame], alert: Row, enrolled_levels: Row) -> list[Row]:
    """Each witness's reading of each burst, before the incident and since it began."""
    since_s = float(alert.get("since") or alert["time"])
    readings: dict[str, tuple[str, Any]] = {
        "hardware": ("score (mismatch under 0)", [frame.score for frame in frames]),
        "crystal": (
            "carrier (ppm)",
            [1e6 * f.cfo_hz / channel_center_hz(f.channel) for f in frames],
        ),
        "place": ("level less its usual (dB)", _level_changes_db(frames, since_s, enrolled_levels)),
    }
    if frames[0].protocol == "wirelesshart":
        readings["slot_clock"] = "slot error (ms)", _slot_errors_ms(frames, since_s)
    split = sum(frame.time < since_s for frame in frames)
    numbers = [n - split + (n >= split) for n in range(len(frames))]
    hover = [f"{words.clock(frame.time)}, channel {frame.channel}" for frame in frames]
    plots = []
    for name, (unit, values) in readings.items():
        if not any(value is not None for value in _finite(values)):
            continue
        nats = alert.get("witnesses", {}).get(name)
        parts = (
            ("before", _GREY, slice(split)),
            ("since", _RED if nats else _BLUE, slice(split, None)),
        )
        traces = [_dots(n, c, numbers[s], values[s], text=hover[s]) for n, c, s in parts]
        figure = _figure(traces, unit, "bursts, counted from the first suspect one")
        plots.append({"witness": name, "nats": nats, "figure": figure})
    return plots


def _terms(frames: Sequence[Frame]) -> np.ma.MaskedArray:
    """By burst. One that the meter did not record is masked."""
    pairs = [(f.impairments, f.impairment_variance) for f in frames if f.impairments is not None]
    terms = np.reshape(pairs, (-1, 2, len(IMPAIRMENT_NAMES)))
    return np.ma.masked_where(terms[:, 1] > 1e3, terms[:, 0])


def fingerprint(frames: Sequence[Frame], site_frames: Sequence[Frame]) -> Figure | None:
    """Each term against the site's radios, since the terms' own scales differ a hundredfold."""
    own, site = _terms(frames), _terms([*site_frames, *frames[-5:]])
    if not len(own):
        return None
    scaled, names = (own - site.mean(0)) / site.std(0), list(IMPAIRMENT_NAMES)
    usual = _bars("recent bursts", _GREY, names, np.ma.median(scaled, 0).filled(np.nan))
    latest = _dots("the last ten", _BLUE, names, scaled[-10:].mean(0).filled(np.nan))
    return _figure(
        [usual, latest],
        "sigma from the site's mean",
        xaxis={"tickangle": -55, "dtick": 1},
        height=330,
    )


def levels(device: Row) -> Figure:
    rows = device["channels"]
    traces = [_dots("now", _BLUE, [r["channel"] for r in rows], [r["level_dbfs"] for r in rows])]
    for name, profile in (device["enrolment"] or {}).get("levels", {}).items():
        channels, levels_db = zip(*profile, strict=True) if profile else ((), ())
        line = {"mode": "lines", "line": {"color": _GREY}}
        traces.insert(0, _dots(f"enrolled at {_label(name)}", _GREY, channels, levels_db) | line)
    return _figure(traces, "level (dBFS)", "channel", xaxis={"dtick": 1, "range": [10.5, 26.5]})


def history(rows: Sequence[Row]) -> dict[str, Figure]:
    times = _times([row["start"] for row in rows])
    others = [row["frames"] - row["mismatches"] for row in rows]
    mismatches = _bars("mismatch", _RED, times, [row["mismatches"] for row in rows])
    return {
        "Frames": _figure(
            [_bars("other", _BLUE, times, others), mismatches], "frames", barmode="stack"
        ),
        **{
            title: _figure([_dots(title, _BLUE, times, [row[name] for row in rows])], unit)
            for title, name, unit in (("Carrier", "carrier_ppm", "ppm"), ("SNR", "snr_db", "dB"))
        },
    }


def traffic(rows: Sequence[Row]) -> Figure:
    bars = _bars("frames", _BLUE, _times([r["start"] for r in rows]), [r["frames"] for r in rows])
    return _figure([bars], "frames an hour", height=200)


def _tree(links: Sequence[Row]) -> dict[str, tuple[float, float]]:
    """Places by hops from the best-connected device, each under the one that reached it."""
    neighbours = defaultdict(list)
    for link in links:
        neighbours[link["sender"]].append(link["listener"])
        neighbours[link["listener"]].append(link["sender"])
    reach = {
        key: len({far for near in neighbours[key] for far in neighbours[near]})
        for key in neighbours
    }
    layers: list[list[str]] = []
    seen: set[str] = set()
    for root in sorted(neighbours, key=lambda key: -reach[key]):
        waiting = deque([] if root in seen else [(root, 0)])
        seen.add(root)
        while waiting:
            key, depth = waiting.popleft()
            layers += [[] for _ in range(depth + 1 - len(layers))]
            layers[depth].append(key)
            fresh = [other for other in dict.fromkeys(neighbours[key]) if other not in seen]
            seen.update(fresh)
            waiting += [(other, depth + 1) for other in fresh]
    return {
        key: (depth, (place + 0.5) / len(layer))
        for depth, layer in enumerate(layers)
        for place, key in enumerate(layer)
    }


def network(links: Sequence[Row], lossy_share: float) -> Figure:
    """Of the first links, as far as they name a readable number of devices."""
    names: dict[str, str] = {}
    shown = []
    for link in links[: 4 * _MOST_NODES]:
        ends = {link[end]: link[f"{end}_tag"] or link[end] for end in ("sender", "listener")}
        if len(names | ends) <= _MOST_NODES:
            names |= ends
            shown.append(link)
    places, traces = _tree(shown), []
    for name, colour, is_lossy in ("link", _GREY, False), ("loses its ACKs", _RED, True):
        chosen = [
            k for k in shown if ((k["lost"] or 0) > lossy_share and k["asking"] >= 10) == is_lossy
        ]
        ends_xy = [
            p for k in chosen for p in (places[k["sender"]], places[k["listener"]], (None, None))
        ]
        x, y = zip(*ends_xy, strict=True) if ends_xy else ((), ())
        line = {"color": colour, "width": 1 + is_lossy}
        traces.append(
            {"name": name, "mode": "lines", "line": line, "x": x, "y": y, "hoverinfo": "skip"}
        )
    x, y = zip(*places.values(), strict=True)
    labels = {
        "text": [_label(names[key][:24]) for key in places],
        "textposition": ["middle right" if depth == max(x) else "top center" for depth in x],
    }
    traces.append(
        _dots("device", _BLUE, x, y, **labels, hoverinfo="text") | {"mode": "markers+text"}
    )
    widest = max(x.count(depth) for depth in set(x))
    hidden = {"visible": False}
    return _figure(
        traces, "", xaxis=hidden | {"range": [-0.25, max(x) + 0.5]}, yaxis=hidden,
        height=max(300, 18 * widest + 80),
    )  # fmt: skip


def band(now: Sequence[Row], hours: Sequence[Row]) -> dict[str, Figure]:
    channels, axis = [row["channel"] for row in now], {"dtick": 1, "range": [10.4, 26.6]}
    shares = [
        _bars(label, colour, channels, [100 * (row[name] or 0) for row in now])
        for label, name, colour in (
            ("frames", "use", _BLUE),
            ("interference", "interference", _AMBER),
        )
    ]
    noise = _dots("noise", _BLUE, channels, [row["noise_dbfs"] for row in now])
    floors = [floor for floor in noise["y"] if floor is not None] or [0]
    span = {"range": [min(floors) - 5, max(floors) + 10]}
    starts = sorted({row["start"] for row in hours})
    cells = {(row["channel"], row["start"]): row["interference"] for row in hours}
    grid = [
        _finite([None if (v := cells.get((c, s))) is None else 100 * v for s in starts])
        for c in CHANNELS
    ]
    heat = {"type": "heatmap", "x": _times(starts), "y": list(CHANNELS), "z": grid, "zmin": 0}
    heat |= {"zmax": 100, "colorscale": [[0, "rgba(148,160,178,0.12)"], [0.5, _AMBER], [1, _RED]]}
    return {
        "Use": _figure(shares, "% of the time", "channel", barmode="stack", xaxis=axis),
        "Noise floor": _figure([noise], "dBFS in 2 MHz", "channel", xaxis=axis, yaxis=span),
        "Interference over the week, in % of the time": _figure([heat], "channel", height=320),
    }
