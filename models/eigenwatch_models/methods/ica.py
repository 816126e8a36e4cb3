"""Independent component analysis, with the monitoring statistics of Lee, Yoo and Lee."""

import warnings

import numpy as np

from ..arrays import Floats
from ..errors import ModelError
from ..options import Options
from ..preprocessing.training_set import TrainingSet
from .projection import Projection, components_by_variance, count_components, density_limits

MAX_SOURCES = 64  # the leading principal directions that are unmixed; the others count as excluded sources
MAX_ROWS = 10_000
MAX_ITERATIONS = 300
# At MAX_ROWS, half the gradient's standard error on Gaussian sources, so the rest is noise.
# It shrinks with the rows: a step then costs less, and the held-out fits differ more if they stop early.
TOLERANCE = 6e-4
GRID = 2.0**-8  # in standard deviations: too fine to matter, too coarse for rounding errors to cross


def fit_ica(training: TrainingSet, options: Options) -> Projection:
    """Unmix the windows into sources s, and call those that explain the most variance dominant.

    `t2` is I², the sum of s² over the dominant sources, and `ie2` is that over the excluded ones. `spe` is
    the squared error of the window as rebuilt from the dominant sources.
    """
    components = count_components(training, options, min(components_by_variance(training), MAX_SOURCES))
    if components > MAX_SOURCES:
        raise ModelError(f"`components` is {options.components}; ica takes at most {MAX_SOURCES}.")
    variances, _ = training.spectrum
    sources = min(max(int(np.sum(variances > training.noise_floor)), components), MAX_SOURCES)
    windows = training.windows(training.spread_rows(MAX_ROWS))
    unmixing = training.whitener.copy()
    rotation, converged = _independent_rotation(windows @ unmixing[:, :sources])
    unmixing[:, :sources] = unmixing[:, :sources] @ rotation
    mixing = training.gaussian.covariance @ unmixing
    order = np.argsort(-np.sum(mixing**2, axis=0), kind="stable")
    dominant, excluded = order[:components], order[components:]
    # The error is s_e A_eᵀ. With A_e = Q R it is as long as s_e Rᵀ, which takes fewer columns.
    residual = unmixing[:, excluded] @ np.linalg.qr(mixing[:, excluded]).R.T
    weights = {"t2": unmixing[:, dominant], "spe": residual, "ie2": unmixing[:, excluded]}
    unsettled = (
        f"ICA did not converge in {MAX_ITERATIONS} iterations. "
        "The model is usable, but its components may not be the most independent ones."
    )
    return Projection(
        weights=weights,
        theory_limits=density_limits(*(windows @ matrix for matrix in weights.values())),
        warnings=() if converged else (unsettled,),
    )


class _LogCosh:
    """Infomax's density, in single precision: ample for a mean over rows, and several times as quick."""

    def log_lik(self, sources: Floats) -> Floats:
        size = np.abs(sources)
        likelihood: Floats = size + np.log(1 + np.exp(-2 * size.astype(np.float32)))
        return likelihood

    def score_and_der(self, sources: Floats) -> tuple[Floats, Floats]:
        score = np.tanh(sources.astype(np.float32))
        return score.astype(np.float64), (1 - score * score).astype(np.float64)


def _independent_rotation(scores: Floats) -> tuple[Floats, bool]:
    """The rotation of white scores, (n, s), of greatest likelihood, and whether the search converged."""
    from picard import picard

    sources = scores.shape[1]
    if sources == 1:
        return np.eye(1), True
    # The search magnifies rounding errors, so a change of unit could end elsewhere. On a grid, and started
    # from the principal directions, it takes the same path whatever the tags' units and order.
    scores = np.round(scores / GRID) * GRID
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Picard did not converge")
        _, rotation, _, iterations = picard(
            np.ascontiguousarray(scores.T),
            fun=_LogCosh(),
            check_fun=False,  # by finite differences, which single precision is too coarse for
            ortho=True,
            extended=True,
            whiten=False,
            centering=False,
            w_init=np.eye(sources),
            max_iter=MAX_ITERATIONS,
            tol=TOLERANCE * len(scores) / MAX_ROWS,
            return_n_iter=True,
        )
    return rotation.T, iterations < MAX_ITERATIONS - 1
