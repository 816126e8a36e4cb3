"""The statistics of a linear method: each is a squared length |u W|² = u A uᵀ, A = W Wᵀ."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from .arrays import Floats
from .gaussian import Gap, Gaussian, blocks
from .smoothing import TINY, variance_ratio

# A statistic that has lost nearly all its evidence is not blown up from what little remains.
MAX_CORRECTION = 10.0
SHORTCUT_CELLS = 60  # in a narrower window, one product is quicker than two thin ones
ORTHONORMAL = 1e-12


@dataclass(frozen=True, eq=False)
class Detector:
    """The matrices of k statistics, each (d, any), and what is needed to score incomplete windows."""

    weights: dict[str, Floats]
    gaussian: Gaussian
    alpha: float
    half_life: float | None

    def statistics(self, windows: Floats) -> Floats:
        """(n, k) for complete windows, (n, d); a NaN in a cell that a statistic uses makes it NaN."""
        return self.measure(windows)[0]

    def coordinates(self, windows: Floats) -> Floats:
        """(n, components) for complete windows: the scores whose squares add up to `t2`."""
        weights = self._trimmed[0]
        return windows[:, : len(weights)] @ weights

    def measure(self, windows: Floats) -> tuple[Floats, Floats]:
        """The statistics and the coordinates together."""
        statistics = np.empty((len(self.weights), len(windows))).T  # work along a short last axis is slow
        coordinates = windows[:, : len(self._trimmed[0])] @ self._trimmed[0]
        np.vecdot(coordinates, coordinates, out=statistics[:, 0])
        for index, (weights, ignored) in enumerate(self._after_t2, start=1):
            cells = windows[:, : len(weights)]
            if ignored is None:
                projected = cells @ weights
            else:
                projected = cells @ ignored @ ignored.T
                projected -= cells
            np.vecdot(projected, projected, out=statistics[:, index])
        return statistics, coordinates

    def complete(self, windows: Floats) -> tuple[Floats, Floats]:
        """For windows that may hold NaN: the filled windows, (n, d), and their statistics, (n, k)."""
        filled = windows.copy()
        correction = np.ones((len(windows), len(self.weights)))
        for gap in self.gaussian.fill(filled):
            correction[gap.rows] = self._correction(gap)
        return filled, self.statistics(filled) * correction

    def reconstruct(self, windows: Floats) -> tuple[Floats, Floats]:
        """For each tag: the drop in distance if all its lags are estimated, and its newest value's estimate.

        `windows` is (n, lags + 1, tags), and the distance is Mahalanobis's, squared. With g = P u and J the
        tag's cells, the estimate is u_J − (H_JJ)⁻¹ g_J and the drop g_Jᵀ (H_JJ)⁻¹ g_J.
        H = P − P_·M C P_M· is the precision of what remains once the cells M are missing.
        """
        count, depth, tags = windows.shape
        precision = self.gaussian.precision
        filled = windows.reshape(count, -1).copy()
        own = np.einsum("ajbj->jab", precision.reshape(depth, tags, depth, tags))
        curvature = np.tile(own, (count, 1, 1, 1))
        for gap in self.gaussian.fill(filled):
            coupling = precision[gap.columns]
            shape = (*gap.columns.shape, depth, tags)
            through_gap = (gap.covariance @ coupling).reshape(shape)
            curvature[gap.rows] -= np.einsum("gkaj,gkbj->gjab", coupling.reshape(shape), through_gap)
        missing = np.isnan(windows).swapaxes(1, 2)
        curvature += missing[..., None] * np.eye(
            depth
        )  # a missing cell has no curvature, and nothing to solve
        slope = np.where(missing, 0.0, (filled @ precision).reshape(windows.shape).swapaxes(1, 2))
        error = np.linalg.solve(curvature, slope[..., None])[..., 0]
        return np.sum(slope * error, axis=2), filled[:, :tags] - error[..., 0]

    def _correction(self, gap: Gap) -> Floats:
        """The factors, (g, k), that keep the false-alarm rate of filled rows at that of complete ones.

        Estimates are tamer than readings: a filled window has covariance Σ − C. Its statistic has mean
        tr(A(Σ − C)) and variance 2 tr((A(Σ − C))²), and so a lower quantile, which is scaled back up.
        """
        factors = []
        for form, spread_form, mean, variance in self._moments:
            lost = blocks(form, gap.columns) @ gap.covariance
            mean_left = mean - np.einsum("gii->g", lost)
            variance_left = (
                variance
                - 4 * np.einsum("gij,gij->g", blocks(spread_form, gap.columns), gap.covariance)
                + 2 * np.einsum("gij,gji->g", lost, lost)
            )
            factors.append(self._quantile(mean, variance) / self._quantile(mean_left, variance_left))
        return np.clip(np.column_stack(factors), 1.0, MAX_CORRECTION)

    def _quantile(self, mean: Floats | float, variance: Floats | float) -> Floats:
        """Near the limit of a scaled χ² with these moments, after smoothing (Wilson and Hilferty)."""
        mean = np.maximum(mean, TINY)
        # 2 / (9 × degrees of freedom); there is at least one, whatever rounding says.
        skew = np.clip(variance / mean**2, 0.0, 2.0) * variance_ratio(self.half_life) / 9
        quantile: Floats = mean * (1 - skew + self._deviate * np.sqrt(skew)) ** 3
        return quantile

    @cached_property
    def _deviate(self) -> float:
        return -NormalDist().inv_cdf(self.alpha / len(self.weights))

    @cached_property
    def _moments(self) -> list[tuple[Floats, Floats, float, float]]:
        """Per statistic: A, AΣA, and its mean and variance on complete normal windows."""
        moments = []
        for weights in self.weights.values():
            inner = weights.T @ self.gaussian.covariance @ weights
            mean, variance = float(np.trace(inner)), 2 * float(np.sum(inner**2))
            moments.append((weights @ weights.T, weights @ inner @ weights.T, mean, variance))
        return moments

    @cached_property
    def _trimmed(self) -> list[Floats]:
        """The weights without their trailing rows of zeros, which stand for lags that a statistic ignores."""
        return [
            np.ascontiguousarray(weights[: np.flatnonzero(weights.any(axis=1)).max(initial=0) + 1])
            for weights in self.weights.values()
        ]

    @cached_property
    def _after_t2(self) -> list[tuple[Floats, Floats | None]]:
        return [(weights, _ignored_directions(weights)) for weights in self._trimmed[1:]]


def _ignored_directions(weights: Floats) -> Floats | None:
    """If W is orthonormal and leaves out only a few directions: those, V. Then |u W| = |u V Vᵀ − u|."""
    cells, kept = weights.shape
    if not 0 < cells - kept <= (cells - SHORTCUT_CELLS) / 4:
        return None
    if np.abs(weights.T @ weights - np.eye(kept)).max() > ORTHONORMAL:
        return None
    directions = np.random.default_rng(0).normal(size=(cells, cells - kept))
    for _ in range(2):  # the second round removes the rounding errors of the first
        directions = np.linalg.qr(directions - weights @ (weights.T @ directions)).Q.astype(np.float64)
    return directions
