"""What operators change about a monitor. Each change is an event."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from eigenwatch.domain import clock
from eigenwatch.domain.columns import listed
from eigenwatch.domain.errors import ConflictError, InvalidError
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.policy import Comparison, Policy
from eigenwatch.domain.site import SiteTags
from eigenwatch.monitoring.classifiers import activate_classifier, retire_unfit_classifier
from eigenwatch.monitoring.entry import Entry
from eigenwatch.monitoring.history import tidying
from eigenwatch.monitoring.monitor import (
    RUN_FIELDS,
    Monitor,
    find_row,
    policy_of,
    with_run_rule,
    with_version,
)
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.stream.advance import NOTHING, advance
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.storage import alarms, monitors, upkeep

MOST_LABELS = 20
_RESERVED_LABELS = ("monitor", "job", "instance", "le", "quantile")  # they mean something else in metrics


def change(store: Store, name: str, changes: dict[str, Any], actor: str) -> None:
    """Apply all of the changes, or none."""
    with store.transaction(name, actor=actor) as transaction:
        transaction.monitor_id(name)
        _check_in_force(transaction, name, changes.get("expected") or {})
        for setting, apply in _SETTINGS.items():
            if setting in changes:
                apply(transaction, name, changes[setting])
    if "retention_days" in changes.get("policy", {}):
        tidying.expire_some(store, name)


def _check_in_force(transaction: Transaction, name: str, expected: dict[str, Any]) -> None:
    """Under the monitor's lock, so that no change can come between this and the caller's own."""
    row = find_row(transaction.db, name)
    in_force = {setting: getattr(row, setting) for setting in _SETTINGS} | policy_of(row).model_dump()
    for setting, value in (expected | expected.get("policy", {})).items():
        if setting != "policy" and value != in_force[setting]:
            raise ConflictError(
                f"`{setting}` has been changed since you read it, so nothing was saved. "
                "Look at what is in force now, and try again."
            )


def activate_model(transaction: Transaction, name: str, version: int) -> None:
    before = transaction.monitor(name)
    if version == before.watch.version:
        return
    monitor = with_version(transaction.db, before, version)
    state = before.state.across_models(before.watch, monitor.watch.model)
    go_live(transaction, before, structs.replace(monitor, state=state))
    ended = [
        Finding("drift", subject=tag, cleared_at=state.newest)
        for tag in before.state.drifts
        if tag not in state.drifts
    ]
    transaction.report(transaction.monitor(name), ended)


def go_live(transaction: Transaction, before: Monitor, monitor: Monitor) -> None:
    """Save the monitor, which has another version than `before`, and a state that suits it."""
    name, version = monitor.name, monitor.watch.version
    monitor = structs.replace(monitor, tally=monitor.tally.afresh())
    transaction.save(monitor, active_version=version)
    transaction.changes_site |= monitor.site_tags is not None
    upkeep.note_live(transaction.db, monitor.id, version)
    transaction.record("model_activated", name, version=version, previous=before.watch.version)
    _save_policy(transaction, before, monitor)
    retire_unfit_classifier(transaction, name)


def start(transaction: Transaction, name: str) -> None:
    """A new monitor's first model has gone live, and brings its run condition along."""
    monitor = transaction.monitor(name)
    transaction.record("model_activated", name, version=monitor.watch.version, previous=None)
    _save_policy(transaction, monitor, with_run_rule(monitor))


def _change_policy(transaction: Transaction, name: str, fields: dict[str, Any]) -> None:
    monitor = transaction.monitor(name)
    _check_tags(monitor, fields)
    before, state = monitor.watch.policy.model_dump(mode="json"), monitor.state
    watch = replace(monitor.watch, policy=Policy.model_validate(before | fields, strict=False))
    if "feed_timeout" in fields and state.feed.timeout is not None:
        state = structs.replace(state, feed=structs.replace(state.feed, timeout=watch.feed_timeout))
    # A form sends back the version's condition with all else, which does not make it the operator's.
    own = monitor.own_rule | {
        key: fields[key] for key in RUN_FIELDS & fields.keys() if fields[key] != before[key]
    }
    if watch.policy != monitor.watch.policy:
        _save_policy(transaction, monitor, structs.replace(monitor, watch=watch, state=state, own_rule=own))


def _save_policy(transaction: Transaction, before: Monitor, after: Monitor) -> None:
    transaction.save(after, policy=after.stored_policy)
    old, new = (monitor.watch.policy.model_dump(mode="json") for monitor in (before, after))
    if changed := {key: {"from": old[key], "to": new[key]} for key in new if new[key] != old[key]}:
        transaction.record("policy_changed", after.name, **changed)


def _check_tags(monitor: Monitor, fields: dict[str, Any]) -> None:
    watch = monitor.watch
    named = [
        tag for tag in fields.get("tags_out_of_service", []) if tag not in watch.policy.tags_out_of_service
    ]
    if fields.get("run_condition"):
        named.append(Comparison.parse(fields["run_condition"]).tag)
    if unknown := [tag for tag in named if tag not in watch.known_tags]:
        raise InvalidError(
            f"The policy names {listed(unknown)}, but the monitor's tags are {listed(watch.profile.tags)}."
        )


def _set_out_of_service(transaction: Transaction, name: str, reason: str | None) -> None:
    """Samples are still scored and stored, but raise nothing."""
    monitor = transaction.monitor(name)
    if reason is None and not monitor.watch.out_of_service:
        return
    transaction.record(
        "monitor_in_service" if reason is None else "monitor_out_of_service", name, reason=reason
    )
    watch = replace(monitor.watch, out_of_service=reason is not None)
    is_down = monitor.state.shutdown and monitor.state.shutdown.down
    tally = monitor.tally.back_in_service() if reason is None and not is_down else monitor.tally
    transaction.save(structs.replace(monitor, watch=watch, tally=tally), out_of_service=reason)
    _end_alarms(transaction, transaction.monitor(name), monitor.state.without_alarms())


def set_site_tags(transaction: Transaction, name: str, site_tags: SiteTags | None) -> None:
    """Join the site feed, or with None leave it."""
    monitor = transaction.monitor(name)
    if site_tags == monitor.site_tags:
        return
    watch = monitor.watch
    if isinstance(site_tags, dict) and (unknown := [tag for tag in site_tags if tag not in watch.known_tags]):
        raise InvalidError(
            f"`site_tags` names {listed(unknown)}, but the monitor's tags are {listed(watch.profile.tags)}. "
            "Its keys are the monitor's tags, and its values the site's."
        )
    transaction.save(structs.replace(monitor, site_tags=site_tags), site_tags=site_tags)
    transaction.changes_site = True
    transaction.record("site_tags_changed", name, site_tags=site_tags, previous=monitor.site_tags)


def set_labels(transaction: Transaction, name: str, changes: Mapping[str, str | None] | None) -> None:
    """Only the labels that are named change. None removes one, or all."""
    row = find_row(transaction.db, name)
    merged = {} if changes is None else {**row.labels, **changes}
    labels = {key: value for key, value in sorted(merged.items()) if value and value.strip()}
    if reserved := [key for key in labels if key in _RESERVED_LABELS]:
        raise InvalidError(f"The metrics need the label {listed(reserved)} themselves. Choose another name.")
    if len(labels) > MOST_LABELS:
        raise InvalidError(f"A monitor can have {MOST_LABELS} labels. Remove some by setting them to null.")
    if labels != row.labels:
        monitors.update(transaction.db, row.id, {"labels": labels})
        transaction.record("labels_changed", name, labels=labels, previous=row.labels)


def reset(store: Store, name: str, actor: str) -> None:
    """Start the stream afresh, which ends its alarms, and keep the history."""
    with store.transaction(name, actor=actor) as transaction:
        monitor = transaction.monitor(name)
        last = advance(monitor.watch, monitor.state, NOTHING, final=True)  # partial rows join the history
        transaction.apply(Entry.of(monitor, last, clock.now()))
        transaction.record("monitor_reset", name)
        monitor = transaction.monitor(name)
        tally = structs.replace(monitor.tally.afresh(), newest=None)
        _end_alarms(transaction, structs.replace(monitor, tally=tally), monitor.state.afresh())


def _end_alarms(transaction: Transaction, monitor: Monitor, state: StreamState) -> None:
    ended = [
        Finding(kind, subject=subject, cleared_at=clock.now() if kind == "feed" else monitor.state.newest)
        for kind, subject in (alarm.key for alarm in alarms.active(transaction.db, monitor.id))
    ]
    transaction.report(structs.replace(monitor, state=state), ended)


def delete(store: Store, name: str, actor: str) -> None:
    """Remove the monitor with its models, samples and alarms. Its events stay."""
    with store.transaction(name, actor=actor) as transaction:
        monitors.delete(transaction.db, transaction.monitor_id(name))
        transaction.changes_site = True
        transaction.record("monitor_deleted", name)


_SETTINGS: dict[str, Callable[[Transaction, str, Any], None]] = {
    "active_version": activate_model,
    "active_classifier": activate_classifier,
    "policy": _change_policy,
    "out_of_service": _set_out_of_service,
    "site_tags": set_site_tags,
    "labels": set_labels,
}
