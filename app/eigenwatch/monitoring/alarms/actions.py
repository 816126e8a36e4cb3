"""What operators do with alarms."""

from collections.abc import Callable, Collection, Iterator

from eigenwatch.domain import clock, lifecycle
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.errors import NotFoundError
from eigenwatch.domain.lifecycle import Change
from eigenwatch.monitoring.store import Store
from eigenwatch.storage import alarms
from eigenwatch.storage.alarms import AlarmFilter, Totals
from eigenwatch.storage.database import Connection


def page(store: Store, wanted: AlarmFilter, before: tuple[int, int] | None, limit: int) -> list[Alarm]:
    with store.read() as db:
        return alarms.page(db, wanted, before, limit)


def page_by_urgency(
    store: Store, wanted: AlarmFilter, first_rank: int, before: tuple[int, int] | None, limit: int
) -> list[Alarm]:
    with store.read() as db:
        return alarms.page_by_urgency(db, wanted, first_rank, before, limit)


def totals(store: Store, wanted: AlarmFilter) -> Totals:
    with store.read() as db:
        return alarms.totals(db, wanted)


def pages(store: Store, wanted: AlarmFilter) -> Iterator[list[Alarm]]:
    before = None
    while found := page(store, wanted, before, 1000):
        yield found
        before = found[-1].raised_at, found[-1].id or 0


def get(store: Store, alarm_id: int) -> Alarm:
    with store.read() as db:
        return find(db, alarm_id)


def act(store: Store, alarm_id: int, step: Callable[[Alarm], Change], actor: str | None) -> Alarm:
    """Take one step of the alarm's lifecycle, under its monitor's lock as the stream does."""
    with store.transaction(get(store, alarm_id).monitor, actor=actor) as transaction:
        return transaction.save_alarm(step(find(transaction.db, alarm_id)))


def acknowledge(store: Store, ids: Collection[int], comment: str | None, actor: str) -> list[Alarm]:
    """All of them in one commit, or none."""
    with store.read() as db:
        monitors = {alarm.monitor for alarm in _find_all(db, ids)}
    with store.transaction(*monitors, actor=actor) as transaction:
        return [
            transaction.save_alarm(lifecycle.acknowledge(alarm, clock.now(), actor, comment))
            for alarm in _find_all(transaction.db, ids)
        ]


def unshelve(store: Store, alarm_id: int, actor: str | None) -> Alarm:
    """Take the alarm off its shelf, with those that share it."""
    with store.transaction(get(store, alarm_id).monitor, actor=actor) as transaction:
        for shelved in alarms.on_same_shelf(transaction.db, find(transaction.db, alarm_id)):
            transaction.save_alarm(lifecycle.unshelve(shelved))
        return find(transaction.db, alarm_id)


def end_shelves(store: Store) -> None:
    def if_due(alarm: Alarm) -> Change:
        return lifecycle.unshelve(alarm) if (alarm.shelved_until or 0) <= clock.now() else Change(alarm)

    with store.read() as db:
        due = alarms.shelved_until_before(db, clock.now())
    for alarm_id in due:
        act(store, alarm_id, if_due, actor=None)


def find(db: Connection, alarm_id: int) -> Alarm:
    return _find_all(db, [alarm_id])[0]


def _find_all(db: Connection, ids: Collection[int]) -> list[Alarm]:
    found = alarms.find_many(db, ids)
    if missing := {*ids} - {alarm.id or 0 for alarm in found}:
        raise NotFoundError(f"There is no alarm {min(missing)}. Its monitor may have been deleted.")
    return found
