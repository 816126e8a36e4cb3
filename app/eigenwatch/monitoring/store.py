"""Monitors as the use cases read and change them. The database is the only truth; this only caches."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from cachetools import LRUCache
from msgspec import structs

from eigenwatch.monitoring import lifecycle
from eigenwatch.monitoring.lifecycle import Change, Finding
from eigenwatch.monitoring.monitor import Monitor, find_row, load, no_such_monitor
from eigenwatch.storage import alarms, chunks, events, monitors
from eigenwatch.storage.alarms import Alarm
from eigenwatch.storage.database import Connection, Database
from eigenwatch.storage.events import Event
from eigenwatch.storage.packing import pack

CACHED_MONITORS = 20_000


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.read = database.read
        self.on_events: list[Callable[[], None]] = []  # called after a commit that had events
        self._cache: LRUCache[str, Monitor] = LRUCache(CACHED_MONITORS)
        self._cache_lock = threading.Lock()

    def monitor(self, db: Connection, name: str, known: monitors.Revision | None = None) -> Monitor:
        """The monitor as `db` sees it. With its revision `known`, a cached one costs no query."""
        with self._cache_lock:
            cached = self._cache.get(name)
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
        with self._cache_lock:
            for name in names:
                self._cache.pop(name, None)
            self._cache.update(transaction.monitors)
        if transaction.events:
            for listener in self.on_events:
                listener()


class Transaction:
    """Gathers writes, so that many batches share a few statements."""

    def __init__(self, store: Store, db: Connection, actor: str | None) -> None:
        self.db = db
        self.actor = actor
        self.monitors: dict[str, Monitor] = {}
        self.events: list[Event] = []
        self._store = store
        self._locked: dict[str, monitors.Revision] = {}
        self._changed: set[str] = set()
        self._chunks: list[chunks.Packed] = []

    def lock(self, names: Collection[str]) -> None:
        if names:
            self._locked |= monitors.lock(self.db, names)

    def monitor_id(self, name: str) -> int:
        if name not in self._locked:
            raise no_such_monitor(name)
        return self._locked[name].id

    def monitor(self, name: str) -> Monitor:
        if name not in self.monitors:
            self.monitor_id(name)
            self.monitors[name] = self._store.monitor(self.db, name, self._locked[name])
        return self.monitors[name]

    def save(self, monitor: Monitor, **settings: Any) -> None:
        """Keep the monitor's new stream state and tally, and the columns of any changed `settings`."""
        self.monitors[monitor.name] = monitor._replace(revision=monitors.new_revision())
        self._changed.add(monitor.name)
        if settings:
            monitors.update(self.db, [{"monitor_id": monitor.id, **settings}])

    def add_chunks(self, packed: list[chunks.Packed]) -> None:
        self._chunks += packed

    def with_chunks(self) -> Connection:
        """The connection, once it can see the chunks added so far."""
        chunks.insert(self.db, self._chunks)
        self._chunks = []
        return self.db

    def record(self, type: str, monitor: str | None, **detail: Any) -> None:
        self.events.append(Event(type, monitor, self.actor, detail))

    def save_alarm(self, change: Change) -> Alarm:
        alarm = change.alarm
        if alarm.id is None:
            alarm = replace(alarm, id=alarms.insert(self.db, alarm))
        else:
            alarms.update(self.db, alarm)
        for type in change.events:
            self.events.append(
                Event(type, alarm.monitor, self.actor, lifecycle.describe(type, alarm), alarm.id)
            )
        return alarm

    def report(self, monitor: Monitor, findings: list[Finding]) -> list[Alarm]:
        """Save the monitor with what its detectors found; return the alarms that have news."""
        news = []
        if findings:
            changes = lifecycle.follow(
                findings, monitor.new_alarm, lambda kind: alarms.find_active(self.db, monitor.id, kind)
            )
            saved = [self.save_alarm(change) for change in changes]
            news = [alarm for alarm, change in zip(saved, changes, strict=True) if change.events]
            raised: Counter[str] = Counter(f.kind for f in findings if f.raised_at is not None)
            raised.update(monitor.tally.raised)
            monitor = monitor._replace(tally=structs.replace(monitor.tally, raised=dict(raised)))
        self.save(monitor)
        return news

    def flush(self) -> None:
        changed = (self.monitors[name] for name in self._changed)
        rows = [
            {"monitor_id": m.id, "revision": m.revision, "stream": pack(m.state), "tally": pack(m.tally)}
            for m in changed
        ]
        monitors.update(self.with_chunks(), rows)
        events.append(self.db, self.events)
