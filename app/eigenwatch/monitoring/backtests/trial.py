"""A backtest of one version: the live path from a fresh state, judged against the known failures."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec import structs

from eigenwatch.domain import clock
from eigenwatch.domain.columns import listed
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.rows import Rows
from eigenwatch.monitoring.evaluation.failures import Failures
from eigenwatch.monitoring.evaluation.figures import Evaluation, evaluate
from eigenwatch.monitoring.evaluation.operator import Operator
from eigenwatch.monitoring.evaluation.replay import replay
from eigenwatch.monitoring.ingest.delivery import (
    BULK_CELLS,
    Receipt,
    Samples,
    arrival_stamps,
    read_samples,
    warn_of,
)
from eigenwatch.monitoring.monitor import Monitor
from eigenwatch.monitoring.sources.stored import Stored
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.training.isolation import run_apart
from eigenwatch.tables import is_compressed
from eigenwatch_models.arrays import Progress


class Judged(NamedTuple):
    receipt: Receipt
    evaluation: Evaluation
    timed: bool  # False if the table had no times


@dataclass(frozen=True)
class Trial:
    """The terms on which a model is judged."""

    failures: Failures
    patience: int | None = None  # µs after which the operator accepts an alarm; None for no operator
    after: int | None = None  # only the rows after this time

    def judge(self, monitor: Monitor, samples: Samples, progress: Progress) -> Judged:
        table, warnings = samples
        timed = table.times is not None
        if not timed and (self.failures.spans or self.patience or self.after is not None):
            raise InvalidError(
                "The table has no times, so `failure`, `accept_after` and `train_until` cannot apply to it."
            )
        times = arrival_stamps(len(table)) if table.times is None else table.times
        rows = Rows(times, table.tags, table.values, table.delivered)
        if self.after is not None and not (rows := rows.take(times > self.after)):
            raise InvalidError(
                f"The rows end at {clock.rfc3339(times.max())}, so none are left to judge on. "
                "Give an earlier `train_until`."
            )
        operator = Operator(self.patience, self.failures) if self.patience else None
        held = monitor.state.by_exception
        played = replay(monitor.watch, rows, operator, timed=timed, held=held, progress=progress)
        evaluation = evaluate(played, self.failures)
        alarms = [structs.replace(alarm, monitor=monitor.name) for alarm in played.alarms]
        warnings = warnings + warn_of(played.outcome) + _unwatched(evaluation, rows)
        receipt = Receipt(
            monitor.name, played.watch, played.outcome.counts, played.outcome.answer, alarms, warnings
        )
        return Judged(receipt, evaluation, timed)


@dataclass(frozen=True)
class Backtest:
    monitor: Monitor  # with the version to try
    source: Upload | Stored
    trial: Trial

    def run(self) -> Judged:
        """In a process of its own, unless starting one would cost more than the work."""
        source = self.source
        is_small = (
            isinstance(source, Upload) and source.cells <= BULK_CELLS and not is_compressed(source.body)
        )
        run = self if is_small and not self.trial.patience else partial(run_apart, self)
        return run(lambda done, stage: None)

    def __call__(self, progress: Progress) -> Judged:
        return self.trial.judge(self.monitor, read_samples(self.monitor.watch, self.source), progress)


def _unwatched(evaluation: Evaluation, rows: Rows) -> list[str]:
    starts = [clock.rfc3339(failure.start) for failure in evaluation.failures if not failure.rows]
    if not starts:
        return []
    first, last = map(clock.rfc3339, (rows.times.min(), rows.times.max()))
    return [
        f"No row was watched during these failures, so they count as neither caught nor missed: "
        f"{listed(starts)}. The rows run from {first} to {last}. Check the dates and their time zone."
    ]
