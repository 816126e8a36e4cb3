"""From a sheet to a Table, whether it has a column per tag or a row per reading."""

from eigenwatch.domain.table import Table
from eigenwatch.tables.long_layout import find_long_layout, has_paired_columns, read_long, read_pairs
from eigenwatch.tables.names import find_column
from eigenwatch.tables.reading import Reading
from eigenwatch.tables.sheet import Sheet, read_labels
from eigenwatch.tables.time_column import find_time_columns
from eigenwatch.tables.values import drop_infinities
from eigenwatch.tables.wide_layout import read_wide


def read_sheet(sheet: Sheet, reading: Reading) -> Table:
    label = None
    if reading.label is not None:
        label = find_column(reading.label, sheet.names, "label")
        reading.labels = read_labels(sheet.names[label], sheet[label])
    time_columns = find_time_columns(sheet, reading)

    if layout := find_long_layout(sheet, label, reading):
        table = read_long(sheet, layout, time_columns, reading)
    elif label is None and has_paired_columns(sheet):
        table = read_pairs(sheet, reading)
    else:
        table = read_wide(sheet, time_columns, label, reading)
    drop_infinities(table.tags, table.values, reading)
    return table
