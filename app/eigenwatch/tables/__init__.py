"""Bytes in, Table out.

`formats` reads a body into columns, and `layouts` finds the times, tags and labels among them, so that a file
means the same whichever way it was saved. `times` and `cells` read what is written in those columns.
"""

from eigenwatch.tables.dialect import Dialect, Encoding, ReadOptions
from eigenwatch.tables.formats import MEDIA_TYPES, format_of, is_compressed, read_table
from eigenwatch.tables.parsing import Parsed
from eigenwatch.tables.times.utc import format_times

__all__ = [
    "MEDIA_TYPES",
    "Dialect",
    "Encoding",
    "Parsed",
    "ReadOptions",
    "format_of",
    "format_times",
    "is_compressed",
    "read_table",
]
