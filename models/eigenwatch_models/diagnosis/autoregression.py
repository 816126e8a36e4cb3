"""Each class as a vector autoregression: what it expects of a sample, given the samples before it.

Faults differ in level, in which tags move together, and in how they move over time. One likelihood per
class weighs all three, and needs no model of normal operation. With no lags it is a Gaussian per class.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices
from ..preprocessing.windows import windows_at
from .labelled import LabelledRows, some
from .scatter import FLOOR, FOLDS, consecutive_folds, held_out_covariance, steadied, whitener

MAX_ROWS = 40_000
PENALTIES = np.array([0.03, 0.1, 0.3, 1, 3, 10, 100, 1e4])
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
    # Whitening from the last cell to the first turns the newest sample into its error of prediction.
    shared = whitener(_shared_covariance(windows)[::-1, ::-1])[::-1, ::-1]
    weights, offsets, log_volumes = [], [], []
    for own in windows:
        white = own @ shared
        slopes, covariance = _departure(white[:, :tags], white[:, tags:])
        variances, axes = np.linalg.eigh(covariance)
        weights.append(shared @ np.vstack([np.eye(tags), -slopes]) @ axes / np.sqrt(variances))
        offsets.append(own.mean(axis=0) @ weights[-1])
        log_volumes.append(np.log(variances).sum() / 2 - np.log(shared.diagonal()[:tags]).sum())
    return Autoregression(np.stack(weights, axis=1), np.array(offsets), np.array(log_volumes))


def _shared_covariance(windows: list[Floats]) -> Floats:
    """The covariance within classes, in which a violent class counts for no more than a calm one."""
    deviations = [(own - own.mean(axis=0)) * np.sqrt(len(own) / max(len(own) - 1, 1)) for own in windows]
    counts = np.array([len(own) for own in windows])
    own_scatter = np.array([own.T @ own for own in deviations])
    floor = FLOOR * np.eye(own_scatter.shape[1])
    weights = np.ones(len(windows))
    for _ in range(8):
        pooled = np.tensordot(weights, own_scatter, 1) / (weights @ counts)
        violence = np.tensordot(own_scatter, np.linalg.inv(pooled + floor), 2) / counts + FLOOR
        weights = 1 / np.maximum(violence, np.median(violence))
    weights *= counts.sum() / (weights @ counts)
    weighted = np.concatenate(
        [own * np.sqrt(weight) for own, weight in zip(deviations, weights, strict=True)]
    )
    covariance = held_out_covariance(weighted, np.concatenate([consecutive_folds(n) for n in counts]))
    return steadied(covariance, len(weighted) - len(windows)) + floor


def _departure(errors: Floats, past: Floats) -> tuple[Floats, Floats]:
    """How a class's errors, (n, m), still follow from its past, (n, d), and the covariance of the rest."""
    count, tags = errors.shape
    if count < FOLDS:
        return np.zeros((past.shape[1], tags)), np.eye(tags) * (1 + 1 / count)
    folds = consecutive_folds(count)
    # Everything follows from each fold's sums of products, so the rows are multiplied only once.
    cells = np.column_stack([errors - errors.mean(axis=0), past - past.mean(axis=0), np.ones(count)])
    parts = np.split(cells, np.searchsorted(folds, np.arange(1, FOLDS)))
    sums = np.array([part.T @ part for part in parts])
    whole = sums.sum(axis=0)
    to_left = [_ridges(whole - held, tags) for held in sums]
    squares = sum(maps.mT @ (held @ maps) for maps, held in zip(to_left, sums, strict=True))
    borrowed = max(0.05, (tags / 2 + 2) / (tags / 2 + 2 + count))  # the weight of the shared covariance
    best = np.linalg.slogdet((1 - borrowed) * squares / count + borrowed * np.eye(tags)).logabsdet.argmin()
    left = np.concatenate([part @ maps[best] for part, maps in zip(parts, to_left, strict=True)])
    covariance = (1 - borrowed) * held_out_covariance(left, folds) + borrowed * np.eye(tags)
    return -_ridges(whole, tags)[best, tags:-1], covariance


def _ridges(sums: Floats, tags: int) -> Floats:
    """Ridge regressions of the errors on the past, from the sums of products of rows [errors, past, 1].

    Each maps such a row to what it leaves of the errors: (penalties, m + d + 1, m).
    """
    mean = sums[-1, :-1] / sums[-1, -1]
    covariance = sums[:-1, :-1] / sums[-1, -1] - np.outer(mean, mean)
    variances, axes = np.linalg.eigh(covariance[tags:, tags:])
    pull = axes.T @ covariance[tags:, :tags]
    maps = np.empty((len(PENALTIES), len(sums), tags))
    maps[:, :tags] = np.eye(tags)
    maps[:, tags:-1] = axes @ (pull / -(np.maximum(variances, 0.0) + PENALTIES[:, None])[:, :, None])
    maps[:, -1] = -mean @ maps[:, :-1]
    return maps
