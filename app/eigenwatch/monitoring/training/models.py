"""A monitor's model versions: adding, listing, exporting."""

from typing import Any

from eigenwatch.domain import clock
from eigenwatch.domain.errors import NotFoundError
from eigenwatch.domain.policy import Policy
from eigenwatch.domain.site import SiteTags
from eigenwatch.monitoring.control import activate_model, set_site_tags, start
from eigenwatch.monitoring.monitor import find_row, load_model, model_file, no_such_version, training_scores
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.training.learning import InheritedOptions
from eigenwatch.storage import monitors, versions
from eigenwatch.storage.monitors import MonitorRow
from eigenwatch.storage.versions import Trained, Version, Versions

Card = dict[str, Any]


def add_model(
    store: Store,
    name: str,
    trained: Trained,
    *,
    activate: bool,
    actor: str,
    site_tags: SiteTags | None = None,
) -> Card:
    """A new monitor joins the site feed with the `site_tags`."""
    with store.transaction(actor=actor) as transaction:
        policy = Policy().model_dump(mode="json")
        card = add_version(transaction, name, trained, activate=activate, policy=policy)
        if site_tags and card["version"] == 1:
            set_site_tags(transaction, name, site_tags)
        return card


def add_version(
    transaction: Transaction, name: str, trained: Trained, *, activate: bool, policy: dict[str, Any]
) -> Card:
    """Store a version, creating the monitor with that `policy` if it is new. The first version goes live."""
    is_new = monitors.create(transaction.db, name, policy)
    transaction.lock([name])
    monitor_id = transaction.monitor_id(name)
    added = versions.models.add(transaction.db, monitor_id, trained)
    if is_new:
        transaction.record("monitor_created", name)
    transaction.record("model_trained", name, version=added.version, method=trained.card["method"])
    if is_new:
        monitors.update(transaction.db, monitor_id, {"active_version": added.version})
        start(transaction, name)
    elif activate:
        activate_model(transaction, name, added.version)
    return card_of(name, added, active=is_new or activate)


def live_card(store: Store, name: str) -> Card:
    with store.read() as db:
        version = find_row(db, name).active_version
    return card(store, versions.models, name, version or 0)


def inherited_options(store: Store, name: str) -> InheritedOptions:
    with store.read() as db:
        try:
            return InheritedOptions.of(store.monitor(db, name))
        except NotFoundError:
            return InheritedOptions()


def structure(store: Store, name: str, version: int) -> dict[str, Any]:
    with store.read() as db:
        monitor_id = find_row(db, name).id
        model, _ = load_model(db, monitor_id, name, version)
        scores = training_scores(db, monitor_id, name, version)
    return model.structure() | {"training_scores": scores}


def export(store: Store, name: str, version: int) -> bytes:
    with store.read() as db:
        return model_file(db, find_row(db, name).id, name, version)


def cards(store: Store, shelf: Versions, name: str, after: int, limit: int) -> list[Card]:
    with store.read() as db:
        row = find_row(db, name)
        found = shelf.page(db, row.id, after, limit)
    return [card_of(name, stored, active=stored.version == _active(shelf, row)) for stored in found]


def card(store: Store, shelf: Versions, name: str, version: int) -> Card:
    for found in cards(store, shelf, name, after=version - 1, limit=1):
        if found["version"] == version:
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
