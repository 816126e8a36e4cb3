"""Slow feature analysis (Wiskott and Sejnowski), with the monitoring statistics of Shang and others."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..errors import ModelError
from ..limits.textbook import LEAST_LIMIT, Limits, box_limit, hotelling_limit
from ..options import MAX_WIDTH, Options
from ..preprocessing.training_set import TrainingSet
from .features import quadratic_features
from .projection import Projection, count_components, density_limits

FAST_TAGS = 0.1  # a feature is noise if it is as fast as this share of the tags, the fastest


def fit_sfa(training: TrainingSet, options: Options) -> Projection:
    """Expand, whiten, then rotate so that the features are ordered by the mean square of their steps.

    `t2` is the sum of squares of the slow features and `spe` that of the others. `s2` is the sum of squares
    of the slow features' steps, each over its mean square.
    """
    features, expanded = (
        quadratic_features(training) if options.expansion == "quadratic" else (None, training)
    )
    speeds, directions = _by_speed(expanded)
    tag_speeds = np.diag(expanded.step_covariance) / np.diag(expanded.gaussian.covariance)
    components = count_components(
        expanded, options, int(np.sum(speeds < np.quantile(tag_speeds, 1 - FAST_TAGS)))
    )
    slow, fast = directions[:, :components], directions[:, components:]
    step = slow / np.sqrt(np.maximum(speeds[:components], LEAST_LIMIT))

    def textbook_limits(alpha: float) -> list[float]:
        return [
            hotelling_limit(components, len(training), alpha),
            box_limit(np.ones(fast.shape[1]), alpha),
            hotelling_limit(components, len(training.steps), alpha),
        ]

    limits: Limits = textbook_limits
    if features:  # products of normal scores are far from normal
        now, changes = expanded.windows(expanded.rows), expanded.changes(expanded.steps)
        limits = density_limits(now @ slow, now @ fast, changes @ step)
    projection = Projection(
        weights={"t2": slow, "spe": fast},
        theory_limits=lambda alpha: limits(alpha)[:2],
        features=features,
        details={"slowness": speeds[:components].tolist()},
    )
    older = expanded.width if features else len(training.unseen)  # where the window before starts
    if training.width + len(training.unseen) > MAX_WIDTH:
        return replace(projection, warnings=("With this many columns there is no room for s2.",))
    weights = {name: np.pad(each, [(0, older), (0, 0)]) for name, each in projection.weights.items()}
    weights["s2"] = np.pad(step, [(0, older), (0, 0)]) - np.pad(step, [(older, 0), (0, 0)])
    return replace(projection, weights=weights, theory_limits=limits, extra_lags=1)


def _by_speed(training: TrainingSet) -> tuple[Floats, Floats]:
    """The mean squares of the steps of white features, smallest first, and the features' directions."""
    if len(training.steps) < max(2, len(training) // 4):
        raise ModelError("sfa needs consecutive rows, and these are cut up by gaps; use `method=pca`.")
    variances, _ = training.spectrum
    whitener = training.whitener
    # What the noise floor adds to a direction is white noise, whose steps have twice its variance.
    # Otherwise a direction that never moves, as between duplicated tags, would be the slowest of all.
    floored = np.maximum(1 - variances / training.noise_floor, 0.0)
    speeds, rotation = np.linalg.eigh(whitener.T @ training.step_covariance @ whitener + np.diag(2 * floored))
    return speeds, whitener @ rotation
