import csv
import re

import pytest

from tests.diagnosis.recordings import labelled, upset


@pytest.fixture
def faults_file(tmp_path):
    path = tmp_path / "faults.csv"
    path.write_text(labelled().replace("leak", "=leak()"))
    return path


def test_a_file_teaches_faults_that_another_file_and_its_alarm_then_show(
    eigenwatch, server, faults_file, csv_file
):
    name = server.trained().name
    card = eigenwatch("train-classifier", name, faults_file, "--label", "fault").text
    assert f"Classifier 1 of {name} is live." in card
    assert re.search(r"fouling +100 +(9\d|100)\.\d%", card)

    today = csv_file(upset(("leak", 60)))
    assert re.search(r"─\n=leak\(\) +[56]\d ", eigenwatch("classify", name, today, "-o", "verdicts.csv").text)
    with (today.parent / "verdicts.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[30]["label"], rows[30]["known"]) == (60, "'=leak()", "1")
    assert rows[30]["timestamp"] == "2024-03-01T00:00:30Z"
    assert "diagnosis: =leak()" in eigenwatch("score", name, today).text


def test_training_takes_a_labelled_file_or_the_alarms(eigenwatch, server, faults_file):
    name = server.trained().name
    for arguments in ([], [faults_file], [faults_file, "--label", "fault", "--from-alarms"]):
        assert "either a FILE with --label" in eigenwatch("train-classifier", name, *arguments).error
    assert (
        "Label alarms of at least two faults" in eigenwatch("train-classifier", name, "--from-alarms").error
    )


def test_selected_sensors_are_listed_in_order(eigenwatch, faults_file):
    listing = eigenwatch("select-sensors", faults_file, "--label", "fault", "--count", 2).text
    assert re.findall(r"^(\d) +[A-Z]{2}-\d{3} ", listing, re.MULTILINE) == ["1", "2"]
    assert "PI-111" in listing
