"""What operators do with alarms."""

from collections.abc import Callable

from eigenwatch.errors import NotFoundError
from eigenwatch.monitoring.lifecycle import Change
from eigenwatch.monitoring.store import Store
from eigenwatch.storage import alarms
from eigenwatch.storage.alarms import Alarm, AlarmFilter
from eigenwatch.storage.database import Connection


def page(store: Store, wanted: AlarmFilter, before: tuple[int, int] | None, limit: int) -> list[Alarm]:
    with store.read() as db:
        return alarms.page(db, wanted, before, limit)


def get(store: Store, alarm_id: int) -> Alarm:
    with store.read() as db:
        return _find(db, alarm_id)


def act(store: Store, alarm_id: int, step: Callable[[Alarm], Change], actor: str | None) -> Alarm:
    """Take one step of the alarm's lifecycle, under its monitor's lock as the stream does."""
    with store.transaction(get(store, alarm_id).monitor, actor=actor) as transaction:
        return transaction.save_alarm(step(_find(transaction.db, alarm_id)))


def _find(db: Connection, alarm_id: int) -> Alarm:
    if (alarm := alarms.find(db, alarm_id)) is None:
        raise NotFoundError(f"There is no alarm {alarm_id}. GET /v1/alarms lists them.")
    return alarm
