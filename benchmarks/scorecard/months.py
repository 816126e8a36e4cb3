"""Months in service: long records of real plants, with an operator who accepts what lasts, and without."""

import json
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from eigenwatch.domain.rows import Rows
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.evaluation.failures import Failures
from eigenwatch.monitoring.evaluation.figures import Evaluation, evaluate
from eigenwatch.monitoring.evaluation.operator import Operator
from eigenwatch.monitoring.evaluation.replay import replay
from eigenwatch.monitoring.watch.profile import usual_step
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Options

from .cases import read_file
from .runner import Runner
from .section import Section, percent
from .service import train

HEADER = ("record", "caught", "caught %", "false alarms a week", "in alarm %", "acceptances", "drift alarms")
NAMED_METHODS = {"waterworks": ("pca", "sfa", "ica")}
GRACE = 10  # rows after an event's last in which an alarm still catches it
AFTERMATH = 60  # rows after an event that are not yet quiet


class Record(NamedTuple):
    training: Rows
    stream: Rows
    events: Failures
    patience: int  # µs


class Service(NamedTuple):
    """How a record went."""

    figures: Evaluation
    drift_alarms: int  # during events too


def measure(data: Path, runner: Runner) -> Section:
    names = record_names(data)
    rows = [(name, "auto", operator) for operator in ("attended", "alone") for name in names]
    rows += [(name, method, "attended") for name in names for method in NAMED_METHODS.get(name, ())]
    results = runner.run({", ".join(row): partial(run, data, *row) for row in rows})
    return Section({"": [HEADER, *(_row(*entry) for entry in results.items())]})


def record_names(data: Path) -> list[str]:
    return list(json.loads((data / "months.json").read_text()))


@cache
def read_record(data: Path, name: str) -> Record:
    listed = json.loads((data / "months.json").read_text())[name]
    rows, first = read_file(data / listed["file"]), listed["train"]
    rows, seeded = replace(rows, values=rows.values.copy()), listed.get("seeded", [])
    for start, stop, tag, offset in seeded:
        rows.values[start:stop, rows.tags.index(tag)] += offset
    times, step = rows.times, usual_step(rows.times)
    spans = (
        Span(times[start], times[stop - 1] + GRACE * step)
        for start, stop, *_ in listed.get("events", []) + seeded
    )
    events = Failures(tuple(spans), recovery=(AFTERMATH - GRACE) * step)
    return Record(
        rows.take(slice(first)), rows.take(slice(first, listed["stop"])), events, listed["patience"] * step
    )


def run(data: Path, name: str, method: str, operator: str) -> Service:
    record = read_record(data, name)
    return serve(train(record.training, Options(method)), record, is_attended=operator == "attended")


def serve(watch: Watch, record: Record, *, is_attended: bool) -> Service:
    played = replay(watch, record.stream, Operator(record.patience, record.events) if is_attended else None)
    return Service(evaluate(played, record.events), sum(alarm.kind == "drift" for alarm in played.alarms))


def _row(label: str, service: Service) -> list[str]:
    figures, drift_alarms = service
    caught, events = figures.caught, len(figures.failures)
    shares = [percent(caught / events), f"{figures.alarms_per_week:.2f}", percent(figures.share_in_alarm)]
    return [label, f"{caught} of {events}", *shares, str(figures.acceptances), str(drift_alarms)]
