"""The detection chart: per set, a row for each method, with false alarms and detection on one axis."""

from math import ceil
from pathlib import Path

from .section import Tables

FALSE_ALARMS, DETECTION, FAINT = "#d55e00", "#0072b2", "#d0d0d0"
COLUMNS = 3


def draw(methods: list[str], tables: Tables, path: Path) -> None:
    """`methods` are those measured here, the rival last. The tables' other rows are published figures."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    lines = ceil(len(tables) / COLUMNS)
    figure = Figure(figsize=(11, 3.6 * lines), layout="constrained")
    panels = figure.subplots(lines, COLUMNS, sharey=True, squeeze=False).ravel()
    names = [*methods, "best published"]
    for panel, (name, (_, *rows)) in zip(panels, tables.items(), strict=False):
        rates = {method: (float(false), float(found)) for method, false, found, *_ in rows if found}
        if literature := [pair for method, pair in rates.items() if method not in methods]:
            rates[names[-1]] = max(literature, key=lambda pair: pair[1] - pair[0])
        at = [place for place, method in enumerate(names) if method in rates]
        false_alarms, detection = zip(*(rates[names[place]] for place in at), strict=True)
        panel.hlines(at, false_alarms, detection, color=FAINT, zorder=1)
        panel.scatter(false_alarms, at, color=FALSE_ALARMS, marker="x", label="false alarms")
        panel.scatter(detection, at, color=DETECTION, label="detection")
        panel.axhline(len(methods) - 1.5, color=FAINT, linestyle=":")
        panel.set(title=name, xlim=(-4, 104), xlabel="% of rows")
        panel.spines[["top", "right"]].set_visible(False)
    for panel in panels[len(tables) :]:
        panel.remove()
    panels[0].set_yticks(range(len(names)), names)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    with rc_context({"svg.hashsalt": "scorecard", "svg.fonttype": "none"}):  # the same figures, the same file
        figure.savefig(path, metadata={"Date": None})
