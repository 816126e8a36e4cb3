"""Partial least squares, by the kernel algorithm of Dayal and MacGregor."""

import numpy as np

from ..arrays import Floats, pieces
from ..errors import ModelError
from ..limits.textbook import LEAST_LIMIT
from ..options import Options
from ..preprocessing.training_set import TrainingSet
from .projection import Projection, count_components, residual_limits

FOLDS = 5
MAX_OWN_COMPONENTS = 30
MAX_CELLS = 2_000_000  # of the windows that an output is cross-validated on


def fit_pls(training: TrainingSet, options: Options) -> Projection:
    """`t2` is that of the scores t = u R of greatest covariance with the outputs; `spe` is |u − t Pᵀ|².

    An output is first learnt alone, on the rows that have it, and estimated in the others. So every row
    counts, however rarely and at whatever times the laboratory measures each output.
    """
    measured = training.outputs[training.rows]
    counts = np.maximum(np.sum(~np.isnan(measured), axis=0), 1)
    alone = [_learn_alone(training, *output) for output in zip(options.outputs, measured.T, strict=True)]
    regression = np.column_stack([coefficients for coefficients, _ in alone])
    estimates = _times(training, regression[:-1]) + regression[-1]
    outputs = np.where(np.isnan(measured), estimates, measured)
    mean = outputs.mean(axis=0)
    cross = sum(
        training.windows(training.rows[part]).T @ (outputs[part] - mean)
        for part in pieces(np.arange(len(training)), training.width)
    ) / (len(training) - 1)

    variances, directions = training.spectrum
    most = count_components(training, options, MAX_OWN_COMPONENTS)
    rotations, loadings = _latent_variables((directions * np.sqrt(variances)).T, np.asarray(cross), most)
    gains = rotations.T @ cross
    residuals, errors = measured - mean, []
    for score, gain in zip(_times(training, rotations).T, gains, strict=True):
        residuals = residuals - np.outer(score, gain)
        errors.append(np.nansum(residuals**2, axis=0) / counts)
        # Enough, once every output is fitted as well as it can be predicted.
        if not options.components and np.all(errors[-1] <= [error for _, error in alone]):
            break
    rotations, loadings, gains = rotations[:, : len(errors)], loadings[:, : len(errors)], gains[: len(errors)]

    weights = {"t2": rotations, "spe": np.eye(training.width) - rotations @ loadings.T}
    if len(errors) == training.width:
        weights["spe"] = weights["spe"][:, :0]
    explained = 1 - errors[-1] * counts / np.maximum(counts - 1, 1)  # the outputs have unit variance
    return Projection(
        weights,
        residual_limits(training, weights),
        regression=np.vstack([rotations @ gains, mean]),
        details={
            "output_r2": dict(zip(options.outputs, explained.tolist(), strict=True)),
            "output_loadings": dict(zip(options.outputs, gains.T.tolist(), strict=True)),
        },
    )


def _latent_variables(root: Floats, cross: Floats, most: int) -> tuple[Floats, Floats]:
    """R and P, (d, at most `most`), for scores of unit variance. The windows' covariance is rootᵀ root."""
    rotations, loadings = np.zeros((2, len(cross), most))
    for count in range(most):
        directions, strengths, _ = np.linalg.svd(cross, full_matrices=False)
        direction = directions[:, 0]
        if strengths[0] < LEAST_LIMIT:  # the outputs are used up; go on with what varies most
            left = root - root @ rotations @ loadings.T
            direction = np.linalg.svd(left, full_matrices=False).Vh[0]
        direction = direction - rotations @ (loadings.T @ direction)
        scores = root @ direction
        if (variance := scores @ scores) < LEAST_LIMIT:
            return rotations[:, : max(count, 1)], loadings[:, : max(count, 1)]
        rotations[:, count] = direction / np.sqrt(variance)
        loadings[:, count] = root.T @ scores / np.sqrt(variance)
        cross = cross - np.outer(loadings[:, count], rotations[:, count] @ cross)
    return rotations, loadings


def _learn_alone(training: TrainingSet, name: str, output: Floats) -> tuple[Floats, float]:
    """The regression, (d + 1,), that predicts held-out blocks best, and its mean squared error there."""
    present = np.flatnonzero(~np.isnan(output))
    if len(present) < FOLDS and not training.held_out:
        raise ModelError(f"The output {name!r} has values in only {len(present)} usable rows; train on more.")
    if len(present) < FOLDS:
        return np.zeros(training.width + 1), 1.0
    present = present[:: 1 + len(present) * training.width // MAX_CELLS]
    windows, values = training.windows(training.rows[present]), output[present]
    most = min(MAX_OWN_COMPONENTS, training.width, len(present) // 2)
    errors = np.zeros(most)
    for fold in np.array_split(np.arange(len(present)), FOLDS):
        path = _regressions(np.delete(windows, fold, axis=0), np.delete(values, fold), most)
        errors += np.sum((windows[fold] @ path[:-1] + path[-1] - values[fold, None]) ** 2, axis=0)
    return _regressions(windows, values, most)[:, errors.argmin()], float(errors.min() / len(present))


def _regressions(windows: Floats, values: Floats, most: int) -> Floats:
    """(d + 1, most): of one output on the windows and a constant, with 1, 2, … components."""
    centre = windows.mean(axis=0)
    root = (windows - centre) / np.sqrt(len(windows))
    cross = root.T @ (values - values.mean()) / np.sqrt(len(windows))
    if len(root) > 2 * len(centre):  # a square root of the same covariance, and quicker to multiply by
        variances, directions = np.linalg.eigh(root.T @ root)
        root = (directions * np.sqrt(np.maximum(variances, 0.0))).T
    rotations, _ = _latent_variables(root, cross[:, None], most)
    path = np.cumsum(
        np.pad(rotations * (cross @ rotations), [(0, 0), (0, most - rotations.shape[1])]), axis=1
    )
    return np.vstack([path, values.mean() - centre @ path])


def _times(training: TrainingSet, matrix: Floats) -> Floats:
    return np.concatenate([training.windows(rows) @ matrix for rows in pieces(training.rows, training.width)])
