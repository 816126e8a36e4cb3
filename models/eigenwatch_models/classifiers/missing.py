"""Missing cells: drawn for training, and estimated with their uncertainty for classifying."""

import numpy as np

from ..arrays import Flags, Floats, Indices
from ..gaussian import Gaussian
from .scatter import FLOOR, class_means

ROUNDS = 6
MAX_WIDTH = 400  # up to which a cell's neighbours in time help to fill it


def draw_missing(readings: Floats, codes: Indices, breaks: Flags) -> Floats:
    """Draw each missing cell given its class, the other tags and the neighbouring rows (stochastic EM).

    A best estimate would not do: it makes a tag look steadier than it is, and steadiness is evidence.
    """
    missing = np.isnan(readings)
    if not missing.any():
        return readings
    count, tags = readings.shape
    centres = class_means(readings, codes)[codes]
    deviations = np.nan_to_num(readings - centres)
    random = np.random.default_rng(0)
    spread = np.sqrt((deviations**2).sum(axis=0) / (~missing).sum(axis=0))
    deviations += missing * spread * random.standard_normal(missing.shape)
    before, after = np.arange(count) - ~breaks, np.arange(count) + np.append(~breaks[1:], False)
    for _ in range(ROUNDS):
        neighbours = (
            deviations[before] * ~breaks[:, None] + deviations[after] * (after > np.arange(count))[:, None]
        )
        windows = np.hstack([deviations, neighbours]) if 2 * tags <= MAX_WIDTH else deviations.copy()
        # The ridge keeps a table with few rows from explaining every tag exactly.
        ridge = FLOOR + (windows.shape[1] / count) ** 2 * windows.var(axis=0)
        gaussian = Gaussian(windows.T @ windows / count + np.diag(ridge))
        windows[:, :tags][missing] = np.nan
        filled, doubt = estimate_missing(gaussian, windows)
        deviations = (filled + doubt * random.standard_normal(doubt.shape))[:, :tags]
    return np.where(missing, centres + deviations, readings)


def estimate_missing(gaussian: Gaussian, readings: Floats) -> tuple[Floats, Floats]:
    """The rows with no NaN left, and the standard error of each cell, 0 where it was read. Both (n, m)."""
    samples, doubt = readings.copy(), np.zeros_like(readings)
    if np.isnan(readings).any():
        for gap in gaussian.fill(samples):
            doubt[gap.rows[:, None], gap.columns] = np.sqrt(np.diagonal(gap.covariance, axis1=1, axis2=2))
    return samples, doubt
