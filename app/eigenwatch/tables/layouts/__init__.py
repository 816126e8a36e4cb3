"""From a sheet to a Table, whether it has a column per tag or a row per reading."""

from eigenwatch.domain.table import Table
from eigenwatch.tables.cells.values import drop_infinities
from eigenwatch.tables.layouts.long import find_pairs, read_long, read_pairs
from eigenwatch.tables.layouts.series import find_alternating, find_series_columns
from eigenwatch.tables.layouts.sheet import Sheet, read_labels
from eigenwatch.tables.layouts.time_column import read_times
from eigenwatch.tables.layouts.time_search import find_time_columns, has_dates
from eigenwatch.tables.layouts.wide import read_wide
from eigenwatch.tables.names import find_column
from eigenwatch.tables.parsing import Parsing


def read_sheet(sheet: Sheet, parsing: Parsing) -> Table:
    label = None
    if parsing.label is not None:
        label = find_column(parsing.label, sheet.names, "label")
        parsing.labels = read_labels(sheet.names[label], sheet[label])
    found = find_time_columns(sheet, parsing)
    free = sorted(set(range(len(sheet.names))) - {*found.all, label})

    sample = [at for at in (*found.all, label) if at is not None] if has_dates(sheet, found.date) else []
    if series := find_series_columns(sheet, free, sample, parsing):
        table = read_long(sheet, series, free, found, parsing)
    elif label is None and (pairs := find_pairs(sheet)):
        table = read_pairs(sheet, pairs, parsing)
    else:
        table = read_wide(sheet, free, read_times(sheet, found, parsing), parsing)
        if len(table.tags) == 1 and (series := find_alternating(sheet, table, parsing)):
            table = read_long(sheet, series, free, found, parsing)
    drop_infinities(table.tags, table.values, parsing)
    return table
