"""Which tags are to blame, by reconstruction.

A tag's contribution is how far the window's squared Mahalanobis distance drops when that tag is replaced by
its estimate from the others. A faulty tag also spoils the estimates of its neighbours, so the worst tag is
set aside and the others are judged again without it, until none stands out.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats, pieces
from .gaussian import Gaussian

MAX_CULPRITS = 8


@dataclass(frozen=True, eq=False)
class Explanation:
    """Both are (rows, tags).

    Attributes:
        share: each tag's part of the blame. A row sums to 1, or is all zeros if it is unscorable.
        expected: what the tags that are not to blame say each tag should read, in engineering units.
    """

    share: Floats
    expected: Floats


def contributions(gaussian: Gaussian, windows: Floats, tags: int) -> tuple[Floats, Floats]:
    """The shares and the expected scaled values, both (n, tags), for windows that each have a tag present."""
    share, expected = np.empty((2, len(windows), tags))
    width = windows.shape[1]
    for rows in pieces(np.arange(len(windows)), width * (width // tags) * MAX_CULPRITS):
        share[rows], expected[rows] = _set_aside_in_turn(gaussian, windows[rows].reshape(len(rows), -1, tags))
    return share, expected


def _set_aside_in_turn(gaussian: Gaussian, windows: Floats) -> tuple[Floats, Floats]:
    """`windows` is (n, depth, tags), where depth is lags + 1. It is overwritten."""
    count, depth, tags = windows.shape
    suspect = ~np.isnan(windows[:, 0])
    blame, expected = np.zeros((2, count, tags))
    # Chance alone rarely gives any of the tags a larger drop (Laurent and Massart's bound on χ²).
    surprise = np.log(10 * tags)
    chance = depth + 2 * np.sqrt(depth * surprise) + 2 * surprise
    rows = np.arange(count)
    for _ in range(MAX_CULPRITS):
        left = suspect[rows]
        drop, estimate = _reconstruct(gaussian, np.where(left[:, None], windows[rows], np.nan))
        expected[rows] = estimate
        drop = np.where(left, drop, -np.inf)
        worst = drop.max(axis=1)
        blame[rows] += np.maximum(worst, 1e-12)[:, None] * _odds(drop, worst)
        suspect[rows, drop.argmax(axis=1)] = False
        rows = rows[(worst > chance) & suspect[rows].any(axis=1)]
        if not len(rows):
            break
    return blame / blame.sum(axis=1, keepdims=True), expected


def _odds(drop: Floats, worst: Floats) -> Floats:
    """How likely each suspect is to be the one at fault: tags that the data cannot tell apart share alike."""
    likelihood = np.exp((drop - worst[:, None]) / 2)
    odds: Floats = likelihood / likelihood.sum(axis=1, keepdims=True)
    return odds


def _reconstruct(gaussian: Gaussian, windows: Floats) -> tuple[Floats, Floats]:
    """For each tag: the drop in distance if all its lags are estimated, and the estimate of its newest value.

    With g = P u and J the tag's cells, the estimate is u_J − (H_JJ)⁻¹ g_J and the drop g_Jᵀ (H_JJ)⁻¹ g_J.
    H = P − P_·M C P_M· is the precision of what remains once the cells M are missing.
    """
    count, depth, tags = windows.shape
    precision = gaussian.precision
    filled = windows.reshape(count, -1).copy()
    own = np.einsum("ajbj->jab", precision.reshape(depth, tags, depth, tags))
    curvature = np.tile(own, (count, 1, 1, 1))
    for gap in gaussian.fill(filled):
        coupling = precision[gap.columns]
        shape = (*gap.columns.shape, depth, tags)
        through_gap = (gap.covariance @ coupling).reshape(shape)
        curvature[gap.rows] -= np.einsum("gkaj,gkbj->gjab", coupling.reshape(shape), through_gap)
    missing = np.isnan(windows).swapaxes(1, 2)
    curvature += missing[..., None] * np.eye(depth)  # a missing cell has no curvature, and nothing to solve
    slope = np.where(missing, 0.0, (filled @ precision).reshape(windows.shape).swapaxes(1, 2))
    error = np.linalg.solve(curvature, slope[..., None])[..., 0]
    return np.sum(slope * error, axis=2), filled[:, :tags] - error[..., 0]
