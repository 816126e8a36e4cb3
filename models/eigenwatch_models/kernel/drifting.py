"""A look at whether the baseline has left its trained range; `detectors/drift.py` says what that means."""

from typing import NamedTuple

import numpy as np

from ..compiling import FlagVector, Matrix, Vector, allocating, entry
from .gaps import error_covariance
from .layout import dot

EVERY = 60  # rows between looks
GAIN = 0.25  # of the averages, at each look
OFF_DELAY = 10  # looks
MOST_DRIFTING = 5  # tags at a time
HOLDS = 2  # the row of a state that is positive for the drifting tags


class Range(NamedTuple):
    """(m,) each, and the precision of the scaled offsets."""

    centre: Vector
    scale: Vector
    spread: Vector
    precision: Matrix


@entry
def look(trained: Range, raised: float, cleared: float, offset: Vector, state: Matrix, found: Matrix) -> None:
    """Moves the `state` on. `found`, (3, m), gets how far each tag has moved, and how fast for each row."""
    _look(trained, raised, cleared, offset, state, found)


@allocating
def _look(
    trained: Range, raised: float, cleared: float, offset: Vector, state: Matrix, found: Matrix
) -> None:
    holds, drifting = state[HOLDS], np.empty(len(offset), np.bool_)
    for j in range(len(offset)):
        state[0, j] += GAIN * (offset[j] - state[0, j])
        state[1, j] += GAIN * (state[0, j] - state[1, j])
        drifting[j] = holds[j] > 0
    _deviate(trained, state[:2], drifting, found)
    deviations, worst, count = found[2], -1, 0
    for j in range(len(offset)):
        holds[j] = OFF_DELAY if drifting[j] and deviations[j] > cleared else max(holds[j] - 1, 0)
        count += holds[j] > 0
        if not drifting[j] and deviations[j] > (raised if worst < 0 else deviations[worst]):
            worst = j
        found[1, j] = (found[0, j] - found[1, j]) * GAIN / (1 - GAIN) / EVERY
    if worst >= 0 and count < MOST_DRIFTING:
        holds[worst] = OFF_DELAY


@entry
def deviate(trained: Range, offsets: Matrix, drifting: FlagVector, found: Matrix) -> None:
    _deviate(trained, offsets, drifting, found)


@allocating
def _deviate(trained: Range, offsets: Matrix, drifting: FlagVector, found: Matrix) -> None:
    """How far each tag is off in the `offsets`; and in a last row, by how many σ in the first of them.

    That is from the centre or, if that says more, from its estimate by the tags that are not drifting.
    With D those that are and C = (P_DD)⁻¹, their errors are e = C (P x)_D, and the others' precision is
    P − P_·D C P_D·.
    """
    precision, tags, size = trained.precision, len(drifting), 0
    columns, scaled, slopes = np.empty(tags, np.intp), np.empty(tags), np.empty(tags)
    for j in range(tags):
        columns[size], size = j, size + drifting[j]
    covariance, errors = np.empty((size, size)), np.empty(size)
    error_covariance(precision, columns, covariance)
    is_related = np.empty(tags, np.bool_)
    for row in range(len(offsets)):
        for j in range(tags):
            scaled[j] = (offsets[row, j] - trained.centre[j]) / trained.scale[j]
        for a in range(size):
            slopes[a] = dot(scaled, precision[columns[a]])
        for a in range(size):
            errors[a] = dot(covariance[a], slopes)
        at = 0
        for j in range(tags):
            if drifting[j]:
                error, variance, at = errors[at], covariance[at, at], at + 1
            else:
                slope, pivot = dot(scaled, precision[j]), precision[j, j]
                for a in range(size):
                    slope -= precision[j, columns[a]] * errors[a]
                    for b in range(size):
                        pivot -= precision[j, columns[a]] * covariance[a, b] * precision[j, columns[b]]
                error, variance = slope / pivot, 1 / pivot
            if not row:
                related, alone = abs(error) / np.sqrt(variance), abs(scaled[j]) / trained.spread[j]
                is_related[j], found[-1, j] = related > alone, max(related, alone)
            found[row, j] = (error if is_related[j] else scaled[j]) * trained.scale[j]
