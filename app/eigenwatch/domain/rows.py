"""Rows that have their times, and how rows of one time become one."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from eigenwatch.domain import clock
from eigenwatch.domain.columns import select_columns, union
from eigenwatch.domain.scored import Scored
from eigenwatch.domain.table import Flags, Floats, Indices, Times


class Rows(Struct, frozen=True):
    times: Times  # (n,)
    tags: tuple[str, ...]
    values: Floats  # (n, m)
    delivered: Flags | None = None  # (n, m); None if every row mentions every tag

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
        used = np.flatnonzero(self.delivered.any(axis=0))
        tags = tuple(self.tags[j] for j in used)
        return Rows(self.times, tags, self.values.take(used, 1), self.delivered.take(used, 1))

    def ascending(self, after: int = clock.BEGINNING) -> bool:
        if len(self) and self.times[0] <= after:
            return False
        return len(self) < 2 or not np.count_nonzero(self.times[1:] <= self.times[:-1])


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
    return Rows(times, tags, values, None if delivered.all() else delivered)


def overlay(stored: Scored, tags: tuple[str, ...]) -> Rows:
    """One row per time, ascending, with the value of each tag that was stored last."""
    values = select_columns(stored.values, stored.tags, tags)[::-1]
    merged = merge(Rows(stored.times[::-1], tags, values, ~np.isnan(values)))[0]
    return Rows(merged.times, tags, merged.values)


def merge(rows: Rows) -> tuple[Rows, Flags, Flags]:
    """One row per time, ascending, with the first value delivered for each tag.

    Also, (n,) each: which of the given rows added something to it, and which contradict it.
    """
    n = len(rows)
    if rows.ascending():
        return rows, np.ones(n, np.bool_), np.zeros(n, np.bool_)
    order = np.argsort(rows.times, kind="stable")
    times, starts = np.unique(rows.times[order], return_index=True)
    if len(times) == n:
        return rows.take(order), np.ones(n, np.bool_), np.zeros(n, np.bool_)

    mentions = rows.mentions()
    source = np.minimum.reduceat(np.where(mentions[order], order[:, None], n), starts)
    delivered = source < n
    values = np.where(delivered, np.take_along_axis(rows.values, source % n, axis=0), np.nan)
    adds = np.isin(np.arange(n), np.concatenate([source.ravel(), order[starts]]))
    conflicts = np.any(mentions & ~same(rows.values, values[np.searchsorted(times, rows.times)]), axis=1)
    return Rows(times, rows.tags, values, None if delivered.all() else delivered), adds, conflicts
