"""Monitors as the use cases read and change them. The database is the only truth; this only caches."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from eigenwatch.domain import clock, lifecycle
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.backfill import backfill
from eigenwatch.domain.lifecycle import Change, Finding
from eigenwatch.monitoring.cache import MonitorCache
from eigenwatch.monitoring.entry import Entry, stream_columns
from eigenwatch.monitoring.monitor import Monitor, find_row, load, no_such_monitor
from eigenwatch.storage import alarms, chunks, deliveries, events, monitors
from eigenwatch.storage.alarms import AlarmFilter
from eigenwatch.storage.chunks import Packed
from eigenwatch.storage.database import Connection, Database
from eigenwatch.storage.deliveries import SourceCheckpoint, Stamped
from eigenwatch.storage.events import Event

log = logging.getLogger(__name__)

MOST_JOINED = 1000  # alarms that one excursion in late rows can touch


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.read = database.read
        self.on_events: list[Callable[[], None]] = []  # called after a commit that had events
        self.fragmented: set[str] = set()  # monitors with enough small chunks to merge
        self.cache = MonitorCache()

    def monitor(self, db: Connection, name: str, known: monitors.Revision | None = None) -> Monitor:
        """The monitor as `db` sees it. With its revision `known`, a cached one costs no query."""
        cached = self.cache.get(name)
        if cached and known == (cached.id, cached.revision):
            return cached
        row = find_row(db, name)
        return (
            cached
            if cached and (cached.id, cached.revision) == (row.id, row.revision)
            else load(db, row, cached)
        )

    @contextmanager
    def transaction(self, *names: str, actor: str | None = None) -> Iterator["Transaction"]:
        """Lock the named monitors; what the block does to them commits as one, or not at all."""
        with self.database.write() as db:
            transaction = Transaction(self, db, actor)
            transaction.lock(names)
            yield transaction
            transaction.flush()
        self.cache.forget({*names} - transaction.monitors.keys())
        self.cache.keep(transaction.monitors)
        self.fragmented.update(
            [m.name for m in transaction.monitors.values() if chunks.is_due(m.id, m.tally.loose)]
        )
        if transaction.events:
            for event in transaction.events:
                log.info(
                    event.type,
                    extra={"monitor": event.monitor, "alarm_id": event.alarm_id, "actor": event.actor},
                )
            for listener in self.on_events:
                listener()


class Transaction:
    """Gathers writes, so that many batches share a few statements."""

    def __init__(self, store: Store, db: Connection, actor: str | None) -> None:
        self.db = db
        self.actor = actor
        self.monitors: dict[str, Monitor] = {}
        self.events: list[Event] = []
        self.changes_site = False  # whether the site feed's routing must be worked out anew
        self._store = store
        self._locked: dict[str, monitors.Revision] = {}
        self._streams: dict[str, monitors.Stream] = {}  # not yet written; in order, as their rows lie
        self._chunks: list[Packed] = []
        self._keys: list[Stamped] = []
        self._checkpoints: dict[str, SourceCheckpoint] = {}

    def lock(self, names: Collection[str], wait: bool = True) -> set[str]:
        """Without `wait`, leave out the monitors that another transaction holds, and return their names."""
        if names:
            self._locked |= monitors.lock(self.db, names, wait)
        missed = {*names} - self._locked.keys()
        return set(monitors.revisions(self.db, missed)) if missed and not wait else set()

    def monitor_id(self, name: str) -> int:
        if name not in self._locked:
            raise no_such_monitor(name)
        return self._locked[name][0]

    def monitor(self, name: str) -> Monitor:
        if name not in self.monitors:
            self.monitor_id(name)
            self.monitors[name] = self._store.monitor(self.db, name, self._locked[name])
            if self._store.cache.get(name) is self.monitors[name]:
                self._store.cache.contested.discard(name)
            else:
                self._store.cache.contested.add(name)
        return self.monitors[name]

    def save(self, monitor: Monitor, **settings: Any) -> None:
        """Keep the monitor's new stream state and tally, and the columns of any changed `settings`."""
        self.monitors[monitor.name] = monitor = replace(monitor, revision=monitors.new_revision())
        self._streams[monitor.name] = stream_columns(monitor)
        if settings:
            monitors.update(self.db, monitor.id, settings)

    def add_chunks(self, packed: list[Packed]) -> None:
        self._chunks += packed

    def add_key(self, stamped: Stamped) -> None:
        self._keys.append(stamped)

    def note_checkpoint(self, checkpoint: SourceCheckpoint | None) -> None:
        if checkpoint:
            self._checkpoints[checkpoint.source] = checkpoint

    def with_chunks(self) -> Connection:
        """The connection, once it can see the samples and idempotency keys added so far."""
        chunks.insert(self.db, self._chunks)
        deliveries.insert_keys(self.db, self._keys)
        monitors.save_streams(self.db, [*self._streams.values()])
        self._chunks, self._keys, self._streams = [], [], {}
        return self.db

    def record(self, type: str, monitor: str | None, **detail: Any) -> None:
        self.events.append(Event(type, monitor, self.actor, detail))

    def save_alarm(self, change: Change, stored: Alarm | None = None) -> Alarm:
        alarm = change.alarm
        if alarm.id is None:
            alarm = replace(alarm, id=alarms.insert(self.db, alarm))
        else:
            alarms.update(self.db, alarm, stored)
        for type, detail in zip(change.events, change.details, strict=True):
            self.events.append(Event(type, alarm.monitor, self.actor, detail, alarm.id))
        return alarm

    def apply(self, entry: Entry) -> list[Alarm]:
        """Store what a batch did to its monitor; return the alarms that have news."""
        monitor = entry.monitor
        self.monitors[monitor.name], self._streams[monitor.name] = monitor, entry.columns
        self.add_chunks(entry.chunks)
        for event in entry.events:
            self.record(event.type, event.monitor, **event.detail)
        return self._follow(monitor, entry.findings) if entry.findings else []

    def report(self, monitor: Monitor, findings: list[Finding]) -> list[Alarm]:
        """Save the monitor with what its detectors found; return the alarms that have news."""
        self.save(monitor)
        return self._follow(monitor, findings) if findings else []

    def _follow(self, monitor: Monitor, findings: list[Finding]) -> list[Alarm]:
        shelf = cache(partial(alarms.last_shelf, self.db, monitor.id))

        def new(finding: Finding) -> Alarm:
            return replace(monitor.new_alarm(finding), **shelf(finding.key))

        live = (finding for finding in findings if not finding.late)
        active = {alarm.id: alarm for alarm in alarms.active(self.db, monitor.id)}
        changes = lifecycle.follow(live, new, [*active.values()])
        saved = [self.save_alarm(change, active.get(change.alarm.id)) for change in changes]
        for excursion in (finding for finding in findings if finding.late):
            backfilled = backfill(excursion, self._alarms_during(monitor, excursion), new)
            changes += backfilled
            saved += map(self.save_alarm, backfilled)

        raised = dict(monitor.tally.raised)
        for change in changes:
            if "raised" in change.events:
                raised[change.alarm.kind] = raised.get(change.alarm.kind, 0) + 1
        if raised != monitor.tally.raised:
            self.save(replace(monitor, tally=replace(monitor.tally, raised=raised)))
        return [
            alarm for alarm, change in zip(saved, changes, strict=True) if {*change.events} - {"diagnosed"}
        ]

    def _alarms_during(self, monitor: Monitor, excursion: Finding) -> list[Alarm]:
        """Of the present run, oldest first."""
        start, end = (excursion.started_at or 0) - 1, excursion.cleared_at or clock.END
        wanted = AlarmFilter(monitor=monitor.name, kind=excursion.kind, start=start, end=end)
        found = alarms.page(self.db, wanted, None, MOST_JOINED)[::-1]
        return [alarm for alarm in found if alarm.announced_at >= monitor.state.reset_at]

    def flush(self) -> None:
        self.with_chunks()
        for checkpoint in sorted(self._checkpoints.values()):
            deliveries.save_checkpoint(self.db, checkpoint)
        if self.changes_site:
            monitors.renew_site_revision(self.db)
        events.append(self.db, self.events)
