"""Makes, saves and reads a method's statistics, which are nonlinear if it has a feature step."""

import numpy as np

from ..arrays import Floats
from ..methods import Projection
from ..methods.features import Features, Kernel, Quadratic, typical_windows
from ..options import Options
from ..persistence import MAX_WEIGHT, Archive, require
from ..preprocessing.imputer import Gaussian
from ..preprocessing.kernel_map import KernelMap
from ..preprocessing.scaling import MAX_DEVIATION
from ..preprocessing.training_set import TrainingSet
from .card import Card
from .linear import LinearStatistics
from .nonlinear import ANCHORS, NonlinearStatistics


def statistics_of(projection: Projection, training: TrainingSet, options: Options) -> LinearStatistics:
    """`training` includes the projection's `extra_lags`."""
    shared = (projection.weights, training.gaussian, options.alpha, options.smoothing)
    if projection.features is None:
        return LinearStatistics(*shared)
    return NonlinearStatistics(*shared, projection.features, typical_windows(training, ANCHORS))


def arrays_of(statistics: LinearStatistics) -> dict[str, Floats]:
    arrays = {"covariance": statistics.gaussian.covariance}
    arrays |= {f"weights_{name}": weights for name, weights in statistics.weights.items()}
    if isinstance(statistics, NonlinearStatistics):
        features = statistics.features
        arrays |= {"anchors": statistics.anchors, "feature_mean": features.mean}
        if isinstance(features, Quadratic):
            arrays["quadratic_reduction"] = features.reduction
        else:
            arrays |= {f"kernel_{name}": np.atleast_1d(part) for name, part in vars(features.map).items()}
    return arrays


def read_statistics(archive: Archive, card: Card, width: int, fitted_width: int) -> LinearStatistics:
    """A window has `width` cells, which is `fitted_width` and any extra lags."""
    covariance = archive.array("covariance", (width, width))
    require(np.allclose(covariance, covariance.T), "the covariance is not symmetric")
    np.linalg.cholesky(covariance - np.eye(width) / MAX_WEIGHT)  # refuses one that cannot be inverted
    features, size = _read_features(archive, fitted_width)
    height = size * (1 + (width > fitted_width)) if features else width
    weights = {name: archive.array(f"weights_{name}", (height, None)) for name in card["limits"]}
    require(weights["t2"].shape[1] == card["components"], "t2 does not have the card's components")
    shared = (weights, Gaussian(covariance), card["alpha"], card["smoothing"])
    if features is None:
        return LinearStatistics(*shared)
    require(len(anchors := archive.array("anchors", (None, width), MAX_DEVIATION)), "no anchors")
    return NonlinearStatistics(*shared, features, anchors)


def _read_features(archive: Archive, width: int) -> tuple[Features | None, int]:
    """The feature step, if there is one, and how many features a window of `width` cells gives."""
    if archive.has_array("quadratic_reduction"):
        reduction = archive.array("quadratic_reduction", (width, None))
        size = width + reduction.shape[1] * (reduction.shape[1] + 1) // 2
        return Quadratic(reduction, archive.array("feature_mean", (size,))), size
    if archive.has_array("kernel_basis"):
        size = len(basis := archive.array("kernel_basis", (None, width), MAX_DEVIATION))
        gamma = float(archive.array("kernel_gamma", (1,))[0])
        require(gamma > 0 and size, "bad kernel")
        kernel_map = KernelMap(basis, gamma, archive.array("kernel_projection", (size, size)))
        return Kernel(kernel_map, archive.array("feature_mean", (size,), 1.0)), size + 1
    return None, width
