"""What a method returns, and the choices that methods share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Floats
from ..curved import ANCHORS, CurvedDetector
from ..detector import Detector
from ..features import Features, typical_windows
from ..history import MIN_VARIANCE, History
from ..limits import box_limit, density_limit, hotelling_limit
from ..options import Options

VARIANCE_TO_EXPLAIN = 0.9

Limits = Callable[[float], list[float]]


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

    def detector(self, history: History, options: Options) -> Detector:
        """`history` includes the `extra_lags`."""
        shared = (self.weights, history.gaussian, options.alpha, options.smoothing)
        if self.features is None:
            return Detector(*shared)
        return CurvedDetector(*shared, self.features, typical_windows(history, ANCHORS))


def most_components(history: History) -> int:
    """The most that a method picks by itself: it leaves `spe` a direction and every fit enough rows."""
    return max(1, min(history.width - 1, len(history) // 2))


def count_components(history: History, options: Options, suggested: int) -> int:
    """As many as were asked for, or else suggested, as far as the data goes."""
    return min(options.components or int(np.clip(suggested, 1, most_components(history))), history.rank)


def components_by_variance(history: History) -> int:
    """The fewest principal components that explain `VARIANCE_TO_EXPLAIN` of the variance."""
    variances, _ = history.spectrum
    return int(np.searchsorted(variances.cumsum(), VARIANCE_TO_EXPLAIN * variances.sum())) + 1


def inverse_root(covariance: Floats) -> Floats:
    """Σ^(−1/2), which whitens and turns the axes as little as possible."""
    variances, directions = np.linalg.eigh(covariance)
    root: Floats = directions / np.sqrt(np.maximum(variances, MIN_VARIANCE**2)) @ directions.T
    return root


def white_limits(history: History, weights: dict[str, Floats]) -> Limits:
    """For statistics that are each a sum of squares of white scores."""
    return lambda alpha: [hotelling_limit(each.shape[1], len(history), alpha) for each in weights.values()]


def residual_limits(history: History, weights: dict[str, Floats]) -> Limits:
    """For a `t2` of white scores, and a `spe` whose terms may have any covariance."""

    def limits(alpha: float) -> list[float]:
        variances = np.linalg.eigvalsh(weights["spe"].T @ history.covariance @ weights["spe"])
        return [
            hotelling_limit(weights["t2"].shape[1], len(history), alpha),
            box_limit(np.maximum(variances, 0.0), alpha),
        ]

    return limits


def density_limits(*scores: Floats) -> Limits:
    """For statistics that follow no known law, from the scores, (n, any), of each in training."""
    return lambda alpha: [density_limit(np.vecdot(each, each), alpha) for each in scores]
