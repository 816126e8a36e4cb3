"""The long layout: a row per reading, with its tag, time, value and perhaps quality."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Floats, Indices, Table, Times
from eigenwatch.tables.cells.arrays import Column, factorize, from_numpy, is_number, is_text, to_floats
from eigenwatch.tables.cells.decimals import find_mark
from eigenwatch.tables.cells.quality import judge, require_some_good
from eigenwatch.tables.cells.values import count_statuses, no_tags, read_values
from eigenwatch.tables.layouts.sheet import Sheet
from eigenwatch.tables.layouts.time_column import is_dated, read_times
from eigenwatch.tables.limits import check_shape
from eigenwatch.tables.names import quote, respell, shorten, tag_names
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.roles import Role

_LOGGER_NOTE = re.compile(r"\$RT_\w+\$")  # WinCC logs its own stops and errors as if they were tags


@dataclass(frozen=True, slots=True)
class LongLayout:
    """The positions of its columns."""

    tag: int
    value: int
    quality: int | None
    unit: int | None


def find_long_layout(sheet: Sheet, label: int | None, parsing: Parsing) -> LongLayout | None:
    def find(role: Role) -> list[int]:
        found = [at for at in sheet.find(role) if at != label and not parsing.knows(sheet.names[at])]
        return [at for at in found if is_text(sheet[at]) or is_number(sheet[at])]

    if not (values := find(Role.VALUE)):
        return None
    # Names come before numeric ids, and "Sensor" beside "Value" may be just another measurement.
    tags = [at for at in find(Role.TAG) if is_text(sheet[at]) or re.search("(?i)tag|id$", sheet.names[at])]
    if not tags:
        return None
    tag = min(
        tags, key=lambda at: (sheet.names[at].lower().endswith("id"), "tag" not in sheet.names[at].lower())
    )
    # Of several qualities, the OPC one has codes that mean the same everywhere.
    quality = max(find(Role.QUALITY), key=lambda at: "opc" in sheet.names[at].lower(), default=None)
    return LongLayout(tag, values[0], quality, min(find(Role.UNIT), default=None))


def read_long(sheet: Sheet, layout: LongLayout, time_columns: list[int], parsing: Parsing) -> Table:
    sheet, tags, tag_of = _index_tags(sheet, layout.tag, parsing)
    times = read_times(sheet, time_columns, parsing, tag_of) if time_columns else None
    if times is None:
        raise InvalidError(
            f"The table has a row per reading ({quote(sheet.names[layout.tag])}, "
            f"{quote(sheet.names[layout.value])}) but no dates. Add them, or name their column "
            "with `time_column`."
        )
    values = _read_readings(sheet.names[layout.value], sheet[layout.value], tags, tag_of, parsing)

    if layout.quality is not None:
        bad, texts = judge(sheet.names[layout.quality], sheet[layout.quality], parsing)
        require_some_good(sheet.names[layout.quality], bad, texts, parsing)
        for (tag, text), count in Counter(zip(tag_of[bad].tolist(), texts, strict=True)).items():
            count_statuses(tags[tag], {text: count}, parsing)
        values[bad] = np.nan
    if layout.unit is not None:
        units, unit_of = factorize(sheet[layout.unit])
        for pair in np.unique(tag_of * len(units) + unit_of).tolist():
            if unit := units[pair % len(units)]:
                parsing.units[tags[pair // len(units)]] = shorten(unit)
    return _pivot(tags, tag_of, times, values, parsing)


def _index_tags(sheet: Sheet, at: int, parsing: Parsing) -> tuple[Sheet, tuple[str, ...], Indices]:
    """The sheet less the logger's notes, its tags, and each row's position among those."""
    names, name_of = factorize(sheet[at])
    check_shape(0, len(names))
    if "" in names:
        row = int((name_of == names.index("")).argmax())
        raise InvalidError(
            f"Data row {row + 1:,} names no tag in column {quote(sheet.names[at])}. Fill it in."
        )
    spelt = respell(names, parsing.known_tags)
    tags = tuple(tag for tag in dict.fromkeys(spelt) if not _LOGGER_NOTE.fullmatch(tag))
    if not tags:
        raise no_tags(parsing)
    position = {tag: index for index, tag in enumerate(tags)}
    tag_of = np.array([position.get(tag, -1) for tag in spelt])[name_of]
    if len(kept := np.flatnonzero(tag_of >= 0)) < len(tag_of):
        sheet, tag_of = Sheet(sheet.names, sheet.columns.take(from_numpy(kept)), sheet.others), tag_of[kept]
        parsing.labels = None if parsing.labels is None else parsing.labels[kept]
    return sheet, tags, tag_of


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


def has_paired_columns(sheet: Sheet) -> bool:
    """Whether each tag has a time column of its own to its left, as in a trend's export."""
    width = len(sheet.names)
    if width < 4 or width % 2 or len(sheet.others) < width // 2:
        return False
    return all(
        is_dated(sheet[at]) and sheet.names[at + 1] and not is_dated(sheet[at + 1])
        for at in range(0, width, 2)
    )


def read_pairs(sheet: Sheet, parsing: Parsing) -> Table:
    """Paired columns are the long layout, with one tag beside the other instead of below it."""
    tags = tag_names(sheet.names[1::2], parsing.known_tags)
    pairs = [
        sheet.columns.select([at, at + 1]).filter(sheet[at].is_valid())
        for at in range(0, len(sheet.names), 2)
    ]
    try:
        stamps, cells = (
            pa.chunked_array([chunk for pair in pairs for chunk in pair[side].cast(pa.string()).chunks])
            for side in (0, 1)
        )
    except pa.ArrowException:
        raise no_tags(parsing) from None
    tag_of = np.repeat(np.arange(len(tags)), [pair.num_rows for pair in pairs])
    stacked = Sheet(sheet.names[:1], pa.table([stamps], names=[""]), (0,))
    times = read_times(stacked, [0], parsing, tag_of)
    assert times is not None  # the columns are dated
    parsing.units |= {tag: unit for tag, unit in zip(tags, sheet.units[1::2], strict=False) if unit}
    return _pivot(tags, tag_of, times, _read_readings(tags[0], cells, tags, tag_of, parsing), parsing)


def _pivot(tags: tuple[str, ...], tag_of: Indices, times: Times, readings: Floats, parsing: Parsing) -> Table:
    """A row per distinct time. Of two readings of one tag at one time, the later in the file holds."""
    kept = [at for at, tag in enumerate(tags) if tag not in parsing.ignored]
    if not kept:
        raise no_tags(parsing)
    distinct, row_of = np.unique(times, return_inverse=True)
    parsing.allowance.check_shape(len(distinct), len(tags))
    values = np.full((len(distinct), len(tags)), np.nan)
    delivered = np.zeros(values.shape, dtype=np.bool_)
    values[row_of, tag_of], delivered[row_of, tag_of] = readings, True

    if (overwritten := (values[row_of, tag_of] != readings) & ~np.isnan(readings)).any():
        parsing.warn(
            f"{overwritten.sum():,} readings, the first of {quote(tags[tag_of[overwritten.argmax()]])}, "
            "gave way to another of the same tag and time."
        )
    if parsing.labels is not None:
        labels = np.empty(len(distinct), dtype=parsing.labels.dtype)
        labels[row_of] = parsing.labels
        parsing.labels = labels
    if len(kept) < len(tags):
        values, delivered = values.take(kept, axis=1), delivered.take(kept, axis=1)
    return Table(tuple(tags[at] for at in kept), values, distinct, None if delivered.all() else delivered)
