"""Finds the column, or the date and time columns, that hold a sheet's times, and reads them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import starmap, takewhile

import numpy as np
import pyarrow as pa

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Indices, Times
from eigenwatch.tables.cells.arrays import (
    Column,
    first_cell,
    is_number,
    is_text,
    to_flags,
    to_floats,
    to_matrix,
    to_texts,
)
from eigenwatch.tables.cells.decimals import mark_shown_by, parse_numbers
from eigenwatch.tables.layouts.sheet import Sheet
from eigenwatch.tables.names import find_column, fold, fold_all, quote
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.roles import DATE_PARTS, Role, hints_of_time
from eigenwatch.tables.times.dates import looks_like_date, unreadable_time
from eigenwatch.tables.times.stamps import finish_times, times_from_numbers, times_from_texts

_CLOCK_ALONE = re.compile(r"\d\d?:\d\d[\d:.,]*(\s?[ap]\.?m\.?)?\s?(z|[-+][\d:]+)?", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[T ]00?:00(:00(\.0+)?)?$")
_RECENT_EPOCH = re.compile(r"[12]\d{9}(\d{3}){0,3}(\.\d+)?|[12](\.\d+)?e\+18")
_NUMERIC = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_MICROSECONDS = {"s": (1_000_000, 1), "ms": (1000, 1), "us": (1, 1), "ns": (1, 1000)}  # as a fraction


def is_dated(column: Column) -> bool:
    return pa.types.is_timestamp(column.type) or (is_text(column) and looks_like_date(first_cell(column)))


def find_time_columns(sheet: Sheet, parsing: Parsing) -> list[int]:
    """None; one; a date and a time of day; or a year, a month, a day and so on."""
    named = [at for at in sheet.find(Role.TIME) if not parsing.knows(sheet.names[at])]
    hinted = (at for at in hints_of_time(sheet.names) if not parsing.knows(sheet.names[at]))
    dated = [at for at in dict.fromkeys([*named, *sheet.others]) if is_dated(sheet[at])]
    found = (
        [at for at in dated if at in named]
        or _epochs(sheet, named)
        or dated
        or named
        or _epochs(sheet, hinted)
    )

    if (wanted := parsing.dialect.time_column) is not None:
        # The column named at training may be called otherwise in a later batch from another source.
        is_renamed = found and parsing.known_tags and fold(wanted) not in fold_all(sheet.names)
        found = found if is_renamed else [find_column(wanted, sheet.names, "time_column")]
    return _with_other_half(sheet, found[0], named, dated) if found else _date_parts(sheet)


def _with_other_half(sheet: Sheet, main: int, named: list[int], dated: list[int]) -> list[int]:
    """A date without a time of day, or the reverse, may have the rest in another column."""
    clocks = [
        at for at in sheet.others if is_text(sheet[at]) and _CLOCK_ALONE.fullmatch(first_cell(sheet[at]))
    ]
    if main in clocks:
        return [*dated[:1], main]
    clocks = [at for at in clocks if at in named or at == main + 1]
    if clocks and (main in dated or is_number(sheet[main])):
        first = sheet[main][:100].cast(pa.string())  # full times may well begin at midnight
        has_clock = any(":" in _MIDNIGHT.sub("", cell.strip()) for cell in to_texts(first))
        if not has_clock and (main in dated or len(first_cell(first)) == len("20240113")):
            return [main, clocks[0]]
    return [main]


def _date_parts(sheet: Sheet) -> list[int]:
    position = {fold(sheet.names[at]): at for at in sheet.find(Role.DATE_PART) if is_number(sheet[at])}
    found = [position[part] for part in takewhile(position.__contains__, DATE_PARTS)]
    return found if len(found) >= 3 else []


def _epochs(sheet: Sheet, candidates: Iterable[int]) -> list[int]:
    plain = (at for at in candidates if is_number(sheet[at]) or is_text(sheet[at]))
    return [at for at in plain if _RECENT_EPOCH.fullmatch(first_cell(sheet[at]))]


def read_times(
    sheet: Sheet, found: list[int], parsing: Parsing, series: Indices | None = None
) -> Times | None:
    """None if the column holds no dates after all, but counts rows, elapsed time or the time of day."""
    name, column = sheet.names[found[0]], sheet[found[0]]
    if column.null_count:
        raise unreadable_time("", int(to_flags(column.is_null()).argmax()), name)
    if len(found) > 2:
        pattern = " ".join(["{:g}-{:g}-{:g}", ":".join(["{:02g}"] * (len(found) - 3))])
        texts = list(starmap(pattern.format, to_matrix(sheet.columns.select(found)).tolist()))
        return times_from_texts(texts, name, parsing, series)
    if len(found) == 2:
        days, clocks = to_texts(column.cast(pa.string())), to_texts(sheet[found[1]])
        if "" in clocks:
            raise unreadable_time("", clocks.index(""), sheet.names[found[1]])
        texts = [f"{_MIDNIGHT.sub('', day.strip())} {clock}" for day, clock in zip(days, clocks, strict=True)]
        return times_from_texts(texts, name, parsing, series)

    times = read_time_column(name, column, parsing, series)
    if times is None:
        parsing.ignored[name] = "holds no dates"
        parsing.warn(f"Column {quote(name)} holds no dates, so the rows count as consecutive samples.")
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
    if _CLOCK_ALONE.fullmatch(first):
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
