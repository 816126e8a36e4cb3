import csv
import re

import pytest

from eigenwatch.demo.plant import Reactor
from tests.harness import table, timeline

FAULT = "." * 20 + "x" * 30


def test_a_file_is_stored_and_its_alarm_is_shown_with_the_tag_to_blame(eigenwatch, server, csv_file):
    unit, file = server.trained(), csv_file(timeline(FAULT))

    text = eigenwatch("score", unit.name, file).text

    (alarm,) = unit.alarms()
    assert "50 accepted" in text
    assert "30 of 50 (60.0%)" in text
    assert re.search(rf"{alarm['id']} +{unit.name} +process .* active +FI-101 \d+%", text)
    assert "50 duplicate" in eigenwatch("score", unit.name, file).text
    assert unit.get()["samples"] == 50


def test_a_backtest_can_try_another_model_and_stores_nothing(eigenwatch, server, csv_file):
    unit = server.trained()
    unit.train(table(Reactor().run(400)), method="pca")

    text = eigenwatch("score", unit.name, csv_file(timeline(FAULT)), "--backtest", "--version", 2).text

    assert "model 2" in text
    assert "FI-101" in text
    assert (unit.get()["samples"], unit.alarms()) == (0, [])


def test_the_output_file_has_the_exact_scores_and_blanks_for_an_unscorable_row(eigenwatch, server, csv_file):
    unit, file = server.trained(), csv_file(timeline(".?x"))

    scores = eigenwatch("score", unit.name, file, "--output", "scores.csv", "--json").json

    with (file.parent / "scores.csv").open(newline="") as output:
        rows = list(csv.DictReader(output))
    assert [row["timestamp"] for row in rows] == scores["timestamps"]
    assert [float(row["spe"]) if row["spe"] else None for row in rows] == scores["statistics"]["spe"]
    assert {float(row["spe_limit"]) for row in rows} == {scores["limits"]["spe"]}
    assert [row["exceeded"] for row in rows] == ["0", "", "1"]


def test_a_file_of_unscorable_rows_is_not_reported_as_healthy(eigenwatch, server, csv_file):
    text = eigenwatch("score", server.trained().name, csv_file(timeline("???"))).text

    assert "3 unscorable" in text
    assert "0.0%" not in text


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--output samples.csv", "would overwrite the samples"),
        ("--output nowhere/scores.csv", "Cannot write nowhere/scores.csv"),
        ("--output samples.csv/scores.csv", "Cannot write samples.csv/scores.csv"),
        ("--output .", "Cannot write ."),
        ("--version 1", "needs --backtest"),
    ],
)
def test_a_mistake_is_caught_before_anything_is_stored(options, reason, eigenwatch, server, csv_file):
    unit, file = server.trained(), csv_file(timeline("..."))

    assert reason in eigenwatch("score", unit.name, file, *options.split()).error
    assert unit.get()["samples"] == 0
