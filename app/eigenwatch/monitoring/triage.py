"""Sorts a batch's rows into duplicates, late rows and live ones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenwatch.columns import select_columns
from eigenwatch.monitoring.rows import Rows, merge, same
from eigenwatch.storage.scored import NO_ROWS, Scored
from eigenwatch.tables.table import Indices, Times

Recall = Callable[[Times], Scored]  # ascending times → the stored rows that have one of them


class Triage(NamedTuple):
    """The positions are those of the rows in the batch."""

    live: Rows  # ascending, one per time
    live_from: Indices  # the positions that went into `live`
    late: Rows  # ascending, each once
    late_from: Indices  # the position of each
    duplicates: Indices  # positions of rows that add nothing to stored rows or to earlier ones of the batch
    stored: Scored  # the stored rows that share a time with the batch


def triage(batch: Rows, newest: int, recall: Recall) -> Triage:
    stored = recall(np.unique(batch.times))
    new = find(batch, stored) < 0
    ahead = np.flatnonzero(new & (batch.times > newest))
    live, adds, conflicts = merge(batch.take(ahead))

    behind = np.concatenate([np.flatnonzero(new & (batch.times <= newest)), ahead[conflicts]])
    late = _distinct(batch, behind)
    duplicates = np.setdiff1d(np.arange(len(batch)), np.concatenate([ahead[adds & ~conflicts], late]))
    return Triage(live, ahead[adds & ~conflicts], batch.take(late), late, duplicates, stored)


def find(batch: Rows, known: Scored) -> Indices:
    """(n,) for each row, the first known row with its time and every value that it delivers; else −1."""
    found = np.full(len(batch), -1)
    if known is NO_ROWS:
        return found
    order = np.argsort(known.times, kind="stable")
    candidate, end = (np.searchsorted(known.times[order], batch.times, side) for side in ("left", "right"))
    values = select_columns(known.values, known.tags, batch.tags)
    # One round for each known row of a time; there is rarely more than one.
    while len(rows := np.flatnonzero((found < 0) & (candidate < end))):
        tried = order[candidate[rows]]
        agrees = (same(batch.values[rows], values[tried]) | ~batch.mentions(rows)).all(axis=1)
        found[rows[agrees]] = tried[agrees]
        candidate += 1
    return found


def _distinct(batch: Rows, positions: Indices) -> Indices:
    """The first of each set of identical rows, in time order."""
    times = batch.times[positions]
    if len(np.unique(times)) < len(times):
        bits = np.column_stack([times, batch.values[positions].view(np.int64)])
        positions = positions[np.sort(np.unique(bits, axis=0, return_index=True)[1])]
    return positions[np.argsort(batch.times[positions], kind="stable")]
