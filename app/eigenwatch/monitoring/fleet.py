"""Monitors as an operator sees and sets them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, Literal

from msgspec import structs

from eigenwatch.monitoring.lifecycle import Finding
from eigenwatch.monitoring.models import activate_model
from eigenwatch.monitoring.monitor import find_row, tally_of
from eigenwatch.monitoring.policy import Policy
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.stream import StreamState
from eigenwatch.monitoring.tally import Recent, Tally
from eigenwatch.storage import alarms, monitors
from eigenwatch.storage.alarms import Alarm
from eigenwatch.storage.monitors import MonitorRow

Status = Literal[
    "out_of_service", "no_data", "alarm", "unscorable", "sensor_fault", "stopped", "waiting", "normal"
]


@dataclass(frozen=True, slots=True)
class Overview:
    row: MonitorRow
    tally: Tally
    active_alarms: list[Alarm]

    @property
    def headline(self) -> dict[str, Any]:
        """The active model's method, alpha, limits and period."""
        return self.row.headline or {}

    @property
    def stale(self) -> bool:
        return self.tally.recent.looks_stale(self.headline["alpha"])

    @property
    def status(self) -> Status:
        """The worst thing that is true; `normal` only of a unit that is really being watched."""
        kinds = {alarm.kind for alarm in self.active_alarms}
        conditions: dict[Status, bool] = {
            "alarm": "process" in kinds,
            "unscorable": not self.tally.recent.scorable,
            "waiting": not self.tally.recent.latest,
        }
        return next((status for status, holds in conditions.items() if holds), "normal")


def overviews(store: Store, after: str = "", limit: int | None = None) -> list[Overview]:
    with store.read() as db:
        rows, active = monitors.page(db, after, limit), defaultdict(list)
        for alarm in alarms.active(db):
            active[alarm.monitor_id].append(alarm)
    return [Overview(row, tally_of(row), active[row.id]) for row in rows]


def overview(store: Store, name: str) -> Overview:
    with store.read() as db:
        row = find_row(db, name)
        return Overview(row, tally_of(row), alarms.active(db, row.id))


def change(store: Store, name: str, changes: dict[str, Any], actor: str) -> None:
    """Set any of `active_version` and fields of `policy`."""
    with store.transaction(name, actor=actor) as transaction:
        transaction.monitor_id(name)
        if "active_version" in changes:
            activate_model(transaction, name, changes["active_version"])
        if "policy" in changes:
            _change_policy(transaction, name, changes["policy"])


def _change_policy(transaction: Transaction, name: str, fields: dict[str, Any]) -> None:
    monitor = transaction.monitor(name)
    before = monitor.watch.policy.model_dump(mode="json")
    policy = Policy.model_validate(before | fields, strict=False)
    after = policy.model_dump(mode="json")
    if changed := {
        key: {"from": before[key], "to": after[key]} for key in after if after[key] != before[key]
    }:
        transaction.save(monitor._replace(watch=replace(monitor.watch, policy=policy)), policy=after)
        transaction.record("policy_changed", name, **changed)


def reset(store: Store, name: str, actor: str) -> None:
    """Start the stream afresh, which ends its alarms, and keep the history."""
    with store.transaction(name, actor=actor) as transaction:
        monitor = transaction.monitor(name)
        transaction.record("monitor_reset", name)
        ended = [
            Finding(alarm.kind, cleared_at=max(alarm.raised_at, monitor.state.newest))
            for alarm in alarms.active(transaction.db, monitor.id)
        ]
        tally = structs.replace(monitor.tally, newest=None, recent=Recent())
        transaction.report(monitor._replace(state=StreamState(), tally=tally), ended)


def delete(store: Store, name: str, actor: str) -> None:
    """Remove the monitor with its models, samples and alarms. Its events stay."""
    with store.transaction(name, actor=actor) as transaction:
        monitors.delete(transaction.db, transaction.monitor_id(name))
        transaction.record("monitor_deleted", name)
