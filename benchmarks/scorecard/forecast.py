"""Whether the card's forecast holds on later rows: the false alarms, and the smallest biases that alarm."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from eigenwatch.demo.plant import TAGS, Reactor
from eigenwatch.domain import clock
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.evaluation.failures import Failures
from eigenwatch.monitoring.evaluation.figures import Evaluation, Verdict, evaluate
from eigenwatch.monitoring.evaluation.operator import Operator
from eigenwatch.monitoring.evaluation.replay import replay
from eigenwatch.monitoring.training.forecasting.forward import unexplained
from eigenwatch.monitoring.watch.forecast import FalseAlarms
from eigenwatch.monitoring.watch.profile import usual_step
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Options

from .cases import read_file, read_set, rows_of
from .months import AFTERMATH
from .runner import Runner
from .section import Section
from .service import model_file, watch_of
from .simulated import DAY, SEEDS, START, reactor_history

QUARTER, YEAR, NINE_DAYS = 1900, 7411, 13_686  # rows
# The record that months.json lists, the first row of each training, its rows, and the later rows.
WINDOWS = {
    "waterworks": ("waterworks", range(0, 80_001, 20_000), NINE_DAYS, 30_000),
    "turbine_quarters_early": ("gas_turbine_year", range(0, 7 * QUARTER, QUARTER), QUARTER, 5000),
    "turbine_quarters_late": ("gas_turbine_year", range(9 * QUARTER, 16 * QUARTER, QUARTER), QUARTER, 5000),
    "turbine_years": ("gas_turbine_year", range(0, 4 * YEAR, YEAR), YEAR, YEAR),
}
SETS = (*WINDOWS, "batadal", "reactor", "tep", "tep_modes", "petrobras", "pronto", "skab")
VARIANTS = {
    "batadal": {name: Options(name) for name in ("pca", "sfa", "cva", "fa")},
    "tep": {name: Options(name) for name in ("ica", "kpca")} | {"theory": Options("pca", limits="theory")},
    "turbine_years": {
        "context": Options(context=("AT", "AP", "AH")),
        "quadratic": Options("sfa", expansion="quadratic"),
    },
}
PATIENCE = 24  # rows, where months.json has none and they are hours; otherwise ten times as many
REACTOR_DAYS = 7
BIASES = 150  # moments to try, for each set
BIAS_ROWS, RUN_UP = 60, 400
STRIDE = 13  # rows between moments, so that they fall anywhere in the baseline's blocks


class Later(NamedTuple):
    rows: Rows
    events: list[tuple[int, int]]  # half-open rows
    patience: int  # rows


class Case(NamedTuple):
    training: Rows
    later: list[Later]


class Checked(NamedTuple):
    forecast: FalseAlarms
    alarms: int
    rate: float  # a week
    in_time: list[bool]  # of each bias of the stated size, within the stated samples
    whole: list[bool]  # and while it lasted
    half: list[bool]


def measure(data: Path, runner: Runner) -> Section:
    jobs = {f"{name}, auto": partial(check_set, data, name, Options()) for name in SETS}
    for name, variants in VARIANTS.items():
        jobs |= {f"{name}, {label}": partial(check_set, data, name, own) for label, own in variants.items()}
    results = runner.run(jobs).items()
    rates = ("set", "expected", "low", "high", "later", "later alarms", "in range", "under", "over")
    biases = ("set", "biases", "alarm in the stated time %", "alarm %", "half the size %")
    return Section(
        {
            "False alarms a week": [rates, *([label, *_rate_row(found)] for label, found in results)],
            "The smallest biases": [
                biases,
                *([label, *_bias_row(found)] for label, found in results if any(own.whole for own in found)),
            ],
        }
    )


def check_set(data: Path, name: str, options: Options) -> list[Checked]:
    cases = list(_cases(data, name))
    return [check(case, options, math.ceil(BIASES / len(cases))) for case in cases]


def check(case: Case, options: Options, biases: int) -> Checked:
    watch = watch_of(model_file(case.training, options, forecasts=True))
    watch, forecast = replace(watch, model=unexplained(watch.model)), watch.profile.forecast
    served = [_serve(watch, later) for later in case.later]
    alarms, weeks = sum(own.false_alarms for own in served), sum(own.quiet_days for own in served) / 7
    tried = list(_biased(watch, case.later, biases))
    stated = forecast.within * watch.profile.period
    return Checked(
        forecast.false_alarms,
        alarms,
        alarms / weeks,
        [whole.caught and whole.delay < stated for whole, _ in tried],
        [whole.caught for whole, _ in tried],
        [half.caught for _, half in tried],
    )


def _serve(watch: Watch, later: Later) -> Evaluation:
    step = usual_step(later.rows.times)
    events = _failures(later.rows, later.events, step)
    return evaluate(replay(watch, later.rows, Operator(later.patience * step, events)), events)


def _biased(watch: Watch, records: list[Later], count: int) -> Iterator[tuple[Verdict, Verdict]]:
    """Each tag in turn reads high or low from a random moment: by the stated size, and by half of it.

    A moment is not counted if an alarm already stands.
    """
    sizes = [(tag, size) for tag, size in watch.profile.forecast.smallest_biases.items() if size]
    moments = [(later.rows, start) for later in records for start in _starts(later)]
    random = np.random.default_rng(0)
    for turn in range(count if sizes and moments else 0):
        (record, start), (tag, size) = moments[random.integers(len(moments))], sizes[turn % len(sizes)]
        size *= random.choice([-1, 1])
        whole = _verdict(watch, record, start, tag, size)
        if whole.rows and whole.standing_since is None:
            yield whole, _verdict(watch, record, start, tag, size / 2)


def _verdict(watch: Watch, record: Rows, start: int, tag: str, size: float) -> Verdict:
    rows = record.take(np.arange(max(start - RUN_UP, 0), start + BIAS_ROWS))
    rows.values[-BIAS_ROWS:, rows.tags.index(tag)] += size
    bias = Failures((Span(rows.times[-BIAS_ROWS], rows.times[-1]),))
    return evaluate(replay(watch, rows), bias).failures[0]


def _starts(later: Later) -> list[int]:
    """Where a bias can begin, clear of the record's own events."""
    return [
        start
        for start in range(AFTERMATH, len(later.rows) - BIAS_ROWS + 1, STRIDE)
        if not any(first - BIAS_ROWS < start < stop + AFTERMATH for first, stop in later.events)
    ]


def _failures(rows: Rows, events: list[tuple[int, int]], step: int) -> Failures:
    spans = (Span(rows.times[start], rows.times[min(stop, len(rows)) - 1]) for start, stop in events)
    return Failures(tuple(spans), recovery=AFTERMATH * step)


def _cases(data: Path, name: str) -> Iterator[Case]:
    if name in WINDOWS:
        yield from _windows(data, *WINDOWS[name])
    elif name == "reactor":
        values = Reactor(100).run(REACTOR_DAYS * DAY)
        week = Later(
            Rows(START + clock.SECOND * np.arange(len(values)), tuple(TAGS), values), [], 10 * PATIENCE
        )
        yield from (Case(reactor_history(seed), [week]) for seed in SEEDS)
    else:
        patience = PATIENCE if name == "batadal" else 10 * PATIENCE
        for training, runs in read_set(data, name):
            normal = [run for run in runs if not run.faults] if name.startswith("tep") else runs
            yield Case(rows_of(training), [Later(*run.pieces, run.faults, patience) for run in normal])


def _windows(data: Path, record: str, firsts: range, trained: int, served: int) -> Iterator[Case]:
    """The record's marked events are left out of training."""
    listed = json.loads((data / "months.json").read_text())[record]
    rows, events = read_file(data / listed["file"]), listed.get("events", [])
    quiet = _failures(rows, events, usual_step(rows.times)).quiet(rows.times)
    for first in firsts:
        cut = first + trained
        later = rows.take(slice(cut, cut + served))
        own = [(max(a - cut, 0), b - cut) for a, b in events if b > cut and a < cut + len(later)]
        yield Case(
            rows.take(first + np.flatnonzero(quiet[first:cut])), [Later(later, own, listed["patience"])]
        )


def _rate_row(found: list[Checked]) -> list[str]:
    """The rates are medians over the trainings; that of `expected`, over those that give one."""
    expected = [own.forecast.expected for own in found if own.forecast.expected]
    rates = zip(*((own.forecast.low, own.forecast.high, own.rate) for own in found), strict=True)
    under = sum(own.rate < own.forecast.low for own in found)
    over = sum(own.rate > own.forecast.high for own in found)
    return [
        *(f"{float(f'{median(own):.2g}'):,g}" if own else "none" for own in (expected, *rates)),
        str(sum(own.alarms for own in found)),
        *(f"{len(found) - under - over} of {len(found)}", str(under), str(over)),
    ]


def _bias_row(found: list[Checked]) -> list[str]:
    in_time, whole, half = (np.concatenate(own) for own in list(zip(*found, strict=True))[-3:])
    return [str(len(whole)), *(f"{100 * own.mean():.0f}" for own in (in_time, whole, half))]
