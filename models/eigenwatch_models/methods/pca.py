"""Principal component analysis."""

import numpy as np

from ..limits.textbook import LEAST_LIMIT, hotelling_limit, jackson_mudholkar_limit
from ..options import Options
from ..preprocessing.training_set import TrainingSet
from .projection import Projection, components_by_variance, count_components


def fit_pca(training: TrainingSet, options: Options) -> Projection:
    """T² = Σ tᵢ² / λᵢ over the leading principal scores t; SPE = Σ tᵢ² over the others."""
    variances, directions = training.spectrum
    components = count_components(training, options, components_by_variance(training))
    deviations = np.sqrt(np.maximum(variances[:components], LEAST_LIMIT))
    return Projection(
        weights={"t2": directions[:, :components] / deviations, "spe": directions[:, components:]},
        theory_limits=lambda alpha: [
            hotelling_limit(components, len(training), alpha),
            jackson_mudholkar_limit(variances[components:], alpha),
        ],
    )
