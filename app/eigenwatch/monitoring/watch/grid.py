"""Aligns tags that are logged at different moments: a row per slot, holding each tag's last value."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, select_columns, union
from eigenwatch.domain.errors import TooLargeError
from eigenwatch.domain.rows import Rows, merge
from eigenwatch.domain.table import Flags, Floats, Times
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
        order = np.argsort(readings.times, kind="stable")
        ranked = readings.take(order if self.one_reading else order[::-1])
        return merge(replace(ranked, times=ranked.times // self.step * self.step))[0]

    def superseded(self, slots: Rows, held: Held) -> Flags:
        """(n, m) where a tag has got as far as this slot already, so that a further reading adds nothing."""
        return slots.times[:, None] <= select_columns(held.slots, held.tags, slots.tags, clock.BEGINNING)

    def hold(self, rows: Rows, newest: int, held: Held, by_exception: Names = ()) -> tuple[Rows, Held]:
        """Add the empty slots since `newest`, as far as most tags hold, and fill in the held values.

        Those do not count as delivered. Tags that come `by_exception` are not held here: their source holds
        them, for as long as it knows them.
        """
        tags = union([tuple(self.holds), rows.tags])
        own = self.holds | dict.fromkeys(by_exception, 0)
        holds = np.array([own.get(tag, 0) for tag in tags], dtype=np.int64)
        times = self._slots(rows.times, newest, reach=int(np.median(list(own.values()))), width=len(tags))

        # Row 0 stands for what was held before.
        values = np.vstack(
            [select_columns(held.values, held.tags, tags), select_columns(rows.values, rows.tags, tags)]
        )
        mentions = select_columns(rows.mentions(), rows.tags, tags, False)
        latest = np.zeros((len(times), len(tags)), np.int32)
        latest[np.searchsorted(times, rows.times)] = mentions * np.arange(1, len(rows) + 1)[:, None]
        np.maximum.accumulate(latest, out=latest)
        read_at = np.where(
            latest > 0, rows.times[latest - 1], select_columns(held.slots, held.tags, tags, clock.BEGINNING)
        )
        values = np.take_along_axis(values, latest, axis=0)
        after = Held(tags, values[-1].copy(), read_at[-1].copy())
        values[times[:, None] - read_at > holds] = np.nan
        return Rows(times, tags, values, read_at == times[:, None]), after

    def _slots(self, filled: Times, newest: int, reach: int, width: int) -> Times:
        before = np.concatenate([[filled[0] if newest == clock.BEGINNING else newest], filled[:-1]])
        before = before // self.step * self.step
        empty = np.clip((filled - before) // self.step - 1, 0, reach // self.step)
        check_shape(len(filled) + int(empty.sum()), width)
        nth = np.arange(empty.sum()) - np.repeat(np.cumsum(empty) - empty, empty) + 1
        return np.union1d(filled, np.repeat(before, empty) + nth * self.step)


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
