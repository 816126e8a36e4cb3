"""Variance that new data is allowed beyond what training showed. Each is (m,), in scaled units."""

import numpy as np

from .arrays import Floats, pieces
from .history import History

BLOCKS = 10
JUMP_SHARE = 1 / 5  # of the variance due to a gap; evenly rounded values would give a third
STEADY = 0.5  # the most of a steady tag's variance that lies between blocks
DRIFT_GAIN = 30.0  # a random walk, or a trend, then gets about the most that is allowed
WANDER_GAIN = 2.0  # as for the difference of two blocks
MAX_ALLOWANCE = 9.0  # three standard deviations, so that a large step in a drifting tag still stands out


def reading_noise(history: History, scaled: Floats) -> Floats:
    """How coarsely each tag is taken to be read: at least the noise floor, and more if it moves in jumps.

    An empty gap g in a tag's range, with a share p of the readings below it, accounts for the variance
    g² p (1 − p). Switches, rounded values and tags with two working points have such gaps, and when or where
    they jump is never predicted as finely as training suggests.
    """
    jumps = np.zeros(history.width)
    for tag, column in enumerate(scaled.T):
        readings = np.sort(column[history.rows])
        readings = readings[~np.isnan(readings)]
        below = np.arange(1, len(readings)) / max(len(readings), 1)
        jumps[tag] = np.max(np.diff(readings) ** 2 * below * (1 - below), initial=0.0)
    unexplained = 1 / np.diag(_precision(history, np.full(history.width, history.noise_floor)))
    return np.maximum(JUMP_SHARE * jumps - unexplained, history.noise_floor)


def drift(history: History, noise: Floats) -> Floats:
    """How far each tag's offset from the others may drift; 0 for a steady tag.

    In each held-out block, the tag is estimated from the others. If much of the error is common to a whole
    block, training has seen only a few of the offsets that the tag will take.
    """
    offsets, squares = [], []
    for block in np.array_split(history.rows, BLOCKS):
        rest = history.without(block)
        precision = _precision(rest, noise)
        to_errors = precision / np.diag(precision)
        errors = np.concatenate([rest.windows(rows) @ to_errors for rows in pieces(block, rest.width)])
        offsets.append(errors.mean(axis=0))
        squares.append(np.mean(errors**2, axis=0))
    usual = np.maximum(np.median(squares, axis=0), 1 / np.diag(_precision(history, noise)))
    unsteady = np.mean(np.square(offsets), axis=0) - STEADY * usual
    allowance: Floats = np.clip(DRIFT_GAIN * unsteady, 0.0, MAX_ALLOWANCE)
    return allowance


def wander(history: History) -> Floats:
    """How far each tag's own level may wander, going by the means of the blocks."""
    means = [history.samples[block].mean(axis=0) for block in np.array_split(history.rows, BLOCKS)]
    allowance: Floats = WANDER_GAIN * np.var(means, axis=0)
    return allowance


def _precision(history: History, noise: Floats) -> Floats:
    return np.asarray(np.linalg.inv(history.covariance + np.diag(noise)), dtype=np.float64)
