"""Scores a stream: each row against each mode at each level, and a verdict on each block of rows.

Within a block the levels' offsets are known beforehand, so its rows share their matrix products.
"""

from typing import NamedTuple

from ..compiling import FlagVector, Matrix, compiled, entry
from ..errors import ModelError
from .choosing import choose, severity
from .following import NONE, judge, move
from .gaps import count_missing
from .layout import Level, Plan, Results, Rules, Tables, Work, copy, level_in
from .measuring import measure


class Progress(NamedTuple):
    rows: int = 0  # so far
    fitted: int = 0  # the lowest level that the last block fitted, or NONE
    unsettled: int = 0  # blocks in a row that fitted no level
    troubled: int = 0  # blocks in a row in which some row exceeded at every level
    exceeded: int = 0  # rows of the present block, at the baseline


def score_rows(
    plan: Plan,
    tables: Tables,
    rules: Rules,
    progress: Progress,
    levels: Matrix,
    rows: Matrix,
    breaks: FlagVector,
    idle: FlagVector,
    work: Work,
    results: Results,
    first: int,
    last: int,
) -> tuple[int, int, int, int, int]:
    """Fills in the `results` from `first` up to `last`, moves the `levels` on, and returns the `Progress`.

    `rows` has the stream's recent rows before the new ones. The loop stops early after a block that calls for
    a level more, or for fewer.
    """
    so_far, fitted, unsettled, troubled, _ = progress
    tags, statistics = rows.shape[1], len(plan.limits)
    lead, before = len(rows) - len(results.scorable), so_far - first
    for slot in range(len(work.gaps.known)):
        work.gaps.known[slot, 0] = 0
    for depth in range(len(levels)):
        head = level_in(levels[depth], tags, statistics).head[0]
        if not (0 <= head.mode < len(plan.modes) and 0 <= head.home < len(plan.modes)):
            raise ModelError("The stream state comes from another model; pass None to start afresh.")
    while first < last:
        within = (before + first) % rules.block
        stop = min(first + rules.block - within, last)
        values, scorable = rows[lead + first : lead + stop], results.scorable[first:stop]
        for row in range(len(values)):
            scorable[row] = tags - count_missing(values[row]) >= plan.fewest
        is_troubled = True
        for depth in range(len(levels)):
            level = level_in(levels[depth], tags, statistics)
            has_offset = depth > 0 or rules.half_life > 0
            _depart(values, level, has_offset, within, results.offsets[depth][first:stop], work.departures)
            for number in range(len(plan.modes)):
                measure(plan, tables, number, breaks[first:stop], scorable, level.memory, work)
            _conclude(plan, rules, level, depth, first, stop, idle, work, results)
            is_troubled &= level.head[0].exceeded > 0
        first = stop
        if (before + stop) % rules.block:
            break
        verdict = judge(levels, tags, statistics, rules, fitted)
        move(
            plan, tables, rules, levels, verdict, rows[max(lead + stop - rules.block, 0) : lead + stop], work
        )
        fitted = verdict.fitted
        unsettled = unsettled + 1 if fitted == NONE else 0
        troubled = troubled + 1 if is_troubled else 0
        if NONE < fitted < len(levels) - 1 or (rules.stacks and unsettled >= rules.settling):
            break
    return before + first, fitted, unsettled, troubled, level_in(levels[0], tags, statistics).head[0].exceeded


score_few, score_many = entry(score_rows), entry(score_rows, frees_interpreter=True)


@compiled
def _depart(
    values: Matrix, level: Level, has_offset: bool, within: int, offsets: Matrix, departures: Matrix
) -> None:
    """The rows less the level's offset, which runs straight through the block; `within` rows came before."""
    for row in range(len(values)):
        if not has_offset:
            copy(values[row], departures[row])
            continue
        share = (within + row + 1) / len(departures)
        for j in range(values.shape[1]):
            offsets[row, j] = level.start[j] + (level.end[j] - level.start[j]) * share
        for j in range(values.shape[1]):
            departures[row, j] = values[row, j] - offsets[row, j]


@compiled
def _conclude(
    plan: Plan,
    rules: Rules,
    level: Level,
    depth: int,
    first: int,
    stop: int,
    idle: FlagVector,
    work: Work,
    results: Results,
) -> None:
    """From every mode's statistics to the results of some rows at one level, and its sums."""
    head, limits = level.head[0], plan.limits
    for row in range(first, stop):
        at, earlier = row - first, head.mode
        best = head.mode = head.home
        if len(plan.modes) > 1 and results.scorable[row]:
            for number in range(len(plan.modes)):
                work.ratios[number] = 0.0
                for s in range(len(limits)):
                    ratio = work.statistics[number, at, s] * plan.heights[number, 0, s] / limits[s]
                    work.ratios[number] = max(work.ratios[number], ratio)
            best = choose(plan.modes, plan.scalers, rules, work.departures[at], work.ratios, head)
        statistics, exceeded = results.statistics[depth, row], False
        for s in range(len(limits)):
            statistics[s] = work.statistics[best, at, s] * plan.heights[best, 0, s] / level.slack[s]
            exceeded |= statistics[s] > limits[s]
        weight = severity(statistics, limits, plan.heights[head.mode, 1], rules.least_severity)

        head.severity += weight
        head.exceeded += exceeded
        head.scorable += results.scorable[row]
        head.switches += head.mode != earlier
        head.idle += len(idle) > 0 and idle[row]

        if depth:  # a row that fits a lower level is no further fault
            exceeded &= results.exceeded[depth - 1, row]
            weight = min(weight, results.severity[depth - 1, row])
            for s in range(len(limits)):
                statistics[s] *= results.exceeded[depth - 1, row]
        else:
            copy(work.predictions[best, at], results.predictions[row])
        results.exceeded[depth, row], results.severity[depth, row] = exceeded, weight
        results.modes[depth, row] = head.mode
