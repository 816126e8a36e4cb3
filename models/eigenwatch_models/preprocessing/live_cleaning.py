"""Finds error codes and dropouts in a stream, where a cell must be judged before the next one is known."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..compiling import FlagMatrix, Matrix, Vector, compiled, entry
from ..errors import ModelError
from .cleaning import ABSURD_SPANS, CUSTOMARY_CODES, GAP, NEAR, WILD_SPANS
from .scaling import Scaler

BRIEF_ROWS = 5  # a level that lasts longer is believed
HALF_SPAN = 2.33  # standard deviations; training's 1–99% span, for a normal tag


class Marks(NamedTuple):
    """Training's, from `cleaning.py`."""

    codes: Vector = np.sort(CUSTOMARY_CODES)
    gap: float = GAP
    near: float = NEAR
    wild: float = WILD_SPANS
    absurd: float = ABSURD_SPANS


MARKS = Marks()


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
        state = np.full((2, values.shape[1]), np.nan) if state is None else np.array(state, float, order="C")
        if state.shape != (2, values.shape[1]):
            raise ModelError("The cleaning state comes from another model; pass None to start afresh.")
        cells = np.zeros(values.shape, np.bool_)
        withhold_cells.run(np.ascontiguousarray(values), self._usual, MARKS, state, cells)
        return Withheld(cells, state)

    @cached_property
    def _usual(self) -> Floats:
        """(3, m): the ends of each tag's span, and 0 where zero is a dropout, else NaN."""
        mean, scale = self.scaler.mean, self.scaler.scale
        rests = self.rests_at_zero
        if rests is None:  # past 3σ, Cantelli's inequality allows zero in at most a tenth of the readings
            rests = np.abs(mean) < 3 * scale
        return np.array([mean - HALF_SPAN * scale, mean + HALF_SPAN * scale, np.where(rests, np.nan, 0)])


@entry
def withhold_cells(values: Matrix, usual: Matrix, marks: Marks, state: Matrix, cells: FlagMatrix) -> None:
    """Sets the `cells` that are withheld, and moves the `state` on."""
    low, high, zero, ages, levels = usual[0], usual[1], usual[2], state[0], state[1]
    least_code = marks.codes[0]
    for row in range(len(values)):
        readings, is_usual = values[row], True  # most rows are, which is quickly seen
        for j in range(len(readings)):
            outside = max(low[j] - readings[j], readings[j] - high[j])
            reach = min(marks.gap * (high[j] - low[j]), marks.near * max(abs(readings[j]), least_code))
            is_usual &= not ((outside > reach) | (readings[j] == zero[j]) | (ages[j] != 0))
        if is_usual:
            continue
        for j in range(len(readings)):
            is_coded, is_far, has_failed, is_suspect = _judge(readings[j], low[j], high[j], zero[j], marks)
            level = readings[j] if is_far and not has_failed else np.nan
            age = ages[j] if ages[j] < BRIEF_ROWS else BRIEF_ROWS
            if is_far or has_failed:
                age += 1 + BRIEF_ROWS * (level < levels[j] or level > levels[j])
            elif not np.isnan(readings[j]):
                age = 0
            cells[row, j] = is_coded or (is_suspect and age <= BRIEF_ROWS)
            ages[j], levels[j] = min(age, BRIEF_ROWS), level


@compiled
def _judge(
    reading: float, low: float, high: float, zero: float, marks: Marks
) -> tuple[bool, bool, bool, bool]:
    """Whether it is a code, far from the usual span, a sign of failure, and suspect."""
    span, outside, size = high - low, max(low - reading, reading - high), abs(reading)
    is_coded, is_far = False, outside > marks.gap * span
    if outside > marks.near * size:
        for code in marks.codes:
            is_coded |= size == code
    is_near_zero = size <= marks.near * min(abs(low), abs(high))
    has_failed = is_coded or reading == zero or (is_far and is_near_zero) or outside > marks.absurd * span
    is_odd = (is_far and reading == np.rint(reading)) or outside > marks.wild * span
    return is_coded, is_far, has_failed, has_failed or (is_odd and reading != 1)  # 1 is a switch, rarely on
