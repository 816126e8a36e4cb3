"""Bytes in, Table out.

`formats` picks the module that reads a body. Every format with columns hands them to `layouts`, which finds
the times, tags and labels among them, so that a file means the same whichever way it was saved.
"""

from eigenwatch.tables.dialect import Dialect, ReadOptions
from eigenwatch.tables.formats import MEDIA_TYPES, format_of, read_table
from eigenwatch.tables.reading import Parsed
from eigenwatch.tables.table import Table
from eigenwatch.tables.utc import format_times

__all__ = [
    "MEDIA_TYPES",
    "Dialect",
    "Parsed",
    "ReadOptions",
    "Table",
    "format_of",
    "format_times",
    "read_table",
]
