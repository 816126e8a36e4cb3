"""How well a subset of the tags separates the classes. No criterion depends on the tags' units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from ..arrays import Floats, Indices
from .labelled import LabelledRows, some
from .scatter import FLOOR, scatters, whitener

Subset = list[int]

ENTROPY_ROWS = 2_000
BORROWED_ROWS = 1  # each class's covariance gets so many rows' worth of the pooled one, and is never singular
CHERNOFF_EXPONENTS = np.linspace(0.02, 0.98, 49)


@dataclass(frozen=True, eq=False)
class Moments:
    """Of all m tags; a criterion picks its subset from them."""

    rows: LabelledRows
    means: Floats  # (c, m)
    within: Floats
    between: Floats

    @classmethod
    def of(cls, rows: LabelledRows) -> "Moments":
        means, within, between = scatters(rows.samples, rows.codes)
        return cls(rows, means, within + FLOOR * np.eye(len(within)), between)

    @cached_property
    def covariances(self) -> Floats:
        """(c, m, m)."""
        deviations = (self.rows.samples[own] - self.means[k] for k, own in enumerate(self.rows.members))
        borrowed = BORROWED_ROWS * self.within
        return np.array([(own.T @ own + borrowed) / (len(own) - 1 + BORROWED_ROWS) for own in deviations])

    @cached_property
    def witnesses(self) -> Floats:
        return self.rows.samples[some(np.arange(len(self.rows.codes)), ENTROPY_ROWS)]

    @cached_property
    def pairs(self) -> tuple[Indices, Indices, Floats]:
        """The first and the second class of every pair, and the chance of drawing that pair."""
        first, second = np.triu_indices(len(self.means), 1)
        chance = self.rows.priors[first] * self.rows.priors[second]
        return first, second, chance / chance.sum()


def _block(matrix: Floats, subset: Subset) -> Floats:
    return matrix[..., np.array(subset)[:, None], subset]


def mean_distance(moments: Moments, subset: Subset) -> float:
    """The mean squared distance between two rows of different classes, in within-class deviations."""
    first, second, chance = moments.pairs
    means, variances = moments.means[:, subset], moments.covariances[:, subset, subset]
    squares = (means[first] - means[second]) ** 2 + variances[first] + variances[second]
    return float((chance @ squares / moments.within[subset, subset]).sum())


def j2(moments: Moments, subset: Subset) -> float:
    """tr(Sw⁻¹ Sb)"""
    return float(np.trace(np.linalg.solve(_block(moments.within, subset), _block(moments.between, subset))))


def determinant(moments: Moments, subset: Subset) -> float:
    """ln(|Sw + Sb| / |Sw|). The ratio |Sb| / |Sw| would be 0 for any subset of c tags or more."""
    within, between = _block(moments.within, subset), _block(moments.between, subset)
    return float(np.linalg.slogdet(within + between).logabsdet - np.linalg.slogdet(within).logabsdet)


def trace_ratio(moments: Moments, subset: Subset) -> float:
    """tr Sb / tr Sw, of the autoscaled tags."""
    return float(moments.between[subset, subset].sum() / moments.within[subset, subset].sum())


def _diagonalised_pairs(moments: Moments, subset: Subset) -> tuple[Floats, Floats]:
    """λ and δ², (pairs, k), on axes where a pair's first class is N(0, I) and its second N(δ, diag λ)."""
    first, second, _ = moments.pairs
    white, means = whitener(_block(moments.covariances, subset)).mT[first], moments.means[:, subset]
    variances, axes = np.linalg.eigh(white @ _block(moments.covariances, subset)[second] @ white.mT)
    offsets = np.matvec(axes.mT @ white, means[second] - means[first])
    return np.maximum(variances, 1e-12), offsets**2


def chernoff(moments: Moments, subset: Subset, exponents: Floats = CHERNOFF_EXPONENTS) -> float:
    """−ln ∫ pˢ q¹⁻ˢ at each pair's best s, averaged over pairs of Gaussian classes."""
    variances, squares = _diagonalised_pairs(moments, subset)
    s = exponents[:, None, None]
    mixed = 1 - s + s * variances
    distances = (s * (1 - s) * squares / mixed + np.log(mixed) - s * np.log(variances)).sum(axis=2) / 2
    return float(moments.pairs[2] @ distances.max(axis=0))


def bhattacharyya(moments: Moments, subset: Subset) -> float:
    """−ln ∫ √(p q), averaged over pairs of Gaussian classes."""
    return chernoff(moments, subset, np.array([0.5]))


def divergence(moments: Moments, subset: Subset) -> float:
    """∫ (p − q) ln(p / q), averaged over pairs of Gaussian classes."""
    variances, squares = _diagonalised_pairs(moments, subset)
    distances = (variances + 1 / variances - 2 + squares * (1 + 1 / variances)).sum(axis=1) / 2
    return float(moments.pairs[2] @ distances)


def _posteriors(moments: Moments, subset: Subset) -> Floats:
    """(c, rows), with a Gaussian for each class."""
    white = whitener(_block(moments.covariances, subset)).mT
    errors = white @ moments.witnesses[:, subset].T - white @ moments.means[:, subset, None]
    heights = np.log(moments.rows.priors) + np.log(np.diagonal(white, axis1=1, axis2=2)).sum(axis=1)
    posteriors: Floats = scipy.special.softmax(
        heights[:, None] - np.einsum("ckn,ckn->cn", errors, errors) / 2, axis=0
    )
    return posteriors


def shannon_entropy(moments: Moments, subset: Subset) -> float:
    """The mean of −Σ P log₂ P over the rows, in bits."""
    return float(scipy.special.entr(_posteriors(moments, subset)).sum(axis=0).mean() / np.log(2))


def quadratic_entropy(moments: Moments, subset: Subset) -> float:
    """The mean of 2 (1 − Σ P²) over the rows."""
    return float(2 * (1 - (_posteriors(moments, subset) ** 2).sum(axis=0).mean()))


class Criterion(NamedTuple):
    measure: Callable[[Moments, Subset], float]
    higher_is_better: bool = True


CRITERIA = {
    "mean_distance": Criterion(mean_distance),
    "j2": Criterion(j2),
    "determinant": Criterion(determinant),
    "trace_ratio": Criterion(trace_ratio),
    "bhattacharyya": Criterion(bhattacharyya),
    "chernoff": Criterion(chernoff),
    "divergence": Criterion(divergence),
    "shannon_entropy": Criterion(shannon_entropy, higher_is_better=False),
    "quadratic_entropy": Criterion(quadratic_entropy, higher_is_better=False),
}
