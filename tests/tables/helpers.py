"""Builds bodies in each format, and reads them."""

import json
from datetime import UTC, datetime, timedelta
from io import BytesIO

import openpyxl
import pyarrow as pa
from pyarrow import parquet

from eigenwatch.tables import Dialect, format_times, read_table

NAN = float("nan")


def read(body, dialect=None, **options):
    """Takes text, bytes or a JSON document; and the dialect's options among those of `read_table`."""
    body = json.dumps(body) if isinstance(body, dict) else body
    stated = {name: options.pop(name) for name in list(options) if name in Dialect.model_fields}
    body = body.encode() if isinstance(body, str) else body
    return read_table(body, None, dialect or Dialect(**stated), **options)


def times_of(parsed):
    return format_times(parsed.table.times)


def microseconds(text):
    return (datetime.fromisoformat(text) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def stamped(*stamps):
    return "time;A\n" + "".join(f"{stamp};1.5\n" for stamp in stamps)


def as_arrow(columns, writer=pa.ipc.new_stream, compression=None):
    table, sink = pa.table(columns), BytesIO()
    with writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as stream:
        stream.write_table(table)
    return sink.getvalue()


def as_feather(columns):
    return as_arrow(columns, pa.ipc.new_file, "lz4")


def as_parquet(columns):
    parquet.write_table(pa.table(columns), sink := BytesIO())
    return sink.getvalue()


def as_xlsx(*sheets):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    del workbook["Sheet"]
    workbook.save(sink := BytesIO())
    return sink.getvalue()
