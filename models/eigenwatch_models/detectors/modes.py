"""A detector for each way of running. A row is abnormal if all of them say so."""

from dataclasses import dataclass
from functools import cached_property
from threading import get_ident
from typing import Any

import numpy as np

from .. import constants
from ..arrays import Flags, Floats, Indices
from ..compiling import NO_FLAGS, as_flags
from ..diagnosis.contributions import Explanation, blame
from ..diagnosis.search import Batch
from ..kernel.following import mean_offset
from ..kernel.gaps import NoGapsError, NoStartsError
from ..kernel.layout import (
    HEAD_CELLS,
    Level,
    Plan,
    Results,
    Rules,
    Sizes,
    Tables,
    Work,
    view_level,
    workspace,
)
from ..kernel.loop import Progress, score_few, score_many
from .plan import Mode, gaps_of, plan_of, starts_of
from .scores import Scores, scores_of

NO_TABLES, NO_OFFSETS = Tables(np.empty(0), np.empty(0)), np.empty((0, 0))
LONG_WORK = 2_000_000  # multiplications, which take about 0.1 ms


def rules_of(half_life: float | None, stacks: bool) -> Rules:
    return Rules(
        half_life or 0.0,
        stacks,
        constants.BLOCK,
        constants.OFF,
        constants.SETTLING,
        constants.SETTLED_HALF_LIFE,
        constants.SLACK,
        constants.RELAXING,
        constants.LEAST_SEVERITY,
        constants.AWAY,
        constants.SHARE_OF_TAGS,
    )


@dataclass(frozen=True, eq=False)
class ModesDetector:
    """Each row's statistics are its mode's, scaled so that the first mode's limits stand for all."""

    modes: tuple[Mode, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return ModesDetector, (self.modes,)  # the plan holds for this process only

    @cached_property
    def limits(self) -> Floats:
        return self.modes[0].detector.limits

    @cached_property
    def centres(self) -> Floats:
        """(M, m)"""
        return np.array([mode.centre for mode in self.modes])

    @cached_property
    def sizes(self) -> Sizes:
        plan, regression = self._plan, self.modes[0].detector.regression
        outputs = 0 if regression is None else regression.shape[1]
        depth, widest = (
            plan.modes["lags"].max() + 1,
            max(plan.products["width"].max(), plan.modes["axes"].max()),
        )
        return Sizes(
            len(self.modes), plan.scalers.shape[2], len(self.limits), outputs, int(depth), int(widest)
        )

    @cached_property
    def level_size(self) -> int:
        memory = sum(mode.detector.memory_size for mode in self.modes)
        return HEAD_CELLS + 4 * len(self.modes[0].shift) + len(self.limits) + memory

    def level_at(self, offset: Floats, slack: Floats | float, mode: int) -> Floats:
        """The cells of a level that has seen no row."""
        level = self.view(cells := np.zeros(self.level_size))
        level.head["mode"] = level.head["home"] = mode
        level.start[:] = level.end[:] = level.began[:] = offset
        level.slack[:] = slack
        for number in range(len(self.modes)):
            self.past(level, number)[:] = np.nan
        return cells

    def view(self, cells: Floats) -> Level:
        return view_level(cells, len(self.modes[0].shift), len(self.limits))

    def past(self, level: Level, number: int) -> Floats:
        """(lags, m): a mode's last scaled samples, newest first."""
        at, lags = self._plan.modes[number]["memory_at"], self.modes[number].detector.lags
        return level.memory[at : at + lags * len(level.end)].reshape(lags, len(level.end))

    def score(self, values: Floats, breaks: Flags | None = None) -> Scores[None]:
        """Rows by themselves, (n, m): from a fresh start, and with no baseline."""
        rows, flags = np.ascontiguousarray(values, float), as_flags(breaks)
        results, rules = Results.blank(1, len(rows), self.sizes, False), rules_of(None, False)
        self.run(rules, Progress(), self._unmoved, rows, flags, NO_FLAGS, results, 0, len(rows))
        return scores_of(results, None, follows=False)

    def run(
        self,
        rules: Rules,
        progress: Progress,
        levels: Floats,
        rows: Floats,
        breaks: Flags,
        idle: Flags,
        results: Results,
        first: int,
        last: int,
    ) -> tuple[Floats, Progress]:
        """`score_rows`, which fills in the `results`; returns the next levels and progress."""
        plan, moved, work = self._plan, levels.copy(), self._work()
        loop = score_many if (last - first) * len(plan.weights) > LONG_WORK else score_few
        try:
            after = loop.run(
                plan, self._tables, rules, progress, moved, rows, breaks, idle, work, results, first, last
            )
        except NoStartsError:
            vars(self)["_tables"] = self._tables._replace(starts=starts_of(self.modes))
        except NoGapsError:
            self._make_gaps()
        else:
            return moved, Progress(*after)
        return self.run(rules, progress, levels, rows, breaks, idle, results, first, last)

    def mean_offset(self, rows: Floats, mode: int, near: Floats) -> Floats:
        """(m,) of the rows from a mode. Missing cells are estimated as departures from `near`."""
        offset, rows = np.empty(len(near)), np.ascontiguousarray(rows)
        try:
            mean_offset.run(self._plan, self._tables, mode, rows, near, self._work(), offset)
        except NoGapsError:
            self._make_gaps()
            return self.mean_offset(rows, mode, near)
        return offset

    def explain(
        self,
        values: Floats,
        offsets: Floats | None,
        level: Level,
        breaks: Flags,
        rows: Indices,
        modes: Indices,
    ) -> Explanation:
        """Each of the `rows` by its mode, as departures from the `offsets`, (n, m); `modes` is (n,)."""
        found = Explanation(*np.zeros((2, len(rows), values.shape[1])))
        numbers = modes.take(rows)
        for number in set(numbers.tolist()):
            statistics, scaler = self.modes[number].detector.statistics, self._plan.scalers[number]
            batch = Batch(
                values, NO_OFFSETS if offsets is None else offsets, breaks, self.past(level, number).ravel()
            )
            own = (numbers == number).nonzero()[0]
            blame(
                statistics.gaussian.precision,
                statistics.key,
                scaler,
                self._plan.fewest,
                batch,
                rows,
                own,
                found,
            )
        return found

    def _work(self) -> Work:
        return workspace(get_ident(), constants.BLOCK, self.sizes)

    def _make_gaps(self) -> None:
        gaps = gaps_of(self.modes)
        vars(self)["_tables"] = self._tables._replace(gaps=gaps)

    @cached_property
    def _tables(self) -> Tables:
        return NO_TABLES

    @cached_property
    def _plan(self) -> Plan:
        return plan_of(self.modes)

    @cached_property
    def _unmoved(self) -> Floats:
        """The levels of a fresh stream without a baseline."""
        return self.level_at(np.zeros(self.sizes.tags), 1.0, 0)[None]
