"""Finds the rows of one mode that are unlike all the rest of it, by their held-out Mahalanobis distance.

What recurs is also in the rows that a block is compared with, so it is not far, and is learnt as normal.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import constants
from ..arrays import Flags, Floats, Indices, pieces, stretches
from ..preprocessing.training_set import FOLDS, TrainingSet


class Upsets(NamedTuple):
    """(all samples,) each."""

    period: Flags  # stretches that the unit left normal operation for, and came back from
    spike: Flags  # other rows that are far out
    kept: Flags  # stretches as far out as the periods, but too long or too late to be upsets

    @classmethod
    def none(cls, samples: int) -> "Upsets":
        return cls(*np.zeros((3, samples), np.bool_))


def find_upsets(training: TrainingSet) -> Upsets:
    """`training` has no lags."""
    found = _judge(_held_out_distances(training, training.rows))
    if not (calm := ~(found.period | found.spike)).all():  # a large upset hides a smaller one
        found = _judge(_held_out_distances(replace(training, rows=training.rows[calm]), training.rows))
    flags = np.zeros((3, len(training.samples)), np.bool_)
    flags[:, training.rows] = found
    return Upsets(*flags)


def _held_out_distances(learnt: TrainingSet, rows: Indices) -> Floats:
    """The log of each row's squared distance from the rows that are well apart in time."""
    parts = []
    for block in np.array_split(rows, FOLDS):
        rest = learnt.without(block, margin=len(block) // 2)  # or an upset across two blocks excuses itself
        precision = np.linalg.inv(rest.covariance + rest.noise_floor * np.eye(rest.width))
        for piece in pieces(block, rest.width):
            samples = rest.windows(piece)
            parts.append(np.vecdot(samples @ precision, samples))
    distances: Floats = np.log(np.concatenate(parts) + learnt.noise_floor)
    return distances


def _judge(distances: Floats) -> Upsets:
    from scipy.ndimage import median_filter

    count = len(distances)
    # Over one of k like events the sway adds up to 1 / (k − 1).
    sway = (np.exp(distances) - np.exp(np.median(distances))) / count
    lasting = median_filter(distances, constants.BLOCK - 3)
    far = _far(lasting)
    period, kept = np.zeros((2, count), np.bool_)
    # A period reaches out to where the distance is halfway back to usual.
    for start, stop in stretches(lasting > (np.median(lasting) + far) / 2):
        if lasting[start:stop].max() > far and sway[start:stop].sum() > constants.LEAST_SWAY:
            # What has lasted a while at the end is how the unit runs now, for all that the table can tell.
            is_present = stop == count and stop - start > 3 * constants.LASTING
            is_upset = stop - start <= constants.LONG_SHARE * count and not is_present
            (period if is_upset else kept)[start:stop] = True
    spike = (distances > _far(distances)) & (sway > constants.LEAST_SWAY) & ~(period | kept)
    return Upsets(period, spike, kept)


def _far(distances: Floats) -> float:
    """Both rare and large. The spread is that of the lower half, which upsets leave alone."""
    low, usual = np.quantile(distances, [0.16, 0.5])
    return float(usual + max(constants.AWAY * (usual - low), np.log(constants.UPSET_FACTOR)))
