"""Report by exception: a tag is reported only when it changes, so its value stands until its next reading."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from statistics import median_high
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, select_columns, union
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Flags, Floats, Indices, Table, Times

MOST_CELLS = 2**20  # of held values in one commit

Reading = tuple[str, int, float]  # the site tag, the time and the value


class Unit(NamedTuple):
    """What a monitor takes."""

    tags: Names
    period: int


def own_tags(units: Collection[Unit], known: Collection[str]) -> list[Names]:
    """Those of each unit's known tags that show it to be alive.

    A tag that more units share than most of its tags, such as the weather, may come from another collector.
    """
    takers = Counter(tag for unit in units for tag in unit.tags if tag in known)
    usual = (median_high([takers[tag] for tag in unit.tags if tag in known] or [0]) for unit in units)
    return [
        tuple(tag for tag in unit.tags if 0 < takers[tag] <= most)
        for unit, most in zip(units, usual, strict=True)
    ]


class Changes(NamedTuple):
    """n readings in any order, and the source's word that it was alive and reported all changes in `span`.

    Readings from before the span tell what stood at its start. No value is held outside a span, nor from one
    span into the next unless they touch or overlap: a source that comes back must report its tags anew.
    """

    tags: Names
    tag_of: Indices  # (n,) positions among `tags`
    times: Times  # (n,)
    values: Floats  # (n,) NaN for a bad status or a dead device: that ends the hold of the value before
    span: Span
    # For a source that is known to be alive only by what it records: for how long a sign of life counts.
    # A unit's signs are its own readings, unless these ascending times vouch for all units at once.
    max_silence: int | None = None
    signs_of_life: Times | None = None

    @classmethod
    def of(cls, readings: Iterable[Reading], span: Span) -> "Changes":
        """Of two readings of one tag and time, the later one holds."""
        listed, position = list(readings), dict[str, int]()
        tag_of = np.array([position.setdefault(tag, len(position)) for tag, _, _ in listed], np.intp)
        times = np.array([time for _, time, _ in listed], np.int64)
        values = np.array([value for _, _, value in listed], np.float64)
        return cls(tuple(position), tag_of, times, np.where(np.isfinite(values), values, np.nan), span)

    def of_tags(self, tags: Names) -> "Changes":
        """Without the readings of other tags."""
        tags = _among(self.tags, tags)
        position = select_columns(np.arange(len(tags)), tags, self.tags, -1)[self.tag_of]
        kept = position >= 0
        return self._replace(
            tags=tags, tag_of=position[kept], times=self.times[kept], values=self.values[kept]
        )

    def parts(self, longest: int) -> Iterator["Changes"]:
        """The same, over spans of at most `longest`. Readings beyond the span go with the last."""
        start, end = self.span
        for first in range(start, max(start, end) + 1, longest):
            last = min(first + longest - 1, end)
            own = ((self.times >= first) | (first == start)) & ((self.times <= last) | (last == end))
            yield self._replace(
                tag_of=self.tag_of[own],
                times=self.times[own],
                values=self.values[own],
                span=Span(first, last),
            )


class Standing(Struct, frozen=True):
    """(m,) each tag's last reading up to `until`; and the readings that came ahead of their span."""

    until: int = clock.BEGINNING
    tags: Names = ()
    values: Floats = np.empty(0)
    read_at: Times = np.empty(0, np.int64)
    ahead: tuple[Reading, ...] = ()
    last_sign_of_life: int = clock.BEGINNING

    def of(self, wanted: Names) -> "Standing":
        """Without the other tags, whose changes nobody asks for any more."""
        kept = np.flatnonzero(np.isin(self.tags, wanted))
        tags = tuple(self.tags[at] for at in kept)
        return replace(self, tags=tags, values=self.values[kept], read_at=self.read_at[kept])


class Hold:
    """Samples and holds: a row at each multiple of any period, with the value that each tag had then."""

    def __init__(self, before: Standing, changes: Changes) -> None:
        if changes.span.start > before.until + 1:
            before = Standing(before.until, ahead=before.ahead)
        self._before, self._changes = before, changes
        self._until = max(before.until, changes.span.end)
        early = Changes.of(before.ahead, changes.span)
        self._tags = union([before.tags, early.tags, changes.tags])
        self._position = {tag: at for at, tag in enumerate(self._tags)}
        tag_of = np.concatenate([self._columns(part.tags)[part.tag_of] for part in (early, changes)])
        times, values = np.append(early.times, changes.times), np.append(early.values, changes.values)
        order = np.lexsort((times, tag_of))
        self._tag_of, self._times, self._values = tag_of[order], times[order], values[order]
        self._stood = select_columns(before.values, before.tags, self._tags)
        self._read_at = select_columns(before.read_at, before.tags, self._tags, clock.BEGINNING)
        signs = () if changes.signs_of_life is None else changes.signs_of_life
        self._signs = np.sort(np.append(before.last_sign_of_life, signs).astype(np.int64))

    def rows(self, wanted: Names, units: Collection[Unit]) -> Table:
        """Under the wanted tags that the source has ever reported. A row without any value is left out.

        Where the span reaches back before `until`, rows mention only the tags that late readings set.
        """
        tags = _among(self._tags, wanted)
        periods = {unit.period for unit in units}
        times = np.unique(np.concatenate([np.empty(0, np.int64), *map(self._slots, periods)]))
        values, read_at = self._at(times, self._columns(tags))
        values[self._unheard(units, tags, times[:, None] - read_at)] = np.nan
        delivered = (read_at > clock.BEGINNING) | (times > self._before.until)[:, None]
        kept = ~np.isnan(values).all(axis=1)
        mentions = None if delivered[kept].all() else delivered[kept]
        return Table(tags, values[kept], times[kept], mentions, held=True)

    def after(self) -> Standing:
        values, read_at = self._at(np.array([self._until]), np.arange(len(self._tags)))
        later = np.flatnonzero(self._times > self._until)
        ahead = tuple(
            (self._tags[self._tag_of[at]], int(self._times[at]), float(self._values[at])) for at in later
        )
        last_sign = int(self._signs[self._signs.searchsorted(self._until, "right") - 1])
        return Standing(self._until, self._tags, values[0], read_at[0], ahead, last_sign)

    def _slots(self, period: int) -> Times:
        """The multiples of the period in the span, at which the source was alive."""
        start, end = self._changes.span
        times = np.arange(-(-start // period) * period, end + 1, period)
        if self._changes.signs_of_life is None:
            return times
        silence = times - self._signs[self._signs.searchsorted(times, "right") - 1]
        alive: Times = times[silence <= max(self._changes.max_silence or 0, period)]
        return alive

    def _unheard(self, units: Collection[Unit], tags: Names, ages: Times) -> Flags:
        """(n, c) where every unit that has the tag has been silent for too long, given the readings' ages."""
        if self._changes.max_silence is None or self._changes.signs_of_life is not None:
            return np.zeros(ages.shape, np.bool_)
        column, unheard = {tag: at for at, tag in enumerate(tags)}, np.ones(ages.shape, np.bool_)
        for unit, own in zip(units, own_tags(units, column), strict=True):
            silence = ages[:, [column[tag] for tag in own]].min(axis=1, initial=clock.END)
            is_silent = silence > max(self._changes.max_silence, unit.period)
            unheard[:, [column[tag] for tag in unit.tags if tag in column]] &= is_silent[:, None]
        return unheard

    def _columns(self, tags: Names) -> Indices:
        return np.array([self._position[tag] for tag in tags], np.intp)

    def _at(self, times: Times, columns: Indices) -> tuple[Floats, Times]:
        """(n, c) each: the value at those times, and when it was read; NaN and BEGINNING if unknown."""
        stands = times[:, None] >= self._read_at[columns]
        values = np.where(stands, self._stood[columns], np.nan)
        read_at = np.where(stands, self._read_at[columns], clock.BEGINNING)
        firsts, ends = self._tag_of.searchsorted(columns), self._tag_of.searchsorted(columns, "right")
        for j in np.flatnonzero(ends > firsts):
            own = slice(firsts[j], ends[j])
            last = self._times[own].searchsorted(times, "right") - 1
            newer = (last >= 0) & (self._times[own][last] >= read_at[:, j])
            values[newer, j], read_at[newer, j] = (
                self._values[own][last[newer]],
                self._times[own][last[newer]],
            )
        return values, read_at


class Sampled(NamedTuple):
    """Rows with their times, as the source sampled them: all that it has in `span`. Nothing is held."""

    table: Table
    span: Span

    def of_tags(self, tags: Names) -> "Sampled":
        """Without the other tags, and the rows that mention only those."""
        table, own = self.table, _among(self.table.tags, tags)
        assert table.times is not None
        rows = Rows(table.times, table.tags, table.values, table.delivered)
        values = select_columns(rows.values, rows.tags, own)
        mentions = select_columns(rows.mentions(), rows.tags, own)
        kept = mentions.any(axis=1)
        return Sampled(Table(own, values[kept], table.times[kept], mentions[kept]), self.span)


Piece = Sampled | Changes


def _among(found: Names, wanted: Names) -> Names:
    present = set(found)
    return tuple(tag for tag in wanted if tag in present)


def longest_hold(tags: Names, units: Collection[Unit]) -> int:
    """The time whose rows make one commit."""
    cells_per_microsecond = len(tags) * sum(1 / period for period in {unit.period for unit in units})
    return round(MOST_CELLS / cells_per_microsecond) if tags else clock.END
