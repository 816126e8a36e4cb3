"""Under an alarm, tells a fault that comes from one that goes. Both take the unit off its level."""

import numpy as np

from eigenwatch.domain.table import Flags, Floats
from eigenwatch_models import Model, Scores, State

PLAIN = 2.0  # standard deviations by which a fault must have moved a tag, for its going to show there


def recovering(model: Model, values: Floats, scores: Scores[State], depth: int) -> Flags:
    """(n,) the rows off the level at `depth` whose farthest tag is on its way back to the baseline."""
    rows, from_baseline, from_level = _departures(model, values, scores, 0, depth)
    farthest = np.arange(len(from_level)), np.abs(from_level).argmax(axis=1)
    height = np.abs(from_baseline - from_level)[farthest]
    rows[rows] = (height > PLAIN) & (np.abs(from_baseline[farthest]) < height)
    return rows


def undone(model: Model, values: Floats, scores: Scores[State], depth: int) -> Flags:
    """(n,) the rows off the next level in which the tag that the fault at `depth` moved most is back."""
    rows, from_before, from_after = _departures(model, values, scores, depth, depth + 1)
    heights = np.abs(from_before - from_after)
    most = np.arange(len(heights)), heights.argmax(axis=1)
    rows[rows] = (heights[most] > PLAIN) & (np.abs(from_before[most]) < np.abs(from_after[most]) / 2)
    return rows


def _departures(
    model: Model, values: Floats, scores: Scores[State], lower: int, upper: int
) -> tuple[Flags, Floats, Floats]:
    """The r rows that exceed at the upper level, and how far they lie from each level, (r, m) in σ."""
    top = scores.at_depth(upper)
    rows, modes = top.exceeded.copy(), model.detector.inner.modes
    centres = np.array([mode.centre for mode in modes])

    def departures(own: Scores[State]) -> Floats:
        offsets = own.reference.offsets
        level = centres[own.modes[rows]] + (0.0 if offsets is None else offsets[rows])
        return np.asarray(np.nan_to_num((values[rows] - level) / modes[0].detector.scaler.scale))

    return rows, departures(scores.at_depth(lower)), departures(top)
