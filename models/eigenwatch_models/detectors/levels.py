"""A level is where a unit has lately been: an offset from its modes, which moves a block of rows at a time.

With r(j) the mean offset of block j's rows and g = 1 − 2^(−block / half-life), the offset runs straight from

    b(j) to b(j + 1) = b(j) + g (r(j − 2) − b(j))

during block j. So a fault has a block or more in which to show before any of it could be learnt.
"""

from typing import NamedTuple, Self

import numpy as np

from .. import constants
from ..arrays import Floats, Indices
from ..preprocessing.moving_average import average, decay
from .modes import Mode, ModesState

NOTHING = np.empty(0)


class Tally(NamedTuple):
    """Sums over the rows of a block."""

    severity: float = 0.0
    exceeded: float = 0.0
    scorable: float = 0.0
    switches: float = 0.0  # of mode
    idle: float = 0.0


class Level(NamedTuple):
    start: Floats  # (m,), the offset before the present block
    end: Floats  # and at its last row
    waiting: Floats  # r of the block before; empty if that is not to be learnt
    slack: Floats  # (k,), its limits over the modes'
    inner: ModesState
    began: Floats  # the offset that it was made with
    tally: Tally = Tally()  # of the present block so far

    @classmethod
    def at(cls, offset: Floats, slack: Floats, mode: int) -> Self:
        return cls(offset, offset, NOTHING, slack, ModesState((), mode, mode), offset)

    def held(self) -> Self:
        """For the next block. The block before is dropped too: the trouble may have begun in it."""
        return self._replace(start=self.end, waiting=NOTHING)

    def following(self, rows: Floats, mode: Mode, half_life: float) -> Self:
        """For the next block, after one of these rows."""
        end = self.end
        if len(self.waiting):
            end = end + (1 - decay(half_life / constants.BLOCK)) * (self.waiting - end)
        return self._replace(start=self.end, end=end, waiting=mean_offset(rows, mode, self.end))

    def resumed(self, rows: Floats, mode: Mode, above: tuple["Level", ...]) -> Self:
        """For the next block, after these rows came back to it: with the drift it missed, if they show it."""
        place, ends = mean_offset(rows, mode, self.end), (self.end, self.end + drift_of(above))
        end = min(ends, key=lambda end: float(np.sum(((place - end) / mode.detector.scaler.scale) ** 2)))
        return self.held()._replace(end=end)


def drift_of(levels: tuple[Level, ...]) -> Floats:
    """(m,) how far they have moved between them since they were made."""
    return np.asarray(np.sum([level.end - level.began for level in levels], axis=0))


def mean_offset(rows: Floats, mode: Mode, near: Floats) -> Floats:
    """(m,) of the rows from the mode. A missing cell is estimated, so that its tag's offset keeps in step."""
    departures = rows - (mode.centre + near)
    mean: Floats = np.add.reduce(departures) / len(rows)
    if not np.isfinite(mean).all():
        mean = mode.detector.mean_departure(departures)
    return near + mean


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
