"""Means and covariances of classes."""

import numpy as np
import scipy

from ..arrays import Floats, Indices

# Added to the variances of autoscaled tags: no relation is trusted to be finer than a sensor can be read.
FLOOR = 1e-6
FOLDS = 5


def class_means(samples: Floats, codes: Indices) -> Floats:
    """(c, m). NaN is skipped, and a tag that a class never read counts as 0."""
    members = (samples[codes == code] for code in range(codes.max() + 1))
    return np.array([np.nansum(own, axis=0) / np.maximum((~np.isnan(own)).sum(axis=0), 1) for own in members])


def scatters(samples: Floats, codes: Indices) -> tuple[Floats, Floats, Floats]:
    """The class means, (c, m), and the within- and between-class scatter per row, Sw and Sb, (m, m)."""
    means = class_means(samples, codes)
    deviations = samples - means[codes]
    offsets = means - samples.mean(axis=0)
    between = (offsets.T * np.bincount(codes)) @ offsets
    return means, deviations.T @ deviations / len(codes), between / len(codes)


def consecutive_folds(count: int) -> Indices:
    return np.arange(count) * FOLDS // count


def held_out_covariance(deviations: Floats, folds: Indices) -> Floats:
    """The sample covariance's axes, each with the variance that rows outside the sample show along it.

    A sample overstates its large variances and understates its small ones, all the more when its rows
    are autocorrelated. Measuring them on held-out folds needs no shrinkage constant (Lam 2016).
    """
    parts = [rows.T @ rows for rows in (deviations[folds == fold] for fold in np.unique(folds))]
    whole = np.sum(parts, axis=0)
    variances = np.zeros(len(whole))
    for part in parts:
        axes = np.linalg.eigh(whole - part).eigenvectors
        variances += (axes * (part @ axes)).sum(axis=0) / len(deviations)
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
