"""The scorecard's arithmetic, on cases small enough to work out on paper."""

import json

import numpy as np
import pytest

from benchmarks.scorecard.cases import Run, read_sets
from benchmarks.scorecard.detection import tally
from benchmarks.scorecard.detectors import own_methods
from benchmarks.scorecard.published import published
from benchmarks.scorecard.section import Section, publish
from benchmarks.scorecard.tally import Tally
from eigenwatch_models import METHODS
from tests.models.plants import names, simulate


def add(counts, verdicts, faults, *, gap=None, counts_false_alarms=True):
    """In `verdicts`, x exceeds, a dot does not, and ? is unscorable."""
    rows = np.array(list(verdicts))
    counts.add(Run(None, np.arange(len(rows)) == gap, faults, counts_false_alarms), rows != "?", rows == "x")
    return counts


def test_rates_delays_and_episodes_of_a_worked_case():
    # The default policy raises at the fifth exceedance in a row, and clears at the tenth calm row.
    # Rows 0–19 are normal, with an alarm from 6 to 16. Rows 20–29 are a fault, in alarm from 27.
    # Rows 30–44 are normal. Rows 45–49 are a fault that is never in alarm.
    counts = add(
        Tally(), "..xxxxxx............" + "..xx?xxxxx" + "xx............." + "xxxx.", [(20, 30), (45, 50)]
    )
    assert counts.false_alarms == 8 / 35
    assert counts.detection == 11 / 15
    assert counts.f1 == pytest.approx(2 / (19 / 11 + 15 / 11))
    assert (counts.faults, counts.delays, counts.false_episodes) == (2, [7], 1)

    # A second run starts afresh. Its normal rows do not count, and its alarm is on before its fault.
    add(counts, "xxxxxx" + "x...", [(6, 10)], counts_false_alarms=False)
    assert (counts.false_alarms, counts.detection) == (8 / 35, 12 / 19)
    assert (counts.faults, counts.delay, counts.false_episodes) == (3, 3.5, 1)


def test_a_gap_restarts_the_on_delay():
    assert add(Tally(), "xxxxxxxx", [(0, 8)], gap=3).delay == 7
    assert add(Tally(), "xxxxxxxx", [(0, 8)], gap=4).delay is None


def test_every_method_is_scored_from_the_files(tmp_path):
    test = simulate(60, 4, seed=1)
    test[40:, 0] += 50
    for name, values in {"train": simulate(200, 4), "test": test}.items():
        times = np.datetime64("2024-01-01T00:00:00") + np.arange(len(values))
        lines = [",".join(map(str, [f"{time}Z", *row])) for time, row in zip(times, values, strict=True)]
        (tmp_path / f"{name}.csv").write_text("\n".join([",".join(["timestamp", *names(4)]), *lines]))
    case = {"train": "train.csv", "tests": [{"file": "test.csv", "faulty": [[40, 60]]}]}
    (tmp_path / "cases.json").write_text(json.dumps({"rig": [case], "tep": [case]}))

    sets, learners = read_sets(tmp_path), own_methods()
    assert set(learners) >= {*METHODS, "sfa, quadratic"}
    for learn in learners.values():
        counts = tally(learn, sets["rig"])
        assert (counts.normal_rows, counts.detection, len(counts.delays)) == (40, 1, 1)
    assert tally(learners["pca"], sets["tep"]).normal_rows == 0


def test_the_published_ica_figure_is_the_mean_of_the_18_faults(plant_data):
    assert published(plant_data)["tep"]["ICA (Yin 2012)"][:2] == pytest.approx((0.0275, 0.933), abs=5e-4)


def test_publishing_replaces_only_its_own_part_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("above\n<!-- scorecard: a -->\nold\n<!-- end of a -->\nbelow\n")
    publish("a", Section("new", lambda path: path.write_text("chart")), page)
    assert page.read_text() == "above\n<!-- scorecard: a -->\n\nnew\n\n<!-- end of a -->\nbelow\n"
    assert (tmp_path / "a.svg").read_text() == "chart"
