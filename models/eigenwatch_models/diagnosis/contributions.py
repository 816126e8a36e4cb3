"""Which tags are to blame, by reconstruction.

A tag's contribution is how far the window's distance from normal drops when that tag is replaced by its
estimate from the others. A faulty tag also spoils the estimates of its neighbours, so the worst tag is set
aside and the others are judged again without it, until none stands out.

Two tags that move together, such as a flow and its valve, vouch for each other, and innocent tags are set
aside in their place. So a search that needs several tags is tried again from the tag farthest from its mean,
and that one is believed if it explains clearly more, after a charge for each tag.
"""

from dataclasses import dataclass

from ..arrays import Floats, Indices
from .search import Batch, Search, blame_rows

AT_ONCE = 64  # rows that share a matrix product


@dataclass(frozen=True, eq=False)
class Explanation:
    """Both are (rows, tags).

    Attributes:
        share: each tag's part of the blame. A row sums to 1, or is all zeros if it is unscorable.
        expected: what the tags that are not to blame say each tag should read, in engineering units.
    """

    share: Floats
    expected: Floats


def blame(
    precision: Floats,
    key: int,
    scaler: Floats,
    fewest: int,
    batch: Batch,
    rows: Indices,
    own: Indices,
    found: Explanation,
) -> None:
    """Fills in what is `found` of those of the batch's `rows` that are one mode's `own`, and are scorable.

    `key` is that of nonlinear statistics, which reconstruct in their own way; 0 for linear ones.
    """
    search = Search.of(len(precision) // scaler.shape[1], scaler.shape[1], min(len(own), AT_ONCE))
    blame_rows.run(precision, key, scaler, fewest, batch, rows, own, search, found.share, found.expected)
