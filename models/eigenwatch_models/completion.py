"""Fills the missing cells of training data, by expectation–maximisation."""

import numpy as np

from .arrays import Floats, Indices
from .gaussian import Gaussian
from .history import History

MIN_ROUNDS, MAX_ROUNDS = 3, 20
FULL_EFFORT_TAGS = 800  # a round costs the cube of the tags, so wider tables get fewer
ROWS_PER_TAG = 100  # enough to learn the relations that do the filling
SETTLED = 0.01  # root-mean-square change of the estimates in a round, in standard deviations


def complete(scaled: Floats, usable: Indices) -> tuple[Floats, Floats]:
    """The samples, (n, m), with no NaN left, and the covariance, (m, m), that the estimates lack.

    Only the `usable` rows are estimated; the missing cells of the others become 0.
    """
    tags = scaled.shape[1]
    incomplete = np.isnan(scaled.sum(axis=1))
    if not incomplete.any():
        return scaled, np.zeros((tags, tags))
    samples = np.nan_to_num(scaled)
    to_fill = usable[incomplete[usable]]
    if not len(to_fill):
        return samples, np.zeros((tags, tags))
    # Drawn at random, since a stride could fall in step with a tag that is only logged every so often.
    drawn = np.random.default_rng(0).permutation(usable)[: ROWS_PER_TAG * tags]
    history = _learn(scaled[np.sort(drawn)])
    samples[to_fill], unseen = _estimate(history.gaussian, history.centre, scaled[to_fill])
    return samples, unseen / len(usable)


def _learn(scaled: Floats) -> History:
    """Estimate the missing cells from the covariance and the covariance from the estimates, in turn."""
    rows = np.arange(len(scaled))
    missing = np.isnan(scaled)
    history = History(np.nan_to_num(scaled), rows, rows, 0, np.diag(missing.mean(axis=0))).with_noise_floor()
    affordable = int(MAX_ROUNDS * (FULL_EFFORT_TAGS / scaled.shape[1]) ** 3)
    for _ in range(np.clip(affordable, MIN_ROUNDS, MAX_ROUNDS)):
        samples, unseen = _estimate(history.gaussian, history.centre, scaled)
        if np.sum((samples - history.samples) ** 2) <= SETTLED**2 * missing.sum():
            break
        history = History(samples, rows, rows, 0, unseen / len(rows)).with_noise_floor()
    return history


def _estimate(gaussian: Gaussian, centre: Floats, scaled: Floats) -> tuple[Floats, Floats]:
    """The filled rows, and the sum over them of the covariance of the estimates' errors."""
    samples = scaled - centre
    unseen = np.zeros_like(gaussian.covariance)
    for gap in gaussian.fill(samples):
        repeats = len(gap.rows) / len(gap.columns)
        np.add.at(unseen, (gap.columns[:, :, None], gap.columns[:, None, :]), repeats * gap.covariance)
    samples += centre
    return samples, unseen
