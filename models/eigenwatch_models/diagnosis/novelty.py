"""Whether rows resemble their likeliest class as much as its own held-out rows did.

Under the right class, the errors of prediction are white noise. Three signs show that they are not: their
size, a lasting bias, and too much variance along one axis. The last two need a run of rows, and they catch
a new fault that hides within the wide spread of a known one.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Indices
from ..preprocessing.moving_average import fading_sums
from .labelled import LabelledRows

HALF_LIFE = 10  # rows
ORDINARY_ROWS = 4.0  # a run's variances start from so many rows' worth of ordinary ones
LARGEST_SQUARE = 25.0  # so that one odd row cannot pass for a run of them
LEAST_SPREAD = 0.01
# In spreads. A mean of three signs over many rows varies less than one sign of one row.
LIMIT_ALONE, LIMIT_IN_A_RUN = 4.0, 2.0


@dataclass(frozen=True, eq=False)
class NoveltyTest:
    """The median of each sign in each class, and its distance from the upper quartile. Both (c, signs)."""

    usual: Floats
    spread: Floats

    def known(self, signs: Floats, likeliest: Indices) -> Flags:
        novelty: Floats = ((signs - self.usual[likeliest]) / self.spread[likeliest]).mean(axis=1)
        return novelty <= (LIMIT_ALONE if signs.shape[1] == 1 else LIMIT_IN_A_RUN)


def signs_alone(errors: Floats) -> Floats:
    """(n, 1): the size of each row's errors, (n, m)."""
    size: Floats = np.log1p((errors**2).mean(axis=1, keepdims=True))
    return size


def fresh_sums(tags: int) -> Floats:
    return np.zeros(2 + 2 * tags)


def signs_in_a_run(errors: Floats, counted: Flags, before: Floats, breaks: Flags) -> tuple[Floats, Floats]:
    """The three signs, (n, 3), over the recent rows that are `counted`, and the sums that carry them on."""
    size = signs_alone(errors)
    shape = errors / np.sqrt(np.maximum(np.expm1(size), 1.0))
    terms = np.hstack([np.ones_like(size), size, shape, np.minimum(shape**2, LARGEST_SQUARE)])
    sums = fading_sums(terms * counted[:, None], HALF_LIFE, before, breaks)
    rows, sizes, totals, squares = np.split(sums, [1, 2, 2 + errors.shape[1]], axis=1)
    rows = np.maximum(rows[:, 0], 1.0)
    bias = np.log1p((totals**2).mean(axis=1) / rows)
    peak = np.log((squares.max(axis=1) + ORDINARY_ROWS) / (rows + ORDINARY_ROWS))
    return np.column_stack([sizes[:, 0] / rows, bias, peak]), sums[-1]


def fit_novelty_test(errors: Floats, rows: LabelledRows, *, has_memory: bool) -> NoveltyTest:
    """From each held-out row's errors under its own class, (n, m)."""
    signs = signs_alone(errors)
    if has_memory:
        signs, _ = signs_in_a_run(
            errors, np.ones(len(errors), np.bool_), fresh_sums(errors.shape[1]), rows.breaks
        )
    usual, high = np.stack([np.quantile(signs[own], [0.5, 0.75], axis=0) for own in rows.members], axis=1)
    # A class that seems much steadier than the others has probably just not shown its range yet.
    return NoveltyTest(
        usual, np.maximum(high - usual, np.maximum(np.median(high - usual, axis=0), LEAST_SPREAD))
    )
