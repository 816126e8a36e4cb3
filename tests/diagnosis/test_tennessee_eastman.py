"""The promises on public data. The scorecard leaves out each fault in turn; here half go out at once."""

from statistics import mean

import pytest

from benchmarks.scorecard import diagnosis
from benchmarks.scorecard.diagnosis import DETECTABLE, FAULTS, judge, learn, read_runs
from eigenwatch.domain.columns import select_columns
from eigenwatch.tables import read_table
from eigenwatch_models.classifiers import fit_classifier


@pytest.mark.slow
def test_the_21_faults_are_told_apart_and_known(plant_data):
    classifier = learn(read_runs(plant_data, ""))
    outcomes = {fault: judge(classifier, fault, run) for fault, run in read_runs(plant_data, "_te").items()}
    assert mean(outcomes[fault].wrong for fault in FAULTS) <= 0.10
    assert mean(outcomes[fault].wrong for fault in DETECTABLE) <= 0.05
    assert mean(outcome.known for outcome in outcomes.values()) >= 0.90


@pytest.mark.slow
def test_faults_that_were_left_out_are_mostly_unknown(plant_data):
    training, tests = read_runs(plant_data, ""), read_runs(plant_data, "_te")
    classifier = learn({fault: training[fault] for fault in DETECTABLE[::2]})
    assert mean(judge(classifier, fault, tests[fault]).known for fault in DETECTABLE[1::2]) < 0.5


def test_a_bias_is_blamed_on_its_own_tag(plant_data):
    misplaced, tags = diagnosis.misplaced_biases(plant_data, diagnosis.default_watch(plant_data))
    assert len(misplaced) <= 0.05 * tags, misplaced


@pytest.mark.slow
def test_the_kernel_beats_the_linear_discriminant_on_the_boiler(plant_data):
    boiler = read_table((plant_data / "boiler/labelled.csv").read_bytes(), "text/csv", label="Class")
    tags, values, labels = boiler.table.tags, boiler.table.values, boiler.labels

    def wrong(method):
        classifier = fit_classifier(values[::7], tags, labels[::7], method)
        likeliest = classifier.classify(select_columns(values[3::7], tags, classifier.tags)).likeliest
        return mean(
            classifier.classes[code] != label for code, label in zip(likeliest, labels[3::7], strict=True)
        )

    assert wrong("kernel_fda") < wrong("fda") - 0.1
