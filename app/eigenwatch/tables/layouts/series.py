"""Finds the columns that say whose reading a row is: a tag's name, a unit's, or both."""

import re

import numpy as np

from eigenwatch.domain.table import Indices, Table
from eigenwatch.tables.cells.arrays import factorize, first_cell, is_number, is_text
from eigenwatch.tables.cells.values import holds_readings
from eigenwatch.tables.layouts.sheet import Sheet
from eigenwatch.tables.names import find_column
from eigenwatch.tables.parsing import ENOUGH_ROWS, Parsing
from eigenwatch.tables.roles import Role


def find_series_columns(sheet: Sheet, free: list[int], sample: list[int], parsing: Parsing) -> list[int]:
    """Among the `free` columns, those that tell apart the rows that agree in the `sample` columns."""
    dialect = parsing.dialect
    if dialect.tag_column and (dialect.tag_column in sheet.names or not parsing.is_feed):
        return [find_column(dialect.tag_column, sheet.names, "tag_column")]
    values = sheet.find(Role.VALUE)
    free = [at for at in free if not parsing.knows(sheet.names[at]) and at not in values]
    texts = [at for at in sorted({*sheet.others} & {*free}) if is_text(sheet[at])]
    if known := [at for at in texts if parsing.knows(first_cell(sheet[at]))]:
        return known[:1]
    found = sheet.positions(dialect.series_columns) or _named_as_tags(sheet, free, parsing)[:1]
    if not (sample and free) or len(sheet.columns) < 4:
        return found

    row_of = _combine([factorize(sheet[at])[1] for at in sample])
    named, most = found, len(sheet.columns)
    groups = _combine([row_of, *(factorize(sheet[at])[1] for at in found)])
    if 3 * (groups.max() + 1) > 2 * most:  # few times repeat
        return found
    # Names come before numbers, and few names before many: `flow` and `A1`, not the number of their table.
    names = [at for at in texts if not holds_readings(sheet[at])]
    codes = {at: factorize(sheet[at]) for at in free if at in texts or is_number(sheet[at])}
    for at in sorted(codes, key=lambda at: (at not in names, len(codes[at][0]))):
        cells, cell_of = codes[at]
        finer = _combine([groups, cell_of])
        is_number_of_unit = all(map(str.isdigit, cells)) and finer.max() + 1 >= 0.99 * most >= ENOUGH_ROWS
        is_grid = len(cells) * (row_of.max() + 1) <= 2 * most and len(cells) <= row_of.max()
        tells_apart = "" not in cells and 2 * (finer.max() + 1) >= 3 * (groups.max() + 1)
        if tells_apart and (at in names or (is_number_of_unit and is_grid)):
            found, groups = [*found, at], finer
    if groups.max() + 1 < 0.9 * most:  # the times are only coarse, such as a date beside a product
        return named
    # A column that says the same throughout adds nothing to a new name.
    telling = [at for at in found if sheet.names[at] in dialect.series_columns or len(sheet[at].unique()) > 1]
    return sorted(telling or found)


def _named_as_tags(sheet: Sheet, free: list[int], parsing: Parsing) -> list[int]:
    """Beside a column that is named as values; the likeliest first."""
    if (
        all(parsing.knows(sheet.names[at]) for at in sheet.find(Role.VALUE))
        and not parsing.dialect.value_column
    ):
        return []
    # Names come before numeric ids, and "Sensor" beside "Value" may be just another measurement.
    names = {at: sheet.names[at].lower() for at in sheet.find(Role.TAG) if at in free}
    found = [
        at for at in names if is_text(sheet[at]) or (is_number(sheet[at]) and re.search("tag|id$", names[at]))
    ]
    return sorted(found, key=lambda at: (names[at].endswith("id"), "tag" not in names[at]))


def find_alternating(sheet: Sheet, table: Table, parsing: Parsing) -> list[int]:
    """Sensors that report by themselves share no times, but their names take turns as time goes on."""
    if (rows := len(table)) < ENOUGH_ROWS or parsing.knows(table.tags[0]):
        return []
    order = np.arange(rows) if table.times is None else np.argsort(table.times, kind="stable")
    fewest_turns = rows - 1 if table.times is None else rows / 2
    for at in sheet.others:
        if not parsing.ignored.get(sheet.names[at], "").startswith("holds text"):
            continue
        cells, cell_of = factorize(sheet[at])
        if (
            "" not in cells
            and 3 * len(cells) <= rows
            and np.count_nonzero(np.diff(cell_of[order])) >= fewest_turns
        ):
            del parsing.ignored[sheet.names[at]]
            return [at]
    return []


def name_series(sheet: Sheet, columns: list[int]) -> tuple[list[str], Indices]:
    """The distinct names, joined by spaces, and each row's position among them."""
    parts = [factorize(sheet[at]) for at in columns]
    name_of = _combine([cell_of for _, cell_of in parts])
    rows = np.unique(name_of, return_index=True)[1].tolist()
    return [" ".join(cells[cell_of[row]] for cells, cell_of in parts).strip() for row in rows], name_of


def _combine(codes: list[Indices]) -> Indices:
    """One number, from 0 up, for each combination."""
    combined = codes[0]
    for each in codes[1:]:
        combined = np.unique(combined * (each.max() + 1) + each, return_inverse=True)[1]
    return combined
