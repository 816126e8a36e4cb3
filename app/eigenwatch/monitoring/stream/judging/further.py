"""Under an alarm, tells a fault that comes from one that goes. Both take the unit off its level."""

from typing import Any

import numpy as np

from eigenwatch.domain.compiling import Matrix, compiled
from eigenwatch.domain.table import Flags, Floats, Indices
from eigenwatch_models import Model, Scores, State
from eigenwatch_models.building.inputs import ContextState

PLAIN = 2.0  # standard deviations by which a fault must have moved a tag, for its going to show there

Batch = tuple[Floats, State | None, Flags]  # the values, state and breaks that the model has scored


def recovering(model: Model, batch: Batch, scores: Scores[Any], depth: int) -> Flags:
    """(n,) the rows off the level at `depth` whose farthest tag is on its way back to the baseline.

    A control loop overshoots on the way back, but not by half of the fault.
    """
    rows, from_baseline, from_level = _departures(model, batch, scores, 0, depth)
    rows[rows] = _recovering(from_baseline, from_level)
    return rows


def undone(model: Model, batch: Batch, scores: Scores[Any], depth: int) -> Flags:
    """(n,) the rows off the next level in which the tag that the fault at `depth` moved most is back."""
    rows, from_before, from_after = _departures(model, batch, scores, depth, depth + 1)
    rows[rows] = _undone(from_before, from_after)
    return rows


def _departures(
    model: Model, batch: Batch, scores: Scores[Any], lower: int, upper: int
) -> tuple[Flags, Floats, Floats]:
    """The r rows that exceed at the upper level, and how far they lie from each level, (r, m) in σ."""
    values, state, breaks = batch
    if model.inputs:  # as the detector saw them
        context = state.context if isinstance(state, ContextState) else None
        values = model.inputs.forward(values, context, breaks)[0]
    top = scores.at_depth(upper)
    rows, modes = top.exceeded.copy(), model.detector.inner.modes
    centres = model.detector.inner.centres

    def departures(own: Scores[Any]) -> Floats:
        offsets = np.zeros(values.shape) if own.reference.offsets is None else own.reference.offsets
        return _off_level(
            rows.nonzero()[0], values, own.modes, offsets, centres, modes[0].detector.scaler.scale
        )

    return rows, departures(scores.at_depth(lower)), departures(top)


@compiled
def _off_level(
    rows: Indices, values: Matrix, modes: Indices, offsets: Matrix, centres: Matrix, scale: Floats
) -> Floats:
    departures = np.empty((len(rows), len(scale)))
    for at, row in enumerate(rows):
        for j in range(len(scale)):
            off = (values[row, j] - (centres[modes[row], j] + offsets[row, j])) / scale[j]
            departures[at, j] = 0.0 if np.isnan(off) else off
    return departures


@compiled
def _recovering(from_baseline: Matrix, from_level: Matrix) -> Flags:
    found = np.empty(len(from_level), np.bool_)
    for row in range(len(found)):
        farthest, distance = 0, 0.0
        for j in range(from_level.shape[1]):
            if abs(from_level[row, j]) > distance:
                farthest, distance = j, abs(from_level[row, j])
        fault = from_baseline[row, farthest] - from_level[row, farthest]
        height, left = abs(fault), from_baseline[row, farthest] * np.sign(fault)
        found[row] = height > PLAIN and -height / 2 < left < height
    return found


@compiled
def _undone(from_before: Matrix, from_after: Matrix) -> Flags:
    found = np.empty(len(from_after), np.bool_)
    for row in range(len(found)):
        most, height = 0, 0.0
        for j in range(from_after.shape[1]):
            if abs(from_before[row, j] - from_after[row, j]) > height:
                most, height = j, abs(from_before[row, j] - from_after[row, j])
        found[row] = height > PLAIN and abs(from_before[row, most]) < abs(from_after[row, most]) / 2
    return found
