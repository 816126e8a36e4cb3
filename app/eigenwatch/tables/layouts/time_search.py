"""Finds the columns that hold a sheet's times: one, or a date and a time of day in several parts."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

import numpy as np
import pyarrow as pa

from eigenwatch.domain.table import Flags, Indices
from eigenwatch.tables.cells.arrays import (
    Column,
    factorize,
    first_cell,
    is_number,
    is_text,
    to_floats,
    to_texts,
)
from eigenwatch.tables.layouts.sheet import Sheet
from eigenwatch.tables.layouts.time_column import (
    MIDNIGHT,
    TimeColumns,
    is_clock,
    is_dated,
    numbers_of,
    runs_one_way,
)
from eigenwatch.tables.names import find_column, fold, fold_all
from eigenwatch.tables.parsing import ENOUGH_ROWS, Parsing
from eigenwatch.tables.roles import DATE_PARTS, Role, hints_of_time
from eigenwatch.tables.times.dates import AFTERNOON, MORNING, split_stamp

_DOTTED_CLOCK = re.compile(r"[012]?\d([-.][0-5]\d){2}")
_LIKE_A_TIME = re.compile(
    r"\d.*\D\d\d?:\d\d|\d\d?:\d\d\D+\d|^(19|20)\d\d\D+\d\d?\D+\d|^\d\d? \D+ (19|20)\d\d|^\d{6,8} \d{4,6}$"
)
# Cells, joined by dashes: 20240514, a year and its day, or three parts.
_LIKE_A_DATE = re.compile(r"20\d\d([01]\d[0-3]\d|-\d{1,3})|\d\d(\d\d)?-\w+-\d\d?|\w+-\w+-(20)?\d\d")
_STAMP_AS_NUMBER = re.compile(
    r"[12]\d{9}(\d{3}){0,3}(\.\d+)?|[12](\.\d+)?e\+18|20\d\d[01]\d[0-3]\d(\d\d){0,3}|2\d[01]\d[0-3]\d{7}"
)
_LAST_OF_PART = (24, 59, 60)  # an hour, a minute and a second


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
            and is_clock(sheet[date[0]])
            and (dated := [at for at in sheet.others if is_dated(sheet[at])])
        ):
            date, clock = dated[:1], date
        elif date and (len(date) > 1 or _lacks_clock(sheet[date[0]])):
            clock = _find_clock(sheet, date, parsing)
        if has_dates(sheet, date):
            clock += _find_half_of_day(sheet, (date + clock)[-1])
            names = [tuple(sheet.names[at] for at in each) for each in (date, clock)]
            is_evident = is_dated(sheet[date[0]]) and all(is_clock(sheet[at]) for at in clock)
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
        or [at for at in edges if _is_stamp(sheet[at]) and runs_one_way(np.diff(numbers_of(sheet[at])))]
    )
    if (wanted := parsing.dialect.time_column) is not None:
        # The column named at training may be called otherwise in a later batch from another source.
        is_renamed = (found or named) and parsing.known_tags and fold(wanted) not in fold_all(sheet.names)
        found = found if is_renamed else [find_column(wanted, sheet.names, "time_column")]
    if found or (parts := _date_parts(sheet, parsing)):
        return found[:1] or parts
    # What only resembles a time is taken for one, so that it is refused and not dropped.
    texts = [at for at in free(sheet.others) if is_text(sheet[at]) and not is_clock(sheet[at])]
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
    if clocks := [at for at in sheet.others if is_clock(sheet[at]) and not parsing.knows(sheet.names[at])]:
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
            if tells_apart and runs_one_way(steps[same_day]):
                return [*range(start, start + count)]
    for packed in _parts(sheet, {after: 240_000}, parsing):  # such as 930 or 93000
        pairs = np.array([packed % 100, packed // 100 % 100])
        if pairs.max() < 60 and np.ptp(pairs[1]) and runs_one_way(np.diff(packed)[same_day]):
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


def _lacks_clock(column: Column) -> bool:
    """Full times may well begin at midnight."""
    if not (is_dated(column) or _is_stamp(column)):
        return False
    stamps = (split_stamp(cell.strip()) for cell in to_texts(column[:100].cast(pa.string())))
    return all(halves and not re.search(r"\d", MIDNIGHT.sub("", halves[1])) for halves in stamps)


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
