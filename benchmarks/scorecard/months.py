"""Months in service: long records of real plants, with an operator who accepts what lasts, and without."""

import json
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain import clock, lifecycle
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.errors import ConflictError
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.scored import concatenate
from eigenwatch.monitoring.stream.acceptance import accept
from eigenwatch.monitoring.stream.advance import advance
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.watch.profile import usual_step
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Options

from .cases import read_file
from .runner import Runner
from .section import Section, percent
from .service import alarms_after, train, watch_of
from .timeline import Figures, Span, Timeline

HEADER = ("record", "caught", "caught %", "false alarms a week", "in alarm %", "acceptances", "drift alarms")
NAMED_METHODS = {"waterworks": ("pca", "sfa", "ica")}
BATCH = 1200  # rows


class Record(NamedTuple):
    training: Rows
    stream: Rows
    timeline: Timeline
    patience: int  # rows

    def span(self, alarm: Alarm) -> Span:
        ends = [alarm.raised_at, clock.END if alarm.cleared_at is None else alarm.cleared_at]
        raised, cleared = np.searchsorted(self.stream.times, ends).tolist()
        return raised, cleared


class Service(NamedTuple):
    """How a record went."""

    figures: Figures
    acceptances: int
    drift_alarms: int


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
    events = [(start - first, stop - first) for start, stop, *_ in listed.get("events", []) + seeded]
    stream = rows.take(slice(first, listed["stop"]))
    timeline = Timeline(len(stream), events, usual_step(stream.times) / clock.SECOND)
    return Record(rows.take(slice(first)), stream, timeline, listed["patience"])


def run(data: Path, name: str, method: str, operator: str) -> Service:
    record = read_record(data, name)
    return serve(train(record.training, Options(method)), record, is_attended=operator == "attended")


def serve(watch: Watch, record: Record, *, is_attended: bool) -> Service:
    """How a stream is cut makes no difference, so batches are long, and cut back where the operator acts."""

    def due(alarm: Alarm) -> int:
        if not is_attended or alarm.kind != "process":
            return never
        return record.timeline.accepted_after(record.span(alarm), record.patience, seen) or never

    total, never = len(record.stream), len(record.stream) + 1
    state, stored, active, ended = StreamState(), [], [], []
    seen = acceptances = 0
    while seen < total:
        stop, sooner = never, min(seen + BATCH, total, *map(due, active))
        while sooner < stop:
            stop = sooner
            outcome = advance(watch, state, record.stream.take(slice(seen, stop)), final=stop == total)
            alarms = alarms_after(watch, outcome.findings, active)
            sooner = min(map(due, alarms), default=never)
        state = outcome.state
        stored.append(outcome.live)
        if sooner == stop:
            with suppress(ConflictError):  # the alarm is about to clear
                model, state = accept(watch, state, "process", concatenate(stored))
                watch = watch_of(model.to_bytes())
                alarms = [_accepted(alarm, state.newest) for alarm in alarms]
                acceptances += 1
        ended += [alarm for alarm in alarms if alarm.state != "active"]
        active, seen = [alarm for alarm in alarms if alarm.state == "active"], stop
    spans = [record.span(alarm) for alarm in ended + active if alarm.kind == "process"]
    drifts = sum(alarm.kind == "drift" for alarm in ended + active)
    return Service(record.timeline.figures(spans), acceptances, drifts)


def _accepted(alarm: Alarm, now: int) -> Alarm:
    """One acceptance ends every process alarm that stands."""
    if (alarm.kind, alarm.state) != ("process", "active"):
        return alarm
    return lifecycle.accept(lifecycle.Change(alarm), now, {}).alarm


def _row(label: str, service: Service) -> list[str]:
    events, caught, false_alarms, in_alarm = service.figures
    shares = [percent(caught / events), f"{false_alarms:.2f}", percent(in_alarm)]
    return [label, f"{caught} of {events}", *shares, str(service.acceptances), str(service.drift_alarms)]
