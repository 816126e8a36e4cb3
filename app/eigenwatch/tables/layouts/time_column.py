"""Reads the column, or the date and time columns, that hold a sheet's times."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from eigenwatch.domain.clock import DAY, HOUR, SECOND
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Floats, Indices, Times
from eigenwatch.tables.cells.arrays import (
    Column,
    first_cell,
    is_number,
    is_text,
    to_flags,
    to_floats,
    to_texts,
)
from eigenwatch.tables.cells.decimals import mark_shown_by, parse_numbers
from eigenwatch.tables.layouts.sheet import Sheet
from eigenwatch.tables.names import quote
from eigenwatch.tables.parsing import ENOUGH_ROWS, Parsing
from eigenwatch.tables.times.dates import looks_like_date, unreadable_time
from eigenwatch.tables.times.stamps import finish_times, times_from_numbers, times_from_texts

_CLOCK_ALONE = re.compile(
    r"\D{0,12}\d\d?(:\d\d|[^\W\dA-Z] ?\d\d?[^\W\dA-Z]|h\d\d)[\d:.,]*\D{0,12}([-+][\d:]+)?"
)
MIDNIGHT = re.compile(r"[T ]00?:00(:00(\.0+)?)?$")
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


def is_clock(column: Column) -> bool:
    return is_text(column) and bool(_CLOCK_ALONE.fullmatch(first_cell(column)))


def runs_one_way(steps: Floats | Indices) -> bool:
    return len(steps) + 1 >= ENOUGH_ROWS and bool(abs(np.sign(steps).sum()) > 0.7 * np.count_nonzero(steps))


def numbers_of(column: Column) -> Floats:
    return to_floats(column) if is_number(column) else parse_numbers(column, "point")[0]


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
        days = (MIDNIGHT.sub("", "-".join(map(str.strip, day))) for day in zip(*dates, strict=True))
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
    return runs_one_way(steps) and len(np.unique(times % DAY // HOUR)) <= 12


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
    if is_clock(column):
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
