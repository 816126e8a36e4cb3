"""Keeps stored history quick to read, and no longer than the policy says."""

import threading
from typing import NamedTuple

from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.monitoring.store import Store
from eigenwatch.storage import chunks, deliveries, jobs, monitors

KEPT_FOR_RETRIES = 7 * clock.DAY  # idempotency keys and jobs
_AT_ONCE = 2 * chunks.MERGE_AT  # chunks in one transaction, so that scoring never waits for long


def merge_small_chunks(store: Store, stop: threading.Event) -> None:
    """A chart of a month cannot read a chunk for each of its samples."""
    while store.fragmented and not stop.wait(0.02):
        _merge(store, store.fragmented.pop())


def _merge(store: Store, name: str) -> None:
    with store.read() as db:
        monitor_id = store.monitor(db, name).id
        ids = chunks.small(db, monitor_id, _AT_ONCE)
        merged = chunks.merge(monitor_id, chunks.read(db, ids))
    with store.transaction(name) as transaction:
        monitor = transaction.monitor(name)
        if monitor.id != monitor_id or not chunks.all_exist(transaction.db, ids):
            return  # another worker was quicker
        chunks.delete(transaction.db, ids)
        loose = chunks.MERGE_AT if len(ids) == _AT_ONCE else 0  # more are waiting, or none
        transaction.save(replace(monitor, tally=replace(monitor.tally, loose=loose)))
        transaction.add_chunks(merged)


def expire(store: Store, stop: threading.Event) -> None:
    with store.read() as db:
        limited = [row.name for row in monitors.page(db) if row.policy.get("retention_days")]
    for name in limited:
        while not stop.is_set() and expire_some(store, name):
            pass
    with store.database.write() as db:
        deliveries.delete_keys_before(db, clock.now() - KEPT_FOR_RETRIES)
        jobs.delete_before(db, clock.now() - KEPT_FOR_RETRIES)


class Expiry(NamedTuple):
    oldest_kept: int
    older: int  # rows
    stored: int


def foresee_expiry(store: Store, name: str, days: float) -> Expiry:
    """What a retention time of so many days would delete."""
    oldest_kept = _oldest_kept(days)
    with store.read() as db:
        monitor = store.monitor(db, name)
        found = chunks.extents(db, monitor.id, clock.BEGINNING, oldest_kept - 1)
        is_whole = found.last < oldest_kept
        in_part = [
            (rows.times < oldest_kept).sum() for rows in chunks.read(db, found.ids[~is_whole], "scores")
        ]
    return Expiry(oldest_kept, int(found.rows[is_whole].sum() + sum(in_part)), monitor.tally.stored)


def _oldest_kept(days: float) -> int:
    return clock.now() - round(days * clock.DAY)


def expire_some(store: Store, name: str) -> bool:
    """Delete some chunks whose every row is past the retention time; say whether there were any."""
    with store.transaction(name) as transaction:
        monitor = transaction.monitor(name)
        if (days := monitor.watch.policy.retention_days) is None:
            return False
        oldest_kept = _oldest_kept(days)
        if monitor.tail and monitor.tail.extent[0] < oldest_kept:
            chunks.insert(transaction.db, chunks.close(monitor.id, monitor.tail))
            transaction.save(monitor := replace(monitor, tail=None))
        if expired := chunks.delete_before(transaction.db, monitor.id, oldest_kept, monitors.DELETED_AT_ONCE):
            transaction.save(
                replace(monitor, tally=replace(monitor.tally, expired=monitor.tally.expired + expired))
            )
        return expired > 0
