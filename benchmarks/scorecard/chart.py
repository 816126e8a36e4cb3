"""The detection chart: per set, a row for each method, with false alarms and detection on one axis."""

from pathlib import Path

from .published import Published
from .tally import Tally

FALSE_ALARMS, DETECTION, FAINT = "#d55e00", "#0072b2", "#d0d0d0"


def draw(
    tallies: dict[str, dict[str, Tally]], literature: dict[str, dict[str, Published]], rival: str, path: Path
) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = figure.subplots(1, len(tallies), sharey=True, squeeze=False)[0]
    for panel, (name, measured) in zip(panels, tallies.items(), strict=True):
        results: dict[str, Tally | Published] = {**measured}
        if complete := [result for result in literature.get(name, {}).values() if result.detection]:
            results["best published"] = max(
                complete, key=lambda result: result.detection - result.false_alarms
            )
        false_alarms = [100 * result.false_alarms for result in results.values()]
        detection = [100 * result.detection for result in results.values()]
        panel.hlines(list(results), false_alarms, detection, color=FAINT, zorder=1)
        panel.scatter(false_alarms, list(results), color=FALSE_ALARMS, marker="x", label="false alarms")
        panel.scatter(detection, list(results), color=DETECTION, label="detection")
        panel.axhline(list(results).index(rival) - 0.5, color=FAINT, linestyle=":")
        panel.set(title=name, xlim=(-4, 104), xlabel="% of rows")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    with rc_context({"svg.hashsalt": "scorecard", "svg.fonttype": "none"}):  # the same figures, the same file
        figure.savefig(path, metadata={"Date": None})
