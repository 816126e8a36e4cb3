"""From a sheet to a Table, whether it has a column per tag or a row per reading."""

from eigenwatch.domain.table import Table
from eigenwatch.tables.cells.values import drop_infinities
from eigenwatch.tables.layouts.long import find_long_layout, has_paired_columns, read_long, read_pairs
from eigenwatch.tables.layouts.sheet import Sheet, read_labels
from eigenwatch.tables.layouts.time_column import find_time_columns
from eigenwatch.tables.layouts.wide import read_wide
from eigenwatch.tables.names import find_column
from eigenwatch.tables.parsing import Parsing


def read_sheet(sheet: Sheet, parsing: Parsing) -> Table:
    label = None
    if parsing.label is not None:
        label = find_column(parsing.label, sheet.names, "label")
        parsing.labels = read_labels(sheet.names[label], sheet[label])
    time_columns = find_time_columns(sheet, parsing)

    if layout := find_long_layout(sheet, label, parsing):
        table = read_long(sheet, layout, time_columns, parsing)
    elif label is None and has_paired_columns(sheet):
        table = read_pairs(sheet, parsing)
    else:
        table = read_wide(sheet, time_columns, label, parsing)
    drop_infinities(table.tags, table.values, parsing)
    return table
