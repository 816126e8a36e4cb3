"""Variance that new data is allowed beyond what training showed. Each is (m,), in scaled units."""

import numpy as np

from ..arrays import Flags, Floats, pieces
from ..preprocessing.training_set import TrainingSet

BLOCKS = 10
JUMP_SHARE = 1 / 5  # of the variance due to a gap; evenly rounded values would give a third
STEADY = 0.5  # the most of a steady tag's variance that lies between blocks
DRIFT_GAIN = 30.0  # a random walk, or a trend, then gets about the most that is allowed
LAG_SHARE = 0.01  # of the rows
SHORTEST_LAG = 5  # over fewer samples, filtered noise is still fading and passes for forgetting
FORGETTING = 0.8  # the most of its covariance that a merely slow tag keeps over that lag
WANDER_GAIN = 2.0  # as for the difference of two blocks
OVERFIT = 0.1  # the share of wander left unexplained with as many tags as independent rows
MAX_ALLOWANCE = 9.0  # three standard deviations, so that a large step in a drifting tag still stands out


def reading_noise(training: TrainingSet, scaled: Floats) -> Floats:
    """How coarsely each tag is taken to be read: at least the noise floor, and more if it moves in jumps.

    An empty gap g in a tag's range, with a share p of the readings below it, accounts for the variance
    g² p (1 − p). Switches, rounded values and tags with two working points have such gaps, and when or where
    they jump is never predicted as finely as training suggests.
    """
    jumps = np.zeros(training.width)
    for tag, column in enumerate(scaled.T):
        readings = np.sort(column[training.rows])
        readings = readings[~np.isnan(readings)]
        below = np.arange(1, len(readings)) / max(len(readings), 1)
        jumps[tag] = np.max(np.diff(readings) ** 2 * below * (1 - below), initial=0.0)
    unexplained = 1 / np.diag(_precision(training, np.full(training.width, training.noise_floor)))
    return np.maximum(JUMP_SHARE * jumps - unexplained, training.noise_floor)


def drift(training: TrainingSet, noise: Floats) -> tuple[Floats, Flags]:
    """How far each tag's offset from the others may drift, 0 for a steady tag; and which are merely slow.

    In each held-out block, the tag is estimated from the others. If much of the error is common to a whole
    block, training has seen only a few of the offsets that the tag will take.
    """
    lag = max(round(LAG_SHARE * len(training)), 1)
    offsets, squares, changes = [], [], []
    for block in np.array_split(training.rows, BLOCKS):
        rest = training.without(block)
        precision = _precision(rest, noise)
        to_errors = precision / np.diag(precision)
        errors = np.concatenate([rest.windows(rows) @ to_errors for rows in pieces(block, rest.width)])
        offsets.append(errors.mean(axis=0))
        squares.append(np.mean(errors**2, axis=0))
        steps = (errors[apart:] - errors[:-apart] for apart in (lag, 2 * lag))
        changes.append([np.sum(step**2, axis=0) / max(len(step), 1) for step in steps])
    usual = np.maximum(np.median(squares, axis=0), 1 / np.diag(_precision(training, noise)))
    between = np.mean(np.square(offsets), axis=0)
    # Between one lag and twice that, a slow tag goes on forgetting; noise is gone by then, and drift stays.
    near, far = np.mean(squares, axis=0) - np.mean(changes, axis=0) / 2
    merely_slow = (far < FORGETTING * near) & (lag >= SHORTEST_LAG)
    return np.clip(DRIFT_GAIN * (between - STEADY * usual), 0.0, MAX_ALLOWANCE), merely_slow


def wander(training: TrainingSet) -> Floats:
    """How far each tag may wander on its own, going by the means of the blocks.

    What the other tags explain is left out, or a slow common cause would hide a bias in any one of them.
    """
    means = np.array(
        [training.samples[block].mean(axis=0) for block in np.array_split(training.rows, BLOCKS)]
    )
    precision = _precision(training, np.full(training.width, training.noise_floor))
    errors = means @ precision / np.diag(precision)
    # Estimated cells follow the other tags by construction, so that share of a tag proves nothing.
    estimated = np.diag(training.unseen) * np.diag(precision)
    whole = means.var(axis=0)
    # So do tags that are many for the independent rows, which the spread of the blocks' means counts.
    independent = BLOCKS / np.median(whole / np.diag(training.gaussian.covariance)).clip(1 / len(training))
    doubt = estimated + OVERFIT * (training.width / independent) ** 2
    allowance: Floats = WANDER_GAIN * np.minimum(errors.var(axis=0) + doubt * whole, whole)
    return allowance


def _precision(training: TrainingSet, noise: Floats) -> Floats:
    return np.asarray(np.linalg.inv(training.covariance + np.diag(noise)), dtype=np.float64)
