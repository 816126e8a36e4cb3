"""The exponentially weighted moving average."""

import numpy as np

from ..arrays import Flags, Floats
from ..compiling import FlagVector, Matrix, Vector, as_flags, entry


def decay(half_life: float | None) -> float:
    """The share of the average that survives one sample."""
    return float(0.5 ** (1 / half_life)) if half_life else 0.0


def variance_ratio(half_life: float | None) -> float:
    """The variance of the average of independent samples, over that of one sample."""
    return (1 - decay(half_life)) / (1 + decay(half_life))


def average(
    values: Floats, half_life: float, level: Floats, skipped: Flags, breaks: Flags | None = None
) -> None:
    """Replace `values`, (n, c), by y(t) = d y(t−1) + (1 − d) x(t), where d is the decay.

    y starts from `level`, and from 0 after a break. It stands still in the rows that are `skipped`.
    """
    rows, start = np.ascontiguousarray(values, float), np.empty(values.shape[1])
    start[:] = level
    _average.run(rows, decay(half_life), start, as_flags(skipped), as_flags(breaks))
    if rows is not values:
        values[:] = rows


@entry
def _average(values: Matrix, kept: float, level: Vector, skipped: FlagVector, breaks: FlagVector) -> None:
    for row in range(len(values)):
        is_break = len(breaks) > 0 and breaks[row]
        for j in range(len(level)):
            before = 0.0 if is_break else level[j]
            values[row, j] = level[j] = (
                before if skipped[row] else kept * before + (1 - kept) * values[row, j]
            )


def fading_sums(values: Floats, half_life: float, before: Floats, breaks: Flags | None = None) -> Floats:
    """sum(t) = d sum(t−1) + values(t), (n, k), from the sums `before`, (k,), and from 0 at a break."""
    sums = values / (1 - decay(half_life))
    average(sums, half_life, before, np.zeros(len(values), np.bool_), breaks)
    return sums
