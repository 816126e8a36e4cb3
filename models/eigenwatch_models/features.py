"""The feature step: maps of a window after which a linear method can follow a curved normal region."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Floats, Indices
from .errors import ModelError
from .history import History
from .kernel_map import KernelMap, fit_kernel_map
from .options import MAX_WIDTH, MIN_ROWS

MAX_FACTORS = 20  # the principal directions whose products are taken
ROWS_PER_PRODUCT = 10
MAX_ROWS, MAX_CELLS = 20_000, 10_000_000  # of the features that a method learns from
LEAST_COMPLETE = 0.25
KERNEL_TOLERANCE = 1e-4
KERNEL_REACH = 2.0  # in kernel widths; the kernel is then under 2%


@dataclass(frozen=True, eq=False)
class Quadratic:
    """f(u) = [u, sᵢ sⱼ for i ≤ j] − mean, where s = u @ reduction and `reduction` is (d, r)."""

    reduction: Floats
    mean: Floats

    @property
    def width(self) -> int:
        return len(self.reduction)

    def __call__(self, windows: Floats) -> Floats:
        factors = windows @ self.reduction
        first, second, weight = self._pairs
        features: Floats = np.hstack([windows, factors[:, first] * factors[:, second] * weight])
        return features - self.mean

    @cached_property
    def _pairs(self) -> tuple[Indices, Indices, Floats]:
        first, second = np.triu_indices(self.reduction.shape[1])
        return first, second, np.where(first == second, np.sqrt(0.5), 1.0)  # unit variance, if s is normal


@dataclass(frozen=True, eq=False)
class Kernel:
    """f(u) = [φ(u) − mean, √(1 − |φ(u)|²)]: the kernel map, and the length of what its basis misses.

    Far from all the basis a kernel is flat, and a wild reading would score like a mild fault. From there on
    the last feature grows with the distance.
    """

    map: KernelMap
    mean: Floats

    @property
    def width(self) -> int:
        return int(self.map.basis.shape[1])

    def __call__(self, windows: Floats) -> Floats:
        mapped = self.map(windows)
        missed = np.sqrt(np.maximum(1 - np.vecdot(mapped, mapped), 0.0))
        beyond = np.sqrt(self.map.gamma) * (np.linalg.norm(windows, axis=1) - self._radius) - KERNEL_REACH
        return np.column_stack([mapped - self.mean, missed + np.maximum(beyond, 0.0)])

    @cached_property
    def _radius(self) -> float:
        return float(np.linalg.norm(self.map.basis, axis=1).max())


Features = Quadratic | Kernel


def check_expansion(history: History) -> int:
    """The most directions whose products are taken. Refuses an expansion that is too wide."""
    affordable = (np.sqrt(1 + 8 * (len(history) + history.held_out) / ROWS_PER_PRODUCT) - 1) // 2
    factors = int(min(MAX_FACTORS, max(affordable, 2), history.width))
    size = history.width + factors * (factors + 1) // 2
    if size > MAX_WIDTH:
        raise ModelError(
            f"The quadratic expansion of {history.width} columns has {size} features, and a model takes at "
            f"most {MAX_WIDTH}; use fewer tags or lags, or expansion=linear."
        )
    return factors


def quadratic_features(history: History) -> tuple[Quadratic, History]:
    """The map, and the history of its features. A wide window gives products of its leading directions."""
    factors = min(check_expansion(history), history.rank)
    features = Quadratic(
        history.whitener[:, :factors], np.zeros(history.width + factors * (factors + 1) // 2)
    )
    expanded = _expanded(history, _rows_to_learn(history), features).with_noise_floor()
    return replace(features, mean=expanded.centre), expanded


def kernel_features(history: History) -> tuple[Kernel, History]:
    """The map, and the history of φ alone."""
    rows = _rows_to_learn(history)
    kernel_map = fit_kernel_map(history.windows(rows), tolerance=KERNEL_TOLERANCE)
    expanded = _expanded(history, rows, kernel_map)
    return Kernel(kernel_map, expanded.centre), expanded


def typical_windows(history: History, at_most: int = MAX_ROWS) -> Floats:
    """Windows that lie in the normal region, from all through the history."""
    return history.windows(_rows_to_learn(history, at_most))


def _rows_to_learn(history: History, at_most: int = MAX_ROWS) -> Indices:
    """Missing cells were estimated linearly, which is off the curve; so complete rows are preferred."""
    rows = history.rows
    if history.estimated is not None:
        tainted = np.convolve(history.estimated, np.ones(history.lags + 2))[rows] > 0
        if np.sum(~tainted) >= max(MIN_ROWS, LEAST_COMPLETE * len(rows)):
            rows = rows[~tainted]
    return replace(history, rows=rows).spread_rows(min(at_most, MAX_CELLS // history.width))


def _expanded(history: History, rows: Indices, features: Quadratic | KernelMap) -> History:
    """A history whose samples are the features of these rows' windows, and of the ones just before."""
    follows = history.ages > history.lags
    needed = np.union1d(rows, rows[follows[rows]] - 1)
    samples = features(history.windows(needed))
    unseen = np.zeros((samples.shape[1], samples.shape[1]))
    ages, held_out = follows[needed].astype(np.intp), history.held_out * len(rows) // len(history)
    return History(samples, ages, np.searchsorted(needed, rows), 0, unseen, held_out=held_out)
