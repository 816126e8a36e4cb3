"""The feature step: maps of a window after which a linear method can follow a curved normal region."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices
from ..errors import ModelError
from ..options import MAX_WIDTH, MIN_ROWS
from ..preprocessing.kernel_map import KernelMap, fit_kernel_map
from ..preprocessing.training_set import TrainingSet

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


def check_expansion(training: TrainingSet) -> int:
    """The most directions whose products are taken. Refuses an expansion that is too wide."""
    affordable = (np.sqrt(1 + 8 * (len(training) + training.held_out) / ROWS_PER_PRODUCT) - 1) // 2
    factors = int(min(MAX_FACTORS, max(affordable, 2), training.width))
    size = training.width + factors * (factors + 1) // 2
    if size > MAX_WIDTH:
        raise ModelError(
            f"The quadratic expansion of {training.width} columns has {size} features, and a model takes at "
            f"most {MAX_WIDTH}; use fewer tags or lags, or `expansion=linear`."
        )
    return factors


def quadratic_features(training: TrainingSet) -> tuple[Quadratic, TrainingSet]:
    """The map, and its features to learn from. A wide window gives products of its leading directions."""
    factors = min(check_expansion(training), training.rank)
    features = Quadratic(
        training.whitener[:, :factors], np.zeros(training.width + factors * (factors + 1) // 2)
    )
    expanded = _expanded(training, _rows_to_learn(training), features).with_noise_floor()
    return replace(features, mean=expanded.centre), expanded


def kernel_features(training: TrainingSet) -> tuple[Kernel, TrainingSet]:
    """The map, and the training set of φ alone."""
    rows = _rows_to_learn(training)
    kernel_map = fit_kernel_map(training.windows(rows), tolerance=KERNEL_TOLERANCE)
    expanded = _expanded(training, rows, kernel_map)
    return Kernel(kernel_map, expanded.centre), expanded


def typical_windows(training: TrainingSet, at_most: int = MAX_ROWS) -> Floats:
    """Windows that lie in the normal region, from all through the training set."""
    return training.windows(_rows_to_learn(training, at_most))


def _rows_to_learn(training: TrainingSet, at_most: int = MAX_ROWS) -> Indices:
    """Missing cells were estimated linearly, which is off the curve; so complete rows are preferred."""
    rows = training.rows
    if training.estimated is not None:
        tainted = np.convolve(training.estimated, np.ones(training.lags + 2))[rows] > 0
        if np.sum(~tainted) >= max(MIN_ROWS, LEAST_COMPLETE * len(rows)):
            rows = rows[~tainted]
    return replace(training, rows=rows).spread_rows(min(at_most, MAX_CELLS // training.width))


def _expanded(training: TrainingSet, rows: Indices, features: Quadratic | KernelMap) -> TrainingSet:
    """A training set whose samples are the features of these rows' windows, and of the ones just before."""
    follows = training.ages > training.lags
    needed = np.union1d(rows, rows[follows[rows]] - 1)
    samples = features(training.windows(needed))
    unseen = np.zeros((samples.shape[1], samples.shape[1]))
    ages, held_out = follows[needed].astype(np.intp), training.held_out * len(rows) // len(training)
    return TrainingSet(samples, ages, np.searchsorted(needed, rows), 0, unseen, held_out=held_out)
