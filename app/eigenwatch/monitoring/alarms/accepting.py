"""Accepting an alarm: the model is made without the monitor's lock, and goes live in one commit."""

import threading
from dataclasses import replace
from functools import partial

from msgspec import structs

from eigenwatch.domain import clock, lifecycle
from eigenwatch.domain.alarm import Alarm, Kind
from eigenwatch.domain.errors import ConflictError, InvalidError
from eigenwatch.domain.scored import Scored
from eigenwatch.monitoring.alarms.actions import find
from eigenwatch.monitoring.control import go_live
from eigenwatch.monitoring.history import retrieval
from eigenwatch.monitoring.monitor import Monitor, training_scores
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.stream import acceptance
from eigenwatch.monitoring.training.isolation import run_apart
from eigenwatch.monitoring.training.learning import package
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.storage import alarms, events, versions
from eigenwatch.storage.database import Connection
from eigenwatch.storage.versions import Trained
from eigenwatch_models import Model

ATTEMPTS = 3  # each is lost only if somebody changes the monitor's model meanwhile
_REMEDIES = {
    "sensor": "Repair the sensor, or add its tag to `tags_out_of_service`.",
    "feed": "Restore the feed, or take the monitor out of service.",
}
_fitting = threading.BoundedSemaphore(2)  # apart from training's queue, where one may wait for minutes


def accept(store: Store, alarm_id: int, comment: str | None, actor: str) -> Alarm:
    """The alarm, once a version for which its state is normal is live. A repeated call changes nothing."""
    for _ in range(ATTEMPTS):
        with store.read() as db:
            monitor = store.monitor(db, find(db, alarm_id).monitor)
            if _is_accepted(db, monitor, alarm := find(db, alarm_id)):
                return alarm
            wanted = acceptance.rows_wanted(monitor.watch, alarm.kind)
            recent = retrieval.latest(db, monitor.id, monitor.state.newest, wanted, monitor.watch.model.tags)
            plotted = training_scores(db, monitor.id, monitor.name, monitor.watch.version)
        learn = partial(_learn, monitor, alarm.kind, recent, plotted)
        if acceptance.learns_from_rows(monitor.watch, alarm.kind):
            with _fitting:
                trained = run_apart(learn, lambda done, stage: None)
        else:
            trained = learn()
        model = Model.from_bytes(trained.file)
        with store.transaction(monitor.name, actor=actor) as transaction:
            alarm, now = find(transaction.db, alarm_id), transaction.monitor(monitor.name)
            if _is_accepted(transaction.db, now, alarm):
                return alarm
            if now.watch.version == monitor.watch.version:
                version = versions.models.add(transaction.db, now.id, trained).version
                _put_in_force(transaction, now, version, model, alarm, comment, actor)
                return find(transaction.db, alarm_id)
    raise ConflictError("The monitor's model keeps changing, so nothing was accepted. Try again.")


def _is_accepted(db: Connection, monitor: Monitor, alarm: Alarm) -> bool:
    """Whether that has been done and not rolled back. If it cannot be done, this says why."""
    if alarm.kind in _REMEDIES:
        raise InvalidError(
            f"Alarm {alarm.id} is a {alarm.kind} alarm; only process and drift alarms can be accepted. "
            + _REMEDIES[alarm.kind]
        )
    if alarm.state == "active":
        return False
    earlier = events.last_detail(db, alarm.id or 0, "accepted")
    if earlier and earlier["version"] <= monitor.watch.version:
        return True
    raise ConflictError(
        f"Alarm {alarm.id} has cleared, and only the unit's present state can be accepted. "
        "To teach the monitor a past state, retrain it on history that includes it."
    )


def _learn(
    monitor: Monitor, kind: Kind, recent: Scored, plotted: list[list[float]], _progress: object = None
) -> Trained:
    model, _ = acceptance.accept(monitor.watch, monitor.state, kind, recent)
    return package(model, Profile.model_validate(model.metadata | {"training_scores": plotted}))


def _put_in_force(
    transaction: Transaction,
    before: Monitor,
    version: int,
    model: Model,
    alarm: Alarm,
    comment: str | None,
    actor: str,
) -> None:
    watch = replace(
        before.watch, version=version, model=model, profile=Profile.model_validate(model.metadata)
    )
    state = acceptance.after_accepting(before.watch, before.state, alarm.kind, model)
    detail = {"version": version, "previous": before.watch.version, "comment": comment}
    for ended in alarms.active(transaction.db, before.id):
        if ended.kind == alarm.kind:
            seen = lifecycle.acknowledge(ended, clock.now(), actor, comment)
            transaction.save_alarm(lifecycle.accept(seen, state.newest, detail))
    go_live(transaction, before, structs.replace(before, watch=watch, state=state))
