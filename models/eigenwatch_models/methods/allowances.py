"""Variance that new data is allowed beyond what training showed. Each is (m,), in scaled units."""

import numpy as np

from .. import constants
from ..arrays import Floats, pieces
from ..preprocessing.training_set import FOLDS, TrainingSet


def reading_noise(training: TrainingSet, readings: Floats) -> Floats:
    """How coarsely each tag is taken to be read; 0 unless it moves in jumps.

    An empty gap g in a tag's range, with a share p of the readings below it, accounts for the variance
    g² p (1 − p). Switches, rounded values and tags with two working points have such gaps, and when or where
    they jump is never predicted as finely as training suggests.
    """
    jumps = np.zeros(training.width)
    for tag, column in enumerate(readings.T):
        ordered = np.sort(column[training.rows])
        ordered = ordered[~np.isnan(ordered)]
        below = np.arange(1, len(ordered)) / max(len(ordered), 1)
        jumps[tag] = np.max(np.diff(ordered) ** 2 * below * (1 - below), initial=0.0)
    np.minimum(jumps, np.diag(training.covariance), out=jumps)  # less any step that the baseline took
    return np.maximum(constants.JUMP_SHARE * jumps - 1 / np.diag(_precision(training)), 0.0)


def wander(training: TrainingSet) -> tuple[Floats, Floats]:
    """How far each tag's offset from the others may wander: as training showed, and beyond that.

    In each held-out block, the tag is estimated from the others. If most of the error is common to a whole
    block, the record is too short to have shown the offsets that the tag will take, or how fast. Where it
    is long enough for a baseline, that takes the place of both allowances.
    """
    offsets, squares = [], []
    for block in np.array_split(training.rows, FOLDS):
        rest = training.without(block)
        precision = _precision(rest)
        to_errors = precision / np.diag(precision)
        errors = np.concatenate([rest.windows(rows) @ to_errors for rows in pieces(block, rest.width)])
        offsets.append(errors.mean(axis=0))
        squares.append(np.mean(errors**2, axis=0))
    usual = np.maximum(np.median(squares, axis=0), 1 / np.diag(_precision(training)))
    between = np.mean(np.square(offsets), axis=0)
    # At most three standard deviations, so that a large step in such a tag still stands out.
    unseen = np.clip(constants.UNSEEN_GAIN * (between - usual / 2), 0.0, constants.DRIFT_RAISED**2)
    # Estimated cells follow the other tags by construction, so that share of a tag proves nothing.
    estimated = np.diag(training.unseen) * np.diag(_precision(training))
    whole = np.var(
        [training.samples[rows].mean(axis=0) for rows in np.array_split(training.rows, FOLDS)], axis=0
    )
    return constants.WANDER_GAIN * (between + estimated * whole), unseen


def _precision(training: TrainingSet) -> Floats:
    floored = training.covariance + training.noise_floor * np.eye(training.width)
    return np.asarray(np.linalg.inv(floored), dtype=np.float64)
