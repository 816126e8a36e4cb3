"""The statistics of a linear method: each is a squared length |u W|² = u A uᵀ, A = W Wᵀ."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ..arrays import Floats
from ..limits.smoother import TINY
from ..preprocessing.imputer import Gap, Gaussian, blocks
from ..preprocessing.moving_average import variance_ratio

# A statistic that has lost nearly all its evidence is not blown up from what little remains.
MAX_CORRECTION = 10.0
WORTH_A_SHORTCUT = 50_000  # multiplications
ORTHONORMAL = 1e-13
LEAST_REMAINDER = 1e-4  # of a squared length; a smaller difference would have lost too many digits


@dataclass(frozen=True, eq=False)
class LinearStatistics:
    """The matrices of k statistics, each (d, any), and what is needed to score incomplete windows."""

    weights: dict[str, Floats]
    gaussian: Gaussian
    alpha: float
    half_life: float | None

    def measure(self, windows: Floats) -> tuple[Floats, Floats]:
        """The statistics, (n, k), of windows, (n, d), and the coordinates whose squares add up to `t2`.

        A NaN in a cell that a statistic uses makes it NaN.
        """
        statistics = np.empty((len(self.weights), len(windows))).T  # work along a short last axis is slow
        leading = self._trimmed[0]
        coordinates = windows[:, : len(leading)] @ leading
        np.vecdot(coordinates, coordinates, out=statistics[:, 0])
        for index, (weights, to_ignored) in enumerate(self._after_t2, start=1):
            cells, lengths = windows[:, : len(weights)], statistics[:, index]
            if to_ignored is None or len(cells) * weights.size < WORTH_A_SHORTCUT:
                projected = cells @ weights
                np.vecdot(projected, projected, out=lengths)
                continue
            whole, ignored = np.vecdot(cells, cells), coordinates @ to_ignored
            np.subtract(whole, np.vecdot(ignored, ignored), out=lengths)
            if len(rounded := (lengths < LEAST_REMAINDER * whole).nonzero()[0]):
                projected = cells[rounded] @ weights
                lengths[rounded] = np.vecdot(projected, projected)
        return statistics, coordinates

    def complete(self, windows: Floats) -> tuple[Floats, Floats, Floats]:
        """For windows that may hold NaN: the filled windows, their statistics and their coordinates."""
        filled = windows.copy()
        moments = np.zeros((2, len(windows), len(self.weights)))
        for gap in self.gaussian.fill(filled):
            moments[:, gap.rows] = self._lost_moments(gap)
        statistics, coordinates = self.measure(filled)
        return filled, statistics * self._correction(*moments) if moments.any() else statistics, coordinates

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
        # A missing cell has no curvature, and nothing to solve.
        curvature += missing[..., None] * np.eye(depth)
        slope = np.where(missing, 0.0, (filled @ precision).reshape(windows.shape).swapaxes(1, 2))
        error = np.linalg.solve(curvature, slope[..., None])[..., 0]
        return np.sum(slope * error, axis=2), filled[:, :tags] - error[..., 0]

    def _lost_moments(self, gap: Gap) -> Floats:
        """(2, g, k): by how much the mean and the variance of each statistic are lower in filled rows.

        Estimates are tamer than readings: a filled window has covariance Σ − C. Its statistic has mean
        tr(A(Σ − C)) and variance 2 tr((A(Σ − C))²).
        """
        form, spread_form = blocks(self._forms, gap.columns)
        lost = form @ gap.covariance
        variance = 4 * np.einsum("sgij,gij->gs", spread_form, gap.covariance)
        return np.stack([np.einsum("sgii->gs", lost), variance - 2 * np.einsum("sgij,sgji->gs", lost, lost)])

    def _correction(self, lost_mean: Floats, lost_variance: Floats) -> Floats:
        """The factors, (n, k), that keep the false-alarm rate of filled rows at that of complete ones."""
        mean, variance = self._moments
        factors = self._quantile(mean, variance) / self._quantile(mean - lost_mean, variance - lost_variance)
        return factors.clip(1.0, MAX_CORRECTION)

    def _quantile(self, mean: Floats, variance: Floats) -> Floats:
        """Near the limit of a scaled χ² with these moments, after smoothing (Wilson and Hilferty)."""
        mean = np.maximum(mean, TINY)
        # 2 / (9 × degrees of freedom); there is at least one, whatever rounding says.
        skew = np.clip(variance / mean**2, 0.0, 2.0) * variance_ratio(self.half_life) / 9
        deviate = -NormalDist().inv_cdf(self.alpha / len(self.weights))
        quantile: Floats = mean * (1 - skew + deviate * np.sqrt(skew)) ** 3
        return quantile

    @cached_property
    def _forms(self) -> Floats:
        """(2, k, d, d): A and AΣA of each statistic."""
        forms = np.empty((2, len(self.weights), *self.gaussian.covariance.shape))
        for at, weights in enumerate(self.weights.values()):
            np.matmul(weights, weights.T, out=forms[0, at])
            np.matmul(weights @ (weights.T @ self.gaussian.covariance @ weights), weights.T, out=forms[1, at])
        return forms

    @cached_property
    def _moments(self) -> Floats:
        """(2, k): tr(AΣ) and 2 tr(AΣAΣ), each statistic's mean and variance on complete normal windows."""
        traces: Floats = np.einsum("fsij,ij->fs", self._forms, self.gaussian.covariance)
        return traces * [[1], [2]]

    @cached_property
    def _trimmed(self) -> list[Floats]:
        """The weights without their trailing rows of zeros, which stand for lags that a statistic ignores."""
        return [
            np.ascontiguousarray(weights[: np.flatnonzero(weights.any(axis=1)).max(initial=0) + 1])
            for weights in self.weights.values()
        ]

    @cached_property
    def _after_t2(self) -> list[tuple[Floats, Floats | None]]:
        return [(weights, _to_ignored(self._trimmed[0], weights)) for weights in self._trimmed[1:]]


def _to_ignored(leading: Floats, weights: Floats) -> Floats | None:
    """If W is orthonormal and leaves out just the few directions of `t2`, as in PCA: R, (c, c).

    With the coordinates t, |u W|² is then |u|² − |t R|², which spares the wide product.
    """
    cells, components = leading.shape
    if weights.shape != (cells, cells - components) or 2 * components > cells:
        return None
    directions, triangle = np.linalg.qr(leading)
    basis = np.hstack([directions, weights])
    if np.abs(basis.T @ basis - np.eye(cells)).max() > ORTHONORMAL:
        return None
    to_ignored = np.linalg.pinv(triangle).astype(np.float64)
    return to_ignored if np.abs(leading @ to_ignored - directions).max() <= ORTHONORMAL else None
