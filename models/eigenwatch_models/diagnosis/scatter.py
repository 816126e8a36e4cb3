"""Means and covariances of classes."""

import numpy as np
import scipy

from ..arrays import Floats, Indices

# Added to the variances of autoscaled tags: no relation is trusted to be finer than a sensor can be read.
FLOOR = 1e-6
FOLDS = 5


def class_means(samples: Floats, codes: Indices) -> Floats:
    """(c, m). NaN is skipped, and a tag that a class never read counts as 0."""
    means = []
    for own in (samples[codes == code] for code in range(codes.max() + 1)):
        missing = np.isnan(own)
        own[missing] = 0.0
        means.append(own.sum(axis=0) / np.maximum(len(own) - np.count_nonzero(missing, axis=0), 1))
    return np.array(means)


def scatters(samples: Floats, codes: Indices) -> tuple[Floats, Floats, Floats]:
    """The class means, (c, m), and the within- and between-class scatter per row, Sw and Sb, (m, m)."""
    means = class_means(samples, codes)
    deviations = samples - means[codes]
    offsets = means - np.bincount(codes) @ means / len(codes)
    between = (offsets.T * np.bincount(codes)) @ offsets
    return means, deviations.T @ deviations / len(codes), between / len(codes)


def consecutive_folds(rows: Floats) -> list[Floats]:
    return np.split(rows, -(-np.arange(1, FOLDS) * len(rows) // FOLDS))


def held_out_covariance(parts: Floats, count: int) -> Floats:
    """The sample covariance's axes, each with the variance that rows outside the sample show along it.

    A sample overstates its large variances and understates its small ones, all the more when its rows
    are autocorrelated. Measuring them on held-out folds needs no shrinkage constant (Lam 2016).

    Args:
        parts: (folds, m, m), each fold's sums of products of deviations.
        count: the rows of all folds.
    """
    whole = parts.sum(axis=0)
    variances = np.zeros(len(whole))
    for part in parts:
        axes = np.linalg.eigh(whole - part).eigenvectors
        variances += (axes * (part @ axes)).sum(axis=0) / count
    axes = np.linalg.eigh(whole).eigenvectors
    covariance: Floats = (axes * scipy.optimize.isotonic_regression(np.maximum(variances, 0.0)).x) @ axes.T
    return covariance


def steadied(covariance: Floats, spare_rows: int) -> Floats:
    """Distrusts the correlations where there are few more rows than columns, and else changes nothing."""
    crowding = (1.5 * len(covariance) / max(spare_rows, 1)) ** 4
    steady: Floats = (covariance + crowding * np.diag(np.diag(covariance))) / (1 + crowding)
    return steady


def whitener(covariance: Floats) -> Floats:
    """The upper triangular W for which x @ W has unit covariance; of a stack of covariances, a stack."""
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)).mT, dtype=np.float64)
