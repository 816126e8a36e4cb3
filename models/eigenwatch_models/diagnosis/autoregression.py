"""Each class as a vector autoregression: what it expects of a sample, given the samples before it.

Faults differ in level, in which tags move together, and in how they move over time. One likelihood per
class weighs all three, and needs no model of normal operation. With no lags it is a Gaussian per class.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from ..arrays import Floats, Indices
from ..preprocessing.windows import windows_at
from .labelled import LabelledRows, some
from .scatter import FLOOR, FOLDS, consecutive_folds, held_out_covariance, steadied, whitener

MAX_ROWS = 40_000
PENALTIES = np.array([0.03, 0.1, 0.3, 1, 3, 10, 100, 1e4])
ROUNDING = 1e-13  # of a covariance's trace; added to a penalty, so that the sum stays positive definite
TAIL = 30  # Student's degrees of freedom: one odd row cannot outweigh many ordinary ones


@dataclass(frozen=True, eq=False)
class Autoregression:
    """Under class k, window @ weights[:, k] − offsets[k] is white noise, along the class's own axes.

    Attributes:
        weights: (m × (lags + 1), c, m).
        offsets: (c, m).
        log_volumes: (c,), half the log determinant of each class's error covariance.
    """

    weights: Floats
    offsets: Floats
    log_volumes: Floats

    @property
    def lags(self) -> int:
        return len(self.weights) // len(self.offsets[0]) - 1

    def weigh(self, windows: Floats, uncertainty: Floats) -> tuple[Floats, Floats]:
        """The log likelihoods, (n, c), and the errors, (n, c, m).

        `uncertainty` holds the standard error of each cell of `windows` that was estimated. Such cells
        make the errors' covariance I + GᵀG, and their part is taken out.
        """
        classes, tags = self.offsets.shape
        errors = (windows @ self.weights.reshape(len(self.weights), -1)).reshape(-1, classes, tags)
        errors -= self.offsets
        squares = np.vecdot(errors, errors)
        log_volumes = np.tile(self.log_volumes, (len(windows), 1))
        for rows in _alike(uncertainty):
            cells = np.flatnonzero(uncertainty[rows[0]])
            reach = (
                self.weights[cells].transpose(1, 0, 2) * uncertainty[rows[0], cells, None]
            )  # G, (c, cells, m)
            left, widening = _allow_for(reach, errors[rows].transpose(1, 2, 0))
            left = left.transpose(2, 0, 1)
            squares[rows], errors[rows] = np.maximum(np.vecdot(errors[rows], left), 0.0), left
            log_volumes[rows] += widening / 2
        return -log_volumes - (TAIL + tags) / 2 * np.log1p(squares / TAIL), errors


def _allow_for(reach: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """(I + GᵀG)⁻¹ e and ln |I + GᵀG|. For few cells, Woodbury's identity makes the system smaller."""
    cells, tags = reach.shape[1:]
    if cells < tags:
        core = np.eye(cells) + reach @ reach.mT
        return errors - reach.mT @ np.linalg.solve(core, reach @ errors), np.linalg.slogdet(core).logabsdet
    core = np.eye(tags) + reach.mT @ reach
    return np.asarray(np.linalg.solve(core, errors), np.float64), np.linalg.slogdet(core).logabsdet


def _alike(uncertainty: Floats) -> list[Indices]:
    """The rows that have estimated cells, grouped by which cells those are."""
    groups: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(uncertainty.any(axis=1)).tolist():
        groups.setdefault(uncertainty[row].tobytes(), []).append(row)
    return [np.array(rows) for rows in groups.values()]


def fit_autoregression(rows: LabelledRows, lags: int) -> Autoregression:
    """Whiten by what the classes share, then learn how each departs from it, as far as rows bear out."""
    tags = rows.samples.shape[1]
    most = MAX_ROWS // len(rows.members)
    windows = [
        windows_at(rows.samples, some(own[rows.ages[own] >= lags], most), lags) for own in rows.members
    ]
    means = [own.mean(axis=0) for own in windows]
    for own, mean in zip(windows, means, strict=True):
        own -= mean
    # Whitening from the last cell to the first turns the newest sample into its error of prediction.
    shared = whitener(_shared_covariance(windows)[::-1, ::-1])[::-1, ::-1]
    weights, offsets, log_volumes = [], [], []
    for own, mean in zip(windows, means, strict=True):
        slopes, covariance = _departure(own, shared, tags)
        variances, axes = np.linalg.eigh(covariance)
        weights.append(shared @ np.vstack([np.eye(tags), -slopes]) @ axes / np.sqrt(variances))
        offsets.append(mean @ weights[-1])
        log_volumes.append(np.log(variances).sum() / 2 - np.log(shared.diagonal()[:tags]).sum())
    return Autoregression(np.stack(weights, axis=1), np.array(offsets), np.array(log_volumes))


def _shared_covariance(deviations: list[Floats]) -> Floats:
    """The covariance within classes, in which a violent class counts for no more than a calm one."""
    counts = np.array([len(own) for own in deviations])
    unbiased = counts / np.maximum(counts - 1, 1)
    own_scatter = np.array([own.T @ own * factor for own, factor in zip(deviations, unbiased, strict=True)])
    floor = FLOOR * np.eye(own_scatter.shape[1])
    weights = np.ones(len(counts))
    for _ in range(8):
        pooled = np.tensordot(weights, own_scatter, 1) / (weights @ counts)
        violence = np.tensordot(own_scatter, np.linalg.inv(pooled + floor), 2) / counts + FLOOR
        weights = 1 / np.maximum(violence, np.median(violence))
    weights *= unbiased * counts.sum() / (weights @ counts)
    parts = np.zeros((FOLDS, *floor.shape))
    for own, weight in zip(deviations, weights, strict=True):
        for part, fold in zip(parts, consecutive_folds(own), strict=True):
            part += weight * (fold.T @ fold)
    return steadied(held_out_covariance(parts, counts.sum()), counts.sum() - len(counts)) + floor


def _departure(deviations: Floats, shared: Floats, tags: int) -> tuple[Floats, Floats]:
    """How a class's errors still follow from its past, (d, m), and the covariance of the rest, (m, m).

    `deviations @ shared` are rows of m errors and d cells of the past.
    """
    count, width = deviations.shape
    if count < FOLDS:
        return np.zeros((width - tags, tags)), np.eye(tags) * (1 + 1 / count)
    cells = np.ones((count, width + 1))
    np.matmul(deviations, shared, out=cells[:, :-1])
    # Everything follows from each fold's sums of products, so the rows are multiplied only once.
    sums = np.array([fold.T @ fold for fold in consecutive_folds(cells)])
    whole = sums.sum(axis=0)
    to_left = (_ridges(whole - held, tags, PENALTIES) for held in sums)
    squares = np.array([maps.mT @ (held @ maps) for maps, held in zip(to_left, sums, strict=True)])
    borrowed = max(0.05, (tags / 2 + 2) / (tags / 2 + 2 + count))  # the weight of the shared covariance
    blended = (1 - borrowed) * squares.sum(axis=0) / count + borrowed * np.eye(tags)
    best = np.linalg.slogdet(blended).logabsdet.argmin()
    covariance = (1 - borrowed) * held_out_covariance(squares[:, best], count) + borrowed * np.eye(tags)
    return -_ridges(whole, tags, PENALTIES[[best]])[0, tags:-1], covariance


def _ridges(sums: Floats, tags: int, penalties: Floats) -> Floats:
    """Ridge regressions of the errors on the past, from the sums of products of rows [errors, past, 1].

    Each maps such a row to what it leaves of the errors: (penalties, m + d + 1, m).
    """
    mean = sums[-1, :-1] / sums[-1, -1]
    covariance = sums[tags:-1, :-1] / sums[-1, -1] - np.outer(mean[tags:], mean)
    cross, past = np.asfortranarray(covariance[:, :tags]), np.asfortranarray(covariance[:, tags:])
    diagonal = past.diagonal() + ROUNDING * past.trace()
    maps = np.empty((len(penalties), len(sums), tags))
    maps[:, :tags] = np.eye(tags)
    for own, penalty in zip(maps, penalties, strict=True):
        np.fill_diagonal(past, diagonal + penalty)
        factor = scipy.linalg.cho_factor(past, lower=True, check_finite=False)
        own[tags:-1] = -scipy.linalg.cho_solve(factor, cross, check_finite=False)
    maps[:, -1] = -mean @ maps[:, :-1]
    return maps
