"""Finds the column, or the date and time columns, that hold a sheet's times, and reads them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from eigenwatch.domain.clock import DAY, HOUR, SECOND
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Flags, Floats, Indices, Times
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
from eigenwatch.tables.times.dates import AFTERNOON, MORNING, looks_like_date, split_stamp, unreadable_time
from eigenwatch.tables.times.stamps import finish_times, times_from_numbers, times_from_texts

_CLOCK_ALONE = re.compile(
    r"\D{0,12}\d\d?(:\d\d|[^\W\dA-Z] ?\d\d?[^\W\dA-Z]|h\d\d)[\d:.,]*\D{0,12}([-+][\d:]+)?"
)
_DOTTED_CLOCK = re.compile(r"[012]?\d([-.][0-5]\d){2}")
_LIKE_A_TIME = re.compile(
    r"\d.*\D\d\d?:\d\d|\d\d?:\d\d\D+\d|^(19|20)\d\d\D+\d\d?\D+\d|^\d\d? \D+ (19|20)\d\d|^\d{6,8} \d{4,6}$"
)
# Cells, joined by dashes: 20240514, a year and its day, or three parts.
_LIKE_A_DATE = re.compile(r"20\d\d([01]\d[0-3]\d|-\d{1,3})|\d\d(\d\d)?-\w+-\d\d?|\w+-\w+-(20)?\d\d")
_MIDNIGHT = re.compile(r"[T ]00?:00(:00(\.0+)?)?$")
_STAMP_AS_NUMBER = re.compile(
    r"[12]\d{9}(\d{3}){0,3}(\.\d+)?|[12](\.\d+)?e\+18|20\d\d[01]\d[0-3]\d(\d\d){0,3}|2\d[01]\d[0-3]\d{7}"
)
_LAST_OF_PART = (24, 59, 60)  # an hour, a minute and a second
_NUMERIC = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_MICROSECONDS = {"s": (1_000_000, 1), "ms": (1000, 1), "us": (1, 1), "ns": (1, 1000)}  # as a fraction


class TimeColumns(NamedTuple):
    date: list[int]  # one, which may hold the whole time; or the parts of a date
    clock: list[int]  # none; or the time of day, whole or in parts
    milliseconds: list[int]  # none or one

    @property
    def all(self) -> list[int]:
        return [*self.date, *self.clock, *self.milliseconds]


def is_dated(column: Column) -> bool:
    return pa.types.is_timestamp(column.type) or (is_text(column) and looks_like_date(first_cell(column)))


def has_dates(sheet: Sheet, date: list[int]) -> bool:
    """Rather than elapsed time, which starts again with each run."""
    return len(date) > 1 or any(
        is_dated(sheet[at]) or _is_stamp(sheet[at]) or _is_serial(sheet[at]) for at in date
    )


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
        elif date and (len(date) > 1 or _lacks_clock(sheet[date[0]])):
            clock = _find_clock(sheet, date, parsing)
        if has_dates(sheet, date):
            clock += _find_half_of_day(sheet, (date + clock)[-1])
            names = [tuple(sheet.names[at] for at in each) for each in (date, clock)]
            is_evident = is_dated(sheet[date[0]]) and all(_is_clock(sheet[at]) for at in clock)
            if not is_evident and [date, clock] == list(map(sheet.positions, names)):
                parsing.settle(date_columns=names[0], clock_columns=names[1])
    after = max(date + clock, default=-2) + 1
    has_fraction = sheet.roles.get(after) is Role.MILLISECONDS and _parts(sheet, {after: 999}, parsing)
    return TimeColumns(date, clock, [after] if has_fraction else [])


def _find_date(sheet: Sheet, parsing: Parsing) -> list[int]:
    def free(columns: Iterable[int]) -> list[int]:
        return [at for at in dict.fromkeys(columns) if not parsing.knows(sheet.names[at])]

    named, edges = free(sheet.find(Role.TIME)), free([*range(len(sheet.names))[:4], len(sheet.names) - 1])
    dated = [at for at in dict.fromkeys([*named, *sheet.others]) if is_dated(sheet[at])]
    found = (
        [at for at in dated if at in named]
        or [at for at in named if _is_stamp(sheet[at])]
        or dated
        or [at for at in free(hints_of_time(sheet.names)) if _is_stamp(sheet[at])]
        or [at for at in edges if _is_stamp(sheet[at]) and _runs_one_way(np.diff(numbers_of(sheet[at])))]
    )
    if (wanted := parsing.dialect.time_column) is not None:
        # The column named at training may be called otherwise in a later batch from another source.
        is_renamed = (found or named) and parsing.known_tags and fold(wanted) not in fold_all(sheet.names)
        found = found if is_renamed else [find_column(wanted, sheet.names, "time_column")]
    if found or (parts := _date_parts(sheet, parsing)):
        return found[:1] or parts
    # What only resembles a time is taken for one, so that it is refused and not dropped.
    texts = [at for at in free(sheet.others) if is_text(sheet[at]) and not _is_clock(sheet[at])]
    alike = [at for at in texts if _LIKE_A_TIME.search(first_cell(sheet[at])[:60])]
    return (alike or named or [at for at in edges if at < 2 and _is_serial(sheet[at])])[:1]


def _date_parts(sheet: Sheet, parsing: Parsing) -> list[int]:
    """By their names; or a year beside a month and a day; or what may be a date, if a clock follows it."""
    if len(named := _named_parts(sheet, DATE_PARTS[:3])) == 3:
        return named
    columns = range(len(sheet.names) if len(sheet.columns) >= ENOUGH_ROWS else 0)
    for year in sorted({*columns[:8], *columns[-8:]}):
        if (years := _parts(sheet, {year: 2100}, parsing)) and years[0].min() >= 1970:
            for others in ([year + 1, year + 2], [year - 2, year - 1]):
                if (parts := _parts(sheet, dict.fromkeys(others, 31), parsing)) and np.all(parts):
                    return sorted([year, *others])
    plain = [*takewhile(lambda at: is_number(sheet[at]) or is_text(sheet[at]), columns[:4])]
    for date in filter(None, (plain[start : start + count] for start in (0, 1) for count in (3, 2, 1))):
        text = "-".join(first_cell(sheet[at])[:12] for at in date)
        if _LIKE_A_DATE.fullmatch(text) and not any(parsing.knows(sheet.names[at]) for at in date):
            clock = _find_clock(sheet, date, parsing)
            if clock[:1] == [date[-1] + 1] and (clock[1:] or re.search(r"20\d\d", text)):
                return date
    return []


def _named_parts(sheet: Sheet, parts: tuple[str, ...]) -> list[int]:
    position = {fold(sheet.names[at]): at for at in sheet.find(Role.DATE_PART)}
    return [position[part] for part in takewhile(position.__contains__, parts)]


def _find_clock(sheet: Sheet, date: list[int], parsing: Parsing) -> list[int]:
    """The time of day as text; or its numbers, by their names or as far as they put the rows in order."""
    after = date[-1] + 1
    if clocks := [at for at in sheet.others if _is_clock(sheet[at]) and not parsing.knows(sheet.names[at])]:
        return [min(clocks, key=lambda at: (sheet.roles.get(at) is not Role.TIME, at != after))]
    if not parsing.knows("hour") and (named := _named_parts(sheet, DATE_PARTS[3:])):
        return named
    same_day = _repeats([factorize(sheet[at])[1] for at in date])
    if after in sheet.others and is_text(sheet[after]) and _DOTTED_CLOCK.fullmatch(first_cell(sheet[after])):
        return [after] if (same_day & ~_repeats([factorize(sheet[after])[1]])).any() else []
    for start, count in [(after, 3), (after, 2), (after, 1), (date[0] - 3, 3), (date[0] - 2, 2)]:
        if parts := _parts(sheet, dict(enumerate(_LAST_OF_PART[:count], start)), parsing):
            steps = np.diff(np.ravel_multi_index(parts, (61,) * count))
            # Numbers up to 12 may as well be those of machines or shifts.
            tells_apart = parts[-1].max() > 12 and steps[same_day & _repeats(parts[:-1])].any()
            if tells_apart and _runs_one_way(steps[same_day]):
                return [*range(start, start + count)]
    for packed in _parts(sheet, {after: 240_000}, parsing):  # such as 930 or 93000
        pairs = np.array([packed % 100, packed // 100 % 100])
        if pairs.max() < 60 and np.ptp(pairs[1]) and _runs_one_way(np.diff(packed)[same_day]):
            parsing.settle(clock_digits=4 if packed.max() <= 2400 else 6)
            return [after]
    return []


def _find_half_of_day(sheet: Sheet, clock: int) -> list[int]:
    """A column of AM and PM, beside a clock that needs them."""
    for at in {clock - 1, clock + 1} & {*sheet.others}:
        is_half = is_text(sheet[at]) and first_cell(sheet[at]).upper() in MORNING[1:] + AFTERNOON[1:]
        if is_half and not any(
            re.search(r"(^| |T)(00?|1[3-9]|2\d)(:|$)", c) for c in factorize(sheet[clock])[0]
        ):
            return [at]
    return []


def _repeats(columns: Sequence[Indices]) -> Flags:
    """Whether each row but the first is like the one above."""
    return np.asarray(np.all([np.diff(column) == 0 for column in columns], axis=0))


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


def _is_serial(column: Column) -> bool:
    """A spreadsheet's days of this century, which go on by a steady fraction of a day."""
    if not is_number(column) or not re.fullmatch(r"[45]\d{4}(\.\d+)?", first_cell(column)):
        return False
    steps = np.diff(np.unique(to_floats(column)))
    return len(steps) >= ENOUGH_ROWS and bool(
        steps[0] < 0.5 and np.mean(abs(steps / steps[0] - 1) < 0.02) > 0.9
    )


def _runs_one_way(steps: Floats | Indices) -> bool:
    return len(steps) + 1 >= ENOUGH_ROWS and bool(abs(np.sign(steps).sum()) > 0.7 * np.count_nonzero(steps))


def numbers_of(column: Column) -> Floats:
    return to_floats(column) if is_number(column) else parse_numbers(column, "point")[0]


def _parts(sheet: Sheet, largest: dict[int, int], parsing: Parsing) -> list[Indices]:
    """The numbers of these columns, if none is a tag and each is whole, from 0 to its `largest`."""
    parts = []
    for at, last in largest.items():
        if not 0 <= at < len(sheet.names) or parsing.knows(sheet.names[at]):
            return []
        if not (is_number(sheet[at]) or is_text(sheet[at])) or not first_cell(sheet[at])[:1].isdigit():
            return []
        if not ((numbers := numbers_of(sheet[at])) == numbers.round().clip(0, last)).all():
            return []
        parts.append(numbers.astype(np.intp))
    return parts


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
        digits = parsing.dialect.clock_digits if clocks else 0
        texts = [
            f"{day} {':'.join(map(str.strip, clock)).zfill(digits)}"
            for day, *clock in zip(days, *clocks, strict=True)
        ]
        times = times_from_texts(texts, name, parsing, series)
    elif (times := read_time_column(name, sheet[found.date[0]], parsing, series)) is None:
        parsing.ignored[name] = "holds no dates"
        parsing.warn(f"Column {quote(name)} holds no dates, so the rows count as consecutive samples.")
        return None
    for at in found.milliseconds:
        times = times - times % SECOND + 1000 * numbers_of(sheet[at]).astype(np.int64)
    if series is None and _lacks_half_of_day(times):
        raise InvalidError(
            f"The times in {quote(name)} go from 12 back to 1. Add AM and PM, or count 24 hours."
        )
    return times


def _lacks_half_of_day(times: Times) -> bool:
    steps = np.diff(times)
    back = steps[steps < 0]
    if not len(back) or back.min() <= -12 * HOUR or back.max() > -11 * HOUR:
        return False
    return _runs_one_way(steps) and len(np.unique(times % DAY // HOUR)) <= 12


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
