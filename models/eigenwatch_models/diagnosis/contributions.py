"""Which tags are to blame, by reconstruction.

A tag's contribution is how far the window's distance from normal drops when that tag is replaced by its
estimate from the others. A faulty tag also spoils the estimates of its neighbours, so the worst tag is set
aside and the others are judged again without it, until none stands out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

Reconstruct = Callable[[Floats], tuple[Floats, Floats]]  # from windows to each tag's drop and estimate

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


def contributions(reconstruct: Reconstruct, windows: Floats) -> tuple[Floats, Floats]:
    """The shares and expected scaled values, (n, tags), of windows, (n, lags + 1, tags), not all NaN."""
    count, depth, tags = windows.shape
    suspect = ~np.isnan(windows[:, 0])
    blame, expected = np.zeros((2, count, tags))
    # Chance alone rarely gives any of the tags a larger drop (Laurent and Massart's bound on χ²).
    surprise = np.log(10 * tags)
    chance = depth + 2 * np.sqrt(depth * surprise) + 2 * surprise
    rows = np.arange(count)
    for _ in range(MAX_CULPRITS):
        left = suspect[rows]
        drop, estimate = reconstruct(np.where(left[:, None], windows[rows], np.nan))
        expected[rows] = estimate
        drop = np.where(left, drop, -np.inf)
        worst = drop.max(axis=1)
        odds = np.exp((drop - worst[:, None]) / 2)  # so tags that the data cannot tell apart share alike
        blame[rows] += np.maximum(worst, 1e-12)[:, None] * (odds / odds.sum(axis=1, keepdims=True))
        suspect[rows, drop.argmax(axis=1)] = False
        rows = rows[(worst > chance) & suspect[rows].any(axis=1)]
        if not len(rows):
            break
    return blame / blame.sum(axis=1, keepdims=True), expected
