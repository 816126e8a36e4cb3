"""Sorts a batch's rows into duplicates, late rows and live ones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from eigenwatch.columns import select_columns
from eigenwatch.monitoring.stream.grid import Grid
from eigenwatch.monitoring.stream.rows import Rows, merge, same, stack
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.storage.scored import NO_ROWS, Scored, concatenate
from eigenwatch.tables.table import Indices, Times

Recall = Callable[[Times], Scored]  # ascending times → the stored rows that have one of them


class Triage(NamedTuple):
    """The positions are those of the rows in the batch."""

    live: Rows  # ascending, one per time; merged with the rows that were pending
    live_from: Indices  # the positions that went into `live`
    late: Rows  # ascending, each once
    late_from: Indices  # the position of each
    duplicates: Rows  # those that add nothing to stored rows or to earlier ones of the batch
    duplicates_from: Indices
    stored: Scored  # the stored rows that share a time with the batch


def triage(batch: Rows, state: StreamState, grid: Grid | None, recall: Recall | None) -> Triage:
    """A value that contradicts another of its time makes its row late. On a grid, one just gives way."""
    stored = recall(np.unique(batch.times)) if recall else NO_ROWS
    compared = batch
    if grid and state.held:
        compared = replace(batch, delivered=batch.mentions() & ~grid.superseded(batch, state.held))
    new = find(compared, stored) < 0
    ahead = np.flatnonzero(new & (batch.times > state.newest))
    candidates, own = batch.take(ahead), slice(None)
    if state.pending and grid and not grid.one_reading:
        candidates, own = stack([candidates, state.pending]), slice(len(ahead))
    elif state.pending:
        candidates, own = stack([state.pending, candidates]), slice(len(state.pending), None)
    live, adds, conflicts = merge(candidates)
    contradicting = conflicts[own] & (grid is None)

    live_from = ahead[adds[own] & ~contradicting]
    late = _distinct(
        batch, np.append(np.flatnonzero(new & (batch.times <= state.newest)), ahead[contradicting])
    )
    duplicate = np.ones(len(batch), np.bool_)
    duplicate[live_from] = duplicate[late] = False
    return Triage(
        live, live_from, batch.take(late), late, compared.take(duplicate), np.flatnonzero(duplicate), stored
    )


def answer(batch: Rows, parts: Triage, live: Scored, late: Scored) -> Scored:
    """Each scored live row once, and an entry for each late row and each duplicate of a scored one.

    They are in the order of the batch; in time order if it completed rows that it did not begin.
    """
    known = concatenate([parts.stored, live, late])
    repeated = find(parts.duplicates, known)
    entries = np.append(np.arange(len(parts.stored), len(known)), repeated[repeated >= 0])

    given_at = np.full(len(live) + 1, len(batch))  # the last place takes the rows that are still pending
    np.minimum.at(given_at, np.searchsorted(live.times, batch.times[parts.live_from]), parts.live_from)
    order = np.concatenate([given_at[:-1], parts.late_from, parts.duplicates_from[repeated >= 0]])
    if (order == len(batch)).any():
        order = known.times[entries]
    return known.take(entries[np.argsort(order, kind="stable")])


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
