"""Fills the missing cells of training data, by expectation–maximisation."""

import numpy as np

from ..arrays import Flags, Floats, Indices
from .imputer import Gaussian
from .training_set import TrainingSet

MIN_ROUNDS, MAX_ROUNDS = 3, 20
FULL_EFFORT_TAGS = 800  # a round costs the cube of the tags, so wider tables get fewer
ROWS_PER_TAG = 100  # enough to learn the relations that do the filling
SETTLED = 0.01  # root-mean-square change of the estimates in a round, in standard deviations
DRAWS = 6
MAX_DRAWN_WIDTH = 400  # up to which a cell's neighbours in time help to draw it


def complete(scaled: Floats, usable: Indices) -> tuple[Floats, Floats]:
    """The samples, (n, m), with no NaN left, and the covariance, (m, m), that the estimates lack.

    Only the `usable` rows are estimated; the missing cells of the others become 0.
    """
    tags = scaled.shape[1]
    incomplete = np.isnan(scaled.sum(axis=1))
    samples, to_fill = np.nan_to_num(scaled) if incomplete.any() else scaled, usable[incomplete[usable]]
    if not len(to_fill):
        return samples, np.zeros((tags, tags))
    # Drawn at random, since a stride could fall in step with a tag that is only logged every so often.
    drawn = np.random.default_rng(0).permutation(usable)[: ROWS_PER_TAG * tags]
    training = _learn(scaled[np.sort(drawn)])
    samples[to_fill], unseen = _estimate(training.gaussian, training.centre, scaled[to_fill])
    return samples, unseen / len(usable)


def _learn(scaled: Floats) -> TrainingSet:
    """Estimate the missing cells from the covariance and the covariance from the estimates, in turn."""
    rows = np.arange(len(scaled))
    missing = np.isnan(scaled)
    training = TrainingSet(
        np.nan_to_num(scaled), rows, rows, 0, np.diag(missing.mean(axis=0))
    ).with_noise_floor()
    affordable = int(MAX_ROUNDS * (FULL_EFFORT_TAGS / scaled.shape[1]) ** 3)
    for _ in range(np.clip(affordable, MIN_ROUNDS, MAX_ROUNDS)):
        samples, unseen = _estimate(training.gaussian, training.centre, scaled)
        if np.sum((samples - training.samples) ** 2) <= SETTLED**2 * missing.sum():
            break
        training = TrainingSet(samples, rows, rows, 0, unseen / len(rows)).with_noise_floor()
    return training


def _estimate(gaussian: Gaussian, centre: Floats, scaled: Floats) -> tuple[Floats, Floats]:
    """The filled rows, and the sum over them of the covariance of the estimates' errors."""
    samples = scaled - centre
    unseen = np.zeros_like(gaussian.covariance)
    for gap in gaussian.fill(samples):
        repeats = len(gap.rows) / len(gap.columns)
        np.add.at(unseen, (gap.columns[:, :, None], gap.columns[:, None, :]), repeats * gap.covariance)
    samples += centre
    return samples, unseen


def draw_missing(readings: Floats, centres: Floats, breaks: Flags, floor: float) -> Floats:
    """Draw each missing cell given its row's centre, the other tags and the rows beside it (stochastic EM).

    For a classifier a best estimate would not do: it makes a tag look steadier, and steadiness is evidence.
    """
    missing = np.isnan(readings)
    if not missing.any():
        return readings
    count, tags = readings.shape
    deviations = np.nan_to_num(readings - centres)
    random = np.random.default_rng(0)
    spread = np.sqrt((deviations**2).sum(axis=0) / (~missing).sum(axis=0))
    deviations += missing * spread * random.standard_normal(missing.shape)
    before, after = np.arange(count) - ~breaks, np.arange(count) + np.append(~breaks[1:], False)
    for _ in range(DRAWS):
        neighbours = (
            deviations[before] * ~breaks[:, None] + deviations[after] * (after > np.arange(count))[:, None]
        )
        windows = np.hstack([deviations, neighbours]) if 2 * tags <= MAX_DRAWN_WIDTH else deviations.copy()
        # The ridge keeps a table with few rows from explaining every tag exactly.
        ridge = floor + (windows.shape[1] / count) ** 2 * windows.var(axis=0)
        gaussian = Gaussian(windows.T @ windows / count + np.diag(ridge))
        windows[:, :tags][missing] = np.nan
        filled, uncertainty = gaussian.estimate(windows)
        deviations = (filled + uncertainty * random.standard_normal(uncertainty.shape))[:, :tags]
    return np.where(missing, centres + deviations, readings)
