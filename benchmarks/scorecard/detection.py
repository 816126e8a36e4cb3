"""Every method on every set, beside another library and the literature."""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from eigenwatch_models import Explanation, Model
from eigenwatch_models.arrays import Floats, Indices

from .cases import Case, read_set, set_names
from .chart import draw
from .detectors import Learner, own_methods, process_improve_pca
from .published import Published, published
from .runner import Runner
from .section import Section, Tables
from .tally import Tally

HEADER = ("method", "false alarms %", "detection %", "F1", "faults caught", "delay", "false episodes")
RIVAL = "process-improve PCA"


def measure(data: Path, runner: Runner) -> Section:
    learners = own_methods() | {RIVAL: process_improve_pca}
    jobs = {
        (name, method): partial(_tally_set, learn, data, name)
        for name in set_names(data)
        for method, learn in learners.items()
    }
    tables: Tables = {}
    for (name, method), counts in runner.run(jobs).items():
        tables.setdefault(name, [HEADER]).append(_row(method, counts))
    for name, results in published(data).items():
        if name in tables:
            tables[name] += [_row(*entry) for entry in results.items() if runner.wants((name, entry[0]))]
    return Section(tables, partial(draw, list(learners)))


def tally(learn: Learner, cases: list[Case]) -> Tally:
    counts = Tally()
    for case in cases:
        judge = learn(case.training)
        for run in case.runs:
            counts.add(run, judge(run.pieces))
    return counts


def _tally_set(learn: Learner, data: Path, name: str) -> Tally:
    # No figure here depends on the culprits, which the nonlinear methods are very slow to find.
    with patch.object(Model, "explain", _blame_all_alike):
        return tally(learn, read_set(data, name))


def _blame_all_alike(
    model: Model, values: Floats, state: object, breaks: object, rows: Indices, reference: object
) -> Explanation:
    return Explanation(np.full((len(rows), len(model.tags)), 1 / len(model.tags)), values[rows])


def _row(method: str, result: Tally | Published) -> list[str]:
    rates = [_shown(result.false_alarms, ".1%"), _shown(result.detection, ".1%"), _shown(result.f1, ".2f")]
    if isinstance(result, Published):
        return [method, *rates, "", "", ""]
    caught = f"{len(result.delays)} of {result.faults}"
    return [method, *rates, caught, _shown(result.delay, "g"), str(result.false_episodes)]


def _shown(figure: float | None, style: str) -> str:
    return "" if figure is None else format(figure, style).removesuffix("%")
