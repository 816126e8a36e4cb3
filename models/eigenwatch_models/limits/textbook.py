"""Textbook control limits. Each is the value that a statistic exceeds with probability `alpha`.

SciPy is imported inside the functions, because scoring never needs it.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats

Limits = Callable[[float], list[float]]  # from `alpha` to the limit of each statistic

# The limit of a statistic that has nothing to measure, which rounding errors must not exceed.
LEAST_LIMIT = 1e-12


def hotelling_limit(components: int, rows: int, alpha: float) -> float:
    """T² of a new sample: a (n² − 1) / (n (n − a)) × F(a, n − a)."""
    from scipy.special import fdtri

    if components == 0:
        return LEAST_LIMIT
    freedom = max(rows - components, 1)
    return float(components * (rows**2 - 1) / (rows * freedom) * fdtri(components, freedom, 1 - alpha))


def moment_limit(mean: float, variance: float, alpha: float) -> float:
    """Of the scaled χ² with these moments, g χ²(h): g = variance / (2 mean), h = 2 mean² / variance."""
    from scipy.special import chdtri

    if mean < LEAST_LIMIT or variance <= 0:
        return float(mean + LEAST_LIMIT)
    return float(variance / (2 * mean) * chdtri(2 * mean**2 / variance, alpha))


def box_limit(variances: Floats, alpha: float) -> float:
    """A sum of squares of normal scores with variances λ, from its mean Σ λ and variance 2 Σ λ² (Box)."""
    return moment_limit(variances.sum(), 2 * np.sum(variances**2), alpha)


def jackson_mudholkar_limit(variances: Floats, alpha: float) -> float:
    """SPE, from the residual variances λ: (SPE / θ₁)^h is about normal, for h = 1 − 2 θ₁ θ₃ / (3 θ₂²).

    Very uneven variances make h zero or negative, where this fails and Box's limit takes over.
    """
    from scipy.special import ndtri

    theta1, theta2, theta3 = (np.sum(variances**power) for power in (1, 2, 3))
    if theta1 < LEAST_LIMIT:
        return LEAST_LIMIT
    h = 1 - 2 * theta1 * theta3 / (3 * theta2**2)
    if h < 1e-3:
        return box_limit(variances, alpha)
    mean = 1 + theta2 * h * (h - 1) / theta1**2
    deviation = h * np.sqrt(2 * theta2) / theta1
    return float(theta1 * (mean - ndtri(alpha) * deviation) ** (1 / h))


def density_limit(statistic: Floats, alpha: float) -> float:
    """From a Gaussian kernel density of training values, with Silverman's bandwidth 1.06 σ n^(−1/5)."""
    from scipy.optimize import brentq
    from scipy.special import ndtr

    bandwidth = 1.06 * statistic.std(ddof=1) * len(statistic) ** -0.2
    if bandwidth < LEAST_LIMIT:
        return float(statistic.max() + LEAST_LIMIT)

    def surplus(limit: float) -> float:
        return float(ndtr((statistic - limit) / bandwidth).mean() - alpha)

    return float(brentq(surplus, statistic.min() - bandwidth, statistic.max() + 10 * bandwidth))
