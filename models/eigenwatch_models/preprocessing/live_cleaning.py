"""Finds error codes and dropouts in a stream, where a cell must be judged before the next one is known."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..errors import ModelError
from .cleaning import ABSURD_SPANS, CUSTOMARY_CODES, GAP, NEAR, WILD_SPANS, is_code
from .scaling import Scaler

BRIEF_ROWS = 5  # a level that lasts longer is believed
HALF_SPAN = 2.33  # standard deviations; training's 1–99% span, for a normal tag


class Withheld(NamedTuple):
    cells: Flags  # (n, m), true for what the model should take as missing
    state: Floats  # (2, m), to pass along with the next batch


@dataclass(frozen=True, eq=False)
class LiveCleaner:
    """Training's rules for error codes, with each tag's usual span taken from its mean and scale.

    A customary code is withheld for as long as it lasts. When a tag leaves its usual readings for zero, for a
    whole number far away or for a wild value, up to `BRIEF_ROWS` cells are withheld. A far level that moves
    is a measurement, and is believed from its second row.

    The state has, per tag, how many readings it has been away, and the far level of the last row. A column
    of NaN starts afresh: the tag has no usual reading to leave, so it is believed.
    """

    scaler: Scaler
    rests_at_zero: Flags | None  # (m,); None if the model file does not say

    def withhold(self, values: Floats, state: Floats | None) -> Withheld:
        """`values` are (n, m). How a stream is cut into batches makes no difference."""
        if state is None:
            state = np.full((2, values.shape[1]), np.nan)
        elif np.shape(state) != (2, values.shape[1]):
            raise ModelError("The cleaning state comes from another model; pass None to start afresh.")
        below, above = self._unsuspected
        cells = (values <= below) | (values >= above) | (values == self._usual[2])
        if not len(values) or not (np.count_nonzero(cells) or np.count_nonzero(state[0])):
            return Withheld(cells, state)
        at = (cells.any(axis=0) | (state[0] != 0)).nonzero()[0]
        state = state.copy()
        cells[:, at], state[:, at] = _judge(values[:, at], self._usual[:, at], state[:, at])
        return Withheld(cells, state)

    @cached_property
    def _usual(self) -> Floats:
        """(3, m): the ends of each tag's span, and 0 where zero is a dropout, else NaN."""
        mean, scale = self.scaler.mean, self.scaler.scale
        rests = self.rests_at_zero
        if rests is None:  # past 3σ, Cantelli's inequality allows zero in at most a tenth of the readings
            rests = np.abs(mean) < 3 * scale
        return np.array([mean - HALF_SPAN * scale, mean + HALF_SPAN * scale, np.where(rests, np.nan, 0)])

    @cached_property
    def _unsuspected(self) -> tuple[Floats, Floats]:
        """(m,) each: strictly between these only a zero is suspect, so that usual rows cost little."""
        low, high, _ = self._usual
        codes = np.outer([-1.0, 1.0], CUSTOMARY_CODES).reshape(-1, 1)
        gap = GAP * (high - low)
        marks = np.vstack([np.where(is_code(codes, low, high), codes, np.nan), low - gap, high + gap])
        mean = self.scaler.mean
        return np.where(marks < mean, marks, -np.inf).max(0), np.where(marks > mean, marks, np.inf).min(0)


def _judge(values: Floats, usual: Floats, state: Floats) -> tuple[Flags, Floats]:
    low, high, zero = usual
    span, outside = high - low, np.maximum(low - values, values - high)
    far, coded = outside > GAP * span, is_code(values, low, high)
    near_zero = np.abs(values) <= NEAR * np.minimum(np.abs(low), np.abs(high))
    failed = coded | (values == zero) | (far & near_zero) | (outside > ABSURD_SPANS * span)
    suspect = (far & (values == np.rint(values))) | (outside > WILD_SPANS * span)
    suspect = failed | (suspect & (values != 1))  # 1 is a switch that is rarely on

    levels = np.vstack([state[1], np.where(far & ~failed, values, np.nan)])
    moved = (levels[1:] < levels[:-1]) | (levels[1:] > levels[:-1])
    away = far | failed
    total = np.cumsum(away + BRIEF_ROWS * moved, axis=0)
    back = ~(away | np.isnan(values))
    carried = np.fmin(state[0], BRIEF_ROWS)
    ages = total - np.maximum.accumulate(np.where(back, total, -carried))
    return coded | (suspect & (ages <= BRIEF_ROWS)), np.array([np.minimum(ages[-1], BRIEF_ROWS), levels[-1]])
