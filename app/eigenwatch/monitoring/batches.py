"""One batch, from its bytes to what must be stored and answered. Reads the database, never writes."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from eigenwatch import clock
from eigenwatch.errors import ConflictError, InvalidError
from eigenwatch.monitoring import history
from eigenwatch.monitoring.monitor import Monitor
from eigenwatch.monitoring.rows import Rows
from eigenwatch.monitoring.stream import Outcome, advance
from eigenwatch.monitoring.upload import Upload
from eigenwatch.monitoring.watch import Watch
from eigenwatch.storage import chunks, idempotency
from eigenwatch.storage.alarms import Alarm
from eigenwatch.storage.database import Connection
from eigenwatch.tables import Table
from eigenwatch.tables.table import Times


class Batch(NamedTuple):
    monitor: str
    upload: Upload
    idempotency_key: str | None = None


class Plan(NamedTuple):
    """What a batch does to a monitor, valid as long as the monitor stays at this revision."""

    revision: int
    outcome: Outcome
    chunks: list[chunks.Packed]
    stamped: idempotency.Stamped | None
    warnings: list[str]


class Receipt(NamedTuple):
    monitor: str
    watch: Watch
    outcome: Outcome
    alarms: list[Alarm]
    warnings: list[str]


def plan(connect: Callable[[], Connection], monitor: Monitor, batch: Batch, tolerance: int) -> Plan:
    """`tolerance` is how far ahead of the clock a sample may be."""
    watch, state = monitor.watch, monitor.state
    table, warnings = read_samples(watch, batch.upload, monitor.tally.newest)
    times, stamped = table.times, None
    if times is None:
        times, stamped = _stamp(connect, monitor, table, batch.idempotency_key)
    else:
        _refuse_future(times, tolerance)

    def recall(times: Times) -> history.Scored:
        return history.recall(connect(), monitor.id, times)

    rows = Rows(times, table.tags, table.values, table.delivered)
    may_be_stored = times.min() <= monitor.tally.stored_until
    outcome = advance(
        watch, state, rows, timed=table.times is not None, recall=recall if may_be_stored else None
    )
    packed = chunks.cut(monitor.id, outcome.live) + chunks.cut(monitor.id, outcome.late)
    return Plan(monitor.revision, outcome, packed, stamped, warnings + warn_of(outcome))


def read_samples(watch: Watch, upload: Upload, after: int | None = None) -> tuple[Table, list[str]]:
    """The table in an upload, and what the caller should know about how it was read."""
    parsed = upload.read(watch.profile.dialect, known_tags=watch.profile.tags, after=after)
    table, warnings = parsed.table, list(parsed.warnings)
    if table.tags == watch.profile.tags:
        return table, warnings
    if watch.known_tags.isdisjoint(table.tags):
        raise InvalidError(
            f"The table has none of the model's tags. It has {listed(table.tags)}; the model needs "
            f"{listed(watch.model.tags)}. Check the header row and the monitor's name."
        )
    sent = set(table.tags)
    if absent := [tag for tag in watch.model.tags if tag not in sent]:
        warnings.append(f"Tags of the model that this batch does not have: {listed(absent)}.")
    if unknown := [tag for tag in table.tags if tag not in watch.known_tags]:
        warnings.append(
            f"Tags that are stored but not monitored, as training did not have them: {listed(unknown)}."
        )
    return table, warnings


def warn_of(outcome: Outcome) -> list[str]:
    if not len(outcome.late):
        return []
    return [
        f"{len(outcome.late)} rows are not newer than the newest scored row, at "
        f"{clock.rfc3339(outcome.state.newest)}. They were scored apart, and move no alarm. "
        "To go on from an earlier time, reset the monitor."
    ]


def listed(names: Sequence[str], most: int = 8) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def arrival_stamps(count: int, after: int = clock.BEGINNING) -> Times:
    """Strictly increasing times that end now."""
    return max(clock.now() - count, after) + 1 + np.arange(count, dtype=np.int64)


def _stamp(
    connect: Callable[[], Connection], monitor: Monitor, table: Table, key: str | None
) -> tuple[Times, idempotency.Stamped | None]:
    times = arrival_stamps(len(table), monitor.tally.stored_until)
    if key is None:
        return times, None
    digest = hashlib.sha256(repr(table.tags).encode() + table.values.tobytes()).digest()
    if (earlier := idempotency.find(connect(), monitor.id, key)) is None:
        return times, idempotency.Stamped(key, digest, int(times[0]))
    if earlier.digest != digest:
        raise ConflictError("This Idempotency-Key was used for other samples. Give each batch its own key.")
    return times - times[0] + earlier.first_at, None


def _refuse_future(times: Times, tolerance: int) -> None:
    row, now = int(times.argmax()), clock.now()
    if times[row] > now + tolerance:
        raise InvalidError(
            f"Row {row + 1} is dated {clock.rfc3339(times[row])}, which is in the future: it is now "
            f"{clock.rfc3339(now - now % clock.SECOND)}. If the times are local, give the `timezone` "
            "option; otherwise check the sender's clock. Nothing was stored."
        )
