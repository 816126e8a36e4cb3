"""The moving averages of `limits.smoother.Smoother`, which says what they are."""

import numpy as np

from ..compiling import FlagVector, Matrices, Matrix, Vector, compiled, entry
from .gaps import TINY
from .layout import dot
from .products import project

START, CEILING, CAP = range(3)  # the rows of `bounds`


@compiled
def smooth(
    statistics: Matrix,
    coordinates: Matrix,
    breaks: FlagVector,
    half_life: float,
    bounds: Matrix,
    tag_axes: Matrices,
    level: Vector,
    along: Matrix,
) -> None:
    """Replaces the `statistics`, (n, k), and moves the `level` on. `along`, (n, axes), is room to work in.

    If the level is longer than k, the `coordinates` of `t2`, (n, c), are replaced by their averages.
    The `tag_axes` are panels.
    """
    count, decay = statistics.shape[1], 0.5 ** (1 / half_life)
    shift, longest = level[count:], bounds[CAP, 0] ** 3
    for row in range(len(statistics)):
        if len(breaks) and breaks[row]:
            for j in range(len(level)):
                level[j] = 0.0
        t2 = statistics[row, 0]
        if np.isnan(t2):
            continue
        for s in range(count):
            root, start = np.cbrt(statistics[row, s]), bounds[START, s]
            remembered = min(root, bounds[CEILING, s])
            level[s] = min(decay * level[s] + (1 - decay) * (remembered - start), bounds[CAP, s] - start)
            statistics[row, s] = (root - remembered + level[s] + start) ** 3
        if len(shift):
            own, statistics[row, 0] = coordinates[row], t2
            gain = (1 - decay) * np.sqrt(min(t2, longest) / (dot(own, own) + TINY))
            for j in range(len(shift)):
                own[j] = shift[j] = decay * shift[j] + gain * own[j]
    if len(shift):
        _t2_of_averages(statistics, coordinates, longest, bounds[CEILING, 0] ** 3, tag_axes, along)


@compiled
def _t2_of_averages(
    statistics: Matrix, averages: Matrix, longest: float, highest: float, tag_axes: Matrices, along: Matrix
) -> None:
    project(averages, tag_axes, along)
    for row in range(len(statistics)):
        height = statistics[row, 0] / highest
        if np.isnan(height):
            continue
        distance = dot(averages[row], averages[row])
        for j in range(along.shape[1]):
            distance = max(distance, along[row, j] ** 2)
        # The average needs some rows to build up, so a row far over the ceiling speaks for itself.
        statistics[row, 0] = max(distance * max(height, 1.0), longest * (height - 1))


@entry
def smooth_rows(
    statistics: Matrix,
    coordinates: Matrix,
    breaks: FlagVector,
    half_life: float,
    bounds: Matrix,
    tag_axes: Matrices,
    level: Vector,
    along: Matrix,
) -> None:
    smooth(statistics, coordinates, breaks, half_life, bounds, tag_axes, level, along)
