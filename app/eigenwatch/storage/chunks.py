"""Scored samples, stored as chunks of consecutive rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict, replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, select_columns
from eigenwatch.domain.scored import Scored, concatenate
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Flags, Times
from eigenwatch.storage.baselines import Course
from eigenwatch.storage.database import Connection
from eigenwatch.storage.packing import pack, unpack
from eigenwatch.storage.readings import pack_readings, unpack_readings
from eigenwatch.storage.schema import chunks, monitors

SMALL = 256  # rows; a chunk with fewer waits to be merged, and has no peaks
MERGE_AT = 1024  # the sum of a monitor's chunks' `looseness`
MOST_ROWS, MOST_VALUES = 8192, 1_000_000  # in one chunk
ROWS_PER_PEAK = 64

Part = Literal["peaks", "scores", "values", "all"]  # how much to read; "all" adds the baseline
Packed = dict[str, Any]  # a chunk, ready to insert

_INSERT = chunks.insert().inline()
_AMONG = chunks.c.id.in_(sa.bindparam("ids", expanding=True))
_READ = {
    part: sa.select(*columns).where(_AMONG).order_by(chunks.c.id)
    for part, columns in (
        ("peaks", [sa.func.coalesce(chunks.c.peaks, chunks.c.scores)]),
        ("scores", [chunks.c.scores]),
        ("values", [chunks.c.scores, chunks.c.readings]),
        ("all", [chunks.c.scores, chunks.c.readings]),
    )
}


class _ScoresAndCourse(Scored, frozen=True, omit_defaults=True):
    """What the `scores` column holds. It is read as `Scored`, and as `_CourseAlone` when that is wanted."""

    course: Course | None = None


class _CourseAlone(Struct, frozen=True):
    course: Course | None = None


class Extents(NamedTuple):
    """Where c chunks lie, ordered by their last time."""

    ids: Times  # (c,)
    first: Times
    last: Times
    rows: Times

    def holding(self, times: Times) -> Times:
        """The ids of the chunks whose span has one of the ascending `times` in it."""
        return self.ids[np.searchsorted(times, self.first) < np.searchsorted(times, self.last, "right")]

    @property
    def overlapping(self) -> Flags:
        """(c,) whether each shares some of its span with another, as late rows and later runs do."""
        first_after = np.minimum.accumulate(self.first[::-1])[::-1]
        shared = np.zeros(len(self.ids), np.bool_)
        shared[1:] = self.first[1:] <= self.last[:-1]
        shared[:-1] |= first_after[1:] <= self.last[:-1]
        return shared


def looseness(rows: int) -> int:
    """Such that small chunks are merged once there are MERGE_AT of them, or they would fill a large one."""
    return 1 + rows * MERGE_AT // MOST_ROWS if 0 < rows < SMALL else 0


def cut(monitor_id: int, rows: Scored, *, full: bool = False) -> list[Packed]:
    """Time-ordered rows as chunks of even, bounded size."""
    if not (count := len(rows)):
        return []
    most = min(MOST_ROWS, max(SMALL * 2, MOST_VALUES // max(1, len(rows.tags))))
    if count <= most:
        return [_pack(monitor_id, rows, full or count >= SMALL)]
    edges = np.linspace(0, count, -(-count // most) + 1).astype(int)
    return [_pack(monitor_id, rows.take(slice(a, b)), True) for a, b in pairwise(edges)]


def merge(monitor_id: int, small: Iterable[Scored]) -> list[Packed]:
    """Small chunks as large ones. Their tags may all differ, so no more are joined than make MOST_VALUES."""
    groups: list[list[Scored]] = [[]]
    rows, tags = 0, set[str]()
    for chunk in small:
        rows, tags = rows + len(chunk), tags.union(chunk.tags)
        if groups[-1] and rows * len(tags) > MOST_VALUES:
            groups.append([])
            rows, tags = len(chunk), set(chunk.tags)
        groups[-1].append(chunk)
    merged = (concatenate(group).between(clock.BEGINNING, clock.END) for group in groups)
    # All but the last are as large as they can get, and their peaks say so.
    return [
        packed
        for left, rows in zip(range(len(groups), 0, -1), merged, strict=True)
        for packed in cut(monitor_id, rows, full=left > 1)
    ]


def _pack(monitor_id: int, rows: Scored, full: bool) -> Packed:
    stored = scores = rows.without_values()
    if rows.offsets is not None:
        stored = _ScoresAndCourse(**asdict(scores), course=Course.of(rows.offset_tags, rows.offsets))
    return {
        "monitor_id": monitor_id,
        "first_at": int(rows.times[0]),
        "last_at": int(rows.times[-1]),
        "rows": len(rows),
        "peaks": pack(scores.peaks(np.arange(0, len(rows), ROWS_PER_PEAK))) if full else None,
        "scores": pack(stored),
        "readings": pack_readings(rows.tags, rows.values),
    }


def insert(db: Connection, packed: list[Packed]) -> None:
    if packed:
        db.execute(_INSERT, packed)


def extents(db: Connection, monitor_id: int, start: int, end: int) -> Extents:
    """The chunks that overlap the time from `start` to `end`."""
    query = (
        sa.select(chunks.c.id, chunks.c.first_at, chunks.c.last_at, chunks.c.rows)
        .where(chunks.c.monitor_id == monitor_id, chunks.c.last_at >= start, chunks.c.first_at <= end)
        .order_by(chunks.c.last_at)
    )
    found = np.array([tuple(row) for row in db.execute(query)], dtype=np.int64)
    return Extents(*found.reshape(-1, 4).T)


def read(db: Connection, ids: Times, part: Part = "all", tags: Names = ()) -> Iterator[Scored]:
    """These chunks, in the order in which they were stored; with only these `tags`, if any are given."""
    has_values = part in ("values", "all")
    for some in _in_groups(np.sort(ids).tolist(), 50 if has_values else 1000):
        for stored in db.execute(_READ[part], {"ids": some}):
            rows = unpack(stored[0], Scored)
            if has_values:
                own, values = unpack_readings(stored[1])
                rows = replace(rows, tags=tags or own, values=select_columns(values, own, tags or own))
            if part == "all" and (course := unpack(stored[0], _CourseAlone).course):
                rows = replace(rows, offset_tags=course.tags, offsets=course.at_every_row())
            yield rows


def extremes(db: Connection, monitor_id: int) -> list[int]:
    """The first and last time stored, if any is."""
    query = sa.select(sa.func.min(chunks.c.first_at), sa.func.max(chunks.c.last_at))
    return [
        time for time in db.execute(query.where(chunks.c.monitor_id == monitor_id)).one() if time is not None
    ]


def stretches(db: Connection, *, loaded: bool) -> dict[int, Span]:
    """By monitor id, from the first to the last time stored.

    That is of the history `loaded` from before the monitor was created, or else of the samples since.
    """
    is_older = chunks.c.last_at < monitors.c.created_at
    own = sa.select(chunks.c.id).where(
        chunks.c.monitor_id == monitors.c.id, is_older if loaded else ~is_older
    )
    ends = (sa.func.min(chunks.c.first_at), sa.func.max(chunks.c.last_at))
    query = sa.select(monitors.c.id, *(own.with_only_columns(end).scalar_subquery() for end in ends))
    return {id: Span(first, last) for id, first, last in db.execute(query) if first is not None}


def beside(db: Connection, monitor_id: int, first: int, last: int, rows: int) -> Times:
    """The ids of the chunks with the last `rows` rows before one time, and the first `rows` after another."""
    own = sa.select(chunks.c.id, chunks.c.rows).where(chunks.c.monitor_id == monitor_id).limit(rows)
    before = own.where(chunks.c.last_at < first).order_by(chunks.c.last_at.desc())
    after = own.where(chunks.c.last_at > last, chunks.c.first_at > last).order_by(chunks.c.last_at)
    nearest = []
    for query in (before, after):
        ids, sizes = np.array([tuple(row) for row in db.execute(query)], dtype=np.int64).reshape(-1, 2).T
        nearest.append(ids[np.cumsum(sizes) - sizes < rows])
    return np.concatenate(nearest)


def small(db: Connection, monitor_id: int, most: int) -> Times:
    """The ids of the oldest small chunks."""
    waiting = (chunks.c.rows < SMALL) & chunks.c.peaks.is_(None)
    query = sa.select(chunks.c.id).where(chunks.c.monitor_id == monitor_id, waiting)
    return np.fromiter(db.scalars(query.order_by(chunks.c.last_at).limit(most)), np.int64)


def all_exist(db: Connection, ids: Times) -> bool:
    return bool(db.scalar(sa.select(sa.func.count()).where(_AMONG), {"ids": ids.tolist()}) == len(ids))


def delete_before(db: Connection, monitor_id: int, moment: int, most: int) -> int:
    """Delete the `most` oldest of the chunks that end before `moment`; return the number of their rows."""
    old = sa.select(chunks.c.id).where(chunks.c.monitor_id == monitor_id, chunks.c.last_at < moment)
    deletion = chunks.delete().where(chunks.c.id.in_(old.order_by(chunks.c.last_at).limit(most)))
    return sum(db.scalars(deletion.returning(chunks.c.rows)))


def delete(db: Connection, ids: Times) -> None:
    for some in _in_groups(ids.tolist(), 1000):
        db.execute(chunks.delete().where(_AMONG), {"ids": some})


def _in_groups(ids: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    return (ids[start : start + size] for start in range(0, len(ids), size))
