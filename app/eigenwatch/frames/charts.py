"""The control chart and an alarm's contributions, drawn from the frames of `replies`."""

import textwrap
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenwatch.domain.errors import InvalidError
from eigenwatch.frames.optional import needing

with needing("matplotlib"):
    from matplotlib import dates, pyplot, ticker
    from matplotlib.axes import Axes
with needing("pandas"):
    import pandas as pd

Days = NDArray[np.float64]  # matplotlib's times, or the numbers of rows that have none
Bars = list[tuple[float, float]]  # a start and a length each

_TITLES = {"t2": "T²", "spe": "SPE"}
_LINE, _FAILURE, _MODE = "#4a86c5", "#333333", "#8a99a8"
_KINDS = {"process": "#d1352b", "drift": "#d98e04", "sensor": "#7b52ab", "feed": "#2a9d8f"}
_GAP = 10  # usual steps, across which no line is drawn


def control_chart(scores: pd.DataFrame, alarms: pd.DataFrame, failures: pd.DataFrame | None) -> list[Axes]:
    """A panel for each statistic, and last the strip of events."""
    if scores.empty:
        raise InvalidError("There are no scores to draw. Check the period.")
    days, names = _days(scores.index), [name for name in scores.columns if f"{name}_limit" in scores]
    lanes = _lanes(days, scores["mode"].to_numpy(), alarms, failures)
    heights = [2.2] * len(names) + [0.25 * len(lanes) + 0.1]
    _, grid = pyplot.subplots(
        len(heights),
        sharex=True,
        figsize=(11, sum(heights) + 0.7),
        height_ratios=heights,
        layout="constrained",
    )
    *panels, strip = axes = list(grid)

    for panel, name in zip(panels, names, strict=True):
        _draw_statistic(panel, days, scores[name].to_numpy(), scores[f"{name}_limit"].to_numpy())
        panel.set_ylabel(_TITLES.get(name, name))
        shading = {"color": _KINDS["process"], "alpha": 0.12, "transform": panel.get_xaxis_transform()}
        panel.broken_barh(lanes["process alarm"][0], (0, 1), **shading)
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderpad=0)

    for row, (bars, colour) in enumerate(lanes.values()):
        strip.broken_barh(bars, (row - 0.3, 0.6), color=colour, linewidth=0.8)  # the edge shows a brief one
    strip.set_yticks(range(len(lanes)), list(lanes))
    strip.set_ylim(len(lanes) - 0.4, -0.6)
    if days[-1] > days[0]:
        strip.set_xlim(days[0], days[-1])
    if isinstance(scores.index, pd.DatetimeIndex):
        zone = scores.index.tz
        locator = dates.AutoDateLocator(tz=zone)  # type: ignore[no-untyped-call]
        formatter = dates.ConciseDateFormatter(locator, tz=zone)  # type: ignore[no-untyped-call]
        strip.xaxis.set(major_locator=locator, major_formatter=formatter)
        strip.set_xlabel(str(zone or ""))
    else:
        strip.set_xlabel("row")
    return axes


def contributions(alarm: "pd.Series[Any]") -> Axes:
    """Of a row of `alarms`: each tag's share of the blame, with what it read and should have read."""
    if not (blamed := alarm["contributions"]):
        raise InvalidError(f"This {alarm['kind']} alarm blames no tags. Pick another alarm.")
    labels = [textwrap.fill(each["tag"], 36) for each in blamed]
    lines = max(2, *(label.count("\n") + 1 for label in labels))
    _, axes = pyplot.subplots(figsize=(9, 1.1 + 0.22 * lines * len(blamed)), layout="constrained")
    rows = range(len(blamed))
    axes.barh(rows, [each["share"] for each in blamed], 0.6, color=_LINE)
    # Tags and units are the user's text, in which $ is no formula.
    axes.set_yticks(rows, labels, parse_math=False)
    readings = axes.secondary_yaxis("right")
    readings.set_yticks(rows, [_reading(each) for each in blamed], parse_math=False)
    readings.tick_params(length=0)
    axes.set(xlim=(0, 1), ylim=(len(blamed) - 0.5, -0.5), xlabel="share of the blame")
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    raised = f"{alarm.name:%Y-%m-%d %H:%M:%S %Z}" if isinstance(alarm.name, datetime) else f"row {alarm.name}"
    axes.set_title(f"{alarm['kind'].capitalize()} alarm at {raised}")
    return axes


def _draw_statistic(panel: Axes, days: Days, values: Days, limits: Days) -> None:
    gaps = _after_gaps(days)
    panel.plot(np.insert(days, gaps, np.nan), np.insert(values, gaps, np.nan), color=_LINE, linewidth=0.6)
    panel.plot(days, limits, color="black", linestyle="--", linewidth=1, label="limit")
    panel.set_yscale("log")
    panel.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    panel.yaxis.set_minor_formatter(ticker.LogFormatter())
    # A statistic comes near zero now and then, which tells nothing.
    panel.set_ylim(bottom=max(panel.get_ylim()[0], np.nanmin(limits) / 100))


def _lanes(
    days: Days, modes: NDArray[np.int64], alarms: pd.DataFrame, failures: pd.DataFrame | None
) -> dict[str, tuple[Bars, str]]:
    lanes = {}
    if failures is not None and len(failures):
        lanes["failure"] = _bars(_days(failures["start"]), _days(failures["end"])), _FAILURE
    for kind, colour in _KINDS.items():
        if len(own := alarms[alarms["kind"] == kind]) or kind == "process":
            ends = np.nan_to_num(_days(own["cleared_at"]), nan=days[-1])
            lanes[f"{kind} alarm"] = _bars(_days(own.index), ends), colour
    if modes.any():
        starts = np.union1d(np.flatnonzero(np.diff(modes, prepend=-1)), _after_gaps(days))
        ends = days[np.append(starts[1:], len(days)) - 1]
        for mode in np.unique(modes):
            is_own = modes[starts] == mode
            lanes[f"mode {mode}"] = _bars(days[starts][is_own], ends[is_own]), _MODE
    return lanes


def _after_gaps(days: Days) -> NDArray[np.intp]:
    steps = np.diff(days)
    return np.flatnonzero(steps > _GAP * np.median(steps)) + 1 if len(steps) else np.empty(0, np.intp)


def _bars(starts: Days, ends: Days) -> Bars:
    return list(zip(starts, ends - starts, strict=True))


def _days(times: Any) -> Days:
    """NaN for no time. Times without a zone are drawn as they read."""
    if times.dtype.kind != "M":
        return np.asarray(times.astype(float))
    return np.asarray(dates.date2num(times.to_numpy("datetime64[us]")))  # type: ignore[no-untyped-call]


def _reading(blamed: dict[str, Any]) -> str:
    unit = f" {blamed['unit']}" if blamed["unit"] else ""
    told = {"read": blamed["value"], "expected": blamed["expected"]}
    lines = [f"{word} {number:.5g}{unit}" for word, number in told.items() if number is not None]
    return "\n".join(lines) or blamed.get("reason") or "no reading"
