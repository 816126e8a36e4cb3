"""Statistics of a method with a feature step: each is |f(u) W|².

In a curved normal region the linear estimate of a missing cell can lie far outside it, as in the middle of
a ring. So cells are reconstructed: they get the values that bring the window closest to normal, by

    distance(u) = Σⱼ (f(u) wⱼ)² / vⱼ + the squared Mahalanobis distance of u

over the columns wⱼ of every W, whose normal mean squares are vⱼ. The sum is a Mahalanobis distance in
feature space, so it is small only where there was data, however the method splits it into statistics.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices, pieces
from ..kernel.measuring import NONLINEAR
from ..methods.features import Features
from ..preprocessing.training_set import MIN_VARIANCE
from .linear import LinearStatistics

ANCHORS = 256  # normal windows that the model keeps
STARTS = 8  # the nearest of them, each of which suggests values for the missing cells
STEPS = 3  # of Gauss and Newton, from the best suggestion
STEP_LENGTHS = np.array([0.0, 1.0, 0.3])
NUDGE = 2.0**-6  # for slopes by finite differences, in standard deviations
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class NonlinearStatistics(LinearStatistics):
    """A window that is a sample longer than `features` takes gives f(newer part), then f(older part).

    Attributes:
        anchors: (b, d), windows from training.
    """

    features: Features
    anchors: Floats

    def measure(self, windows: Floats) -> tuple[Floats, Floats]:
        statistics = np.empty((len(windows), len(self.weights)))
        coordinates = np.empty((len(windows), self.weights["t2"].shape[1]))
        for rows in pieces(np.arange(len(windows)), self._cells):
            statistics[rows], coordinates[rows] = super().measure(self._expand(windows[rows]))
        return statistics, coordinates

    def complete(self, windows: Floats) -> tuple[Floats, Floats, Floats]:
        """A reconstruction is tamer than a reading, so what its uncertainty would add is added."""
        if not np.isnan(windows).any():
            return windows, *self.measure(windows)
        filled, lost = self._fill(windows)
        statistics, coordinates = self.measure(filled)
        return filled, statistics + lost, coordinates

    @property
    def key(self) -> int:
        NONLINEAR[id(self)] = self
        return id(self)

    def starts_table(self, tags: int) -> Floats:
        return np.empty(0)

    def gaps_table(self) -> Floats:
        return np.empty(0)

    def table_sizes(self, tags: int) -> tuple[int, int]:
        return 0, 0

    def reconstruct(self, windows: Floats) -> tuple[Floats, Floats]:
        """For each tag: the drop in distance if all its lags are estimated, and its newest value's estimate.

        `windows` is (n, lags + 1, tags).
        """
        count, depth, tags = windows.shape
        filled, _ = self._fill(windows.reshape(count, -1))
        drop, estimate = np.empty((2, count, tags))
        for rows in pieces(np.arange(count), tags * filled.shape[1]):
            readings = filled[rows].repeat(tags, axis=0)
            without_tag = np.tile(np.eye(tags, dtype=np.bool_), (len(rows), depth))
            rebuilt, _ = self._fill(np.where(without_tag, np.nan, readings), readings)
            drop[rows] = self._distance(filled[rows])[:, None] - self._distance(rebuilt).reshape(-1, tags)
            estimate[rows] = rebuilt[:, :tags][without_tag[:, :tags]].reshape(-1, tags)
        return np.maximum(drop, 0.0), estimate

    def _fill(self, windows: Floats, readings: Floats | None = None) -> tuple[Floats, Floats]:
        """The filled windows, and the mean that each statistic lacks, (n, k).

        Where several values fit, as on the two sides of a ring, those nearer the `readings` are preferred.
        """
        filled = windows.copy()
        lost = np.zeros((len(windows), len(self.weights)))
        for gap in self.gaussian.fill(filled):
            count, size = len(gap.rows), gap.columns.shape[1]
            columns = np.broadcast_to(gap.columns, (count, size))
            covariance = np.broadcast_to(gap.covariance, (count, size, size))
            for part in pieces(np.arange(count), (size + STARTS) * self._cells + self.anchors.size):
                rows = gap.rows[part]
                starts = _moved(
                    filled[rows], columns[part], self._suggest(windows[rows], columns[part], covariance[part])
                )
                cost = self._distance(starts)
                if readings is not None:
                    cost += 2 * np.log1p(np.sum((starts - readings[rows, None]) ** 2, axis=2))
                filled[rows], lost[rows] = self._descend(_cheapest(starts, cost), columns[part])
        return filled, lost

    def _suggest(self, windows: Floats, columns: Indices, covariance: Floats) -> Floats:
        """Changes, (g, starts, size), to the linear estimates: none, and its error at each near anchor."""
        distances = np.nansum((windows[:, None] - self.anchors) ** 2, axis=2)
        nearest = np.argsort(distances, axis=1, kind="stable")[:, :STARTS]
        errors = self._anchor_slopes[nearest[:, :, None], columns[:, None]] @ covariance
        return np.concatenate([np.zeros_like(errors[:, :1]), errors], axis=1)

    def _descend(self, windows: Floats, columns: Indices) -> tuple[Floats, Floats]:
        identity = np.eye(columns.shape[1])
        one_by_one = np.vstack([np.zeros(len(identity)), identity])
        for _ in range(STEPS):
            # Outwards, so that the sign of a tag's unit makes no difference.
            nudges = np.copysign(NUDGE, np.take_along_axis(windows, columns, axis=1))
            residuals = self._residuals(_moved(windows, columns, one_by_one * nudges[:, None]))
            slopes = (residuals[:, 1:] - residuals[:, :1]) / nudges[:, :, None]
            # The raised diagonal keeps the matrix invertible beside a huge reading.
            uncertainty = np.linalg.inv(slopes @ slopes.mT * (1 + ROUNDING * identity) + ROUNDING * identity)
            step = -np.matvec(uncertainty, np.matvec(slopes, residuals[:, 0]))
            trials = _moved(windows, columns, STEP_LENGTHS[:, None] * step[:, None])
            windows = _cheapest(trials, self._distance(trials))
        spread = np.sum(slopes * (uncertainty @ slopes), axis=1)[:, : len(self._mean_squares)]
        membership = np.eye(len(self.weights)).repeat(
            [each.shape[1] for each in self.weights.values()], axis=0
        )
        return windows, spread * self._mean_squares @ membership

    def _distance(self, windows: Floats) -> Floats:
        residuals = self._residuals(windows)
        distance: Floats = np.vecdot(residuals, residuals)
        return distance

    def _residuals(self, windows: Floats) -> Floats:
        """For windows, (..., d), the vectors whose squared length is the distance."""
        flat = windows.reshape(-1, windows.shape[-1])
        nonlinear, linear = self._distance_weights
        return np.hstack([self._expand(flat) @ nonlinear, flat @ linear]).reshape(*windows.shape[:-1], -1)

    def _expand(self, windows: Floats) -> Floats:
        width = self.features.width
        if windows.shape[1] == width:
            return self.features(windows)
        return np.hstack([self.features(windows[:, :width]), self.features(windows[:, -width:])])

    @cached_property
    def _mean_squares(self) -> Floats:
        found: Floats = np.mean(
            (self._expand(self.anchors) @ np.hstack(list(self.weights.values()))) ** 2, axis=0
        )
        return np.maximum(found, MIN_VARIANCE)

    @cached_property
    def _distance_weights(self) -> tuple[Floats, Floats]:
        root = np.linalg.inv(np.linalg.cholesky(self.gaussian.covariance)).T.astype(np.float64)
        return np.hstack(list(self.weights.values())) / np.sqrt(self._mean_squares), root

    @cached_property
    def _anchor_slopes(self) -> Floats:
        return self.anchors @ self.gaussian.precision

    @property
    def _cells(self) -> int:
        return len(self.weights["t2"]) + len(self.gaussian.covariance)


def _moved(windows: Floats, columns: Indices, changes: Floats) -> Floats:
    """(g, c, d): copies of the windows, (g, d), each with one of c changes added to its `columns`."""
    copies = windows[:, None].repeat(changes.shape[-2], axis=1)
    rows, versions = np.arange(len(windows))[:, None, None], np.arange(copies.shape[1])[:, None]
    copies[rows, versions, columns[:, None]] += changes
    return copies


def _cheapest(candidates: Floats, cost: Floats) -> Floats:
    """The first of those that are as cheap as any, so that rounding errors do not decide."""
    best = np.argmax(cost <= cost.min(axis=1, keepdims=True) * (1 + ROUNDING), axis=1)
    cheapest: Floats = candidates[np.arange(len(candidates)), best]
    return cheapest
