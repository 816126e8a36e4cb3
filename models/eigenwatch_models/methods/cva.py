"""Canonical variate analysis (Larimore), with the state and residual statistics of Russell and others."""

import numpy as np

from ..errors import ModelError
from ..options import MAX_WIDTH, Options
from ..preprocessing.training_set import AMPLE_ROWS_PER_COLUMN, TrainingSet
from .cca import canonical_variates
from .projection import Projection, count_components, inverse_root, white_limits

MAX_OWN_LAGS = 3


def past_lags(rows: int, tags: int) -> int:
    """As long a past as the rows can pay for, along with a future of the same length."""
    return int(np.clip(min(rows // AMPLE_ROWS_PER_COLUMN, MAX_WIDTH) // (2 * tags), 1, MAX_OWN_LAGS))


def fit_cva(training: TrainingSet, options: Options) -> Projection:
    """The states are the variates of the past, the last `lags` samples, that best predict the future.

    `t2` is the sum of squares of the states and `spe` that of the past's other variates. `pe2` is the
    whitened error of the newest sample, as predicted from the states one step before.
    """
    lags, tags = training.lags, len(training.unseen)
    if not lags:
        raise ModelError("cva relates the past to the future; give lags of 1 or more, or leave it out.")
    room = min(int(np.median(training.ages[training.rows])) + 1, MAX_WIDTH // tags) - lags
    horizon = min(lags, room)
    past, future = lags * tags, horizon * tags
    covariance = training.gaussian.covariance  # its noise floor is what regularises
    cross = training.with_lags(lags + horizon - 1).covariance[future:, :future]
    variates, correlations, _ = canonical_variates(
        covariance[:past, :past], covariance[:future, :future], cross
    )
    by_chance = (np.sqrt(past) + np.sqrt(future)) / np.sqrt(len(training))
    suggested = min(int(np.sum(correlations > by_chance)), past - 1)
    components = min(count_components(training, options, suggested), future)

    now, before = np.pad(variates, [(0, tags), (0, 0)]), np.pad(variates[:, :components], [(tags, 0), (0, 0)])
    gain = np.linalg.solve(before.T @ covariance @ before, before.T @ covariance[:, :tags])
    error = np.eye(training.width, tags) - before @ gain
    weights = {
        "t2": now[:, :components],
        "spe": now[:, components:],
        "pe2": error @ inverse_root(error.T @ covariance @ error),
    }
    details = {"canonical_correlations": correlations[:components].tolist()}
    return Projection(weights, white_limits(training, weights), details=details)
