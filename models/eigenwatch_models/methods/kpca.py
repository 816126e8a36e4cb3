"""Kernel principal component analysis, on the explicit kernel map."""

import numpy as np

from ..options import Options
from ..preprocessing.training_set import TrainingSet
from .features import kernel_features, typical_windows
from .pca import fit_pca
from .projection import Projection, density_limits


def fit_kpca(training: TrainingSet, options: Options) -> Projection:
    """PCA of φ(u). `spe` is the whole residual in feature space, with what the basis misses of u."""
    features, expanded = kernel_features(training)
    linear = fit_pca(expanded, options).weights
    weights = {"t2": np.pad(linear["t2"], [(0, 1), (0, 0)]), "spe": np.pad(linear["spe"], (0, 1))}
    weights["spe"][-1, -1] = 1.0
    seen = features(typical_windows(training))
    return Projection(
        weights=weights,
        theory_limits=density_limits(seen @ weights["t2"], seen @ weights["spe"]),
        features=features,
        details={"basis_size": expanded.width, "gamma": features.map.gamma},
    )
