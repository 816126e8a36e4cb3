"""Which tags are to blame, by reconstruction.

A tag's contribution is how far the window's distance from normal drops when that tag is replaced by its
estimate from the others. A faulty tag also spoils the estimates of its neighbours, so the worst tag is set
aside and the others are judged again without it, until none stands out.

Two tags that move together, such as a flow and its valve, vouch for each other, and innocent tags are set
aside in their place. So a search that needs several tags is tried again from the tag farthest from its mean,
and that one is believed if it explains clearly more, after a charge for each tag.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices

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
    _, depth, tags = windows.shape
    # Chance alone rarely gives any of the tags a larger drop (Laurent and Massart's bound on χ²).
    surprise = np.log(10 * tags)
    chance = depth + 2 * np.sqrt(depth * surprise) + 2 * surprise
    blame, expected, gains = _search(reconstruct, windows, chance)
    if len(rows := np.flatnonzero(gains[:, 1] > 0)):
        farthest = np.nan_to_num(np.abs(windows[rows, 0]), nan=-1.0).argmax(axis=1)
        other, estimate, other_gains = _search(reconstruct, windows[rows], chance, farthest)
        better = other_gains.sum(axis=1) > gains[rows].sum(axis=1) + chance
        blame[rows[better]], expected[rows[better]] = other[better], estimate[better]
    return blame / blame.sum(axis=1, keepdims=True), expected


def _search(
    reconstruct: Reconstruct, windows: Floats, chance: float, first: Indices | None = None
) -> tuple[Floats, Floats, Floats]:
    """The blame and the expected values, (n, tags), and each culprit's drop less `chance`, (n, steps).

    A `first` tag, (n,), is set aside whatever its drop, and shares the blame evenly with the next.
    """
    count, _, tags = windows.shape
    suspect = ~np.isnan(windows[:, 0])
    blame, expected = np.zeros((2, count, tags))
    gains, rows = np.zeros((count, MAX_CULPRITS)), np.arange(count)
    for step in range(MAX_CULPRITS):
        left = suspect[rows]
        drop, expected[rows] = reconstruct(np.where(left[:, None], windows[rows], np.nan))
        is_forced = first is not None and step == 0
        if first is not None and is_forced:
            left = np.arange(tags) == first[:, None]
        drop = np.where(left, drop, -np.inf)
        worst = drop.max(axis=1)
        odds = np.exp((drop - worst[:, None]) / 2)  # so tags that the data cannot tell apart share alike
        odds /= odds.sum(axis=1, keepdims=True)
        blame[rows] += np.maximum(worst, 1e-12)[:, None] * odds
        if first is not None and step == 1:
            blame[rows] = blame[rows].sum(axis=1, keepdims=True) * (odds + np.eye(tags)[first[rows]]) / 2
        suspect[rows, drop.argmax(axis=1)] = False
        guilty = (worst > chance) | is_forced
        gains[rows, step] = np.where(guilty, worst - chance, 0.0)
        rows = rows[guilty & suspect[rows].any(axis=1)]
        if not len(rows):
            break
    return blame, expected, gains
