"""Under an alarm, tells a fault that comes from one that goes. Both take the unit off its level."""

from typing import Any

import numpy as np

from eigenwatch.domain.table import Flags, Floats
from eigenwatch_models import Model, Scores, State
from eigenwatch_models.building.inputs import ContextState

PLAIN = 2.0  # standard deviations by which a fault must have moved a tag, for its going to show there

Batch = tuple[Floats, State | None, Flags]  # the values, state and breaks that the model has scored


def recovering(model: Model, batch: Batch, scores: Scores[Any], depth: int) -> Flags:
    """(n,) the rows off the level at `depth` whose farthest tag is on its way back to the baseline.

    A control loop overshoots on the way back, but not by half of the fault.
    """
    rows, from_baseline, from_level = _departures(model, batch, scores, 0, depth)
    farthest = np.arange(len(from_level)), np.abs(from_level).argmax(axis=1)
    fault = (from_baseline - from_level)[farthest]
    height, left = np.abs(fault), from_baseline[farthest] * np.sign(fault)
    rows[rows] = (height > PLAIN) & (-height / 2 < left) & (left < height)
    return rows


def undone(model: Model, batch: Batch, scores: Scores[Any], depth: int) -> Flags:
    """(n,) the rows off the next level in which the tag that the fault at `depth` moved most is back."""
    rows, from_before, from_after = _departures(model, batch, scores, depth, depth + 1)
    heights = np.abs(from_before - from_after)
    most = np.arange(len(heights)), heights.argmax(axis=1)
    rows[rows] = (heights[most] > PLAIN) & (np.abs(from_before[most]) < np.abs(from_after[most]) / 2)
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
    centres = np.array([mode.centre for mode in modes])

    def departures(own: Scores[Any]) -> Floats:
        offsets = own.reference.offsets
        level = centres[own.modes[rows]] + (0.0 if offsets is None else offsets[rows])
        return np.asarray(np.nan_to_num((values[rows] - level) / modes[0].detector.scaler.scale))

    return rows, departures(scores.at_depth(lower)), departures(top)
