"""Rows that have their times, and how rows of one time become one."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from msgspec import Struct

from eigenwatch.domain import clock
from eigenwatch.domain.columns import select_columns, union
from eigenwatch.domain.compiling import FlagMatrix, Matrix, compiled
from eigenwatch.domain.scored import Scored
from eigenwatch.domain.table import Flags, Floats, Indices, Times


class Rows(Struct, frozen=True):
    times: Times  # (n,)
    tags: tuple[str, ...]
    values: Floats  # (n, m)
    delivered: Flags | None = None  # (n, m); None if every row mentions every tag

    @classmethod
    def of(cls, times: Times, tags: tuple[str, ...], values: Floats, mentions: Flags) -> "Rows":
        return cls(times, tags, values, None if np.count_nonzero(mentions) == mentions.size else mentions)

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: Indices | Flags | slice) -> "Rows":
        delivered = None if self.delivered is None else self.delivered[rows]
        return Rows(self.times[rows], self.tags, self.values[rows], delivered)

    def mentions(self, rows: Indices | slice = slice(None)) -> Flags:
        """`delivered` of these rows, spelt out."""
        if self.delivered is None:
            return np.ones((len(self.times[rows]), len(self.tags)), np.bool_)
        return self.delivered[rows]

    def narrowed(self) -> "Rows":
        """Without the tags that no row mentions."""
        if self.delivered is None:
            return self
        used = np.logical_or.reduce(self.delivered)
        tags = tuple(compress(self.tags, used.tolist()))
        return Rows(self.times, tags, self.values.compress(used, 1), self.delivered.compress(used, 1))

    def ascending(self, after: int = clock.BEGINNING) -> bool:
        return _ascend(self.times, after)


@compiled
def _ascend(times: Times, after: int) -> bool:
    for time in times:
        if time <= after:
            return False
        after = time
    return True


def same(a: Floats, b: Floats) -> Flags:
    """Cell by cell, with missing equal to missing."""
    equal: Flags = (a == b) | (np.isnan(a) & np.isnan(b))
    return equal


def stack(parts: Sequence[Rows]) -> Rows:
    """The rows of all parts, in order, under the union of their tags."""
    tags = union([part.tags for part in parts])
    values = np.concatenate([select_columns(part.values, part.tags, tags) for part in parts])
    delivered = np.concatenate([select_columns(part.mentions(), part.tags, tags, False) for part in parts])
    times = np.concatenate([part.times for part in parts])
    return Rows.of(times, tags, values, delivered)


def overlay(stored: Scored, tags: tuple[str, ...]) -> Rows:
    """One row per time, ascending, with the value of each tag that was stored last."""
    values = select_columns(stored.values, stored.tags, tags)[::-1]
    merged = merge(Rows(stored.times[::-1], tags, values, ~np.isnan(values)))[0]
    return Rows(merged.times, tags, merged.values)


def merge(rows: Rows) -> tuple[Rows, Flags, Flags]:
    """One row per time, ascending, with the first value delivered for each tag.

    Also, (n,) each: which of the given rows added something to it, and which contradict it.
    """
    if rows.ascending():
        conflicts = np.zeros(len(rows), np.bool_)
        return rows, ~conflicts, conflicts
    order = rows.times.argsort(kind="stable")
    times, values, delivered, adds, conflicts = _merge(order, rows.times, rows.values, rows.mentions())
    return Rows.of(times, rows.tags, values, delivered), adds, conflicts


@compiled
def _merge(
    order: Indices, times: Times, given: Matrix, mentions: FlagMatrix
) -> tuple[Times, Floats, Flags, Flags, Flags]:
    adds, conflicts, count = np.zeros(len(order), np.bool_), np.zeros(len(order), np.bool_), 0
    for at, row in enumerate(order):
        adds[row] = at == 0 or times[row] != times[order[at - 1]]
        count += adds[row]
    distinct, shape = np.empty(count, np.int64), (count, given.shape[1])
    values, delivered, at = np.full(shape, np.nan), np.zeros(shape, np.bool_), -1
    for row in order:
        at += adds[row]
        distinct[at] = times[row]
        for j in range(given.shape[1]):
            value, known = given[row, j], values[at, j]
            if mentions[row, j] and not delivered[at, j]:
                values[at, j], delivered[at, j], adds[row] = value, True, True
            elif mentions[row, j] and value != known and not (np.isnan(value) and np.isnan(known)):
                conflicts[row] = True
    return distinct, values, delivered, adds, conflicts
