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
from ..arrays import Flags, Floats, Indices, as_breaks
from ..compiling import as_flags
from ..diagnosis.contributions import Explanation
from ..errors import ModelError
from ..kernel.drifting import EVERY
from ..kernel.following import MOST_SLACK, NONE
from ..kernel.layout import Level, Results
from ..kernel.loop import Progress
from .drift import TrainedRange
from .modes import ModesDetector, rules_of
from .scores import Reference, Scores, scores_of

MOST_LEVELS = 3
FIRST_BLOCKS = 2  # of a fresh stream; in the very first, the smoothers have yet to show how far off it is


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
            Progress(known * EVERY),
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
        levels, recent, drifting, progress = self._checked(state)
        rows = np.ascontiguousarray(np.concatenate((recent, values)) if len(recent) else values)
        breaks, idle, rules = as_flags(breaks), as_flags(idle), rules_of(self.half_life, self.stacks)
        count, block, follows, began = len(values), constants.BLOCK, bool(self.half_life), progress.rows
        results, done = Results.blank(len(levels), count, self.inner.sizes, follows), 0
        drifts, restarts = [], []
        while done < count:
            if len(levels) > len(results.modes):
                results = results.deepened(self.inner.sizes, done)
            acquiring = follows and progress.rows < FIRST_BLOCKS * block
            first, last = done, min(count, done + block - progress.rows % block) if acquiring else count
            levels, progress = self.inner.run(
                rules, progress, levels, rows, breaks, idle, results, first, last
            )
            done = progress.rows - began
            if len(levels) < len(results.modes):
                results.modes[len(levels) :, first:done] = results.modes[0, first:done]
            if acquiring:  # such rows may yet prove to be the baseline
                offsets = values[first:done] - self.inner.centres[results.modes[0, first:done]]
                results.severity[0, first:done][self.trained.holds(offsets)] = 0.0
            for row in range(first + (-1 - began - first) % EVERY, done, EVERY) if follows else ():
                centre = self.inner.centres[results.modes[0, row]]
                drifting, found = self.trained.look(drifting, results.offsets[0, row], centre)
                drifts.append((row, found))
            if progress.rows % block:
                continue
            if progress.fitted != NONE:
                levels = levels[: progress.fitted + 1]
            elif new := self._new_level(levels, rows[: len(recent) + done], drifting, progress, acquiring):
                levels, drifting = new
                progress = Progress(progress.rows, len(levels) - 1)
                if done < count:
                    restarts.append((len(levels) - 1, done))
        state = BaselineState(levels, self._kept(rows, len(levels), progress), drifting, progress)
        scores = scores_of(results, state, follows)
        scores.drifts = drifts
        for depth, row in restarts:
            scores.restart(depth, row)
        return scores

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
            breaks = as_breaks(restarts if breaks is None else breaks | restarts, len(values))
        level = self.inner.view(levels[depth] if depth < len(levels) else self._fresh_state.levels[0])
        values, modes = np.ascontiguousarray(values), np.asarray(modes)
        if offsets is not None:
            offsets = np.ascontiguousarray(offsets, float)
        if len(modes) != len(values) or (offsets is not None and offsets.shape != values.shape):
            raise ModelError("The reference is of other rows; pass that of this batch's scores.")
        return self.inner.explain(values, offsets, level, as_flags(breaks), rows, modes)

    def settled(self, recent: Floats, top: Level) -> tuple[Floats, float, Floats]:
        """The offset of the rows from the first that left the `top` level, the slack that it needs, and
        their statistics in limits."""
        exceeded = self.inner.score(recent - top.end).exceeded
        rows = recent[int(exceeded.argmax()) :][-(constants.SETTLING - 2) * constants.BLOCK :]
        offset = self.inner.mean_offset(rows, top.mode, top.end)
        # The mean of a few rows is off, which a baseline that follows would make up for.
        slack = 1.0 if self.half_life else 1 + 3 * constants.BLOCK / len(rows)
        return offset, slack, np.fmax(self.inner.score(rows - offset).statistics, 0.0) / self.inner.limits

    def _new_level(
        self, cells: Floats, rows: Floats, drifting: Floats, progress: Progress, acquiring: bool
    ) -> tuple[Floats, Floats] | None:
        """After a block that fitted no level: the levels with a new one on top, and the drift's state."""
        if (
            acquiring
        ):  # one of a stream's first blocks becomes the baseline, if it lies within the trained range
            baseline = self.inner.view(cells[0])
            offset = self.inner.mean_offset(rows[-constants.BLOCK :], baseline.mode, baseline.end)
            if self.trained.holds(offset[None])[0]:
                return self.inner.level_at(offset, 1.0, baseline.mode)[None], self.trained.start(offset)
        if self.stacks and progress.unsettled >= constants.SETTLING:
            return self._restacked(
                cells, rows[-(constants.SETTLING - 1) * constants.BLOCK :], drifting
            ), drifting
        return None

    def _restacked(self, cells: Floats, recent: Floats, drifting: Floats) -> Floats:
        """With a level for the rows, in place of one that they have returned to, or else on top."""
        levels = [self.inner.view(own) for own in cells]
        top = levels[-1]
        # Do they fit a level, had it drifted on as those above it did? No level followed while the unit was
        # off all of them, so only part of what is left counts, and nothing of a drift that was put right.
        if self.half_life:
            place = self.inner.mean_offset(recent, top.mode, top.end)
            repaired = self.trained.repaired(drifting, place)
            for depth, level in enumerate(levels if repaired.any() else levels[:-1]):
                left = place - level.end - sum(above.end - above.began for above in levels[depth + 1 :])
                left[repaired] = 0.0
                if self.inner.score(recent - place + left / constants.SLACK).exceeded.mean() < 0.5:
                    return np.vstack([cells[:depth], self.inner.level_at(place, level.slack, top.mode)])
        offset, _, ratios = self.settled(recent, top)
        # A fault that still swings will swing further, and that is no second fault.
        worst = np.sort(ratios.max(axis=1))
        swing = max(np.interp(0.9, np.linspace(0, 1, len(worst)), worst), 1.0)  # `np.quantile` is far slower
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
            or (self.half_life and state.drift.shape != fresh.drift.shape)
        ):
            raise ModelError("The stream state comes from another model; pass None to start afresh.")
        return state

    @cached_property
    def _fresh_state(self) -> BaselineState:
        return self.start()
