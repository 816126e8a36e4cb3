"""Draws the primer's pictures: `python docs/images/draw.py`. It needs the `notebook` extra.

The first is of made-up flows. The others are the default method at work on the simulated reactor.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.patches import Ellipse

from eigenwatch import notebook
from eigenwatch.demo.plant import GRADES, TAGS, Reactor, Season

GREY, RED, BLUE, AMBER = "#6b7280", "#c62828", "#1565c0", "#b26a00"


def table(*runs, start="2024-03-01"):
    """A row is a minute."""
    rows = np.vstack(runs)
    return pd.DataFrame(rows, pd.date_range(start, periods=len(rows), freq="min"), list(TAGS))


def note(axes, text, at, to, colour="black"):
    axes.annotate(text, at, to, color=colour, arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.7})


def together():
    random = np.random.default_rng(0)
    feed = random.normal(120, 3, 400)
    figure, axes = plt.subplots(figsize=(7, 4.6))
    axes.scatter(feed, feed + random.normal(0, 0.8, 400), 5, GREY, alpha=0.6, lw=0)
    axes.add_patch(Ellipse((120, 120), 26, 3.6, angle=46, fill=False, color=GREY))
    axes.add_patch(plt.Rectangle((110, 110), 20, 20, fill=False, color=GREY, ls=":"))
    axes.text(110.3, 128.6, "each tag's own high and low limits", color=GREY)
    note(axes, "normal running", (116, 117.8), (111, 122.5), GREY)
    for start, end, colour in [((120, 120), (132.5, 132.9), BLUE), ((120, 120), (124.5, 115.5), RED)]:
        axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": colour, "lw": 1.5})
        axes.plot(*end, "o", color=colour)
    axes.text(131.8, 133, "A: far along the pattern, so T² is high", color=BLUE, ha="right")
    axes.text(123.5, 112, "B: off the pattern,\nso SPE is high", color=RED)
    axes.set(xlim=(107, 135), ylim=(108, 135), xlabel="Feed flow (L/min)", ylabel="Product flow (L/min)")
    return figure


def alarm():
    plant = Reactor(seed=1)
    model = notebook.train(table(plant.run(3000)))
    today = table(plant.run(240), plant.run(60, "catalyst_poisoning"))
    results = notebook.backtest(model, today)
    ratio, raised = (results.scores.spe / results.scores.spe_limit).to_numpy(), results.alarms.iloc[0]
    at = today.index.get_loc(results.alarms.index[0].tz_localize(None))

    figure, (chart, bars) = plt.subplots(1, 2, figsize=(8, 3.2), width_ratios=[3, 1])
    chart.semilogy(ratio, color=GREY, lw=1)
    chart.plot(np.flatnonzero(ratio > 1), ratio[ratio > 1], ".", color=RED, ms=4)
    chart.axhline(1, color="black", ls="--", lw=0.8)
    chart.axvspan(at, len(ratio), color=RED, alpha=0.1, lw=0)
    chart.text(len(ratio) - 3, 0.04, "alarm", color=RED, ha="right", transform=chart.get_xaxis_transform())
    note(chart, "the catalyst is poisoned", (240, ratio[240]), (115, ratio.max() / 2))
    chart.set(xlim=(0, len(ratio)), xlabel="Sample", ylabel="SPE ÷ its limit")
    chart.yaxis.set_major_formatter("{x:g}")
    culprits = raised.first_out[::-1]
    bars.barh([each["tag"] for each in culprits], [100 * each["share"] for each in culprits], color=RED)
    bars.set_xlabel("Share of the blame (%)")
    return figure


def modes():
    plant, runs = Reactor(seed=2), []
    for grade in "ABABABABA":
        plant.ramp(GRADES[grade])
        runs.append(plant.run(600))
    today = table(*runs[-3:])
    results = notebook.backtest(notebook.train(table(*runs[:-3])), today)
    assert results.alarms.empty, "The primer says that these changes of grade raise nothing."

    figure, (trend, chart) = plt.subplots(2, figsize=(8, 3.6), sharex=True)
    trend.plot(today["FI-101"].to_numpy(), color=GREY, lw=0.7)
    for middle, grade in zip((330, 950, 1530), "ABA", strict=True):
        trend.text(middle, 134, f"grade {grade}", ha="center", color=BLUE)
    trend.set(ylim=(85, 143), ylabel="Feed (L/min)")
    chart.plot((results.scores.spe / results.scores.spe_limit).to_numpy(), color=GREY, lw=0.7)
    chart.axhline(1, color="black", ls="--", lw=0.8)
    chart.set(ylim=(0, 2), xlabel="Sample", ylabel="SPE ÷ its limit")
    return figure


def drift():
    plant = Reactor(seed=3, season=Season(year=4000))
    model = notebook.train(table(plant.run(8000)))
    today = table(plant.run(8000))
    healthy = today["PI-111"].to_numpy().copy()
    today["PI-111"] += np.linspace(-2, 6, len(today)).clip(0)
    results = notebook.backtest(model, today)
    assert list(results.alarms.kind) == ["drift"], results.alarms[["kind", "message"]]
    at = today.index.get_loc(results.alarms.index[0].tz_localize(None))

    figure, axes = plt.subplots(figsize=(8, 2.8))
    axes.plot(today["PI-111"].to_numpy(), color=GREY, lw=0.3)
    axes.axhline(healthy.mean(), color="black", ls=":", lw=0.8)
    axes.axvspan(at, len(today), color=AMBER, alpha=0.15, lw=0)
    axes.text(at + 80, healthy.mean() + 6, "drift alarm", color=AMBER)
    note(axes, "the transmitter\nbegins to creep", (2000, healthy.mean() + 1), (600, healthy.mean() + 4.5))
    axes.set(xlim=(0, len(today)), xlabel="Sample", ylabel="Pressure (kPa)")
    return figure


if __name__ == "__main__":
    plt.rcParams |= {"axes.spines.top": False, "axes.spines.right": False}
    plt.rcParams["figure.constrained_layout.use"] = True
    for draw in (together, alarm, modes, drift):
        draw().savefig(Path(__file__).with_name(f"primer-{draw.__name__}.png"), dpi=100)
