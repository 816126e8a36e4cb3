"""CSV with a header row, a `timestamp` column and a column per tag."""

import numpy as np
import pyarrow as pa
from pyarrow import csv

from eigenwatch.errors import InvalidError
from eigenwatch.tables.limits import check_shape
from eigenwatch.tables.names import find_column, shorten, tag_names
from eigenwatch.tables.reading import Reading
from eigenwatch.tables.table import Table


def read(body: bytes, reading: Reading) -> Table:
    times = None
    try:
        columns = csv.read_csv(pa.BufferReader(body), csv.ReadOptions(use_threads=False))
        check_shape(*columns.shape)
        if reading.label is not None:
            at = find_column(reading.label, columns.column_names, "label")
            reading.labels = np.array(columns[at].cast(pa.string()).to_pylist())
            columns = columns.remove_column(at)
        if pa.types.is_timestamp(columns[0].type):
            times = columns[0].to_numpy().astype("datetime64[us]").view(np.int64)
            columns = columns.remove_column(0)
        values = np.column_stack([column.cast(pa.float64()).to_numpy() for column in columns.columns])
    except (pa.ArrowException, ValueError) as error:
        raise InvalidError(f"The CSV cannot be read: {shorten(error, 200)}.") from None
    if not len(values):
        raise InvalidError("The table has no rows. Send at least one below the header.")
    values[np.isinf(values)] = np.nan
    return Table(tag_names(tuple(columns.column_names), reading.known_tags), values, times)
