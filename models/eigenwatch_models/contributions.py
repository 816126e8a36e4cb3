"""Which tags are to blame, by reconstruction.

A tag's contribution is how far the window's distance from normal drops when that tag is replaced by its
estimate from the others. A faulty tag also spoils the estimates of its neighbours, so the worst tag is set
aside and the others are judged again without it, until none stands out.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats, pieces
from .detector import Detector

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


def contributions(detector: Detector, windows: Floats, tags: int) -> tuple[Floats, Floats]:
    """The shares and the expected scaled values, both (n, tags), for windows that each have a tag present."""
    share, expected = np.empty((2, len(windows), tags))
    width = windows.shape[1]
    for rows in pieces(np.arange(len(windows)), width * (width // tags) * MAX_CULPRITS):
        share[rows], expected[rows] = _set_aside_in_turn(detector, windows[rows].reshape(len(rows), -1, tags))
    return share, expected


def _set_aside_in_turn(detector: Detector, windows: Floats) -> tuple[Floats, Floats]:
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
        drop, estimate = detector.reconstruct(np.where(left[:, None], windows[rows], np.nan))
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
