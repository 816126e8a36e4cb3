"""Alarm episodes, a row each."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple, get_args

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm, Key, Kind, Priority, State
from eigenwatch.domain.site import Labels
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Flags, Floats, Indices, Times
from eigenwatch.storage.database import Connection
from eigenwatch.storage.monitors import with_labels
from eigenwatch.storage.schema import LABELLED, ON_THE_LIST, SHELVED, alarms, monitors


class Summaries(NamedTuple):
    """The little that figures need of one monitor's n alarms: (n,) arrays, in the order of raising."""

    id: Times = np.empty(0, np.int64)
    kind: NDArray[np.object_] = np.empty(0, np.object_)
    subject: NDArray[np.object_] = np.empty(0, np.object_)
    top_tag: NDArray[np.object_] = np.empty(0, np.object_)  # None where no tag is blamed
    raised_at: Times = np.empty(0, np.int64)
    cleared_at: Times = np.empty(0, np.int64)  # clock.END while active
    acknowledged: Flags = np.empty(0, np.bool_)
    waited: Floats = np.empty(0)  # from the announcement to the acknowledgement; NaN without one

    def take(self, which: Flags | Indices) -> "Summaries":
        return Summaries._make(column[which] for column in self)


class Totals(NamedTuple):
    alarms: int
    active: int
    unacknowledged: int


@dataclass(frozen=True, kw_only=True)
class AlarmFilter:
    monitor: str | None = None
    labels: Labels = ()  # of its monitor
    state: State | None = None
    kind: Kind | None = None
    subject: str | None = None
    acknowledged: bool | None = None
    shelved: bool | None = None
    labelled: bool | None = None
    attention: bool | None = None  # on the operator's list
    start: int = clock.BEGINNING  # active at some time from `start` to `end`, both included
    end: int = clock.END

    def parts(self) -> list[list[Any]]:
        """The conditions for those raised in the period, and for those still active from before it.

        As one condition with an OR, no index would serve.
        """
        shared = self._conditions()
        if (self.start, self.end) == (clock.BEGINNING, clock.END):  # a needless range misleads SQLite
            return [shared]
        raised = [*shared, alarms.c.raised_at.between(self.start, self.end)]
        if not clock.BEGINNING < self.start <= self.end:
            return [raised]
        return [raised, [alarms.c.id.in_(_STANDING_AT_START), _unindexed(shared)]]

    def _conditions(self) -> list[Any]:
        equal = {
            alarms.c.state: self.state,
            alarms.c.kind: self.kind,
            alarms.c.subject: self.subject,
            alarms.c.acknowledged: self.acknowledged,
        }
        conditions: list[Any] = [column == wanted for column, wanted in equal.items() if wanted is not None]
        tests = [(SHELVED, self.shelved), (LABELLED, self.labelled), (ON_THE_LIST, self.attention)]
        conditions += [
            test if wanted else sa.text(f"NOT ({test})") for test, wanted in tests if wanted is not None
        ]
        if self.monitor is not None:
            owner = monitors.alias()
            named = sa.select(owner.c.id).where(owner.c.name == self.monitor).scalar_subquery()
            conditions.append(alarms.c.monitor_id == named)
        if self.labels:
            owners = sa.select(monitors.c.id).where(*with_labels(self.labels)).correlate(None)
            conditions.append(alarms.c.monitor_id.in_(owners))
        return conditions


def _unindexed(conditions: list[Any]) -> sa.ColumnElement[bool]:
    """All of them, in a form that does not tempt the planner away from a better index."""
    return sa.case((sa.and_(sa.true(), *conditions), 1), else_=0) == 1


def _standing_at_start() -> sa.CompoundSelect[Any]:
    """The ids of the alarms that were raised before the parameter `start` and had not cleared by then.

    One whose duration has d digits was raised less than 10^d before, so each d is a short range of an index.
    """
    start = sa.bindparam("start", type_=sa.BigInteger)
    digits, raised_at = alarms.c.duration_digits, alarms.c.raised_at
    earlier = sa.select(alarms.c.id).where(raised_at < start).correlate(None)
    cleared_since = earlier.where(alarms.c.cleared_at > start)
    return sa.union_all(
        earlier.where(digits.is_(None)),
        *(
            cleared_since.where(digits == d, raised_at > start - sa.literal(10**d, sa.BigInteger))
            for d in range(1, 19)
        ),
    )


_STANDING_AT_START = _standing_at_start()
_SELECT = sa.select(
    *(column for column in alarms.c if column.name not in ("top_tag", "duration_digits")),
    monitors.c.name.label("monitor"),
).join(monitors)
_READ = [str(column.name) for column in _SELECT.selected_columns]
_IS_ACTIVE = alarms.c.state == "active"
_ACTIVE = _SELECT.where(_IS_ACTIVE)
_PRIORITIES: tuple[Priority, ...] = get_args(Priority)[::-1]
_RANKS = [*(_IS_ACTIVE & (alarms.c.priority == each) for each in _PRIORITIES), _unindexed([~_IS_ACTIVE])]
_ACTIVE_OF_MONITOR = _ACTIVE.where(alarms.c.monitor_id == sa.bindparam("monitor_id"))
_INSERT = alarms.insert().returning(alarms.c.id)
_UPDATE = alarms.update().where(alarms.c.id == sa.bindparam("alarm_id"))
_WRITTEN = [str(column.name) for column in alarms.c if column.name != "id"]
_values = attrgetter(*_WRITTEN)
_ON_A_SHELF: list[Any] = [
    SHELVED,
    *(alarms.c[name] == sa.bindparam(name) for name in ("monitor_id", "kind", "subject")),
]
_SAME_SHELF = _SELECT.where(*_ON_A_SHELF, alarms.c.shelved_until == sa.bindparam("until"))
_LAST_SHELF = (
    sa.select(alarms.c.shelved_until, alarms.c.shelf_reason)
    .where(*_ON_A_SHELF, alarms.c.shelved_until > sa.bindparam("now"))
    .order_by(alarms.c.shelved_until.desc())
    .limit(1)
)


def _fetch(db: Connection, query: sa.Executable, **parameters: Any) -> list[Alarm]:
    return [Alarm(**dict(zip(_READ, row, strict=True))) for row in db.execute(query, parameters).all()]


def insert(db: Connection, alarm: Alarm) -> int:
    return int(db.execute(_INSERT, dict(zip(_WRITTEN, _values(alarm), strict=True))).scalar_one())


def update(db: Connection, alarm: Alarm, stored: Alarm | None = None) -> None:
    """With the alarm as it is `stored`, only what has changed is written, which spares most indexes."""
    columns = dict(zip(_WRITTEN, _values(alarm), strict=True))
    for name, value in zip(_WRITTEN, _values(stored) if stored else (), strict=False):
        if columns[name] == value:
            del columns[name]
    if columns:
        db.execute(_UPDATE, {"alarm_id": alarm.id, **columns})


def find(db: Connection, alarm_id: int) -> Alarm | None:
    return next(iter(_fetch(db, _SELECT.where(alarms.c.id == alarm_id))), None)


def find_many(db: Connection, ids: Collection[int]) -> list[Alarm]:
    return _fetch(db, _SELECT.where(alarms.c.id.in_(ids)).order_by(alarms.c.id))


def active(db: Connection, monitor_id: int | None = None) -> list[Alarm]:
    return _fetch(db, _ACTIVE if monitor_id is None else _ACTIVE_OF_MONITOR, monitor_id=monitor_id)


def unacknowledged_since(db: Connection, moment: int) -> list[Alarm]:
    """Of each monitor and key, the last one announced since then that is not acknowledged or shelved."""
    # Written so that only the index on the time applies: unacknowledged alarms may be millions.
    unseen = sa.func.max(sa.case((~alarms.c.acknowledged & alarms.c.shelved_until.is_(None), alarms.c.id)))
    last = sa.select(unseen).where(alarms.c.announced_at.between(moment, clock.END))
    last = last.group_by(alarms.c.kind, alarms.c.subject, alarms.c.monitor_id).correlate(None)
    return _fetch(db, _SELECT.where(alarms.c.id.in_(last)))


def page(
    db: Connection, wanted: AlarmFilter, before: tuple[int, int] | None, limit: int, *only: Any
) -> list[Alarm]:
    """Newest first, from below the (raised_at, id) given."""
    query = _SELECT.where(*only).order_by(alarms.c.raised_at.desc(), alarms.c.id.desc())
    if before:
        query = query.where(
            sa.tuple_(alarms.c.raised_at, alarms.c.id)
            < sa.tuple_(*(sa.literal(n, sa.BigInteger) for n in before))
        )
    found: list[Alarm] = []
    for conditions in wanted.parts():
        if len(found) < limit:
            found += _fetch(db, query.where(*conditions).limit(limit - len(found)), start=wanted.start)
    return found


def rank(alarm: Alarm) -> int:
    """Of urgency: 0 to 2 for the active ones from high priority to low, and 3 for all that have cleared."""
    return _PRIORITIES.index(alarm.priority) if alarm.state == "active" else len(_PRIORITIES)


def page_by_urgency(
    db: Connection, wanted: AlarmFilter, first_rank: int, before: tuple[int, int] | None, limit: int
) -> list[Alarm]:
    """By `rank`, and within each newest first. `before` is a place within the first rank."""
    found: list[Alarm] = []
    for of_rank in _RANKS[first_rank:]:
        found += page(db, wanted, before, limit - len(found), of_rank)
        before = None
    return found


def totals(db: Connection, wanted: AlarmFilter) -> Totals:
    """Each is counted by itself, so that an index can serve it."""

    def count(*only: Any) -> int:
        query = sa.select(sa.func.count()).select_from(alarms).where(*only)
        return sum(db.scalar(query.where(*part), {"start": wanted.start}) or 0 for part in wanted.parts())

    return Totals(count(), count(_IS_ACTIVE), count(~alarms.c.acknowledged))


def on_same_shelf(db: Connection, alarm: Alarm) -> list[Alarm]:
    shelf = {"monitor_id": alarm.monitor_id, "kind": alarm.kind, "subject": alarm.subject}
    return _fetch(db, _SAME_SHELF, until=alarm.shelved_until, **shelf)


def last_shelf(db: Connection, monitor_id: int, key: Key) -> dict[str, Any]:
    """`shelved_until` and `shelf_reason` of the shelf that a new alarm would go on; empty if none."""
    wanted = {"monitor_id": monitor_id, "kind": key[0], "subject": key[1], "now": clock.now()}
    return dict(db.execute(_LAST_SHELF, wanted).mappings().first() or {})


def shelved_until_before(db: Connection, moment: int) -> list[int]:
    return list(db.scalars(sa.select(alarms.c.id).where(SHELVED, alarms.c.shelved_until <= moment)))


_CLEARED_AT = sa.func.coalesce(alarms.c.cleared_at, clock.END).label("cleared_at")
_SUMMARY = sa.select(
    alarms.c.monitor_id,
    *alarms.c["id", "kind", "subject", "top_tag", "raised_at"],
    _CLEARED_AT,
    alarms.c.acknowledged,
    (alarms.c.acknowledged_at - alarms.c.announced_at).label("waited"),
)


def summaries(db: Connection, wanted: AlarmFilter) -> Iterator[tuple[int, Summaries]]:
    """With the id of each monitor that has any."""
    for monitor_id, *columns in _by_monitor(db, _SUMMARY, wanted):
        found = Summaries._make(map(np.array, columns, (empty.dtype for empty in Summaries())))
        yield monitor_id, found.take(np.lexsort((found.id, found.raised_at)))


def silences(db: Connection, span: Span) -> dict[int, list[Span]]:
    """By monitor id, the times of the feed alarms that touch the span, each from when its silence began."""
    query = sa.select(alarms.c.monitor_id, alarms.c.started_at, _CLEARED_AT)
    found = _by_monitor(
        db, query.where(alarms.c.started_at <= span.end), AlarmFilter(kind="feed", start=span.start)
    )
    return {monitor_id: list(map(Span, starts, ends)) for monitor_id, starts, ends in found}


def _by_monitor(db: Connection, query: sa.Select[*tuple[Any, ...]], wanted: AlarmFilter) -> Iterator[Any]:
    """A row for each monitor: its id, which is the query's first column, and each other column as a list.

    The database gathers the lists. A million rows, read one by one, would take the interpreter from scoring.
    """
    monitor_id, *columns = sa.union_all(*(query.where(*part) for part in wanted.parts())).subquery().c
    gather = sa.func.json_group_array if db.dialect.name == "sqlite" else sa.func.json_agg
    lists = sa.select(monitor_id, *(gather(column, type_=sa.JSON) for column in columns))
    return iter(db.execute(lists.group_by(monitor_id), {"start": wanted.start}))
