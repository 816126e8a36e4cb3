"""What a method returns, and the choices that methods share."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Floats
from ..limits.textbook import Limits, box_limit, density_limit, hotelling_limit
from ..options import Options
from ..preprocessing.training_set import MIN_VARIANCE, TrainingSet
from .features import Features

VARIANCE_TO_EXPLAIN = 0.9


@dataclass(frozen=True, eq=False)
class Projection:
    """A fitted method.

    Attributes:
        weights: for each statistic, `t2` and `spe` first, a matrix W of shape (d, any). The statistic of a
            window u is |u W|², or |f(u) W|² with `features` f. The columns of `t2` are the components.
        theory_limits: from a probability to the textbook limit of each statistic, in the same order.
        extra_lags: 1 if the weights also reach the sample before the window, to take a step.
        regression: (d + 1, q), of the scaled outputs on the window and a constant.
        loadings: (d, components), if they are not simply the covariances of cells and components.
        axes: (m, components), if smoothing is to average the coordinates of `t2` before they are squared:
            the direction of each among the tags, by which those of two fits are lined up.
        alpha_shares: how the statistics divide `alpha`, if not evenly.
        details: plain JSON for the card and for plots.
    """

    weights: dict[str, Floats]
    theory_limits: Limits
    features: Features | None = None
    extra_lags: int = 0
    regression: Floats | None = None
    loadings: Floats | None = None
    axes: Floats | None = None
    alpha_shares: tuple[float, ...] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    @property
    def components(self) -> int:
        return int(self.weights["t2"].shape[1])


def count_components(training: TrainingSet, options: Options, suggested: int) -> int:
    """As many as were asked for, or else suggested, as far as the data goes."""
    most = max(1, min(training.width - 1, len(training) // 2))  # leaves `spe` a direction, and each fit rows
    return min(options.components or int(np.clip(suggested, 1, most)), training.rank)


def components_by_variance(training: TrainingSet) -> int:
    """The fewest principal components that explain `VARIANCE_TO_EXPLAIN` of the variance."""
    variances, _ = training.spectrum
    return int(np.searchsorted(variances.cumsum(), VARIANCE_TO_EXPLAIN * variances.sum())) + 1


def inverse_root(covariance: Floats) -> Floats:
    """Σ^(−1/2), which whitens and turns the axes as little as possible."""
    variances, directions = np.linalg.eigh(covariance)
    root: Floats = directions / np.sqrt(np.maximum(variances, MIN_VARIANCE**2)) @ directions.T
    return root


def white_limits(training: TrainingSet, weights: dict[str, Floats]) -> Limits:
    """For statistics that are each a sum of squares of white scores."""
    return lambda alpha: [hotelling_limit(each.shape[1], len(training), alpha) for each in weights.values()]


def residual_limits(training: TrainingSet, weights: dict[str, Floats]) -> Limits:
    """For a `t2` of white scores, and a `spe` whose terms may have any covariance."""

    def limits(alpha: float) -> list[float]:
        variances = np.linalg.eigvalsh(weights["spe"].T @ training.covariance @ weights["spe"])
        return [
            hotelling_limit(weights["t2"].shape[1], len(training), alpha),
            box_limit(np.maximum(variances, 0.0), alpha),
        ]

    return limits


def density_limits(*scores: Floats) -> Limits:
    """For statistics that follow no known law, from the scores, (n, any), of each in training."""
    return lambda alpha: [density_limit(np.vecdot(each, each), alpha) for each in scores]
