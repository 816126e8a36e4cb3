"""Canonical correlation analysis, with the canonical residual of Chen, Ding and others."""

import numpy as np

from ..arrays import Floats
from ..options import Options
from ..preprocessing.training_set import MIN_VARIANCE, TrainingSet
from .projection import Projection, inverse_root, white_limits


def fit_cca(training: TrainingSet, options: Options) -> Projection:
    """Pair variates x of the process tags with variates y of the outputs, at correlations ρ.

    `t2` = Σ xᵢ² over the components, `spe` = Σ (yᵢ − ρᵢ xᵢ)² / (1 − ρᵢ²) over all y, with ρ = 0 past the
    components, and `tr2` = Σ xᵢ² over the other x. Earlier values of the outputs count as process tags.
    """
    is_output = np.zeros(training.width, dtype=np.bool_)
    is_output[: len(training.tags)] = np.isin(training.tags, options.outputs)
    covariance, cells = training.gaussian.covariance, np.eye(training.width)
    left, correlations, right = canonical_variates(
        covariance[~is_output][:, ~is_output],
        covariance[is_output][:, is_output],
        covariance[~is_output][:, is_output],
    )
    process, residual = cells[:, ~is_output] @ left, cells[:, is_output] @ right
    components = min(options.components or len(training) // 2, len(correlations))
    paired = correlations[:components]
    residual[:, :components] -= process[:, :components] * paired
    residual[:, :components] /= np.sqrt(np.maximum(1 - paired**2, MIN_VARIANCE**2))
    weights = {"t2": process[:, :components], "spe": residual, "tr2": process[:, components:]}
    return Projection(
        weights, white_limits(training, weights), details={"canonical_correlations": paired.tolist()}
    )


def canonical_variates(left: Floats, right: Floats, cross: Floats) -> tuple[Floats, Floats, Floats]:
    """From covariances (p, p), (q, q) and (p, q): weights (p, p), correlations, largest first, and (q, q)."""
    left_root, right_root = inverse_root(left), inverse_root(right)
    left_turn, correlations, right_turn = np.linalg.svd(left_root @ cross @ right_root)
    return left_root @ left_turn, np.minimum(correlations, 1.0), right_root @ right_turn.T
