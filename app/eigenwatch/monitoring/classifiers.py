"""A monitor's classifier versions: adding one, and choosing which is live."""

from dataclasses import replace

from msgspec import structs

from eigenwatch.domain.columns import listed
from eigenwatch.domain.errors import InvalidError
from eigenwatch.monitoring.monitor import load_faults
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch.storage import versions
from eigenwatch.storage.versions import Trained, Version
from eigenwatch_models.preprocessing.scaling import LEAST_PRESENT


def add_classifier(store: Store, name: str, trained: Trained, *, activate: bool, actor: str) -> Version:
    with store.transaction(name, actor=actor) as transaction:
        added = versions.classifiers.add(transaction.db, transaction.monitor_id(name), trained)
        transaction.record("classifier_trained", name, version=added.version, method=trained.card["method"])
        if activate:
            activate_classifier(transaction, name, added.version)
    return added


def activate_classifier(transaction: Transaction, name: str, version: int | None, **why: str) -> None:
    """An active alarm keeps its diagnosis until the new classifier has gathered evidence of its own."""
    monitor = transaction.monitor(name)
    previous = monitor.watch.faults.version if monitor.watch.faults else None
    if version == previous:
        return
    watch = replace(monitor.watch, faults=load_faults(transaction.db, monitor.id, name, version))
    if cause := misfit(watch):
        raise InvalidError(
            f"{cause} Teach it with the monitor's tags and name the others in `exclude`, or keep it "
            "aside with `activate=false`."
        )
    episodes = {key: structs.replace(known, opinion=None) for key, known in monitor.state.episodes.items()}
    state = structs.replace(monitor.state, episodes=episodes)
    transaction.save(structs.replace(monitor, watch=watch, state=state), active_classifier=version)
    change = "classifier_deactivated" if version is None else "classifier_activated"
    transaction.record(change, name, version=version, previous=previous, **why)


def retire_unfit_classifier(transaction: Transaction, name: str) -> None:
    """After a change of model, which may have other tags."""
    if cause := misfit(transaction.monitor(name).watch):
        activate_classifier(transaction, name, None, reason=cause)


def misfit(watch: Watch) -> str | None:
    """Why the classifier could judge none of the monitor's rows, if so."""
    if watch.faults is None:
        return None
    tags = watch.faults.classifier.tags
    foreign = [tag for tag in tags if tag not in watch.known_tags]
    if (shared := len(tags) - len(foreign)) / len(tags) >= LEAST_PRESENT:
        return None
    return (
        f"The monitor has {shared} of the classifier's {len(tags)} tags, too few to name a fault; "
        f"it lacks {listed(foreign)}."
    )
