"""Scored samples, stored as chunks of consecutive rows. A monitor's tail is read as its newest chunk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np
import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict, replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, select_columns
from eigenwatch.domain.scored import Scored, concatenate
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Flags, Indices, Times
from eigenwatch.storage.baselines import Course
from eigenwatch.storage.database import Connection, execute_many
from eigenwatch.storage.packing import pack, unpack
from eigenwatch.storage.readings import pack_readings, unpack_readings
from eigenwatch.storage.schema import chunks, monitors
from eigenwatch.storage.tails import Tail, room_of

SMALL = 256  # rows; a chunk with fewer waits to be merged, and has no peaks
MERGE_AT = 1024  # the sum of a monitor's chunks' `looseness`
MOST_ROWS, MOST_VALUES = 8192, 1_000_000  # in one chunk
ROWS_PER_PEAK = 64

Part = Literal["peaks", "scores", "values", "all"]  # how much to read; "all" adds the baseline
Packed = tuple[int, int, int, int, bytes | None, bytes, bytes]  # a chunk, ready for `_INSERT`
Pick = Callable[[Scored], Indices | None]  # from a chunk's scores, its rows that are wanted; None for all
Wanted = Callable[[int, int], bool]

_TAIL = 2**62  # plus a monitor's id, it stands for the id of its tail
_INSERT = (
    'INSERT INTO chunks (monitor_id, first_at, last_at, "rows", peaks, scores, readings) '
    "VALUES (?, ?, ?, ?, ?, ?, ?)"
)
_TAILS = sa.select(monitors.c.id, monitors.c.created_at, monitors.c.tail).where(monitors.c.tail.is_not(None))
_TAIL_OF = sa.select(monitors.c.tail).where(monitors.c.id == sa.bindparam("id"))
_AMONG = chunks.c.id.in_(sa.bindparam("ids", expanding=True))
_READ = {
    part: sa.select(sa.func.length(chunks.c.readings) == 0, *columns).where(_AMONG).order_by(chunks.c.id)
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


def is_due(monitor_id: int, loose: int) -> bool:
    """Whether to merge. Some do so at half of MERGE_AT, or all a site's monitors would fall due at once."""
    return loose >= MERGE_AT - monitor_id * 197 % (MERGE_AT // 2)


def add(monitor_id: int, tail: Tail | None, rows: Scored) -> tuple[list[Packed], Tail | None]:
    """The chunks to insert for some more time-ordered rows, and the tail after them."""
    room, size = room_of(monitor_id), rows.values.nbytes
    if size > room or len(rows.times) >= SMALL:
        return close(monitor_id, tail) + cut(monitor_id, rows), None
    if tail and len(tail.values) + len(tail.offsets) + size <= room and tail.takes(rows):
        return [], tail.plus(rows)
    return close(monitor_id, tail), Tail.like(rows).plus(rows)


def close(monitor_id: int, tail: Tail | None) -> list[Packed]:
    """The tail as a small chunk. It keeps its form, as it will soon be merged."""
    return [(monitor_id, *tail.extent, None, pack(tail), b"")] if tail else []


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
    peaks = pack(scores.peaks(np.arange(0, len(rows), ROWS_PER_PEAK))) if full else None
    readings = pack_readings(rows.tags, rows.values)
    return monitor_id, int(rows.times[0]), int(rows.times[-1]), len(rows), peaks, pack(stored), readings


def insert(db: Connection, packed: list[Packed]) -> None:
    execute_many(db, _INSERT, packed)


def _tail(db: Connection, monitor_id: int) -> Tail | None:
    packed = db.scalar(_TAIL_OF, {"id": monitor_id})
    return unpack(packed, Tail) if packed else None


def _extents(db: Connection, query: sa.Select[*tuple[int, ...]], monitor_id: int, wanted: Wanted) -> Extents:
    """Of the chunks that the query finds, and of the tail if its first and last time are `wanted`."""
    found = [tuple(row) for row in db.execute(query)]
    if (tail := _tail(db, monitor_id)) and wanted(*tail.extent[:2]):
        found.append((_TAIL + monitor_id, *tail.extent))
    found.sort(key=itemgetter(2))
    return Extents(*np.array(found, np.int64).reshape(-1, 4).T)


def extents(db: Connection, monitor_id: int, start: int, end: int) -> Extents:
    """The chunks that overlap the time from `start` to `end`."""
    query = _of(monitor_id).where(chunks.c.last_at >= start, chunks.c.first_at <= end)
    return _extents(db, query, monitor_id, lambda first, last: last >= start and first <= end)


def _of(monitor_id: int) -> sa.Select[*tuple[int, ...]]:
    return sa.select(*chunks.c["id", "first_at", "last_at", "rows"]).where(chunks.c.monitor_id == monitor_id)


def read(
    db: Connection, ids: Times, part: Part = "all", tags: Names = (), pick: Pick = lambda _: None
) -> Iterator[Scored]:
    """These chunks, in the order in which they were stored; with only these `tags`, if any are given."""
    has_values = part in ("values", "all")
    for some in _in_groups(np.sort(ids[ids < _TAIL]).tolist(), 50 if has_values else 1000):
        for was_tail, scores, *readings in db.execute(_READ[part], {"ids": some}):
            if was_tail:
                yield _part_of(unpack(scores, Tail), part, tags, pick)
                continue
            rows = unpack(scores, Scored)
            if (at := pick(rows)) is not None:
                rows = rows.take(at)
            if has_values:
                own, values = unpack_readings(readings[0], at)
                rows = replace(rows, tags=tags or own, values=select_columns(values, own, tags or own))
            if part == "all" and (course := unpack(scores, _CourseAlone).course):
                rows = replace(rows, offset_tags=course.tags, offsets=course.at(at))
            yield rows
    if ids.max(initial=0) > _TAIL and (tail := _tail(db, int(ids.max()) - _TAIL)):
        yield _part_of(tail, part, tags, pick)


def _part_of(tail: Tail, part: Part, tags: Names, pick: Pick) -> Scored:
    rows = tail.rows()
    if (at := pick(rows)) is not None:
        rows = rows.take(at)
    if part in ("peaks", "scores"):
        return rows.without_values()
    if tags:
        rows = replace(rows, tags=tags, values=select_columns(rows.values, rows.tags, tags))
    return rows if part == "all" else replace(rows, offset_tags=(), offsets=None)


def extremes(db: Connection, monitor_id: int) -> list[int]:
    """The first and last time stored, if any is."""
    query = sa.select(sa.func.min(chunks.c.first_at), sa.func.max(chunks.c.last_at))
    ends = [
        end for end in db.execute(query.where(chunks.c.monitor_id == monitor_id)).one() if end is not None
    ]
    if tail := _tail(db, monitor_id):
        ends += tail.extent[:2]
    return [min(ends), max(ends)] if ends else []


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
    spans = {id: Span(first, last) for id, first, last in db.execute(query) if first is not None}
    for id, created_at, packed in db.execute(_TAILS):
        first, last, _ = unpack(packed, Tail).extent
        if (last < created_at) == loaded:
            start, end = spans.get(id, (first, last))
            spans[id] = Span(min(start, first), max(end, last))
    return spans


def beside(db: Connection, monitor_id: int, first: int, last: int, rows: int) -> Times:
    """The ids of the chunks with the last `rows` rows before one time, and the first `rows` after another."""
    own = _of(monitor_id).limit(rows)
    earlier = own.where(chunks.c.last_at < first).order_by(chunks.c.last_at.desc())
    later = own.where(chunks.c.last_at > last, chunks.c.first_at > last).order_by(chunks.c.last_at)
    before = _extents(db, earlier, monitor_id, lambda _, end: end < first)
    after = _extents(db, later, monitor_id, lambda start, _: start > last)
    outwards = (before.ids[::-1], before.rows[::-1]), (after.ids, after.rows)
    return np.concatenate([ids[np.cumsum(sizes) - sizes < rows] for ids, sizes in outwards])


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
