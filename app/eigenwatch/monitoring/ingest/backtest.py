"""What a model would have made of some rows: the live path from a fresh state, storing nothing."""

from dataclasses import replace

from eigenwatch.monitoring.alarms import lifecycle
from eigenwatch.monitoring.ingest.batches import Receipt, arrival_stamps, read_samples, warn_of
from eigenwatch.monitoring.ingest.upload import Upload
from eigenwatch.monitoring.monitor import with_version
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.stream.advance import advance
from eigenwatch.monitoring.stream.rows import Rows
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.training.sources import Stored


def backtest(store: Store, name: str, version: int | None, source: Upload | Stored) -> Receipt:
    with store.read() as db:
        monitor = with_version(db, store.monitor(db, name), version)
    watch = replace(monitor.watch, out_of_service=False) if monitor.watch.out_of_service else monitor.watch
    table, warnings = read_samples(watch, source)
    times = arrival_stamps(len(table)) if table.times is None else table.times
    rows = Rows(times, table.tags, table.values, table.delivered)
    outcome = advance(watch, StreamState(), rows, timed=table.times is not None, final=True)
    changes = lifecycle.follow(outcome.findings, monitor.new_alarm, lambda _: None)
    return Receipt(name, watch, outcome, [change.alarm for change in changes], warnings + warn_of(outcome))
