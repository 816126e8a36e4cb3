"""Aligns tags that are logged at different moments: a row per slot, holding each tag's last value."""

import numpy as np
from msgspec import Struct
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from eigenwatch.domain import clock
from eigenwatch.domain.caching import cached
from eigenwatch.domain.columns import Names, select_columns, union
from eigenwatch.domain.compiling import FlagMatrix, Matrix, UpdatedFloats, UpdatedIntegers, compiled
from eigenwatch.domain.errors import TooLargeError
from eigenwatch.domain.rows import Rows, merge
from eigenwatch.domain.table import Flags, Floats, Indices, Times
from eigenwatch.tables.limits import check_shape

LEAST_HOLD = 5  # slots
FINEST = 100  # slots to a reading; a finer grid would be nearly all copies
_ROUND_SECONDS = np.flatnonzero(86_400 % np.arange(1, 86_401) == 0) + 1  # those that divide a day


class Held(Struct, frozen=True):
    """Each tag's last reading, and its slot."""

    tags: tuple[str, ...] = ()
    values: Floats = np.empty(0)
    slots: Times = np.empty(0, np.int64)


class Grid(BaseModel):
    """Slots begin at multiples of `step`, and take one reading of each tag.

    Where training had no more than `one_reading` of a tag to a slot, a slot is done as soon as it has them
    all, so the first counts. Otherwise it stays open until the stream leaves it, and the last counts.
    """

    model_config = ConfigDict(frozen=True)

    step: int = Field(gt=0, le=10**15)  # µs
    holds: dict[str, NonNegativeInt] = Field(min_length=1)  # for how long each tag's value stands, in µs
    one_reading: bool

    def snap(self, readings: Rows) -> Rows:
        """A row for each slot that has readings."""
        if not readings.ascending():
            readings = readings.take(readings.times.argsort(kind="stable"))
        slots = Rows(
            readings.times // self.step * self.step, readings.tags, readings.values, readings.delivered
        )
        return merge(slots if self.one_reading else slots.take(slice(None, None, -1)))[0]

    def superseded(self, slots: Rows, held: Held) -> Flags:
        """(n, m) where a tag has got as far as this slot already, so that a further reading adds nothing."""
        return slots.times[:, None] <= select_columns(held.slots, held.tags, slots.tags, clock.BEGINNING)

    def hold(self, rows: Rows, newest: int, held: Held, by_exception: Names = ()) -> tuple[Rows, Held]:
        """Add the empty slots since `newest`, as far as most tags hold, and fill in the held values.

        Those do not count as delivered. Tags that come `by_exception` are not held here: their source holds
        them, for as long as it knows them.
        """
        tags, holds, reach = _holding(tuple(self.holds), tuple(self.holds.values()), rows.tags, by_exception)
        empty, count = _empty_slots(newest, rows.times, self.step, reach)
        check_shape(len(rows) + count, len(tags))
        last = select_columns(held.values, held.tags, tags).copy()
        read_at = select_columns(held.slots, held.tags, tags, clock.BEGINNING).copy()
        readings = select_columns(rows.values, rows.tags, tags)
        mentions = select_columns(rows.mentions(), rows.tags, tags, False)
        times, values, delivered = _hold(
            newest, rows.times, readings, mentions, empty, self.step, holds, last, read_at
        )
        return Rows.of(times, tags, values, delivered), Held(tags, last, read_at)


@cached
def _holding(
    own: Names, holds: tuple[int, ...], given: Names, by_exception: Names
) -> tuple[Names, Times, int]:
    """The grid's own tags and the given ones, for how long each holds, and for how long most do."""
    tags, hold_of = union([own, given]), dict(zip(own, holds, strict=True)) | dict.fromkeys(by_exception, 0)
    return (
        tags,
        np.array([hold_of.get(tag, 0) for tag in tags], np.int64),
        int(np.median([*hold_of.values()])),
    )


@compiled
def _empty_slots(newest: int, filled: Times, step: int, reach: int) -> tuple[Indices, int]:
    """(n,) how many to add before each filled slot, and their sum."""
    empty, count = np.zeros(len(filled), np.intp), 0
    for row, time in enumerate(filled):
        if newest != clock.BEGINNING:
            empty[row] = max(0, min(time // step - newest // step - 1, reach // step))
        newest, count = time, count + empty[row]
    return empty, count


@compiled
def _hold(
    newest: int,
    filled: Times,
    readings: Matrix,
    mentions: FlagMatrix,
    empty: Indices,
    step: int,
    holds: Times,
    last: UpdatedFloats,
    read_at: UpdatedIntegers,
) -> tuple[Times, Floats, Flags]:
    """Every slot's time, values and which of them are new. It moves `last` and `read_at` past them."""
    shape = len(filled) + empty.sum(), len(last)
    times, values, delivered = np.empty(shape[0], np.int64), np.empty(shape), np.empty(shape, np.bool_)
    slot = 0
    for row in range(len(filled)):
        for nth in range(empty[row] + 1):
            is_filled = nth == empty[row]
            times[slot] = newest = filled[row] if is_filled else (newest // step + 1) * step
            for j in range(len(last)):
                if is_filled and mentions[row, j]:
                    last[j], read_at[j] = readings[row, j], newest
                values[slot, j] = last[j] if newest - read_at[j] <= holds[j] else np.nan
                delivered[slot, j] = read_at[j] == newest
            slot += 1
    return times, values, delivered


def is_unaligned(rows: Rows) -> bool:
    """Whether the usual row lacks half of the tags, or rows come much faster than any tag's readings."""
    if rows.delivered is None or not (intervals := _intervals(rows)):
        return False
    logged = rows.delivered[:, rows.delivered.any(axis=0)]
    fastest = min(np.median(own) for own in intervals.values())
    sparse = np.median(logged.sum(axis=1)) <= logged.shape[1] / 2
    return bool(sparse or np.quantile(np.diff(rows.times), 0.2) <= 0.6 * fastest)


def _intervals(rows: Rows) -> dict[str, Times]:
    """Between the readings of each tag that has two or more."""
    logged = zip(rows.tags, rows.mentions().T, strict=True)
    return {tag: np.diff(rows.times[column]) for tag, column in logged if np.count_nonzero(column) > 1}


def learn_grid(rows: Rows, step: int | None) -> Grid | None:
    """The grid for ascending readings; without a `step`, that of the usual tag. None if nothing repeats."""
    if not (intervals := _intervals(rows)):
        return None
    medians = [np.median(own) for own in intervals.values()]
    step = step or round_step(np.quantile(medians, 0.5, method="lower"))
    if step * FINEST < min(medians):
        raise TooLargeError(
            f"`period` is {step / clock.SECOND:g} s, but even the fastest tag is logged only every "
            f"{min(medians) / clock.SECOND:g} s. Give a period near that, or leave it out."
        )
    usual = {tag: int(np.quantile(own, 0.95, method="lower")) for tag, own in intervals.items()}
    return Grid(
        step=step,
        holds={tag: max(LEAST_HOLD * step, 3 * usual.get(tag, 0)) for tag in rows.tags},
        one_reading=all(np.diff(rows.times[column] // step).all() for column in rows.mentions().T),
    )


def round_step(interval: float) -> int:
    if clock.SECOND <= interval <= clock.DAY:
        nearest = np.abs(np.log(_ROUND_SECONDS * clock.SECOND / interval)).argmin()
        return int(_ROUND_SECONDS[nearest]) * clock.SECOND
    unit = clock.DAY if interval > clock.DAY else 1
    return round(float(f"{interval / unit:.1g}") * unit)
