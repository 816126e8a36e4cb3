"""Sorts a batch's rows into duplicates, late rows and live ones."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import flagged, select_columns
from eigenwatch.domain.errors import ClockError
from eigenwatch.domain.rows import Rows, merge, same, stack
from eigenwatch.domain.scored import LATE, Scored, concatenate
from eigenwatch.domain.table import Floats, Indices, Times
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.watch.grid import Grid

MOST_OF_ONE_TIME = 10_000  # rows; each further batch would have to be compared with them all


class Triage(NamedTuple):
    """The positions are those of the rows in the batch."""

    live: Rows  # ascending, one per time; merged with the rows that were pending
    live_from: Indices  # the positions that went into `live`
    late: Rows  # ascending, each once
    late_from: Indices  # the position of each
    duplicates: Rows  # those that add nothing to stored rows or to earlier ones of the batch
    duplicates_from: Indices
    stored: Scored  # the stored rows that share a time with the batch


def triage(batch: Rows, state: StreamState, grid: Grid | None, stored: Scored) -> Triage:
    """A value that contradicts another of its time makes its row late. On a grid, one just gives way."""
    compared = batch
    if grid and state.held:
        # A source that holds a tag sends one value for a slot, so another is a correction.
        superseded = grid.superseded(batch, state.held) & ~flagged(batch.tags, state.by_exception)
        compared = replace(batch, delivered=batch.mentions() & ~superseded)
    new = find(compared, stored) < 0
    if state.run and new.any():  # no retry, so a row that it shares with an earlier run belongs to both
        stored = stored.of_run(state.run)
        new = find(compared, stored) < 0
    _refuse_stopped_clock(batch.times[new], stored.times)
    ahead = (new & (batch.times > state.newest)).nonzero()[0]
    candidates, own = batch.take(ahead), slice(None)
    if state.pending and grid and not grid.one_reading:
        candidates, own = stack([candidates, state.pending]), slice(len(ahead))
    elif state.pending:
        candidates, own = stack([state.pending, candidates]), slice(len(state.pending), None)
    live, adds, conflicts = merge(candidates)
    contradicting = conflicts[own] & (grid is None)

    live_from = ahead[adds[own] & ~contradicting]
    behind = (new & (batch.times <= state.newest)).nonzero()[0]
    late = _distinct(batch, np.concatenate([behind, ahead[contradicting]]))
    taken = np.zeros(len(batch), np.bool_)
    taken[live_from] = taken[late] = True
    duplicates = (~taken).nonzero()[0]
    return Triage(live, live_from, batch.take(late), late, compared.take(duplicates), duplicates, stored)


def answer(batch: Rows, parts: Triage, live: Scored, late: Scored) -> Scored:
    """Each scored live row once, and an entry for each late row and each duplicate of a scored one.

    They are in the order of the batch; in time order if it completed rows that it did not begin.
    """
    if len(parts.live_from) == len(batch) and batch.ascending():
        return live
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
    """(n,) the known row that each repeats, or −1: the live one of its time, or a late one just like it."""
    found = np.full(len(batch), -1)
    if not len(known) or not len(batch):
        return found
    values, mentions = select_columns(known.values, known.tags, batch.tags), batch.mentions()
    order = np.lexsort((np.arange(len(known)), ~known.has(LATE), known.times))
    live = order[np.searchsorted(known.times[order], batch.times, "right") - 1]
    agrees = (known.times[live] == batch.times) & (same(batch.values, values[live]) | ~mentions).all(axis=1)
    found[agrees] = live[agrees]
    if len(rest := np.flatnonzero(~agrees & np.isin(batch.times, known.times))):
        position = {key: at for at, key in enumerate(_keys(known.times, values))}
        found[rest] = [position.get(key, -1) for key in _keys(batch.times[rest], batch.values[rest])]
    return found


def _keys(times: Times, values: Floats) -> list[bytes]:
    """Equal for rows that are the same: the sign of a zero and the bits of a NaN do not count."""
    bits = np.column_stack([times, np.where(np.isnan(values), np.nan, values + 0.0).view(np.int64)])
    return [row.tobytes() for row in bits]


def _distinct(batch: Rows, positions: Indices) -> Indices:
    """The first of each set of identical rows, in time order."""
    times = batch.times[positions]
    if len(set(times.tolist())) < len(times):
        first = dict(zip(_keys(times, batch.values[positions])[::-1], positions[::-1], strict=True))
        positions = np.sort(list(first.values()))
    return positions[batch.times[positions].argsort(kind="stable")]


def _refuse_stopped_clock(new: Times, stored: Times) -> None:
    if len(stored) >= MOST_OF_ONE_TIME:
        times, counts = np.unique(stored, return_counts=True)
        if len(full := np.intersect1d(times[counts >= MOST_OF_ONE_TIME], new)):
            raise ClockError(
                f"{MOST_OF_ONE_TIME} rows dated {clock.rfc3339(full[0])} are stored already. Check the "
                "sender's clock, which seems to have stopped. Nothing was stored."
            )
