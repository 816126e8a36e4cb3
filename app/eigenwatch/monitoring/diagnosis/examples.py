"""Where labelled rows come from: an upload, or the alarms that operators have labelled."""

from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eigenwatch.domain import scored
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.columns import Names, listed, select_columns, without_excluded
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.scored import Scored
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Flags, Floats, Indices, Times
from eigenwatch.monitoring.history import retrieval
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.watch.gaps import follows_gap
from eigenwatch.monitoring.watch.profile import usual_step
from eigenwatch.storage import alarms
from eigenwatch.storage.alarms import AlarmFilter
from eigenwatch.storage.database import Connection, Database
from eigenwatch.tables import Dialect

MOST_ALARMS = 500  # the newest
ROWS_PER_ALARM = 1_000  # the first: that is when a diagnosis is wanted


class Examples(NamedTuple):
    """n labelled rows, in time order where they have times."""

    tags: Names
    values: Floats
    labels: list[str]
    after_gap: Flags | None
    step: int | None
    dialect: Dialect
    ignored: dict[str, str]
    warnings: list[str]

    def without(self, exclude: Names) -> "Examples":
        used = without_excluded(self.tags, exclude, self.ignored)
        ignored = self.ignored | dict.fromkeys(exclude, "excluded")
        return self._replace(tags=used, values=select_columns(self.values, self.tags, used), ignored=ignored)


def in_time_order(times: Times, step: int | None = None) -> tuple[Indices, Flags]:
    """The order in which to take the rows, and which of them then follow a gap.

    Times that repeat belong to separate recordings laid end to end, which sorting would shuffle together.
    """
    order = np.argsort(times, kind="stable")
    if not np.diff(times[order]).all():
        order = np.arange(len(times))
    steps = np.diff(times[order], prepend=times[order[0]])
    return order, (steps < 0) | follows_gap(steps, step or usual_step(times[order]))


@dataclass(frozen=True)
class LabelledUpload:
    upload: Upload
    label: str

    def read(self, dialect: Dialect, known_tags: Names) -> Examples:
        parsed = self.upload.read(dialect, known_tags=known_tags, label=self.label)
        table, order, after_gap, step = parsed.table, np.arange(len(parsed.table)), None, None
        assert parsed.labels is not None
        if table.times is not None:
            order, after_gap = in_time_order(table.times)
            step = usual_step(table.times[order])
        labels = parsed.labels[order].tolist()
        return Examples(
            table.tags,
            table.values[order],
            labels,
            after_gap,
            step,
            parsed.dialect,
            parsed.ignored,
            parsed.warnings,
        )


@dataclass(frozen=True)
class LabelledAlarms:
    """Reads on a connection of its own, and so also in another process."""

    database_url: str = field(repr=False)
    monitor: str

    def read(self, dialect: Dialect, known_tags: Names) -> Examples:
        wanted = AlarmFilter(monitor=self.monitor, kind="process", labelled=True)
        with closing(Database(self.database_url)) as database, database.read() as db:
            episodes = [
                (alarm, _rows_of(db, alarm)) for alarm in alarms.page(db, wanted, None, MOST_ALARMS)[::-1]
            ]
        labels = [str(alarm.label) for alarm, rows in episodes for _ in range(len(rows))]
        if len(faults := sorted(set(labels))) < 2:
            found = f"only one fault, '{faults[0]}'" if faults else "no fault"
            raise InvalidError(
                f"The monitor's labelled process alarms with stored samples name {found}. "
                "Label alarms of at least two faults first."
            )
        rows = scored.concatenate([own for _, own in episodes if len(own)])
        first = np.concatenate([np.arange(len(own)) == 0 for _, own in episodes])
        lost = [str(alarm.id) for alarm, own in episodes if not len(own)]
        warnings = (
            [f"Alarms whose samples are no longer stored are left out: {listed(lost)}."] if lost else []
        )
        after_gap = first | rows.has(scored.AFTER_GAP)
        return Examples(
            rows.tags, rows.values, labels, after_gap, usual_step(rows.times), dialect, {}, warnings
        )


def _rows_of(db: Connection, alarm: Alarm) -> Scored:
    """From its first exceeding row to its last; the calm rows of the off-delay are no part of the fault."""
    span = Span(alarm.started_at) if alarm.cleared_at is None else Span(alarm.started_at, alarm.cleared_at)
    rows, _ = retrieval.page(db, alarm.monitor_id, span, ROWS_PER_ALARM, "values")
    raising = (rows.times == alarm.raised_at) & rows.has(scored.IN_ALARM)
    rows = rows.of_run(int(rows.run_numbers[raising].max()) if raising.any() else None)
    rows = rows.take((np.diff(rows.times, prepend=-1) != 0) & ~rows.has(scored.SUPPRESSED))
    return rows.take(slice(np.flatnonzero(rows.has(scored.EXCEEDED)).max(initial=-1) + 1))
