"""Layouts in which tags have rows of their own: a row per reading or per unit, or a time column per tag."""

import re
from collections import Counter
from itertools import compress

import numpy as np
import pyarrow as pa

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Floats, Indices, Table, Times
from eigenwatch.tables.cells.arrays import (
    Column,
    factorize,
    first_cell,
    from_numpy,
    is_number,
    is_text,
    to_floats,
)
from eigenwatch.tables.cells.decimals import find_mark
from eigenwatch.tables.cells.quality import find_reading_qualities, judge, require_some_good
from eigenwatch.tables.cells.values import count_statuses, holds_readings, no_tags, read_values
from eigenwatch.tables.layouts.counters import is_counter
from eigenwatch.tables.layouts.series import name_series
from eigenwatch.tables.layouts.sheet import Sheet
from eigenwatch.tables.layouts.time_column import TimeColumns, is_dated, numbers_of, read_times
from eigenwatch.tables.layouts.wide import usable_columns
from eigenwatch.tables.limits import check_shape
from eigenwatch.tables.names import find_column, quote, quote_all, respell, shorten, tag_names
from eigenwatch.tables.parsing import ENOUGH_ROWS, Parsing
from eigenwatch.tables.roles import Role, hints_of_time

_LOGGER_NOTE = re.compile(r"\$RT_\w+\$")  # WinCC logs its own stops and errors as if they were tags


def read_long(
    sheet: Sheet, series: list[int], free: list[int], found: TimeColumns, parsing: Parsing
) -> Table:
    """The `series` columns name a tag; or, beside several columns of readings, a unit, as in T1 Power."""
    keys = tuple(sheet.names[at] for at in series)
    names, name_of = _index_series(sheet, series, parsing)
    if (times := read_times(sheet, found, parsing, name_of)) is None:
        raise InvalidError(
            f"The table has a row per reading ({quote_all(keys)}) but no dates. Add them, or name their "
            "column with `time_column`."
        )
    free = [at for at in free if at not in series]
    columns = _find_readings(sheet, free, name_of, times, parsing)
    qualities = find_reading_qualities(sheet.names, {at: sheet[at] for at in free}, columns, parsing)
    if keys != parsing.dialect.series_columns and not parsing.dialect.tag_column:
        parsing.settle(series_columns=keys)
        if [sheet.roles.get(at) for at in series] != [Role.TAG]:
            parsing.warn(
                f"The rows were told apart by {quote_all(keys)}. If that is wrong, set `tag_column`."
            )
    if not {sheet.names[at] for at in columns} <= set(parsing.dialect.reading_columns):
        parsing.settle(reading_columns=tuple(sheet.names[at] for at in columns))

    check_shape(0, len(names) * len(columns))
    tags, readings = names, []
    if len(parsing.dialect.reading_columns) > 1:
        joined = [f"{name} {sheet.names[at]}" for name in names for at in columns]
        tags = tag_names(tuple(joined), parsing.known_tags)
    for offset, at in enumerate(columns):
        own = tags[offset :: len(columns)]
        readings.append(_read_readings(sheet.names[at], sheet[at], own, name_of, parsing))
        for name, column, _ in (quality for quality in qualities if at in quality.owners):
            bad, texts = judge(name, column, parsing)
            require_some_good(name, bad, texts, parsing)
            for (tag, text), count in Counter(zip(name_of[bad].tolist(), texts, strict=True)).items():
                count_statuses(own[tag], {text: count}, parsing)
            readings[-1][bad] = np.nan
    for at in [at for at in sheet.find(Role.UNIT) if at in free and len(columns) == 1][:1]:
        units, unit_of = factorize(sheet[at])
        for pair in np.unique(name_of * len(units) + unit_of).tolist():
            if unit := units[pair % len(units)]:
                parsing.units[tags[pair // len(units)]] = shorten(unit)
    tag_of = np.concatenate([name_of * len(columns) + offset for offset in range(len(columns))])
    return _pivot(tags, tag_of, np.tile(times, len(columns)), np.concatenate(readings), parsing)


def _find_readings(
    sheet: Sheet, free: list[int], name_of: Indices, times: Times, parsing: Parsing
) -> list[int]:
    """The columns of values: not the counters, nor the ids and codes that all of a name's rows share."""
    wanted = parsing.dialect.value_column
    if wanted and (wanted in sheet.names or not parsing.is_feed):
        return [find_column(wanted, sheet.names, "value_column")]
    named = [
        at for at in sheet.find(Role.VALUE) if at in free and (is_text(sheet[at]) or is_number(sheet[at]))
    ]
    settled = [at for at in free if sheet.names[at] in parsing.dialect.reading_columns]
    if (settled and len(times) < ENOUGH_ROWS) or (named and not settled[1:]):
        return settled or named[:1]
    qualities = find_reading_qualities(sheet.names, {at: sheet[at] for at in free}, [], parsing)
    judged = {quality.name for quality in qualities}
    usable = usable_columns(sheet, [at for at in free if sheet.names[at] not in judged], None, parsing)
    found = [at for at in usable if at in settled or holds_readings(sheet[at])]
    first = np.unique(name_of, return_index=True)[1]
    for at in set(found) - set(settled) if len(times) >= ENOUGH_ROWS else ():
        cell_of, numbers = factorize(sheet[at])[1], numbers_of(sheet[at])
        own = name_of == name_of[0]
        if (cell_of == cell_of[first][name_of]).all() or any(
            is_counter(sheet.names[at], numbers[rows], times[rows], leads=False)
            for rows in (own, slice(None))
        ):
            parsing.ignored[sheet.names[at]] = "only numbers the rows or the names"
    parsing.ignored |= {sheet.names[at]: "holds text" for at in usable if at not in found}
    if not (found := [at for at in found if sheet.names[at] not in parsing.ignored]):
        raise no_tags(parsing)
    return found


def _index_series(sheet: Sheet, series: list[int], parsing: Parsing) -> tuple[tuple[str, ...], Indices]:
    """The names as the monitor spells them, and each row's position among those."""
    names, name_of = name_series(sheet, series)
    check_shape(0, len(names))
    if "" in names:
        row = int((name_of == names.index("")).argmax())
        raise InvalidError(
            f"Data row {row + 1:,} names no tag in column {quote(sheet.names[series[0]])}. Fill it in."
        )
    spelt = respell(names, parsing.known_tags)
    position = {tag: index for index, tag in enumerate(dict.fromkeys(spelt))}
    return tuple(position), np.array([position[tag] for tag in spelt])[name_of]


def _read_readings(
    name: str, column: Column, tags: tuple[str, ...], tag_of: Indices, parsing: Parsing
) -> Floats:
    if is_number(column):
        return to_floats(column)
    mark, values = find_mark([(name, column)], parsing), np.full(len(column), np.nan)
    order = np.argsort(tag_of, kind="stable")
    grouped, ends = column.take(from_numpy(order)), np.cumsum(np.bincount(tag_of)).tolist()
    for tag, start, end in zip(tags, [0, *ends], ends, strict=False):
        if (read := read_values(tag, grouped[start:end], mark, parsing)) is not None:
            values[order[start:end]] = read
    return values


def find_pairs(sheet: Sheet) -> dict[int, int]:
    """Each tag's time column, if there is one to the left of each tag or group, as in a trend's export."""
    if not (dated := {at for at in sheet.others if is_dated(sheet[at])}):
        return {}
    names = {sheet.names[at] for at in (*dated, *(hints_of_time(sheet.names) if len(dated) > 1 else ()))}
    pairs, start = {}, None
    for at, name in enumerate(sheet.names):
        if at in dated or (name and name in names and not first_cell(sheet[at])):  # the latter has no reading
            start = at
        elif name or first_cell(sheet[at]):
            if start is None or not name:
                return {}
            pairs[at] = start
    starts = set(pairs.values())
    are_set_apart = all(not sheet.names[at - 1] for at in starts - {min(starts, default=0)})
    return (
        pairs if len(starts) > 1 and dated <= starts and (len(pairs) == len(starts) or are_set_apart) else {}
    )


def read_pairs(sheet: Sheet, time_of: dict[int, int], parsing: Parsing) -> Table:
    """Paired columns are the long layout, with one tag beside the other instead of below it."""
    tags = tag_names(tuple(sheet.names[at] for at in time_of), parsing.known_tags)
    pairs = [sheet.columns.select([time, at]).filter(sheet[time].is_valid()) for at, time in time_of.items()]
    try:
        stamps, cells = (
            pa.chunked_array([chunk for pair in pairs for chunk in pair[side].cast(pa.string()).chunks])
            for side in (0, 1)
        )
    except pa.ArrowException:
        raise no_tags(parsing) from None
    tag_of = np.repeat(np.arange(len(tags)), [pair.num_rows for pair in pairs])
    stacked = Sheet((sheet.names[min(time_of.values())],), pa.table([stamps], names=[""]), (0,))
    times = read_times(stacked, TimeColumns([0], [], []), parsing, tag_of)
    assert times is not None  # the columns are dated
    parsing.units |= {
        tag: unit for tag, at in zip(tags, time_of, strict=True) for unit in sheet.units[at : at + 1] if unit
    }
    return _pivot(tags, tag_of, times, _read_readings(tags[0], cells, tags, tag_of, parsing), parsing)


def _pivot(tags: tuple[str, ...], tag_of: Indices, times: Times, readings: Floats, parsing: Parsing) -> Table:
    """A row per distinct time. Of two readings of one tag at one time, the later in the file holds."""
    is_tag = np.array([tag not in parsing.ignored and not _LOGGER_NOTE.match(tag) for tag in tags])
    if not is_tag.any():
        raise no_tags(parsing)
    kept = slice(None) if is_tag.all() else is_tag[tag_of]
    tags, tag_of, readings = (
        tuple(compress(tags, is_tag)),
        (is_tag.cumsum() - 1)[tag_of[kept]],
        readings[kept],
    )
    distinct, row_of = np.unique(times[kept], return_inverse=True)
    parsing.allowance.check_shape(len(distinct), len(tags))
    values = np.full((len(distinct), len(tags)), np.nan)
    delivered = np.zeros(values.shape, dtype=np.bool_)
    values[row_of, tag_of], delivered[row_of, tag_of] = readings, True

    if (overwritten := (values[row_of, tag_of] != readings) & ~np.isnan(readings)).any():
        parsing.overwritten = int(overwritten.sum())
        parsing.warn(
            f"{parsing.overwritten:,} readings, the first of {quote(tags[tag_of[overwritten.argmax()]])}, "
            "gave way to another of the same tag and time."
        )
    if parsing.labels is not None:
        labels = np.empty(len(distinct), dtype=parsing.labels.dtype)
        labels[row_of] = np.resize(parsing.labels, len(times))[kept]
        parsing.labels = labels
    return Table(tags, values, distinct, None if delivered.all() else delivered)
