"""Which tags are behind an episode, gathered over its first exceeding rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from eigenwatch.domain.columns import Names
from eigenwatch.domain.table import Floats, Indices

# Enough rows for controllers to show their answer to a fault, and few enough that its consequences
# elsewhere in the unit do not bury the cause.
EVIDENCE_ROWS = 60
TOP_TAGS = 5
_DECIMALS = 9  # of shares, so that the last bits of a sum cannot rank tags that are alike


class Evidence(Struct, frozen=True):
    """(m,) each. A tag's value and expected value are those of the row in which it was furthest off."""

    rows: int
    blame: Floats  # the sum of the tag's shares
    strongest: Floats  # its share in that row
    value: Floats
    expected: Floats


def weigh(before: Evidence | None, shares: Floats, values: Floats, expected: Floats) -> Evidence:
    """Add r ≥ 1 rows, (r, m) each."""
    rows, blame = len(shares), shares.sum(axis=0)
    if before:
        rows, blame = before.rows + rows, before.blame + blame
        shares, values = np.vstack([before.strongest, shares]), np.vstack([before.value, values])
        expected = np.vstack([before.expected, expected])
    # The share alone would not do: lags keep it high after the tag is back to normal.
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = np.fmax(shares * np.abs(values - expected), -1.0)  # -1 without a reading
    peak = offsets.argmax(axis=0), np.arange(len(blame))
    return Evidence(rows, blame, shares[peak], values[peak], expected[peak])


def leaders(before: Evidence | None, shares: Floats) -> Indices:
    """(r + 1,) the tag that leads the `contributions` before these r rows, and after each of them."""
    rows, blame = (before.rows, before.blame) if before else (0, np.zeros(shares.shape[1]))
    counts = np.maximum(1, rows + np.arange(len(shares) + 1))
    means = np.vstack([blame, shares]).cumsum(axis=0) / counts[:, None]
    leading: Indices = means.round(_DECIMALS).argmax(axis=1)
    return leading


def contributions(
    evidence: Evidence, tags: Names, unit: Callable[[str], str | None], count: int = TOP_TAGS
) -> list[dict[str, Any]]:
    """The tags most to blame, first the worst."""
    shares = evidence.blame / evidence.rows
    return [
        contribution(tags[j], unit(tags[j]), shares[j], evidence.value[j], evidence.expected[j])
        for j in np.argsort(-shares.round(_DECIMALS), kind="stable")[:count]
        if shares[j] > 0
    ]


def contribution(tag: str, unit: str | None, share: float, value: float, expected: float) -> dict[str, Any]:
    return {
        "tag": tag,
        "share": float(share),
        "value": float(value) if np.isfinite(value) else None,
        "expected": float(expected) if np.isfinite(expected) else None,
        "unit": unit,
    }
