"""Naming the fault, admitting to an unknown one, and blaming the right tag."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenwatch.domain.columns import select_columns
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.table import Floats
from eigenwatch.monitoring.evaluation.replay import replay
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch.tables import read_table
from eigenwatch_models.classifiers import CLASSIFIER_METHODS, Classifier, fit_classifier

from .cases import read_file
from .published import UNDETECTABLE
from .runner import Runner
from .section import Section, percent
from .service import train

FAULTS = tuple(str(fault) for fault in range(1, 22))
DETECTABLE = tuple(fault for fault in FAULTS if fault not in UNDETECTABLE)
ONSET = 160  # the first faulty row of a test file
BIAS = 4  # standard deviations of the training data
CAUSES = {"4": "xmv_10 or xmeas_9", "6": "xmeas_1 or xmv_3", "7": "xmv_4", "11": "xmv_10 or xmeas_9"}

Runs = dict[str, Rows]  # by fault


class Outcome(NamedTuple):
    """Shares of one test file's faulty rows."""

    wrong: float
    known: float


def measure(data: Path, runner: Runner) -> Section:
    parts = {"classification": _classification, "unknown faults": _unknown_faults, "blame": _blame}
    found = runner.run({title: partial(part, data) for title, part in parts.items()})
    return Section({title.capitalize(): rows for title, rows in found.items()})


def read_runs(data: Path, suffix: str) -> Runs:
    return {fault: read_file(data / f"tep/d{fault:0>2}{suffix}.csv") for fault in FAULTS}


def learn(runs: Runs, method: str = "auto") -> Classifier:
    labels = [fault for fault, run in runs.items() for _ in range(len(run))]
    values, tags = np.concatenate([run.values for run in runs.values()]), next(iter(runs.values())).tags
    return fit_classifier(values, tags, labels, method, breaks=np.zeros(len(labels), np.bool_))


def judge(classifier: Classifier, fault: str, run: Rows) -> Outcome:
    verdicts = classifier.classify(select_columns(run.values, run.tags, classifier.tags))
    named = np.array(classifier.classes)[verdicts.likeliest]
    return Outcome(float(np.mean(named[ONSET:] != fault)), float(verdicts.known[ONSET:].mean()))


def _classification(data: Path) -> list[Sequence[str]]:
    training, tests = read_runs(data, ""), read_runs(data, "_te")
    boiler = read_table((data / "boiler/labelled.csv").read_bytes(), "text/csv", label="Class")
    values, tags, labels = boiler.table.values, boiler.table.tags, boiler.labels
    tested, learnt = np.split(np.random.default_rng(0).permutation(len(labels)), [len(labels) * 3 // 10])
    learnt.sort()
    rows = []
    for method in CLASSIFIER_METHODS:
        classifier = learn(training, method)
        wrong = {fault: judge(classifier, fault, run).wrong for fault, run in tests.items()}
        shares = [np.mean([wrong[fault] for fault in faults]) for faults in (FAULTS, DETECTABLE)]
        classifier = fit_classifier(values[learnt], tags, labels[learnt], method)
        likeliest = classifier.classify(select_columns(values[tested], tags, classifier.tags)).likeliest
        shares.append(np.mean(np.array(classifier.classes)[likeliest] != labels[tested]))
        rows.append([method, *map(percent, shares)])
    return [("wrong %", "tep, 21 faults", "tep, 18 faults", "boiler"), *rows]


def _unknown_faults(data: Path) -> list[Sequence[str]]:
    training, tests = read_runs(data, ""), read_runs(data, "_te")
    unknown, known = {}, []
    for left_out in DETECTABLE:
        classifier = learn({fault: run for fault, run in training.items() if fault != left_out})
        unknown[left_out] = 1 - judge(classifier, left_out, tests[left_out]).known
        known += [judge(classifier, fault, tests[fault]).known for fault in classifier.classes]
    missed = ", ".join(fault for fault, share in unknown.items() if share < 0.5) or "none"
    rows = [
        ["rows of the fault left out that are unknown, %", percent(np.mean(list(unknown.values())))],
        ["rows of the trained faults that are known, %", percent(np.mean(known))],
        ["faults that mostly pass for known when left out", missed],
    ]
    return [("tep", "auto"), *rows]


def default_watch(data: Path) -> Watch:
    return train(data / "tep/d00.csv")


def top_tag(watch: Watch, run: Rows, values: Floats) -> str | None:
    """Of the first process alarm that is active at or after the onset."""
    for alarm in replay(watch, Rows(run.times, run.tags, values)).process_alarms:
        if alarm.cleared_at is None or alarm.cleared_at > run.times[ONSET]:
            return alarm.top_tag
    return None


def misplaced_biases(data: Path, watch: Watch) -> tuple[list[str], int]:
    """The tags whose bias is not blamed on them, and the number of tags tried."""
    normal, spread = read_file(data / "tep/d00_te.csv"), read_file(data / "tep/d00.csv").values.std(axis=0)
    misplaced = []
    for column, tag in enumerate(normal.tags):
        values = normal.values.copy()
        values[ONSET:, column] += BIAS * spread[column]
        if top_tag(watch, normal, values) != tag:
            misplaced.append(tag)
    return misplaced, len(normal.tags)


def _blame(data: Path) -> list[Sequence[str]]:
    watch, tests = default_watch(data), read_runs(data, "_te")
    misplaced, tags = misplaced_biases(data, watch)
    found = f"{tags - len(misplaced)} of {tags}" + (f"; not {', '.join(misplaced)}" if misplaced else "")
    rows = [[f"a {BIAS}σ bias on each tag in turn", "that tag", found]]
    for fault, cause in CAUSES.items():
        rows.append(
            [f"fault {fault}", cause, top_tag(watch, tests[fault], tests[fault].values) or "no alarm"]
        )
    return [(f"tep, method {watch.model.card['method']}", "at fault", "the alarm's top tag"), *rows]
