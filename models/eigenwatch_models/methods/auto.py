"""The default method. `planning` has chosen its rows, lags, smoothing and allowances by now."""

import numpy as np

from .. import constants
from ..arrays import Floats
from ..limits.textbook import moment_limit
from ..options import Options
from ..preprocessing.training_set import TrainingSet
from .projection import Projection, components_by_variance, count_components


def fit_auto(training: TrainingSet, options: Options) -> Projection:
    """Two Mahalanobis distances: `t2` of the recent average, and `spe` of the error of a prediction."""
    assert training.averages is not None
    tags = len(training.unseen)
    present = training.with_lags(0)
    components = min(options.components or tags, tags)
    if not (options.components or options.smoothing or training.lags):
        components = count_components(present, options, components_by_variance(present))  # or t2 is spe

    # Within the leading principal directions, the components are uncorrelated both as read and as averaged.
    whitener = present.whitener[:, :components]
    variances, turn = np.linalg.eigh(whitener.T @ training.averages.gaussian.covariance @ whitener)
    loadings = present.covariance @ whitener @ turn
    order = np.argsort(-np.sum(loadings**2, axis=0))
    level = np.zeros((training.width, components))
    level[:tags] = (whitener @ turn / np.sqrt(variances))[:, order]

    return Projection(
        weights={"t2": level, "spe": _prediction_error(training.gaussian.covariance, tags)},
        # The allowances make the statistics smaller than χ². For `t2` that room is meant to stay.
        theory_limits=lambda alpha: [moment_limit(components, 2 * components, alpha), 0.0],
        loadings=training.covariance[:, :tags] @ (whitener @ turn)[:, order],
        axes=(present.spectrum[1][:, :components] @ turn)[:, order],
        alpha_shares=(constants.T2_SHARE, 1 - constants.T2_SHARE),
    )


def _prediction_error(covariance: Floats, tags: int) -> Floats:
    """(d, m): from a window to the whitened error of predicting its newest sample from the others.

    The first m columns of the precision give that error times its own precision, which is their top block.
    """
    columns = np.linalg.solve(covariance, np.eye(len(covariance), tags))
    return np.asarray(np.linalg.solve(np.linalg.cholesky(columns[:tags]), columns.T).T, dtype=np.float64)
