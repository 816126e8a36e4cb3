"""The statistics of a linear method: each is a squared length |u W|² = u A uᵀ, A = W Wᵀ."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ..arrays import Floats, Indices
from ..kernel.gaps import MOMENTS, correct_each
from ..kernel.measuring import LEAST_REMAINDER
from ..preprocessing.imputer import Gaussian
from ..preprocessing.moving_average import variance_ratio

WORTH_A_SHORTCUT = 50_000  # multiplications
ORTHONORMAL = 1e-13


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
        factors = np.ones((len(windows), len(self.weights)))
        for gap in self.gaussian.fill(filled):
            factors[gap.rows] = self._factors(self._forms, gap.columns, gap.covariance)
        statistics, coordinates = self.measure(filled)
        return filled, statistics * factors, coordinates

    def products(self) -> list[tuple[Floats, bool]]:
        """Each statistic's matrix, and whether that holds the directions which it leaves out instead."""
        leading, *others = _trimmed(self.weights)
        found = [(leading, False)]
        for weights in others:
            to_ignored = _to_ignored(leading, weights)
            found.append((weights, False) if to_ignored is None else (leading @ to_ignored, True))
        return found

    def starts_table(self, tags: int) -> Floats:
        """As `kernel/gaps.py` reads it."""
        precision, forms = np.linalg.inv(self.gaussian.covariance), self._joined_forms()
        parts, width = [np.empty(0)], len(precision)
        for first in range(width - tags, 0, -tags):
            covariance = np.linalg.inv(precision[first:, first:]).astype(np.float64, copy=False)
            factors = self._factors(forms, np.arange(first, width)[None], covariance[None])
            parts += [-precision[:first, first:] @ covariance, factors]
        return np.concatenate(parts, axis=None)

    def gaps_table(self) -> Floats:
        """Likewise, from the precision of a window on."""
        return np.concatenate([np.linalg.inv(self.gaussian.covariance), self._joined_forms()], axis=None)

    def table_sizes(self, tags: int) -> tuple[int, int]:
        width, count = len(self.gaussian.covariance), len(self.weights)
        starts = sum((width - size) * size + count for size in range(tags, width, tags))
        return starts, width**2 + count * (2 * width**2 + MOMENTS)

    @property
    def key(self) -> int:
        """By which compiled code calls back to the statistics; 0 if it has no need to."""
        return 0

    def _factors(self, forms: Floats, columns: Indices, covariances: Floats) -> Floats:
        """(g, k), by which the statistics make up for g gaps."""
        columns, covariances = np.ascontiguousarray(columns), np.ascontiguousarray(covariances)
        factors, room = np.empty((len(columns), len(self.weights))), np.empty((2, covariances[0].size))
        correct_each.run(forms, len(self.gaussian.covariance), columns, covariances, room, factors)
        return factors

    def _joined_forms(self) -> Floats:
        """A, AΣA and the moments of each statistic."""
        covariance, deviate = self.gaussian.covariance, -NormalDist().inv_cdf(self.alpha / len(self.weights))
        parts = []
        for weights in self.weights.values():
            form, spread_form = weights @ weights.T, weights @ (weights.T @ covariance @ weights) @ weights.T
            mean, variance = np.vdot(form, covariance), 2 * np.vdot(spread_form, covariance)
            parts += [form, spread_form, np.array([mean, variance, variance_ratio(self.half_life), deviate])]
        return np.concatenate(parts, axis=None)

    @cached_property
    def _forms(self) -> Floats:
        return self._joined_forms()

    @cached_property
    def _trimmed(self) -> list[Floats]:
        return [np.ascontiguousarray(weights) for weights in _trimmed(self.weights)]

    @cached_property
    def _after_t2(self) -> list[tuple[Floats, Floats | None]]:
        return [(weights, _to_ignored(self._trimmed[0], weights)) for weights in self._trimmed[1:]]


def _trimmed(weights: dict[str, Floats]) -> list[Floats]:
    """Without their trailing rows of zeros, which stand for lags that a statistic ignores."""
    return [own[: np.flatnonzero(own.any(axis=1)).max(initial=0) + 1] for own in weights.values()]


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
