"""Slow feature analysis (Wiskott and Sejnowski), with the monitoring statistics of Shang and others."""

import numpy as np

from ..arrays import Floats
from ..errors import ModelError
from ..history import History
from ..limits import box_limit, hotelling_limit
from ..options import Options
from .projection import Projection, most_components

FAST_TAGS = 0.1  # a feature is noise if it is as fast as this share of the tags, the fastest


def fit_sfa(history: History, options: Options) -> Projection:
    """Whiten, then rotate so that the features are ordered by the mean square of their steps.

    `t2` is the sum of squares of the slow features and `spe` that of the others.
    """
    if not len(history.steps):
        raise ModelError("sfa needs consecutive rows, and these are cut up by gaps; use method=pca.")
    variances, _ = history.spectrum
    whitener = history.whitener
    # What the noise floor adds to a direction is white noise, whose steps have twice its variance.
    # Otherwise a direction that never moves, as between duplicated tags, would be the slowest of all.
    floored = np.maximum(1 - variances / history.noise_floor, 0.0)
    speeds, rotation = np.linalg.eigh(whitener.T @ history.step_covariance @ whitener + np.diag(2 * floored))
    components = options.components or _count_slow(history, speeds)
    features = whitener @ rotation
    return Projection(
        weights={"t2": features[:, :components], "spe": features[:, components:]},
        theory_limits=lambda alpha: [
            hotelling_limit(components, len(history), alpha),
            box_limit(np.ones(history.width - components), alpha),
        ],
        components=components,
    )


def _count_slow(history: History, speeds: Floats) -> int:
    tag_speeds = np.diag(history.step_covariance) / np.diag(history.gaussian.covariance)
    slow = np.sum(speeds < np.quantile(tag_speeds, 1 - FAST_TAGS))
    return int(np.clip(slow, 1, most_components(history)))
