"""Scores each block of the training rows with a model that has not seen it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Indices, pieces
from ..detectors.statistics import statistics_of
from ..limits.calibration import HeldOut
from ..methods import METHODS
from ..methods.planning import TrainingPlan
from ..preprocessing.completion import complete
from ..preprocessing.scaling import enough_present
from ..preprocessing.training_set import TrainingSet
from ..preprocessing.windows import windows_at

HARMLESS_LEAK = 0.002  # the variance lost to missing cells in a row, over the number of rows
QUICK_CELLS = 100_000  # in a larger table, estimating those cells afresh for each block takes minutes


def score_held_out(
    plan: TrainingPlan, scored: TrainingSet, scaled: Floats, progress: Callable[[float], object]
) -> HeldOut:
    """`scored` is the plan's training set with any extra lags that the method needs.

    `scaled` holds the samples with their gaps, so that they are scored as live samples would be.
    """
    training, options = plan.training, plan.options
    method = METHODS[options.method]
    judged = np.union1d(scored.rows, plan.spikes)
    parts = []
    coordinates = np.empty((len(judged), scaled.shape[1])) if method.averages and options.smoothing else None
    for done, block in enumerate(np.array_split(judged, plan.blocks)):
        progress(done / plan.blocks)
        rest = _hold_out(training, scaled, block, plan.margin)
        projection = method.fit(rest, options)
        longer = rest
        if scored is not training:
            longer = replace(rest.with_lags(scored.lags), noise_floor=scored.noise_floor)
        statistics = statistics_of(projection, longer, options)
        centre = np.tile(rest.centre, scored.lags + 1)
        for rows in pieces(block, scored.width):
            _, found, along = statistics.complete(windows_at(scaled, rows, scored.lags) - centre)
            parts.append(found * plan.handicap)
            if coordinates is not None and projection.axes is not None:
                coordinates[np.searchsorted(judged, rows)] = along @ projection.axes.T
    return HeldOut(np.concatenate(parts), scored.ages[judged] == scored.lags, coordinates)


def _hold_out(training: TrainingSet, scaled: Floats, block: Indices, margin: int) -> TrainingSet:
    rest = training.without(block, margin)
    # Cells that were estimated with the block's help give it away, the more so with few rows for the tags.
    tags = scaled.shape[1]
    leak = float(np.trace(training.unseen)) / len(rest)
    if not leak or (len(rest) > 2 * tags and (leak < HARMLESS_LEAK or scaled.size > QUICK_CELLS)):
        return rest
    usable = enough_present(scaled)
    usable[block] = False
    samples, unseen = complete(scaled, np.flatnonzero(usable))
    return replace(rest, samples=samples, unseen=unseen)
