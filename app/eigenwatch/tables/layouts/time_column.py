"""Finds the column, or the date and time columns, that hold a sheet's times, and reads them."""

import re
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from eigenwatch.domain.clock import SECOND
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Floats, Indices, Times
from eigenwatch.tables.cells.arrays import (
    Column,
    factorize,
    first_cell,
    is_number,
    is_text,
    to_flags,
    to_floats,
    to_texts,
)
from eigenwatch.tables.cells.decimals import mark_shown_by, parse_numbers
from eigenwatch.tables.layouts.sheet import Sheet
from eigenwatch.tables.names import find_column, fold, fold_all, quote
from eigenwatch.tables.parsing import ENOUGH_ROWS, Parsing
from eigenwatch.tables.roles import DATE_PARTS, Role, hints_of_time
from eigenwatch.tables.times.dates import looks_like_date, split_stamp, unreadable_time
from eigenwatch.tables.times.stamps import finish_times, times_from_numbers, times_from_texts

_CLOCK_ALONE = re.compile(
    r"(\D{1,8})?\d\d?(:\d\d|[^\W\dA-Z] ?\d\d?[^\W\dA-Z]|h\d\d)[\d:.,]*\D{0,8}([-+][\d:]+)?"
)
_LIKE_A_TIME = re.compile(
    r"\d.*\D\d\d?:\d\d|\d\d?:\d\d\D+\d|^(19|20)\d\d\D+\d\d?\D+\d|^\d\d? \D+ (19|20)\d\d"
)
_MIDNIGHT = re.compile(r"[T ]00?:00(:00(\.0+)?)?$")
_STAMP_AS_NUMBER = re.compile(
    r"[12]\d{9}(\d{3}){0,3}(\.\d+)?|[12](\.\d+)?e\+18|20\d\d[01]\d[0-3]\d(\d\d){0,3}"
)
_LAST_OF_PART = (24, 59, 60)  # an hour, a minute and a second
_NUMERIC = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_MICROSECONDS = {"s": (1_000_000, 1), "ms": (1000, 1), "us": (1, 1), "ns": (1, 1000)}  # as a fraction


class TimeColumns(NamedTuple):
    date: list[int]  # one, which may hold the whole time; or the three numbers of a date
    clock: list[int]  # none; the time of day; or the hour, minute and second
    milliseconds: list[int]  # none or one

    @property
    def all(self) -> list[int]:
        return [*self.date, *self.clock, *self.milliseconds]


def is_dated(column: Column) -> bool:
    return pa.types.is_timestamp(column.type) or (is_text(column) and looks_like_date(first_cell(column)))


def has_dates(sheet: Sheet, found: TimeColumns) -> bool:
    """Rather than elapsed time, which starts again with each run."""
    return len(found.date) == 3 or any(is_dated(sheet[at]) or _is_stamp(sheet[at]) for at in found.date)


def find_time_columns(sheet: Sheet, parsing: Parsing) -> TimeColumns:
    date, clock = map(sheet.positions, (parsing.dialect.date_columns, parsing.dialect.clock_columns))
    if not date or len(clock) != len(parsing.dialect.clock_columns):
        date, clock = _find_date(sheet, parsing), []
        if (
            date
            and _is_clock(sheet[date[0]])
            and (dated := [at for at in sheet.others if is_dated(sheet[at])])
        ):
            date, clock = dated[:1], date
        elif date and (len(date) == 3 or _lacks_clock(sheet[date[0]])):
            clock = _find_clock(sheet, date, parsing)
        names = [tuple(sheet.names[at] for at in each) for each in (date, clock)]
        in_numbers = any(not is_dated(sheet[at]) and first_cell(sheet[at]).isdigit() for at in date + clock)
        if in_numbers and [date, clock] == list(map(sheet.positions, names)):
            parsing.settle(date_columns=names[0], clock_columns=names[1])
    after = max(date + clock, default=-2) + 1
    has_fraction = (
        sheet.roles.get(after) is Role.MILLISECONDS and _part(sheet, after, 0, 999, parsing) is not None
    )
    return TimeColumns(date, clock, [after] if has_fraction else [])


def _find_date(sheet: Sheet, parsing: Parsing) -> list[int]:
    def free(columns: list[int]) -> list[int]:
        return [at for at in dict.fromkeys(columns) if not parsing.knows(sheet.names[at])]

    named, hinted = free(sheet.find(Role.TIME)), free([*hints_of_time(sheet.names)])
    dated = [at for at in dict.fromkeys([*named, *sheet.others]) if is_dated(sheet[at])]
    found = [at for at in dated if at in named] or [at for at in named if _is_stamp(sheet[at])] or dated
    if not found:
        edges = free([*range(len(sheet.names))[:4], len(sheet.names) - 1])
        found = [at for at in hinted if _is_stamp(sheet[at])] or [
            at for at in edges if _is_stamp(sheet[at]) and _runs_one_way(numbers_of(sheet[at]))
        ]
    if (wanted := parsing.dialect.time_column) is not None:
        # The column named at training may be called otherwise in a later batch from another source.
        is_renamed = (found or named) and parsing.known_tags and fold(wanted) not in fold_all(sheet.names)
        found = found if is_renamed else [find_column(wanted, sheet.names, "time_column")]
    if not found and (parts := _date_parts(sheet, parsing)):
        return parts
    # What only resembles a time is taken for one, so that it is refused and not dropped.
    texts = {
        at: first_cell(sheet[at])[:60] for at in free([*sheet.others]) if not found and is_text(sheet[at])
    }
    alike = [at for at, text in texts.items() if _LIKE_A_TIME.search(text) and not _is_clock(sheet[at])]
    return (found or alike or named)[:1]


def _date_parts(sheet: Sheet, parsing: Parsing) -> list[int]:
    """By their names; or a year with a month and a day beside it, in the order in which they stand."""
    position = {fold(sheet.names[at]): at for at in sheet.find(Role.DATE_PART)}
    if all(part in position for part in DATE_PARTS[:3]):
        return [position[part] for part in DATE_PARTS[:3]]
    for year in range(min(len(sheet.names), 8) if len(sheet.columns) >= ENOUGH_ROWS else 0):
        if _part(sheet, year, 1970, 2100, parsing) is not None:
            for others in ([year + 1, year + 2], [year - 2, year - 1]):
                if all(_part(sheet, at, 1, 31, parsing) is not None for at in others):
                    return sorted([year, *others])
    return []


def _find_clock(sheet: Sheet, date: list[int], parsing: Parsing) -> list[int]:
    """The time of day as text; or its numbers, by their names or as far as they put the rows in order."""
    if clocks := [at for at in sheet.others if _is_clock(sheet[at]) and not parsing.knows(sheet.names[at])]:
        return [min(clocks, key=lambda at: (sheet.roles.get(at) is not Role.TIME, at != date[-1] + 1))]
    position = {fold(sheet.names[at]): at for at in sheet.find(Role.DATE_PART)}
    if "hour" in position and not parsing.knows("hour"):
        return [position[part] for part in takewhile(position.__contains__, DATE_PARTS[3:])]
    cells = [factorize(sheet[at])[1] for at in date]
    same_day = np.logical_and.reduce([np.diff(each) == 0 for each in cells])
    tied, clock, count = same_day, np.zeros(len(sheet.columns)), 0
    for at, last in enumerate(_LAST_OF_PART, date[-1] + 1):
        if (part := _part(sheet, at, 0, last, parsing)) is None:
            break
        clock = 100 * clock + part
        steps = np.diff(clock)
        # Numbers up to 12 may as well be those of machines or shifts.
        if part.max() > 12 and steps[tied].any() and _runs_one_way(np.cumsum(np.sign(steps[same_day]))):
            count = at - date[-1]
        tied = tied & (steps == 0)
    return [date[-1] + 1 + each for each in range(count)]


def _is_clock(column: Column) -> bool:
    return is_text(column) and bool(_CLOCK_ALONE.fullmatch(first_cell(column)))


def _lacks_clock(column: Column) -> bool:
    """Full times may well begin at midnight."""
    if not (is_dated(column) or _is_stamp(column)):
        return False
    stamps = (split_stamp(cell.strip()) for cell in to_texts(column[:100].cast(pa.string())))
    return all(halves and not re.search(r"\d", _MIDNIGHT.sub("", halves[1])) for halves in stamps)


def _is_stamp(column: Column) -> bool:
    return (is_number(column) or is_text(column)) and bool(_STAMP_AS_NUMBER.fullmatch(first_cell(column)))


def _runs_one_way(numbers: Floats) -> bool:
    steps = np.sign(np.diff(numbers))
    return len(numbers) >= ENOUGH_ROWS and bool(abs(steps.sum()) > 0.7 * np.count_nonzero(steps))


def numbers_of(column: Column) -> Floats:
    return to_floats(column) if is_number(column) else parse_numbers(column, "point")[0]


def _part(sheet: Sheet, at: int, first: int, last: int, parsing: Parsing) -> Floats | None:
    """A column's numbers, if it is no tag and they are all whole and within these bounds."""
    if not 0 <= at < len(sheet.names) or parsing.knows(sheet.names[at]):
        return None
    if not (is_number(sheet[at]) or is_text(sheet[at])) or not first_cell(sheet[at])[:1].isdigit():
        return None
    numbers = numbers_of(sheet[at])
    return numbers if np.isin(numbers, np.arange(first, last + 1)).all() else None


def read_times(
    sheet: Sheet, found: TimeColumns, parsing: Parsing, series: Indices | None = None
) -> Times | None:
    """None if there is no time column, or it only counts rows, elapsed time or the time of day."""
    if not found.date:
        return None
    for at in found.all:
        if sheet[at].null_count:
            raise unreadable_time("", int(to_flags(sheet[at].is_null()).argmax()), sheet.names[at])
    name, times = " ".join(sheet.names[at] for at in found.date + found.clock), None
    if len(found.date + found.clock) > 1:
        dates, clocks = (
            [to_texts(sheet[at].cast(pa.string())) for at in columns] for columns in (found.date, found.clock)
        )
        days = (_MIDNIGHT.sub("", "-".join(map(str.strip, day))) for day in zip(*dates, strict=True))
        texts = [
            f"{day} {':'.join(map(str.strip, clock))}" for day, *clock in zip(days, *clocks, strict=True)
        ]
        times = times_from_texts(texts, name, parsing, series)
    elif (times := read_time_column(name, sheet[found.date[0]], parsing, series)) is None:
        parsing.ignored[name] = "holds no dates"
        parsing.warn(f"Column {quote(name)} holds no dates, so the rows count as consecutive samples.")
        return None
    for at in found.milliseconds:
        times = times - times % SECOND + 1000 * numbers_of(sheet[at]).astype(np.int64)
    return times


def read_time_column(
    name: str, column: Column, parsing: Parsing, series: Indices | None = None
) -> Times | None:
    if pa.types.is_timestamp(column.type):
        return _from_timestamps(name, column, parsing, series)
    if is_number(column):
        return times_from_numbers(to_floats(column), name, parsing, series)
    if pa.types.is_duration(column.type):
        return None
    if not is_text(column):
        raise InvalidError(
            f"The time column {quote(name)} holds {quote(column.type)}. Use timestamps, text or numbers."
        )

    first = first_cell(column)
    if first[4:5] == "-":  # ISO 8601, which Arrow reads fastest if all is well
        zone = "UTC" if re.search(r"[T ].*[-+Z]", first) else None
        with suppress(pa.ArrowInvalid):
            return _from_timestamps(name, column.cast(pa.timestamp("us", zone)), parsing, series)
    if _is_clock(column):
        return None
    if _NUMERIC.fullmatch(first) and not looks_like_date(first):
        numbers, words = parse_numbers(column, mark_shown_by([first]) or parsing.decimal or "point")
        if len(words):
            raise unreadable_time(first_cell(words), int(np.isnan(numbers).argmax()), name)
        return times_from_numbers(numbers, name, parsing, series)
    return times_from_texts(to_texts(column), name, parsing, series)


def _from_timestamps(name: str, column: Column, parsing: Parsing, series: Indices | None) -> Times:
    ticks: Times = np.concatenate(
        [np.from_dlpack(chunk.view(pa.int64())) for chunk in column.chunks if len(chunk)]
    )
    multiplier, divisor = _MICROSECONDS[column.type.unit]
    if multiplier > 1:
        ticks = ticks.clip(-(2**62) // multiplier, 2**62 // multiplier) * multiplier  # far out stays far out
    if divisor > 1:
        ticks //= divisor
    return finish_times(ticks, column.type.tz is None, name, parsing, series)
