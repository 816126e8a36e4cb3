"""A level is where a unit has lately been: an offset from its modes, which moves a block of rows at a time.

With r(j) the mean offset of block j's rows and g = 1 − 2^(−block / half-life), the offset runs straight from

    b(j) to b(j + 1) = b(j) + g (r(j − 2) − b(j))

during block j. So a fault has a block or more in which to show before any of it could be learnt.
This is that course for training; `kernel/following.py` takes it in service.
"""

import numpy as np

from .. import constants
from ..arrays import Floats, Indices
from ..preprocessing.moving_average import average


def offsets_of(starts: Floats, ends: Floats, positions: Indices) -> Floats:
    """(n, m) for rows at these positions, counted from the start of the first of the blocks."""
    block, row = np.divmod(positions, constants.BLOCK)
    offsets: Floats = (ends - starts)[block]
    offsets *= ((row + 1) / constants.BLOCK)[:, None]
    offsets += starts[block]
    return offsets


def course(means: Floats, half_life: float) -> Floats:
    """b(0) to b(blocks + 2) for the block means of training rows, (blocks, m); NaN where it holds."""
    held = np.isnan(means[:, 0])
    first = means[~held][: max(2, round(half_life / constants.BLOCK))].mean(axis=0)
    knots = means.copy()
    average(knots, half_life / constants.BLOCK, first, held)
    return np.vstack([first, first, first, knots])


def choose_half_life(means: Floats) -> float | None:
    """The one at which the block means lie closest to the baseline; None if standing still is about as good.

    Closeness is the log-determinant of the departures' covariance. Each block is compared with a baseline
    from earlier ones, as in service.
    """
    present = ~np.isnan(means[:, 0])
    if present.sum() < 10 * constants.SETTLING:
        return None
    tags = means.shape[1]
    floor = np.diag(np.var(np.diff(means[present], axis=0), axis=0) / constants.BLOCK + 1e-4)

    def cost(departures: Floats) -> float:
        departures = departures[present]
        usual = departures
        for _ in range(2):  # without the farthest, which are steps: no half-life can follow those
            covariance = usual.T @ usual / len(usual) + floor
            distances = np.vecdot(departures @ np.linalg.inv(covariance), departures)
            usual = departures[distances <= np.quantile(distances, 0.98)]
        return float(np.linalg.slogdet(covariance)[1])

    costs = {}
    for doublings in range(6):
        knots = course(means, half_life := float(constants.BLOCK << doublings))
        costs[half_life] = cost(means - (knots[:-3] + knots[1:-2]) / 2)
    best = min(costs, key=lambda half_life: costs[half_life])
    gain = cost(means - means[present].mean(axis=0)) - costs[best]
    return best if gain > constants.WORTH_FOLLOWING * tags else None
