"""What becomes of the levels at the end of a block. `detectors/levels.py` gives the formula."""

from typing import NamedTuple

from ..compiling import Matrix, Vector, compiled, entry
from .gaps import complete_sample, count_missing
from .layout import Level, Plan, Rules, Tables, Work, copy, level_in

NONE = -1
MOST_SLACK = 1e12


class Verdict(NamedTuple):
    """On a block."""

    fitted: int  # the lowest level that it fits, or NONE
    learnt: bool  # whether that level follows it
    touched: bool  # whether its rows exceed there all the same


@compiled
def judge(levels: Matrix, tags: int, statistics: int, rules: Rules, fitted: int) -> Verdict:
    """From the block's sums at each level, and the level that the block before `fitted`."""
    for depth in range(len(levels)):
        head = level_in(levels[depth], tags, statistics).head[0]
        if head.idle or head.scorable < rules.block / 2:
            return Verdict(0 if head.idle else fitted, False, False)
        if head.severity < rules.off:
            return Verdict(depth, not head.switches, head.exceeded > (0.0 if depth else rules.block / 2))
    return Verdict(NONE, False, False)


@compiled
def move(
    plan: Plan, tables: Tables, rules: Rules, levels: Matrix, verdict: Verdict, rows: Matrix, work: Work
) -> None:
    """Makes the levels ready for the next block, after one of these rows."""
    tags, statistics = rows.shape[1], len(plan.limits)
    for depth in range(len(levels)):
        level = level_in(levels[depth], tags, statistics)
        head, half_life = level.head[0], _half_life(rules, depth, verdict.touched)
        was_waiting, head.is_waiting = head.is_waiting, False  # trouble may have begun in the block before
        head.severity = head.exceeded = head.scorable = head.switches = head.idle = 0
        copy(level.end, level.start)
        if depth != verdict.fitted:
            continue
        is_back = rules.half_life > 0 and depth < len(levels) - 1
        learns = verdict.learnt and not is_back
        if learns and depth:
            _relax(level.slack, rules, verdict.touched)
        head.is_waiting = learns and half_life > 0 and plan.modes[head.mode].follows != 0
        if not (is_back or head.is_waiting):
            continue
        place = work.cells[0][:tags]
        _mean_offset(plan, tables, head.mode, rows, level.start, work, place)
        if is_back:
            _catch_up(level, levels[depth + 1 :], place, plan.scalers[head.mode, 2], work.cells[1][:tags])
        elif was_waiting:
            gain = 1 - 0.5 ** (rules.block / half_life)
            for j in range(tags):
                level.end[j] += gain * (level.waiting[j] - level.end[j])
        copy(place, level.waiting)


@entry
def mean_offset(
    plan: Plan, tables: Tables, mode: int, rows: Matrix, near: Vector, work: Work, offset: Vector
) -> None:
    _mean_offset(plan, tables, mode, rows, near, work, offset)


@compiled
def _mean_offset(
    plan: Plan, tables: Tables, mode: int, rows: Matrix, near: Vector, work: Work, offset: Vector
) -> None:
    """Of the rows from the mode. A missing cell is estimated, so that its tag's offset keeps in step."""
    scaler, sample, count = plan.scalers[mode], work.departures[0], 0
    for j in range(len(offset)):
        offset[j] = 0.0
    for row in range(len(rows)):
        for j in range(len(offset)):
            sample[j] = (rows[row, j] - (scaler[0, j] + near[j])) * scaler[2, j]
        missing = count_missing(sample)
        if len(sample) - missing < plan.fewest:
            continue
        if missing:
            complete_sample(sample, tables.gaps[plan.modes[mode].gaps_at :], work.gaps)
        count += 1
        for j in range(len(offset)):
            offset[j] += sample[j]
    for j in range(len(offset)):
        offset[j] = near[j] + offset[j] / max(count, 1) * scaler[1, j]


@compiled
def _half_life(rules: Rules, depth: int, touched: bool) -> float:
    """Of a level; 0 if it stands still."""
    if not (depth or rules.half_life):
        return 0.0
    if touched:  # a change too slow for an alarm, yet faster than any in training, is caught up with
        return float(rules.block)
    if depth and not 0 < rules.half_life < rules.settled_half_life:
        return rules.settled_half_life
    return rules.half_life


@compiled
def _relax(slack: Vector, rules: Rules, touched: bool) -> None:
    """A further level's limits come back down while its rows keep within them.

    On a unit that did not change in training, a second step is rare beside a first fault that swings. So
    there they come down ten times as slowly, and give way to rows that graze them.
    """
    half_life, least = (rules.relaxing, 1.0) if rules.half_life else (10 * rules.relaxing, rules.slack)
    for s in range(len(slack)):
        if not touched:
            slack[s] = max(slack[s] ** (0.5 ** (rules.block / half_life)), least)
        elif not rules.half_life:
            slack[s] = min(slack[s] * rules.slack, MOST_SLACK)


@compiled
def _catch_up(level: Level, above: Matrix, place: Vector, gain: Vector, drifted: Vector) -> None:
    """A level that the unit is back at takes the drift of those above it, if the unit's `place` shows it."""
    copy(level.end, drifted)
    for depth in range(len(above)):
        other = level_in(above[depth], len(place), len(level.slack))
        for j in range(len(place)):
            drifted[j] += other.end[j] - other.began[j]
    nearer = 0.0
    for j in range(len(place)):
        nearer += ((place[j] - level.end[j]) * gain[j]) ** 2 - ((place[j] - drifted[j]) * gain[j]) ** 2
    if nearer > 0:
        copy(drifted, level.end)
