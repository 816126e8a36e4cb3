"""From a table as it was read to the rows that stand for normal operation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.columns import listed
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.rows import Rows, merge
from eigenwatch.domain.span import Span, within
from eigenwatch.domain.table import Flags, Table, Times
from eigenwatch.monitoring.watch.gaps import follows_gap
from eigenwatch.monitoring.watch.grid import Grid, Held, is_unaligned, learn_grid
from eigenwatch.monitoring.watch.profile import usual_step
from eigenwatch.monitoring.watch.running import RunRule


@dataclass(frozen=True)
class RowFilter:
    """Which rows to learn from."""

    period: float | None = None  # seconds; align on a grid of this step
    include: tuple[Span, ...] = ()  # all of the time, if there are none
    omit: tuple[Span, ...] = ()
    run_condition: str | None = None
    settling_time: float | None = None

    def covers(self, times: Times) -> Flags:
        """Which of these ascending times are included and not omitted."""
        return within(times, self.include or (Span(),)) & ~within(times, self.omit)


class TrainingRows(NamedTuple):
    rows: Rows  # ascending; without times in the table, a second apart from 0
    timed: bool
    after_gap: Flags
    step: int | None
    grid: Grid | None
    notes: list[str]
    row_filter: RowFilter
    omitted: tuple[int, ...] = ()  # how many rows lay in each of its `omit`

    def name_row(self, row: int) -> str:
        """Its time, or else its number in the table as that was given."""
        at = int(self.rows.times[row])
        return clock.rfc3339(at) if self.timed else str(at // clock.SECOND + 1)


def prepare(table: Table, row_filter: RowFilter) -> TrainingRows:
    if table.times is None:
        if row_filter.period or row_filter.include or row_filter.omit:
            raise InvalidError("The table has no times, so `period` and time ranges cannot apply to it.")
        rows, grid = Rows(np.arange(len(table)) * clock.SECOND, table.tags, table.values), None
    else:
        rows, grid = _in_order(
            Rows(table.times, table.tags, table.values, table.delivered), row_filter.period
        )
    step = grid.step if grid else usual_step(rows.times)
    after_gap = follows_gap(np.diff(rows.times, prepend=rows.times[0]), step)

    omitted = tuple(
        int(rows.times.searchsorted(end, "right") - rows.times.searchsorted(start))
        for start, end in row_filter.omit
    )
    kept, notes = _selected(rows, row_filter, step)
    if not kept.all():
        after_gap |= np.append(False, ~kept[:-1])
        rows, after_gap = rows.take(kept), after_gap[kept]
    if grid and not row_filter.period:
        notes.append(
            f"The tags are logged at different moments, so they are aligned on a grid of "
            f"{grid.step / clock.SECOND:g} s. Set `period` for another."
        )
    timed = table.times is not None
    return TrainingRows(rows, timed, after_gap, step if timed else None, grid, notes, row_filter, omitted)


def _in_order(rows: Rows, period: float | None) -> tuple[Rows, Grid | None]:
    if not rows.ascending():
        rows = rows.take(np.argsort(rows.times, kind="stable"))
        merged, _, conflicts = merge(rows) if rows.delivered is not None else (rows, None, np.empty(0))
        if not conflicts.any():  # rows that contradict each other are separate samples within one clock tick
            rows = merged
    if period is None and (rows.delivered is None or not is_unaligned(merge(rows)[0])):
        return rows, None
    grid = learn_grid(merge(rows)[0], None if period is None else round(period * clock.SECOND))
    return (grid.hold(grid.snap(rows), clock.BEGINNING, Held())[0] if grid else rows), grid


def _selected(rows: Rows, row_filter: RowFilter, step: int | None) -> tuple[Flags, list[str]]:
    kept = row_filter.covers(rows.times)
    notes = []
    if rule := RunRule.of(row_filter.run_condition, row_filter.settling_time, step):
        if rule.running.tag not in rows.tags:
            raise InvalidError(
                f"`run_condition` names {rule.running.tag}, but the table's tags are {listed(rows.tags)}."
            )
        readings = rows.values[:, rows.tags.index(rule.running.tag)]
        idle = rule.idle(readings, np.diff(rows.times, prepend=rows.times[0]), None)[0] & kept
        if idle.any():
            notes.append(f"{idle.sum()} rows are left out, since the unit was down or settling.")
        kept &= ~idle
    if not kept.any():
        raise InvalidError("No rows are left to train on. Check the time ranges and `run_condition`.")
    return kept, notes
