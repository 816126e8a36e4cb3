"""A monitor's model versions: adding, listing, activating."""

from typing import Any

from msgspec.structs import replace

from eigenwatch import clock
from eigenwatch.monitoring.backtest import with_version
from eigenwatch.monitoring.monitor import find_row, no_such_version
from eigenwatch.monitoring.policy import Policy
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.tally import Recent
from eigenwatch.storage import monitors, versions
from eigenwatch.storage.monitors import MonitorRow
from eigenwatch.storage.versions import Trained, Version, Versions

Card = dict[str, Any]


def add_model(store: Store, name: str, trained: Trained, *, activate: bool, actor: str) -> Card:
    """Store a version, creating the monitor if it is new. The first version goes live."""
    with store.transaction(actor=actor) as transaction:
        is_new = monitors.create(transaction.db, name, Policy().model_dump(mode="json"))
        transaction.lock([name])
        monitor_id = transaction.monitor_id(name)
        added = versions.models.add(transaction.db, monitor_id, trained)
        if is_new:
            transaction.record("monitor_created", name)
        transaction.record("model_trained", name, version=added.version, method=trained.card["method"])
        if is_new:
            monitors.update(transaction.db, [{"monitor_id": monitor_id, "active_version": added.version}])
            transaction.record("model_activated", name, version=added.version, previous=None)
        elif activate:
            activate_model(transaction, name, added.version)
    return card_of(name, added, active=is_new or activate)


def activate_model(transaction: Transaction, name: str, version: int) -> None:
    """Lags, smoothers and delay counters start afresh; an active alarm stays as it is."""
    monitor = transaction.monitor(name)
    if version == monitor.watch.version:
        return
    transaction.record("model_activated", name, version=version, previous=monitor.watch.version)
    monitor = with_version(transaction.db, monitor, version)
    monitor = monitor._replace(
        state=monitor.state.across_models(), tally=replace(monitor.tally, recent=Recent())
    )
    transaction.save(monitor, active_version=version)


def cards(store: Store, shelf: Versions, name: str, after: int, limit: int) -> list[Card]:
    with store.read() as db:
        row = find_row(db, name)
        found = shelf.page(db, row.id, after, limit)
    return [card_of(name, stored, active=stored.version == _active(shelf, row)) for stored in found]


def card(store: Store, shelf: Versions, name: str, version: int) -> Card:
    for found in cards(store, shelf, name, after=version - 1, limit=1):
        return found
    raise no_such_version(name, shelf.noun, version)


def card_of(name: str, stored: Version, *, active: bool) -> Card:
    created_at = clock.rfc3339(stored.created_at)
    return stored.card | {
        "monitor": name,
        "version": stored.version,
        "active": active,
        "created_at": created_at,
    }


def _active(shelf: Versions, row: MonitorRow) -> int | None:
    return row.active_version if shelf is versions.models else row.active_classifier
