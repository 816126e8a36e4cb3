"""CSV as people save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import pyarrow as pa
from pyarrow import csv as arrow_csv

from eigenwatch.errors import InvalidError
from eigenwatch.tables.decimals import mark_shown_by, remembered_mark, settle_mark
from eigenwatch.tables.dialect import DecimalMark
from eigenwatch.tables.header import Header, find_header
from eigenwatch.tables.headings import Role, roles_of
from eigenwatch.tables.layouts import read_sheet
from eigenwatch.tables.limits import MAX_CELLS, MAX_ROWS, check_shape
from eigenwatch.tables.names import fold, quote, shorten
from eigenwatch.tables.reading import Reading
from eigenwatch.tables.sheet import saved_sheet
from eigenwatch.tables.table import Table
from eigenwatch.tables.text import decode

_DELIMITERS = "\t;|,"  # the comma is last, since it also turns up in numbers and names
_SAMPLE_LINES = 24
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = re.compile(r'"[^"]*"')
_PLAIN_NUMBER = re.compile(r"(?:[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?)?")
_BLOCK_BYTES = 2**22  # a row must fit in one


def read(body: bytes, reading: Reading) -> Table:
    header, columns = _parse(body, reading)  # in a call of its own, which frees the text
    return read_sheet(saved_sheet(header, columns, reading), reading)


def _parse(body: bytes, reading: Reading) -> tuple[Header, pa.Table]:
    text = decode(body)
    if "\0" in text:
        raise InvalidError("The body holds NUL characters, so it is not CSV. Save the file as UTF-8 text.")
    reading.delimiter = _find_delimiter(text)
    try:
        header = find_header(row for row, _ in _rows(text, reading.delimiter))
        first, start = _first_data_row(text, header, reading.delimiter)
    except csv.Error as error:
        raise InvalidError(f"The CSV cannot be read: {error}. Check its quotes and separators.") from None
    if len(text) > min(MAX_CELLS, MAX_ROWS):
        check_shape(max(text.count("\n"), text.count("\r")) - header.height, len(first))
    data = pa.py_buffer(text.encode()).slice(len(text[:start].encode()))
    del text

    # Mostly the first row shows which columns are numbers, and Arrow can read them at once.
    if mark := _mark_of(first, header, reading):
        with suppress(pa.ArrowInvalid):
            return header, _read_columns(data, _numeric_columns(first, header, reading), mark, reading)
    try:
        return header, _read_columns(data, (False,) * len(first), "point", reading)
    except pa.ArrowInvalid as error:
        raise InvalidError(f"The CSV cannot be read: {shorten(error, 160)}. Check its quotes.") from None


def _find_delimiter(text: str) -> str:
    """The one that cuts most lines into the same number of cells."""
    lines = [_QUOTED.sub("", line[0]) for line in islice(_LINE.finditer(text), _SAMPLE_LINES)]
    if lines and (declared := re.fullmatch(r"sep=([\t;|,])\s*", lines[0])):
        return declared[1]
    sample = "".join(lines)

    def agreement(delimiter: str) -> int:
        return max(Counter(count for line in lines if (count := line.count(delimiter))).values())

    present = [delimiter for delimiter in _DELIMITERS if delimiter in sample] or [","]
    return max(present, key=agreement) if len(present) > 1 else present[0]


def _rows(text: str, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each row, with where it starts in the text."""
    start = end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(text):
            end = line.end()
            yield line[0]

    for row in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        yield row, start
        start = end


def _first_data_row(text: str, header: Header, delimiter: str) -> tuple[list[str], int]:
    named = max(at for at, name in enumerate(header.names, 1) if name or at == 1)
    for row, start in islice(_rows(text, delimiter), header.height, None):
        if len(row) >= named:
            return [cell.strip() for cell in row], start
        if any(cell.strip() for cell in row):
            raise _ragged(delimiter.join(row), len(row), named)
    raise InvalidError("The table has no rows. Send at least one below the header.")


def _mark_of(first: list[str], header: Header, reading: Reading) -> DecimalMark | None:
    """The decimal mark, if the first row or the delimiter leaves no doubt."""
    roles = roles_of(header.names)
    if mark := mark_shown_by(cell for at, cell in enumerate(first) if roles.get(at) is not Role.TIME):
        settle_mark(mark, reading)
        return mark
    return "point" if reading.delimiter == "," and remembered_mark(reading) != "comma" else None


def _numeric_columns(first: list[str], header: Header, reading: Reading) -> tuple[bool, ...]:
    numeric = [bool(_PLAIN_NUMBER.fullmatch(cell)) for cell in first]
    if reading.label is not None:  # the class "007" is not the number 7
        label = fold(reading.label)
        numeric = [
            each and fold(name) != label for each, name in zip(numeric, header.names, strict=False)
        ] + numeric[len(header.names) :]
    return tuple(numeric)


def _read_columns(
    data: pa.Buffer, numeric: tuple[bool, ...], mark: DecimalMark, reading: Reading
) -> pa.Table:
    ragged = []

    def on_odd_row(row: arrow_csv.InvalidRow) -> str:
        if row.actual_columns == 1 and not re.match(r'[\s"]*[-+.]?\d', row.text):
            if note := row.text.strip():
                reading.warnings[10:] = []
                reading.warn(f"The line {quote(note)} is no row of the table, and was left out.")
            return "skip"
        if not row.text.replace(reading.delimiter, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    read_options, convert_options = _options(numeric, mark)
    parse_options = arrow_csv.ParseOptions(
        delimiter=reading.delimiter, newlines_in_values=True, invalid_row_handler=on_odd_row
    )
    try:
        return arrow_csv.read_csv(pa.BufferReader(data), read_options, parse_options, convert_options)
    except pa.ArrowInvalid:
        if ragged:
            raise _ragged(ragged[0].text, ragged[0].actual_columns, len(numeric), ragged[0].number) from None
        raise


@lru_cache(maxsize=64)
def _options(
    numeric: tuple[bool, ...], mark: DecimalMark
) -> tuple[arrow_csv.ReadOptions, arrow_csv.ConvertOptions]:
    types = {str(at): pa.float64() if each else pa.string() for at, each in enumerate(numeric)}
    # One thread: a pool slows a small batch, and would let a large one take the cores that others score on.
    return arrow_csv.ReadOptions(
        column_names=list(types), use_threads=False, block_size=_BLOCK_BYTES
    ), arrow_csv.ConvertOptions(
        column_types=types,
        null_values=[""],
        strings_can_be_null=True,
        decimal_point="." if mark == "point" else ",",
        check_utf8=False,
    )


def _ragged(line: str, found: int, expected: int, row: int = 1) -> InvalidError:
    return InvalidError(
        f"Data row {row:,} has {found:,} cells where the table has {expected:,} columns: {quote(line)}. "
        "Give every row a cell for each column, and put quotes around text that holds the separator."
    )
