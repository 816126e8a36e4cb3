"""Factor analysis by maximum likelihood, Σ = A Aᵀ + D, with Kaiser's varimax rotation."""

import numpy as np

from ..arrays import Floats
from ..options import Options
from ..preprocessing.training_set import MIN_VARIANCE, TrainingSet
from .projection import Projection, count_components, inverse_root, residual_limits

MIN_ITERATIONS, MAX_ITERATIONS = 30, 3_000
EFFORT = 1e10  # multiplications per fit, so that wide tables get fewer iterations
SETTLED = 1e-5  # the largest change of a unique variance, or of the rotation, in an iteration
LEAST_UNIQUE = 0.005  # without it, a tag can become a factor of its own and claim to have no noise


def fit_fa(training: TrainingSet, options: Options) -> Projection:
    """`t2` is that of the factor scores; `spe` sums the squared residuals, each over its unique variance."""
    variances, _ = training.spectrum
    components = count_components(training, options, int(np.sum(variances > variances.mean())))
    iterations = int(np.clip(EFFORT / (training.width**2 * components), MIN_ITERATIONS, MAX_ITERATIONS))
    loadings, unique, converged = _likeliest(training, components, iterations)
    loadings = _varimax(loadings, iterations)

    weighted = loadings / unique[:, None]
    scores = weighted @ np.linalg.pinv(loadings.T @ weighted, hermitian=True)  # Bartlett's
    axes, _ = np.linalg.qr(loadings / np.sqrt(unique)[:, None], mode="complete")
    weights = {
        "t2": scores @ inverse_root(scores.T @ training.covariance @ scores),
        "spe": axes[:, components:] / np.sqrt(unique)[:, None],
    }
    common = np.sum(loadings**2, axis=1)
    unsettled = (
        f"The factors had not settled after {iterations} iterations, as happens when there are more than the "
        "data can tell apart. The model is usable; for loadings to rely on, ask for fewer components."
    )
    return Projection(
        weights,
        residual_limits(training, weights),
        loadings=loadings,
        details={
            "communalities": dict(zip(training.tags, (common / (common + unique)).tolist(), strict=False))
        },
        warnings=() if converged else (unsettled,),
    )


def _likeliest(training: TrainingSet, components: int, iterations: int) -> tuple[Floats, Floats, bool]:
    """A, the diagonal of D, and whether they settled; by parameter-expanded EM from the principal axes."""
    covariance = training.covariance
    variances, directions = training.spectrum
    floor = max(LEAST_UNIQUE, training.noise_floor)
    loadings = directions[:, :components] * np.sqrt(variances[:components])
    unique = np.maximum(np.diag(covariance) / 2, floor)
    for _ in range(iterations):
        weighted = loadings / unique[:, None]
        uncertainty = np.linalg.inv(np.eye(components) + loadings.T @ weighted)
        scores = weighted @ uncertainty
        cross = covariance @ scores
        loadings = cross @ inverse_root(uncertainty + scores.T @ cross)
        before, unique = unique, np.maximum(np.diag(covariance) - np.sum(loadings**2, axis=1), floor)
        if np.abs(unique - before).max() < SETTLED:
            return loadings, unique, True
    return loadings, unique, False


def _varimax(loadings: Floats, iterations: int) -> Floats:
    """Turn the factors until each loads on few tags, all tags counting alike; the largest comes first."""
    rows = loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), MIN_VARIANCE)
    rotation = np.eye(loadings.shape[1])
    for _ in range(iterations):
        turned = rows @ rotation
        slope = rows.T @ (turned**3 - turned * np.mean(turned**2, axis=0))
        # Leaning on the last rotation damps the swing between two that a clean structure brings on.
        left, _, right = np.linalg.svd(slope + rows.T @ turned * np.mean(turned**2))
        before, rotation = rotation, left @ right
        if np.abs(rotation - before).max() < SETTLED:
            break
    turned = loadings @ rotation
    turned *= np.where(np.sum(turned**3, axis=0) < 0, -1, 1)
    return turned[:, np.argsort(-np.sum(turned**2, axis=0), kind="stable")]
