"""Follows a unit's slow changes, and keeps watching under an alarm.

The modes are shown each row less the offset of a level. The first level is the baseline, which stands still
while the unit is off it. Once the unit has been off every level for some blocks, the place where it has
settled becomes a further level, and leaving that one too is a second fault. A block that fits a level takes
away those above it.

The compiled loop scores and follows. It hands back for what is rare: making a level, and dropping some.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import constants
from ..arrays import Flags, Floats, Indices
from ..compiling import NO_FLAGS
from ..diagnosis.contributions import Explanation
from ..errors import ModelError
from ..kernel.following import MOST_SLACK, NONE
from ..kernel.layout import Level
from ..kernel.loop import Progress
from . import drift
from .drift import TrainedRange
from .modes import ModesDetector, rules_of
from .scores import Reference, Scores, joined, scores_of

MOST_LEVELS = 3
FIRST_BLOCKS = 2  # of a fresh stream; in the very first, the smoothers have yet to show how far off it is
LONGEST_REST = 2_000  # rows; what follows a change of levels is not copied whole for each further change


class BaselineState(NamedTuple):
    levels: Floats  # a row for each, which `ModesDetector.view` reads
    recent: Floats  # the last rows: of this block if a level follows, and of those with excesses before it
    drift: Floats  # of `TrainedRange`; empty if the baseline never moves
    progress: Progress


@dataclass(frozen=True, eq=False)
class BaselineDetector:
    inner: ModesDetector
    half_life: float | None  # of the baseline, in rows; None if it never moves
    origin: Floats  # (m,), its offset at the end of training
    last_mode: int  # likewise
    trained: TrainedRange
    stacks: bool  # whether there can be levels above the baseline

    def start(self, offset: Floats | None = None) -> BaselineState:
        """Without an `offset`, an early block that lies within the trained range can become the baseline."""
        known, offset = offset is not None, self.origin if offset is None else offset
        return BaselineState(
            self.inner.level_at(offset, 1.0, self.last_mode)[None],
            np.empty((0, len(offset))),
            self.trained.start(offset) if self.half_life else np.empty(0),
            Progress(known * drift.EVERY),
        )

    def levels(self, state: BaselineState | None) -> list[Level]:
        """Views, from the baseline up."""
        return [self.inner.view(cells) for cells in self._checked(state).levels]

    def with_lags(self, state: BaselineState, memory: Floats, like: Level | None = None) -> BaselineState:
        """With this `Level.memory` at the baseline, in the mode of a level that it is `like`."""
        baseline = self.inner.view((levels := state.levels.copy())[0])
        baseline.memory[:] = memory
        if like:
            for name in ("mode", "home", "astray", "travelled"):
                baseline.head[name] = like.head[name]
        return state._replace(levels=levels)

    def score(
        self, values: Floats, state: BaselineState | None, breaks: Flags | None, idle: Flags | None
    ) -> Scores[BaselineState]:
        breaks = NO_FLAGS if breaks is None else np.ascontiguousarray(breaks)
        idle = NO_FLAGS if idle is None else np.ascontiguousarray(idle)
        part, is_new = self._stretch(values, self._checked(state), breaks, idle)
        if (done := len(part.scorable)) == len(values):
            return part
        parts = [part]
        while done < len(values):
            rest = slice(done, done + LONGEST_REST)
            part, is_next_new = self._stretch(values[rest], part.state, breaks[rest], idle[rest])
            if is_new:
                top = part.at_depth(len(part.stacked))
                top.reference = top.reference._replace(restarts=np.arange(len(part.scorable)) == 0)
            parts.append(part)
            done, is_new = done + len(part.scorable), is_next_new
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
        level = self.inner.view(levels[depth] if depth < len(levels) else self._fresh_state.levels[0])
        lags = max(mode.detector.lags for mode in self.inner.modes)
        near = np.unique((rows[:, None] - np.arange(lags + 1)).clip(0))  # the rest of the batch has no say
        departures = values[near] if offsets is None else values[near] - offsets[near]
        found = self.inner.explain(
            departures, level, None if breaks is None else breaks[near], near.searchsorted(rows), modes[near]
        )
        return found if offsets is None else Explanation(found.share, found.expected + offsets[rows])

    def settled(self, recent: Floats, top: Level) -> tuple[Floats, float, Floats]:
        """The offset of the rows from the first that left the `top` level, the slack that it needs, and
        their statistics in limits."""
        exceeded = self.inner.score(recent - top.end).exceeded
        rows = recent[int(exceeded.argmax()) :][-(constants.SETTLING - 2) * constants.BLOCK :]
        offset = self.inner.mean_offset(rows, top.mode, top.end)
        # The mean of a few rows is off, which a baseline that follows would make up for.
        slack = 1.0 if self.half_life else 1 + 3 * constants.BLOCK / len(rows)
        return offset, slack, np.nan_to_num(self.inner.score(rows - offset).statistics) / self.inner.limits

    def _stretch(
        self, values: Floats, state: BaselineState, breaks: Flags, idle: Flags
    ) -> tuple[Scores[BaselineState], bool]:
        """The scores of the rows up to a change of levels, and whether the top level is then a new one."""
        levels, recent, drifting, before = state
        block, follows = constants.BLOCK, bool(self.half_life)
        if acquiring := follows and before.rows < FIRST_BLOCKS * block:
            values = values[: block - before.rows % block]
        rows = np.concatenate((recent, values)) if len(recent) else np.ascontiguousarray(values)
        rules = rules_of(self.half_life, self.stacks)
        results, levels, progress = self.inner.run(rules, before, levels, rows, len(values), breaks, idle)
        count, is_new = progress.rows - before.rows, False
        scores = scores_of(results, state, follows)
        rows = rows[: len(recent) + count]
        if acquiring:  # such rows may yet prove to be the baseline
            centres = np.array([mode.centre for mode in self.inner.modes])[scores.modes]
            scores.severity[self.trained.holds(values - centres)] = 0.0
        if ends := range(block - 1 - before.rows % block, count, block):
            scores.block_ends = ends
            for row in ends if follows else ():
                if (before.rows + row + 1) % drift.EVERY == 0:
                    centre = self.inner.modes[scores.modes[row]].centre
                    drifting, found = self.trained.look(drifting, results.offsets[0, row], centre)
                    scores.drifts.append((row, found))
            if progress.fitted != NONE:
                levels = levels[: progress.fitted + 1]
            elif acquiring and (offset := self._acquired(levels[0], rows[-block:])) is not None:
                levels = self.inner.level_at(offset, 1.0, self.inner.view(levels[0]).mode)[None]
                drifting, progress, is_new = self.trained.start(offset), Progress(progress.rows), True
            elif self.stacks and progress.unsettled >= constants.SETTLING:
                levels = self._restacked(levels, rows[-(constants.SETTLING - 1) * block :], drifting)
                progress, is_new = Progress(progress.rows, len(levels) - 1), True
        scores.state = BaselineState(levels, self._kept(rows, len(levels), progress), drifting, progress)
        return scores, is_new

    def _acquired(self, cells: Floats, rows: Floats) -> Floats | None:
        """The offset of one of a stream's first blocks, if it lies within the trained range."""
        baseline = self.inner.view(cells)
        offset = self.inner.mean_offset(rows, baseline.mode, baseline.end)
        return offset if self.trained.holds(offset[None])[0] else None

    def _restacked(self, cells: Floats, recent: Floats, drifting: Floats) -> Floats:
        """With a level for the rows, in place of one that they have returned to, or else on top."""
        levels = [self.inner.view(own) for own in cells]
        top = levels[-1]
        place = self.inner.mean_offset(recent, top.mode, top.end)
        # Do they fit a level, had it drifted on as those above it did? No level followed while the unit was
        # off all of them, so only part of what is left counts, and nothing of a drift that was put right.
        if self.half_life:
            repaired = self.trained.repaired(drifting, place)
            for depth, level in enumerate(levels if repaired.any() else levels[:-1]):
                left = place - level.end - sum(above.end - above.began for above in levels[depth + 1 :])
                left[repaired] = 0.0
                if self.inner.score(recent - place + left / constants.SLACK).exceeded.mean() < 0.5:
                    return np.vstack([cells[:depth], self.inner.level_at(place, level.slack, top.mode)])
        offset, _, ratios = self.settled(recent, top)
        # A fault that still swings will swing further, and that is no second fault.
        swing = max(np.quantile(ratios.max(axis=1), 0.9), 1.0)
        slack = min(constants.SLACK * swing**3, MOST_SLACK)
        return np.vstack([cells[: MOST_LEVELS - 1], self.inner.level_at(offset, slack, top.mode)])

    def _kept(self, rows: Floats, depth: int, progress: Progress) -> Floats:
        """The state is stored with every batch, so it keeps no row that nothing could need."""
        blocks = constants.SETTLING if depth > 1 else max(progress.troubled, progress.unsettled)
        keep = min(blocks, constants.SETTLING - 1) * constants.BLOCK if blocks else 0
        if keep or self.half_life or progress.exceeded:
            keep += progress.rows % constants.BLOCK
        return rows[-keep:].copy() if keep else self._fresh_state.recent

    def _checked(self, state: BaselineState | None) -> BaselineState:
        fresh = self._fresh_state
        if state is None:
            return fresh
        if (
            type(state) is not BaselineState
            or state.levels.shape[1] != fresh.levels.shape[1]
            or state.recent.shape[1] != fresh.recent.shape[1]
            or len(state.drift) < len(fresh.drift)
        ):
            raise ModelError("The stream state comes from another model; pass None to start afresh.")
        return state

    @cached_property
    def _fresh_state(self) -> BaselineState:
        return self.start()
