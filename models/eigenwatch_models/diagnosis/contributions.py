"""Which tags are to blame, by reconstruction.

A tag's contribution is how far the window's distance from normal drops when that tag is replaced by its
estimate from the others. A faulty tag also spoils the estimates of its neighbours, so the worst tag is set
aside and the others are judged again without it, until none stands out.

Two tags that move together, such as a flow and its valve, vouch for each other, and innocent tags are set
aside in their place. So a search that needs several tags is tried again from the tag farthest from its mean,
and that one is believed if it explains clearly more, after a charge for each tag.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .search import BLAME, EXPECTED, Search, blame_rows


@dataclass(frozen=True, eq=False)
class Explanation:
    """Both are (rows, tags).

    Attributes:
        share: each tag's part of the blame. A row sums to 1, or is all zeros if it is unscorable.
        expected: what the tags that are not to blame say each tag should read, in engineering units.
    """

    share: Floats
    expected: Floats


def contributions(windows: Floats, tags: int, precision: Floats, key: int) -> tuple[Floats, Floats]:
    """The shares and expected scaled values, (n, tags), of windows, (n, d), that are scorable.

    `key` is that of nonlinear statistics, which reconstruct in their own way; 0 for linear ones.
    """
    findings, search = np.empty((len(windows) + 1, 2, tags)), Search.of(len(precision) // tags, tags)
    slopes = np.where(np.isnan(windows), 0.0, windows) @ precision
    blame_rows.run(precision, key, np.ascontiguousarray(windows), slopes, search, findings)
    blame = findings[:-1, BLAME]
    return blame / blame.sum(axis=1, keepdims=True), findings[:-1, EXPECTED]
