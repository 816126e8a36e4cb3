"""Which tags are behind an episode, gathered over its first exceeding rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from eigenwatch.domain.columns import Names
from eigenwatch.domain.compiling import Matrix, UpdatedFloats, compiled
from eigenwatch.domain.table import Flags, Floats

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
    before = before or Evidence(0, np.zeros(shares.shape[1]), shares[0], values[0], expected[0])
    known = before.blame.copy(), before.strongest.copy(), before.value.copy(), before.expected.copy()
    _add(shares, values, expected, *known)
    return Evidence(before.rows + len(shares), *known)


@compiled
def _offset(share: float, value: float, expected: float) -> float:
    """The share alone would not do: lags keep it high after the tag is back to normal."""
    offset = share * abs(value - expected)
    return offset if offset > -1 else -1.0  # without a reading


@compiled
def _add(
    shares: Matrix,
    values: Matrix,
    expected: Matrix,
    blame: UpdatedFloats,
    strongest: UpdatedFloats,
    its_value: UpdatedFloats,
    its_expected: UpdatedFloats,
) -> None:
    for j in range(len(blame)):
        furthest = _offset(strongest[j], its_value[j], its_expected[j])
        for row in range(len(shares)):
            blame[j] += shares[row, j]
            offset = _offset(shares[row, j], values[row, j], expected[row, j])
            if offset > furthest:
                furthest = offset
                strongest[j], its_value[j], its_expected[j] = shares[row, j], values[row, j], expected[row, j]


def new_leaders(before: Evidence | None, shares: Floats) -> Flags:
    """(r,) after which of these rows another tag leads the `contributions`."""
    rows, blame = (before.rows, before.blame.copy()) if before else (0, np.zeros(shares.shape[1]))
    return _new_leaders(rows, blame, shares)


@compiled
def _leader(blame: Floats, rows: int) -> int:
    leader, most = 0, -np.inf
    for j in range(len(blame)):
        share = np.rint(blame[j] / rows * 10**_DECIMALS)
        if share > most:
            leader, most = j, share
    return leader


@compiled
def _new_leaders(rows: int, blame: UpdatedFloats, shares: Matrix) -> Flags:
    turns, leader = np.empty(len(shares), np.bool_), _leader(blame, max(1, rows))
    for row in range(len(shares)):
        for j in range(len(blame)):
            blame[j] += shares[row, j]
        leader, led = _leader(blame, rows + row + 1), leader
        turns[row] = leader != led
    return turns


def contributions(
    evidence: Evidence, tags: Names, unit: Callable[[str], str | None], count: int = TOP_TAGS
) -> list[dict[str, Any]]:
    """The tags most to blame, first the worst."""
    shares = evidence.blame / evidence.rows
    return [
        contribution(tags[j], unit(tags[j]), shares[j], evidence.value[j], evidence.expected[j])
        for j in (-shares.round(_DECIMALS)).argsort(kind="stable")[:count].tolist()
        if shares[j] > 0
    ]


def contribution(tag: str, unit: str | None, share: float, value: float, expected: float) -> dict[str, Any]:
    return {
        "tag": tag,
        "share": float(share),
        "value": float(value) if math.isfinite(value) else None,
        "expected": float(expected) if math.isfinite(expected) else None,
        "unit": unit,
    }
