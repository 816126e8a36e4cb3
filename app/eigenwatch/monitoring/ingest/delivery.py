"""One batch, from its bytes to what must be stored and answered. Reads the database, never writes."""

import hashlib
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.columns import listed
from eigenwatch.domain.errors import ClockError, ConflictError, InvalidError
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.table import Table, Times
from eigenwatch.monitoring.history.retrieval import StoredRows
from eigenwatch.monitoring.monitor import Monitor
from eigenwatch.monitoring.sources.stored import Stored
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.store import Entry
from eigenwatch.monitoring.stream.advance import Outcome, advance
from eigenwatch.monitoring.stream.notices import notices
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch.storage import idempotency
from eigenwatch.storage.database import Connection

MAX_KEY_LENGTH = 255

Samples = tuple[Table, list[str]]  # with what the caller should know about how they were read


class Batch(NamedTuple):
    monitor: str
    upload: Upload
    idempotency_key: str | None = None
    may_repeat: bool = False  # its transport may deliver it twice, without the sender knowing
    withdrawn: threading.Event | None = None  # if set before the batch's turn, it fails as unavailable


class Plan(NamedTuple):
    """What a batch does to a monitor, valid as long as the monitor stays at this revision."""

    revision: int
    outcome: Outcome
    entry: Entry
    stamped: idempotency.Stamped | None
    warnings: list[str]


class Receipt(NamedTuple):
    monitor: str
    watch: Watch
    outcome: Outcome
    alarms: list[Alarm]
    warnings: list[str]


def read_batch(monitor: Monitor, batch: Batch) -> Samples:
    if len(batch.idempotency_key or "") > MAX_KEY_LENGTH:
        raise InvalidError(f"The Idempotency-Key is longer than {MAX_KEY_LENGTH} characters.")
    return read_samples(monitor.watch, batch.upload, monitor.state.latest)


def plan(
    connect: Callable[[], Connection], monitor: Monitor, batch: Batch, samples: Samples, tolerance: int
) -> Plan:
    """`samples` are from `read_batch`. `tolerance` is how far ahead of the clock one may be."""
    watch, state = monitor.watch, monitor.state
    table, warnings = samples
    times, stamped = table.times, None
    if times is None and batch.may_repeat and batch.idempotency_key is None:
        raise InvalidError(
            "The rows have no timestamps, so a second delivery could not be told from new samples. "
            "Add timestamps or an Idempotency-Key."
        )
    if times is None:
        times, stamped = _stamp(connect, monitor, table, batch.idempotency_key)
    else:
        _refuse_future(times, tolerance)

    rows = Rows(times, table.tags, table.values, table.delivered)
    slot = watch.profile.grid.step if watch.profile.grid else 1
    may_be_stored = times[times.argmin()] < monitor.tally.stored_until + slot
    past = StoredRows(connect, monitor.id) if may_be_stored else None
    outcome = advance(watch, state, rows, timed=table.times is not None, past=past)
    return Plan(monitor.revision, outcome, Entry.of(monitor, outcome), stamped, warnings + warn_of(outcome))


def read_samples(watch: Watch, source: Upload | Stored, after: int | None = None) -> Samples:
    profile = watch.profile
    parsed = source.read(
        profile.dialect, known_tags=profile.tags, after=after, blank_is_absent=bool(profile.grid)
    )
    table, warnings = parsed.table, list(parsed.warnings)
    if parsed.status_counts:
        counts = [f"{sum(texts.values())} of {tag}" for tag, texts in parsed.status_counts.items()]
        warnings.append(f"Cells with a status or other text, read as missing: {listed(counts)}.")
    if table.tags == profile.tags:
        return table, warnings
    if watch.known_tags.isdisjoint(table.tags):
        raise InvalidError(
            f"The table has none of the model's tags. It has {listed(table.tags)}; the model needs "
            f"{listed(watch.model.tags)}. Check the header row and the monitor's name."
        )
    sent = set(table.tags)
    if not profile.grid and (absent := [tag for tag in watch.awaited if tag not in sent]):
        warnings.append(f"Tags of the model that this batch does not have: {listed(absent)}.")
    if unknown := [tag for tag in table.tags if tag not in watch.known_tags]:
        warnings.append(
            f"Tags that are stored but not monitored, as training did not have them: {listed(unknown)}."
        )
    return table, warnings


def warn_of(outcome: Outcome) -> list[str]:
    warnings = list(notices(outcome.state))
    if len(outcome.late):
        warnings.append(
            f"{len(outcome.late)} rows are late: the stream has passed their time, or has other values. "
            "They are stored, and judged at their own time. To go on from an earlier time, reset the monitor."
        )
    return warnings


def arrival_stamps(count: int, after: int = clock.BEGINNING) -> Times:
    """Strictly increasing times that end now."""
    return max(clock.now() - count, after) + 1 + np.arange(count, dtype=np.int64)


def _stamp(
    connect: Callable[[], Connection], monitor: Monitor, table: Table, key: str | None
) -> tuple[Times, idempotency.Stamped | None]:
    times = arrival_stamps(len(table), max(monitor.tally.stored_until, monitor.state.latest or 0))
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
        raise ClockError(
            f"Row {row + 1} is dated {clock.rfc3339(times[row])}, which is in the future: it is now "
            f"{clock.rfc3339(now - now % clock.SECOND)}. If the times are local, give the `timezone` "
            "option; otherwise check the sender's clock. Nothing was stored."
        )
