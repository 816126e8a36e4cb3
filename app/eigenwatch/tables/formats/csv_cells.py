"""CSV rows to columns, once it is known which columns are numbers."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from eigenwatch.domain.caching import cached
from eigenwatch.domain.table import Floats
from eigenwatch.tables.dialect import DecimalMark

DELIMITERS = "\t;|,"  # the comma is last, since it also turns up in numbers and names
BLOCK_BYTES = 2**22  # a row must fit in one
PLAIN_NUMBER = {  # or nothing
    mark: re.compile(rf"(?:[-+]?(?:[0-9]+(?:{sign}[0-9]*)?|{sign}[0-9]+)(?:[eE][-+]?[0-9]+)?)?")
    for mark, sign in (("point", r"\."), ("comma", ","))
}


def plain_numbers(cells: Sequence[str]) -> Floats:
    """For a single row: Arrow hands even that to another thread, and on a busy machine waits milliseconds."""
    return np.array([float(cell.replace(",", ".") or "nan") for cell in cells])


def parse_rows(
    data: pa.Buffer, numeric: tuple[bool, ...], mark: DecimalMark, parse_options: arrow_csv.ParseOptions
) -> pa.Table:
    read_options, convert_options = _options(numeric, mark)
    return arrow_csv.read_csv(pa.BufferReader(data), read_options, parse_options, convert_options)


@cached
def _options(
    numeric: tuple[bool, ...], mark: DecimalMark
) -> tuple[arrow_csv.ReadOptions, arrow_csv.ConvertOptions]:
    types = {str(at): pa.float64() if each else pa.string() for at, each in enumerate(numeric)}
    # One thread: a pool slows a small batch, and would let a large one take the cores that others score on.
    read_options = arrow_csv.ReadOptions(column_names=list(types), use_threads=False, block_size=BLOCK_BYTES)
    return read_options, arrow_csv.ConvertOptions(
        column_types=types,
        null_values=["", " "],
        strings_can_be_null=True,
        decimal_point="." if mark == "point" else ",",
        check_utf8=False,
    )
