"""Follows a unit's slow changes, and keeps watching under an alarm.

The modes are shown each row less the offset of a level. The first level is the baseline, which stands still
while the unit is off it. Once the unit has been off every level for some blocks, the place where it has
settled becomes a further level, and leaving that one too is a second fault. A block that fits a level takes
away those above it.

Decisions fall between blocks. So that whole arrays can be scored, each stretch of blocks is first assumed to
go as the one before it did, and is scored again up to the first that went otherwise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import constants
from ..arrays import Flags, Floats, Indices, Times
from ..diagnosis.contributions import Explanation
from ..errors import ModelError
from ..persistence import MAX_WEIGHT
from ..preprocessing.moving_average import decay
from . import drift
from .drift import DriftState, TrainedRange
from .levels import Level, Tally, drift_of, mean_offset, offsets_of
from .modes import ModesDetector
from .protocol import Detector
from .scores import LayeredScores, Reference, joined

MOST_LEVELS = 3
NONE = -1
FIRST_REACH = 128  # blocks in a stretch; it grows while the assumption holds


class Verdict(NamedTuple):
    """On a block."""

    fitted: int = 0  # the lowest level that it fits, or NONE
    learnt: bool = True  # whether that level follows it
    touched: bool = False  # whether its rows exceed there all the same


class BaselineState(NamedTuple):
    levels: tuple[Level, ...]
    recent: Floats  # the last rows: of this block if a level follows, and of those with excesses before it
    drift: DriftState
    rows: int = 0  # so far
    verdict: Verdict = Verdict()  # on the last block
    unsettled: int = 0  # blocks in a row that fitted no level
    troubled: int = 0  # blocks in a row in which some row exceeded at every level


@dataclass(frozen=True, eq=False)
class BaselineDetector(Detector[BaselineState]):
    inner: ModesDetector
    half_life: float | None  # of the baseline, in rows; None if it never moves
    origin: Floats  # (m,), its offset at the end of training
    last_mode: int  # likewise
    trained: TrainedRange
    stacks: bool  # whether there can be levels above the baseline

    def start(self, offset: Floats | None = None) -> BaselineState:
        """Without an `offset`, a first block that lies within the trained range is taken as the baseline."""
        known, offset = offset is not None, self.origin if offset is None else offset
        level = Level.at(offset, np.ones(len(self.inner.limits)), self.last_mode)
        return BaselineState(
            (level,), np.empty((0, len(offset))), self.trained.start(offset), known * drift.EVERY
        )

    def score(
        self,
        values: Floats,
        state: BaselineState | None,
        breaks: Flags | None,
        times: Times | None,
        idle: Flags | None = None,
    ) -> LayeredScores[BaselineState]:
        state = self._checked(state)
        parts: list[LayeredScores[BaselineState]] = []
        first, reach = 0, FIRST_REACH
        while first < len(values) or not parts:
            rows = slice(first, first + reach * constants.BLOCK - state.rows % constants.BLOCK)
            part = self._stretch(
                values[rows], state, *(None if a is None else a[rows] for a in (breaks, idle))
            )
            if isinstance(part, int):
                reach = part
                continue
            reach = 4 * reach if part.state.verdict == state.verdict else 1
            parts.append(part)
            first, state = rows.stop, part.state
        return joined(parts)

    def explain(
        self,
        values: Floats,
        state: BaselineState | None,
        breaks: Flags | None,
        rows: Indices,
        reference: Reference | None = None,
    ) -> Explanation:
        levels = self._checked(state).levels
        depth, modes, offsets, restarts = reference or self.score(values, state, breaks, None).reference
        if restarts is not None:
            breaks = restarts if breaks is None else breaks | restarts
        inner = levels[depth].inner if depth < len(levels) else None
        if offsets is None:
            return self.inner.explain(values, inner, breaks, rows, modes)
        found = self.inner.explain(values - offsets, inner, breaks, rows, modes)
        return Explanation(found.share, found.expected + offsets[rows])

    def settled(self, recent: Floats, top: Level) -> tuple[Level, Floats]:
        """The level of the rows from the first that left the `top` one, and their statistics in limits."""
        exceeded = self.inner.score(recent - top.end, None, None, None).exceeded
        rows = recent[int(exceeded.argmax()) :][-(constants.SETTLING - 2) * constants.BLOCK :]
        offset = mean_offset(rows, self.inner.modes[top.inner.mode], top.end)
        scores = self.inner.score(rows - offset, None, None, None)
        # The mean of a few rows is off, which a baseline that follows would make up for.
        slack = np.full(len(top.slack), 1.0 if self.half_life else 1 + 3 * constants.BLOCK / len(rows))
        return Level.at(offset, slack, top.inner.mode), np.nan_to_num(scores.statistics) / self.inner.limits

    def _stretch(
        self, values: Floats, state: BaselineState, breaks: Flags | None, idle: Flags | None
    ) -> LayeredScores[BaselineState] | int:
        """The scores; or, if a block before the last overturned the assumption, how many blocks to take."""
        count, size, within = len(values), constants.BLOCK, state.rows % constants.BLOCK
        ends = range(size - within, count + 1, size)  # of the blocks that these rows complete
        moves = bool(self.half_life) or len(state.levels) > 1
        rows = np.concatenate([state.recent, values]) if len(state.recent) else values
        lead = len(state.recent)
        course = [state.levels]
        for end in ends if moves else ():
            if end < count:
                course.append(self._moved(course[-1], state.verdict, rows[lead + end - size : lead + end]))

        scored = [self._against(depth, course, values, breaks, within) for depth in range(len(state.levels))]
        blocks = -(-(within + count) // size)
        tallies = [
            _tallies(level, own, idle, within, blocks)
            for level, own in zip(state.levels, scored, strict=True)
        ]

        verdict, unsettled, troubled, acquiring = (
            state.verdict,
            state.unsettled,
            state.troubled,
            self._acquires(state),
        )
        for block, end in enumerate(ends):
            tally = [own[block] for own in tallies]
            verdict = _judge(tally, verdict)
            unsettled = unsettled + 1 if verdict.fitted == NONE else 0
            troubled = troubled + 1 if all(own.exceeded for own in tally) else 0
            settles = self.stacks and unsettled >= constants.SETTLING
            if end < count and (settles or acquiring or (moves and verdict != state.verdict)):
                return block + 1

        averages, drifts = state.drift, []
        for block, end in enumerate(ends if self.half_life else ()):
            if (state.rows + end) % drift.EVERY == 0:
                centre = self.inner.modes[scored[0].reference.modes[end - 1]].centre
                averages, found = self.trained.look(averages, course[block][0].end, centre)
                drifts.append((end - 1, found))

        is_whole = len(ends) == blocks
        levels = tuple(
            level._replace(inner=own.state, tally=Tally() if is_whole else tally[-1])
            for level, own, tally in zip(course[-1], scored, tallies, strict=True)
        )
        after = BaselineState(levels, rows, averages, state.rows + count, verdict, unsettled, troubled)
        if count and is_whole:
            after = self._closed(after, acquiring)
        if acquiring:  # such rows may yet prove to be the baseline
            centres = np.array([mode.centre for mode in self.inner.modes])[scored[0].reference.modes]
            scored[0].severity[self.trained.holds(values - centres)] = 0.0
        return LayeredScores.of_levels(scored, self._trimmed(after), ends, drifts)

    def _against(
        self, depth: int, course: list[tuple[Level, ...]], values: Floats, breaks: Flags | None, within: int
    ) -> LayeredScores[Any]:
        """The rows against one level, which is `course[j][depth]` during block j."""
        level, offsets, restarts = course[0][depth], None, None
        if depth or self.half_life:
            starts, ends = (np.array([levels[depth][at] for levels in course]) for at in (0, 1))
            offsets = offsets_of(starts, ends, np.arange(within, within + len(values)))
        scores = self.inner.score(values if offsets is None else values - offsets, level.inner, breaks, None)
        statistics, exceeded = scores.statistics, scores.exceeded
        if depth:
            slacks = np.array([levels[depth].slack for levels in course])
            statistics = statistics / slacks[np.arange(within, within + len(values)) // constants.BLOCK]
            exceeded = np.logical_or.reduce(statistics > self.inner.limits, axis=1)
        if not level.inner.each:
            restarts = np.arange(len(values)) == 0
        severity = np.zeros(len(values))
        if np.count_nonzero(exceeded):
            severity[exceeded] = self.inner.severity(statistics[exceeded], scores.modes[exceeded])
        reference = Reference(depth, scores.modes, offsets, restarts)
        return LayeredScores(
            statistics, scores.scorable, exceeded, scores.state, scores.predictions, severity, reference
        )

    def _moved(self, levels: tuple[Level, ...], verdict: Verdict, rows: Floats) -> tuple[Level, ...]:
        """The levels for the next block, after one of these rows."""
        if verdict.fitted == NONE:
            return tuple(level.held() for level in levels)
        *lower, level = levels[: verdict.fitted + 1]
        mode = self.inner.modes[level.inner.mode]
        if self.half_life and (above := levels[verdict.fitted + 1 :]):
            return *(own.held() for own in lower), level.resumed(rows, mode, above)
        half_life = min(self.half_life or np.inf, constants.SETTLED_HALF_LIFE) if lower else self.half_life
        if lower and verdict.learnt:
            level = level._replace(slack=self._slack(level.slack, verdict.touched))
        if half_life and verdict.learnt and mode.role in ("running", "accepted"):
            # A change too slow for an alarm, yet faster than any in training, is caught up with.
            half_life = constants.BLOCK if verdict.touched else half_life
            return *(own.held() for own in lower), level.following(rows, mode, half_life)
        return tuple(own.held() for own in (*lower, level))

    def _slack(self, before: Floats, touched: bool) -> Floats:
        """A further level's limits come back down while its rows keep within them.

        On a unit that did not change in training, a second step is rare beside a first fault that swings. So
        there they come down ten times as slowly, and give way to rows that graze them.
        """
        if touched:
            return before if self.half_life else np.minimum(before * constants.SLACK, MAX_WEIGHT)
        half_life, least = (
            (constants.RELAXING, 1.0) if self.half_life else (10 * constants.RELAXING, constants.SLACK)
        )
        return np.maximum(before ** decay(half_life / constants.BLOCK), least)

    def _closed(self, state: BaselineState, acquiring: bool) -> BaselineState:
        """After the last row of a block."""
        block, top = state.recent[-constants.BLOCK :], state.levels[-1]
        levels = self._moved(state.levels, state.verdict, block)
        if acquiring and state.verdict.fitted == NONE:
            offset = mean_offset(block, self.inner.modes[top.inner.mode], top.end)
            if self.trained.holds(offset[None])[0]:
                level = Level.at(offset, top.slack, top.inner.mode)
                return self.start(offset)._replace(levels=(level,), rows=state.rows)
        if self.stacks and state.unsettled >= constants.SETTLING:
            recent = state.recent[-(constants.SETTLING - 1) * constants.BLOCK :]
            levels = self._returned(levels, recent) or self._stacked(levels, recent)
            return state._replace(levels=levels, verdict=Verdict(len(levels) - 1), unsettled=0, troubled=0)
        return state._replace(levels=levels)

    def _returned(self, levels: tuple[Level, ...], recent: Floats) -> tuple[Level, ...] | None:
        """The levels down to one that the rows fit, had it drifted on as those above it did meanwhile.

        No level followed while the unit was off all of them, so only part of what is left counts.
        """
        mode = levels[-1].inner.mode
        place = mean_offset(recent, self.inner.modes[mode], levels[-1].end)
        for depth, level in enumerate(levels[:-1] if self.half_life else ()):
            left = place - level.end - drift_of(levels[depth + 1 :])
            rows = recent - place + left / constants.SLACK
            if self.inner.score(rows, None, None, None).exceeded.mean() < 0.5:
                return *levels[:depth], Level.at(place, level.slack, mode)
        return None

    def _stacked(self, levels: tuple[Level, ...], recent: Floats) -> tuple[Level, ...]:
        """With a level for the rows on top, in place of the top one if there is no room."""
        level, ratios = self.settled(recent, levels[-1])
        # A fault that still swings will swing further, and that is no second fault.
        swing = max(np.quantile(ratios.max(axis=1), 0.9), 1.0)
        slack = np.full_like(level.slack, min(constants.SLACK * swing**3, MAX_WEIGHT))
        return *levels[: MOST_LEVELS - 1], level._replace(slack=slack)

    def _trimmed(self, state: BaselineState) -> BaselineState:
        """The state is stored with every batch, so it keeps no row that nothing could need."""
        blocks = constants.SETTLING if len(state.levels) > 1 else max(state.troubled, state.unsettled)
        keep = min(blocks, constants.SETTLING - 1) * constants.BLOCK
        if keep or self.half_life or state.levels[0].tally.exceeded:
            keep += state.rows % constants.BLOCK
        return state._replace(recent=state.recent[max(len(state.recent) - keep, 0) :].copy())

    def _acquires(self, state: BaselineState) -> bool:
        return bool(self.half_life) and state.rows < constants.BLOCK

    def _checked(self, state: BaselineState | None) -> BaselineState:
        if state is None:
            return self._fresh_state
        if type(state) is not BaselineState or state.recent.shape[1] != len(self.origin):
            raise ModelError("The stream state comes from another model; pass None to start afresh.")
        return state

    @cached_property
    def _fresh_state(self) -> BaselineState:
        return self.start()


def _tallies(
    level: Level, scores: LayeredScores[Any], idle: Flags | None, within: int, blocks: int
) -> list[Tally]:
    """Of each block that the rows touch, the first with its earlier rows."""
    modes = scores.reference.modes
    columns = np.zeros((len(Tally._fields), max(blocks, 1) * constants.BLOCK))
    own = columns[:, within : within + len(modes)]
    own[0], own[1], own[2] = scores.severity, scores.exceeded, scores.scorable
    own[3, :1], own[3, 1:] = modes[:1] != level.inner.mode, modes[1:] != modes[:-1]
    if idle is not None:
        own[4] = idle
    columns[:, 0] += level.tally
    return [
        Tally(*sums) for sums in columns.reshape(len(columns), -1, constants.BLOCK).sum(axis=2).T.tolist()
    ]


def _judge(tallies: list[Tally], before: Verdict) -> Verdict:
    """From a block's tally at each level."""
    if tallies[0].idle:
        return Verdict(0, learnt=False)
    if tallies[0].scorable < constants.BLOCK / 2:
        return Verdict(before.fitted, learnt=before.fitted == NONE)
    for depth, tally in enumerate(tallies):
        if tally.severity < constants.OFF:
            return Verdict(
                depth,
                learnt=not tally.switches,
                touched=tally.exceeded > (0 if depth else constants.BLOCK / 2),
            )
    return Verdict(NONE)
