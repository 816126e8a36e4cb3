"""A monitor's classifier versions: adding one, and choosing which is live."""

from dataclasses import replace

from msgspec import structs

from eigenwatch.monitoring.monitor import load_faults
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.storage import versions
from eigenwatch.storage.versions import Trained, Version


def add_classifier(store: Store, name: str, trained: Trained, *, activate: bool, actor: str) -> Version:
    with store.transaction(name, actor=actor) as transaction:
        added = versions.classifiers.add(transaction.db, transaction.monitor_id(name), trained)
        transaction.record("classifier_trained", name, version=added.version, method=trained.card["method"])
        if activate:
            activate_classifier(transaction, name, added.version)
    return added


def activate_classifier(transaction: Transaction, name: str, version: int | None) -> None:
    """An active alarm keeps its diagnosis until the new classifier has gathered evidence of its own."""
    monitor = transaction.monitor(name)
    previous = monitor.watch.faults.version if monitor.watch.faults else None
    if version == previous:
        return
    watch = replace(monitor.watch, faults=load_faults(transaction.db, monitor.id, name, version))
    episode = monitor.state.episode and structs.replace(monitor.state.episode, opinion=None)
    state = structs.replace(monitor.state, episode=episode)
    transaction.save(structs.replace(monitor, watch=watch, state=state), active_classifier=version)
    change = "classifier_deactivated" if version is None else "classifier_activated"
    transaction.record(change, name, version=version, previous=previous)
