"""What a method returns, and the choices that methods share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..history import History

VARIANCE_TO_EXPLAIN = 0.9


@dataclass(frozen=True, eq=False)
class Projection:
    """A fitted method.

    Attributes:
        weights: for each statistic, `t2` and `spe` first, a matrix W of shape (d, any). The statistic of a
            window u is |u W|².
        theory_limits: from a probability to the textbook limit of each statistic, in the same order.
        components: how many directions `t2` watches.
    """

    weights: dict[str, Floats]
    theory_limits: Callable[[float], list[float]]
    components: int
    warnings: tuple[str, ...] = ()


def most_components(history: History) -> int:
    """The most that a method picks by itself: it leaves `spe` a direction and every fit enough rows."""
    return max(1, min(history.width - 1, len(history) // 2))


def components_by_variance(history: History) -> int:
    """The fewest principal components that explain `VARIANCE_TO_EXPLAIN` of the variance."""
    variances, _ = history.spectrum
    enough = int(np.searchsorted(variances.cumsum(), VARIANCE_TO_EXPLAIN * variances.sum())) + 1
    return min(enough, most_components(history))


def variance_explained(history: History, weights: Floats) -> float:
    """The share of the windows' variance that a regression on the scores u W recovers."""
    cross = history.covariance @ weights
    recovered = np.sum(cross * (cross @ np.linalg.pinv(weights.T @ cross, hermitian=True)))
    return min(float(recovered / np.trace(history.covariance)), 1.0)
