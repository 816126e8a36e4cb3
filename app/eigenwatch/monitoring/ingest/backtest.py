"""What a model would have made of some rows: the live path from a fresh state, storing nothing."""

from dataclasses import replace

from eigenwatch.domain import lifecycle
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.backfill import backfill
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.rows import Rows
from eigenwatch.monitoring.ingest.delivery import Receipt, arrival_stamps, read_samples, warn_of
from eigenwatch.monitoring.monitor import Monitor, with_version
from eigenwatch.monitoring.sources.stored import Stored
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.stream.advance import advance
from eigenwatch.monitoring.stream.state import StreamState


def backtest(store: Store, name: str, version: int | None, source: Upload | Stored) -> Receipt:
    with store.read() as db:
        monitor = with_version(db, store.monitor(db, name), version)
    watch = replace(monitor.watch, out_of_service=False) if monitor.watch.out_of_service else monitor.watch
    table, warnings = read_samples(watch, source)
    times = arrival_stamps(len(table)) if table.times is None else table.times
    rows = Rows(times, table.tags, table.values, table.delivered)
    outcome = advance(watch, StreamState(), rows, timed=table.times is not None, final=True)
    return Receipt(name, watch, outcome, _alarms(monitor, outcome.findings), warnings + warn_of(outcome))


def _alarms(monitor: Monitor, findings: list[Finding]) -> list[Alarm]:
    """Late rows are here those that share their time with another."""
    changes = lifecycle.follow((f for f in findings if not f.late), monitor.new_alarm)
    known = [change.alarm for change in changes if change.alarm.kind == "process"]
    late = [change for f in findings if f.late for change in backfill(f, known, monitor.new_alarm)]
    raised = [change.alarm for change in changes + late if "raised" in change.events]
    return sorted(raised, key=lambda alarm: alarm.raised_at)
