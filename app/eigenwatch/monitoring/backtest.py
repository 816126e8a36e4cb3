"""What a model would have made of a table: the live path from a fresh state, storing nothing."""

from dataclasses import replace

from eigenwatch.monitoring import lifecycle
from eigenwatch.monitoring.batches import Receipt, arrival_stamps, read_samples, warn_of
from eigenwatch.monitoring.monitor import Monitor, load_model
from eigenwatch.monitoring.rows import Rows
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.stream import StreamState, advance
from eigenwatch.monitoring.upload import Upload
from eigenwatch.storage.database import Connection


def backtest(store: Store, name: str, version: int | None, upload: Upload) -> Receipt:
    with store.read() as db:
        monitor = with_version(db, store.monitor(db, name), version)
    table, warnings = read_samples(monitor.watch, upload)
    times = arrival_stamps(len(table)) if table.times is None else table.times
    rows = Rows(times, table.tags, table.values, table.delivered)
    outcome = advance(monitor.watch, StreamState(), rows, timed=table.times is not None)
    changes = lifecycle.follow(outcome.findings, monitor.new_alarm, lambda _: None)
    return Receipt(
        name, monitor.watch, outcome, [change.alarm for change in changes], warnings + warn_of(outcome)
    )


def with_version(db: Connection, monitor: Monitor, version: int | None) -> Monitor:
    """The monitor as if that version were active."""
    if version is None or version == monitor.watch.version:
        return monitor
    model, profile = load_model(db, monitor.id, monitor.name, version)
    return monitor._replace(watch=replace(monitor.watch, version=version, model=model, profile=profile))
