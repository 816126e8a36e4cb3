"""One delivery's way: read, score, write."""

import hashlib
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.columns import Names, listed
from eigenwatch.domain.errors import (
    ClockError,
    ConflictError,
    EigenwatchError,
    InvalidError,
    UnavailableError,
    detached,
)
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.scored import NO_ROWS, Scored
from eigenwatch.domain.table import Table, Times
from eigenwatch.monitoring.entry import Entry
from eigenwatch.monitoring.history.retrieval import StoredRows
from eigenwatch.monitoring.monitor import Monitor
from eigenwatch.monitoring.sources.stored import Stored
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.store import Transaction
from eigenwatch.monitoring.stream import feed
from eigenwatch.monitoring.stream.advance import Counts, Outcome, advance
from eigenwatch.monitoring.stream.notices import notices
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch.storage import deliveries
from eigenwatch.storage.database import Connection
from eigenwatch.storage.deliveries import SourceCheckpoint, Stamped
from eigenwatch.tables import Parsed

SITE = "#"  # in place of a monitor's name; neither a name nor a published MQTT topic can hold it
NO_SAMPLES = Table((), np.empty((0, 0)))  # for a delivery to the site that only moves a checkpoint
MAX_KEY_LENGTH = 255
BULK_CELLS = 2**17

Samples = tuple[Table, list[str]]  # with what the caller should know about how they were read


class Delivery(Struct, frozen=True):
    monitor: str  # or SITE
    content: Upload | Table
    idempotency_key: str | None = None
    may_repeat: bool = False  # its transport may deliver it twice, without the sender knowing
    withdrawn: threading.Event | None = None  # if set before the delivery's turn, it fails as unavailable
    checkpoint: SourceCheckpoint | None = None  # commits with the samples, or not at all

    @property
    def cells(self) -> int:
        return self.content.values.size if isinstance(self.content, Table) else self.content.cells

    @property
    def is_bulk(self) -> bool:
        return self.cells > BULK_CELLS

    @property
    def is_slow_to_read(self) -> bool:
        return self.is_bulk or (isinstance(self.content, Upload) and self.content.is_read_apart)


class Draft(Struct, frozen=True):
    """What a delivery does to a monitor, as long as the monitor stays at its revision."""

    entry: Entry
    counts: Counts
    answer: Scored
    stamped: Stamped | None
    warnings: list[str]
    made_at: int


class Receipt(Struct, frozen=True):
    monitor: str
    watch: Watch
    counts: Counts
    answer: Scored  # no rows for a part of the site's delivery, whose reply has no scores
    alarms: list[Alarm]
    warnings: list[str]


class SiteReceipt(NamedTuple):
    receipts: list[Receipt]  # of the monitors that took rows
    refused: dict[str, EigenwatchError]  # by monitor; nothing was stored for these
    untaken: Names  # the tags that no monitor wants
    warnings: list[str]

    @property
    def refusal(self) -> EigenwatchError:
        """One error for all that are `refused`, with the first one's reason."""
        name, first = next(iter(self.refused.items()))
        return type(first)(f"The rows of {listed(list(self.refused))} were refused. For {name}: {first}")


Result = Receipt | SiteReceipt | Exception
Done = Callable[[Result], object]
Steps = Literal["quick", "slow", "all"]
Connect = Callable[[], Connection]
FindKey = Callable[[int, str], Stamped | None]  # by the monitor's id and the idempotency key


class Ticket:
    """A delivery under way. It keeps the work done so far, so that another thread can go on from there."""

    def __init__(self, delivery: Delivery, done: Done, tolerance: int, number: int = 0) -> None:
        """`tolerance` is how far ahead of the clock a sample may be. `number` orders all deliveries."""
        self.delivery, self.done, self._tolerance = delivery, done, tolerance
        self.number, self.came_at, self.times_apart = number, time.monotonic(), 0
        self._content: Upload | Table | Parsed = delivery.content
        self._revision: int | None = None
        self._samples: Samples | None = None
        self._draft: Draft | EigenwatchError | None = None
        self._is_part = False

    def part(self, monitor: str, parsed: Parsed) -> "Ticket":
        """One monitor's part of a delivery to the site."""
        whole = self.delivery
        delivery = Delivery(monitor, parsed.table, whole.idempotency_key, whole.may_repeat)
        part = Ticket(delivery, self.done, self._tolerance)
        part._content, part._is_part = parsed, True
        return part

    def draft_on(
        self, monitor: Monitor, connect: Connect, steps: Steps, find_key: FindKey | None = None
    ) -> Draft | EigenwatchError | None:
        """Read and score, without writing; None if that takes a step that is another thread's."""
        if monitor.revision != self._revision:
            self._revision, self._samples, self._draft = monitor.revision, None, None
        if self._draft is not None:
            return self._draft
        try:
            if not self._samples:
                if steps == "quick" and self.delivery.is_slow_to_read:
                    return None
                self._samples = read_samples(monitor.watch, self._content, monitor.state.latest)
            table, warnings = self._samples
            is_slow = monitor.watch.model.is_slow_on(table.values)
            # Threads that share the interpreter slow each other, so no pool does quick scoring.
            if steps == ("quick" if is_slow else "slow") and not self.delivery.is_bulk:
                return None
            self._draft = self._score(monitor, connect, find_key, table, warnings)
        except EigenwatchError as refusal:  # it counts only if the monitor proves unchanged
            self._draft = detached(refusal)
        return self._draft

    def write(self, transaction: Transaction, quick: bool, find_key: FindKey | None = None) -> Result | None:
        """Under the monitor's lock. None, with nothing written, where `draft_on` gives none."""
        if unfit := refusal_of(self.delivery):
            return unfit
        try:
            monitor = transaction.monitor(self.delivery.monitor)
        except EigenwatchError as refusal:
            return refusal
        draft = self.draft_on(monitor, transaction.with_chunks, "quick" if quick else "all", find_key)
        if isinstance(draft, ClockError):
            after, findings = feed.refused(monitor.watch, monitor.state, clock.now())
            if after != monitor.state.feed:
                transaction.report(replace(monitor, state=replace(monitor.state, feed=after)), findings)
        if not isinstance(draft, Draft):
            return draft
        if draft.stamped:
            transaction.add_key(draft.stamped)
        transaction.note_checkpoint(self.delivery.checkpoint)
        monitor, alarms = draft.entry.monitor, transaction.apply(draft.entry)
        if monitor.state.feed.fed_at == draft.made_at < clock.now() - clock.SECOND:
            _restart_feed_timer(transaction, monitor.name)
        return Receipt(monitor.name, monitor.watch, draft.counts, draft.answer, alarms, draft.warnings)

    def _score(
        self, monitor: Monitor, connect: Connect, find_key: FindKey | None, table: Table, warnings: list[str]
    ) -> Draft:
        watch, times, key, stamped = monitor.watch, table.times, self.delivery.idempotency_key, None
        if times is not None:
            _refuse_future(times, self._tolerance)
        elif self.delivery.may_repeat and key is None:
            raise InvalidError(
                "The rows have no timestamps, so a second delivery could not be told from new samples. "
                "Add timestamps or an Idempotency-Key."
            )
        else:
            times, stamped = _stamp(find_key or partial(_find_key, connect), monitor, table, key)

        rows = Rows(times, table.tags, table.values, table.delivered)
        slot = watch.profile.grid.step if watch.profile.grid else 1
        may_be_stored = times.item(times.argmin()) < monitor.tally.stored_until + slot
        past = StoredRows(connect, monitor.id) if may_be_stored else None
        state = monitor.state.fed_with(table.tags, table.held)
        outcome = advance(watch, state, rows, timed=table.times is not None, past=past)
        outcome = feed.after_batch(watch, monitor.state, outcome, now := clock.now())
        answer = NO_ROWS if self._is_part else outcome.answer
        return Draft(
            Entry.of(monitor, outcome, now), outcome.counts, answer, stamped, warnings + warn_of(outcome), now
        )


def _restart_feed_timer(transaction: Transaction, name: str) -> None:
    """The feed is not to blame for the time that its draft has waited."""
    state = (monitor := transaction.monitor(name)).state
    transaction.save(replace(monitor, state=replace(state, feed=replace(state.feed, fed_at=clock.now()))))


def refusal_of(delivery: Delivery) -> EigenwatchError | None:
    """Whatever its content."""
    if delivery.withdrawn and delivery.withdrawn.is_set():
        return UnavailableError("The batch was withdrawn. Send it again.")
    if len(delivery.idempotency_key or "") > MAX_KEY_LENGTH:
        return InvalidError(f"The Idempotency-Key is longer than {MAX_KEY_LENGTH} characters.")
    return None


def read_samples(watch: Watch, source: Upload | Stored | Table | Parsed, after: int | None = None) -> Samples:
    profile = watch.profile
    if isinstance(source, Parsed):
        parsed = source
    elif isinstance(source, Table):
        parsed = Parsed(source, profile.dialect)
    else:
        parsed = source.read(
            profile.dialect, known_tags=profile.tags, after=after, blank_is_absent=bool(profile.grid)
        )
    if not len(parsed.table.values):
        raise InvalidError("The table has no rows.")
    table, warnings = parsed.table, list(parsed.warnings)
    if parsed.status_counts:
        counts = [f"{sum(texts.values())} of {tag}" for tag, texts in parsed.status_counts.items()]
        warnings.append(f"Cells with a status or other text, read as missing: {listed(counts)}.")
    if table.tags == profile.tags:
        return table, warnings
    if watch.known_tags.isdisjoint(table.tags):
        raise InvalidError(
            f"The table has none of the model's tags. It has {listed(table.tags)}; the model needs "
            f"{listed(watch.model.tags)}. Check the header row and the monitor's name; if the names are "
            "garbled, set `encoding`."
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
    if len(outcome.late.times):
        warnings.append(
            f"{len(outcome.late)} rows are late: the stream has passed their time, or has other values. "
            "They are stored, and judged at their own time. To go on from an earlier time, reset the monitor."
        )
    return warnings


def arrival_stamps(count: int, after: int = clock.BEGINNING) -> Times:
    """Strictly increasing times that end now."""
    return max(clock.now() - count, after) + 1 + np.arange(count, dtype=np.int64)


def _find_key(connect: Connect, monitor_id: int, key: str) -> Stamped | None:
    return deliveries.find_keys(connect(), [monitor_id], key).get(monitor_id)


def _stamp(
    find_key: FindKey, monitor: Monitor, table: Table, key: str | None
) -> tuple[Times, Stamped | None]:
    times = arrival_stamps(len(table), max(monitor.tally.stored_until, monitor.state.latest or 0))
    if key is None:
        return times, None
    digest = hashlib.sha256(repr(table.tags).encode() + table.values.tobytes()).digest()
    if (earlier := find_key(monitor.id, key)) is None:
        return times, Stamped(monitor.id, key, digest, int(times[0]))
    if earlier.digest != digest:
        raise ConflictError("This Idempotency-Key was used for other samples. Give each batch its own key.")
    return times - times[0] + earlier.first_at, None


def _refuse_future(times: Times, tolerance: int) -> None:
    row, now = int(times.argmax()), clock.now()
    if times.item(row) > now + tolerance:
        raise ClockError(
            f"Row {row + 1} is dated {clock.rfc3339(times[row])}, which is in the future: it is now "
            f"{clock.rfc3339(now - now % clock.SECOND)}. If the times are local, give the `timezone` "
            "option; otherwise check the sender's clock. Nothing was stored."
        )
