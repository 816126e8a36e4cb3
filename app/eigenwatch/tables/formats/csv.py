"""CSV as people save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import islice, tee

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from eigenwatch.domain.caching import cached
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Table
from eigenwatch.tables.cells.arrays import from_texts, to_flags
from eigenwatch.tables.cells.decimals import mark_shown_by, remembered_mark, settle_mark
from eigenwatch.tables.dialect import DecimalMark
from eigenwatch.tables.formats.records import BLANK, number_rows
from eigenwatch.tables.formats.text import decode
from eigenwatch.tables.layouts import read_sheet
from eigenwatch.tables.layouts.feed import MOST_NAME_BYTES, feed_table, find_feed_layout
from eigenwatch.tables.layouts.header import Header, find_header
from eigenwatch.tables.layouts.sheet import Sheet, saved_sheet
from eigenwatch.tables.limits import MAX_CELLS, MAX_ROWS, check_shape
from eigenwatch.tables.names import find_column, quote, quote_all, shorten
from eigenwatch.tables.parsing import ENOUGH_ROWS, Parsing
from eigenwatch.tables.roles import Role, roles_of

_PlacedRow = tuple[list[str], int]  # its cells, and where it starts in the text

_DELIMITERS = "\t;|,"  # the comma is last, since it also turns up in numbers and names
_BLOCK_BYTES = 2**22  # a row must fit in one
_LONGEST_FEED = 2**24  # bytes; a longer body is read without holding the interpreter
_SAMPLE_LINES = 24
_PLAIN_NUMBER = {  # or nothing
    mark: re.compile(rf"(?:[-+]?(?:[0-9]+(?:{sign}[0-9]*)?|{sign}[0-9]+)(?:[eE][-+]?[0-9]+)?)?")
    for mark, sign in (("point", r"\."), ("comma", ","))
}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = re.compile(r'"[^"]*"')
_STARTS_WITH_NUMBER = re.compile(r'"?[-+.]?\d')
_MOST_NOTES = 10_000  # lines among the rows, such as "(300 rows affected)"


def read(body: bytes, parsing: Parsing) -> Table:
    if table := _read_feed(body, parsing):
        return table
    header, columns = _parse(body, parsing)  # in a call of its own, which frees the text
    sheet = saved_sheet(header, columns, parsing)
    if b'"' in body:
        _check_quotes(sheet, parsing.delimiter)
    return read_sheet(sheet, parsing)


def _read_feed(body: bytes, parsing: Parsing) -> Table | None:
    """A bare header over rows of a time and plain numbers. None for any other CSV, sound or not."""
    start = body.find(b"\n", 0, MOST_NAME_BYTES * (len(parsing.known_tags) + 5)) + 1
    if not start or len(body) > _LONGEST_FEED or b'"' in body or b"\0" in body:
        return None
    if not parsing.known_tags or not (header := _feed_header(body[:start], parsing.encoding)):
        return None
    parsing.delimiter, names = header
    layout = find_feed_layout(names, parsing)
    mark = remembered_mark(parsing) or ("point" if parsing.delimiter == "," else None)
    if not layout or layout.time or not mark or (parsing.delimiter, mark) == (",", "comma"):
        return None

    # Without their times, the rows are nearly JSON, whose parser is the quickest for any shape of table.
    delimiter = parsing.delimiter.encode()
    lines = [cells.partition(delimiter) for line in BytesIO(body[start:]) if (cells := line.rstrip(b"\r\n"))]
    if not lines:
        return None
    parsing.allowance.check_shape(len(lines), len(names))
    stamps, delimiters, rows = zip(*lines, strict=True)
    if not (all(stamps) and all(delimiters) and b"".join(stamps).isascii()):
        return None
    if delimiter != b",":
        as_json = bytes.maketrans(delimiter + b".,", b",.?" if mark == "point" else b",?.")
        rows = tuple(row.translate(as_json) for row in rows)
    written = b"[[%s]]" % b"],[".join(rows)
    if (values := number_rows(written)) is None or not values.size:
        for blank in (b",,", b",,", b"[,", b",]", b"[]"):
            written = written.replace(blank, blank[:1] + BLANK + blank[1:])
        values = number_rows(written)
    if values is None or values.shape != (len(stamps), len(layout.tags)) or b"\r" in written:
        return None
    return feed_table(from_texts(list(map(bytes.decode, stamps))), values, layout, parsing)


@cached  # a feed sends the same header with every batch
def _feed_header(line: bytes, encoding: str | None) -> tuple[str, tuple[str, ...]] | None:
    """The delimiter and the names."""
    header = decode(line, encoding).rstrip("\r\n")
    delimiters = [delimiter for delimiter in _DELIMITERS if delimiter in header]
    if len(delimiters) != 1 or "\r" in header:
        return None
    return delimiters[0], tuple(header.split(delimiters[0]))


def _parse(body: bytes, parsing: Parsing) -> tuple[Header, pa.Table]:
    text = decode(body, parsing.encoding)
    if "\0" in text:
        raise InvalidError("The body holds NUL characters, so it is not CSV. Save the file as UTF-8 text.")
    parsing.delimiter = _find_delimiter(text)
    if '"' in text:  # Arrow sees a quote only at the very start of a cell
        text = text.replace(f'{parsing.delimiter} "', f'{parsing.delimiter}"')
    if '="' in text:  # a formula, by which an export keeps Excel from rewriting the cell
        text = re.sub(rf'(?<![^{parsing.delimiter}\r\n])=(?=")', "", text)
    rows, again = tee(_rows(text, parsing.delimiter))
    try:
        header = find_header((row for row, _ in rows), parsing)
        first, start, lacks_last = _first_data_row(again, header, parsing)
    except csv.Error as error:
        raise InvalidError(f"The CSV cannot be read: {error}. Check its quotes and separators.") from None
    if lacks_last:
        cell, delimiter = rf'(?:"[^"]*"|[^{parsing.delimiter}"\r\n])*+', re.escape(parsing.delimiter)
        short = rf"(?m)^(?:{cell}{delimiter}){{{len(first) - 2}}}{cell}(?=\r?$)"
        text = text[:start] + re.sub(short, rf"\g<0>{parsing.delimiter}", text[start:])
    if len(text) > min(MAX_CELLS, MAX_ROWS):
        check_shape(max(text.count("\n"), text.count("\r")) - header.height, len(first))

    # Mostly the first row shows which columns are numbers, and Arrow can read them at once.
    mark = _mark_of(first, header, parsing)
    numeric = _numeric_columns(first, header, mark, parsing) if mark else (False,) * len(first)
    data = pa.py_buffer(text.encode()).slice(len(text[:start].encode()))
    del text, rows, again
    if mark:
        with suppress(pa.ArrowInvalid):
            return header, _read_columns(data, numeric, mark, parsing)
    try:
        return header, _read_columns(data, (False,) * len(first), "point", parsing)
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


def _rows(text: str, delimiter: str) -> Iterator[_PlacedRow]:
    start = end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(text):
            check_shape(0, line[0].count(delimiter))
            end = line.end()
            yield line[0]

    for row in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        yield row, start
        start = end


def _first_data_row(
    rows: Iterator[_PlacedRow], header: Header, parsing: Parsing
) -> tuple[list[str], int, bool]:
    """Its cells and its start; and whether the last column is for remarks, which most rows leave off."""
    named = max(at for at, name in enumerate(header.names, 1) if name or at == 1)
    filled = (
        each
        for each in islice(rows, header.height, None)
        if len(each[0]) >= named or "".join(each[0]).strip()
    )
    if not (first := list(islice(filled, ENOUGH_ROWS))):
        raise InvalidError(
            f"The table has no rows of numbers below its header, {quote_all(header.names, 4)}. Add some."
        )
    (row, start), short = first[0], sum(len(cells) == named - 1 for cells, _ in first)
    is_remark = 2 * short > ENOUGH_ROWS or header.names[named - 1] in parsing.dialect.spare_columns
    lacks_last = is_remark and short > 0 and named > 2
    if len(row) < named - lacks_last:
        raise _ragged(parsing.delimiter.join(row), len(row), named)
    if lacks_last:
        parsing.warn(f"Rows that lack a cell were taken to have none for {quote(header.names[named - 1])}.")
    return [cell.strip() for cell in row] + [""] * (named - len(row)), start, lacks_last


def _mark_of(first: list[str], header: Header, parsing: Parsing) -> DecimalMark | None:
    """The decimal mark, if the first row or the delimiter leaves no doubt."""
    roles = roles_of(header.names)
    if mark := mark_shown_by(cell for at, cell in enumerate(first) if roles.get(at) is not Role.TIME):
        settle_mark(mark, parsing)
        return mark
    return "point" if parsing.delimiter == "," and remembered_mark(parsing) != "comma" else None


def _numeric_columns(
    first: list[str], header: Header, mark: DecimalMark, parsing: Parsing
) -> tuple[bool, ...]:
    # The label stays text, since the class "007" is not the number 7.
    label = None if parsing.label is None else find_column(parsing.label, header.names, "label")
    is_plain = _PLAIN_NUMBER[mark].fullmatch
    return tuple(at != label and bool(is_plain(cell)) for at, cell in enumerate(first))


def _read_columns(
    data: pa.Buffer, numeric: tuple[bool, ...], mark: DecimalMark, parsing: Parsing
) -> pa.Table:
    notes: list[str] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def on_odd_row(row: arrow_csv.InvalidRow) -> str:
        text = row.text.replace(parsing.delimiter, "").strip()
        is_note = row.actual_columns == 1 and not _STARTS_WITH_NUMBER.match(text)
        if (is_note or not text) and len(notes) < _MOST_NOTES:
            notes.append(text)
            return "skip"
        ragged.append(row)
        return "error"

    parse_options = arrow_csv.ParseOptions(
        delimiter=parsing.delimiter, newlines_in_values=True, invalid_row_handler=on_odd_row
    )
    read_options, convert_options = _options(numeric, mark)
    try:
        columns = arrow_csv.read_csv(pa.BufferReader(data), read_options, parse_options, convert_options)
    except pa.ArrowInvalid:
        if ragged:
            raise _ragged(ragged[0].text, ragged[0].actual_columns, len(numeric), ragged[0].number) from None
        raise
    if notes := [note for note in notes if note]:
        parsing.warn(f"Lines that are no rows of the table were left out: {quote_all(notes, 3)}.")
    return columns


@cached
def _options(
    numeric: tuple[bool, ...], mark: DecimalMark
) -> tuple[arrow_csv.ReadOptions, arrow_csv.ConvertOptions]:
    types = {str(at): pa.float64() if each else pa.string() for at, each in enumerate(numeric)}
    # One thread: a pool slows a small batch, and would let a large one take the cores that others score on.
    read_options = arrow_csv.ReadOptions(column_names=list(types), use_threads=False, block_size=_BLOCK_BYTES)
    return read_options, arrow_csv.ConvertOptions(
        column_types=types,
        null_values=["", " "],
        strings_can_be_null=True,
        decimal_point="." if mark == "point" else ",",
        check_utf8=False,
    )


def _check_quotes(sheet: Sheet, delimiter: str) -> None:
    """A quote that is left open takes the rows below into its cell, where they would vanish."""
    whole_row = rf"[\r\n][ +-]*[0-9]([^\r\n]*[{delimiter}]){{{min(len(sheet.names) - 1, 20)}}}"
    for at in sheet.others:
        if (swallowed := to_flags(pc.match_substring_regex(sheet[at], whole_row))).any():
            raise InvalidError(
                f"A quote in column {quote(sheet.names[at])}, data row {swallowed.argmax() + 1:,}, is not "
                "closed. Close or remove it."
            )


def _ragged(line: str, found: int, expected: int, row: int = 1) -> InvalidError:
    return InvalidError(
        f"Data row {row:,} has {found:,} cells where the table has {expected:,} columns: {quote(line)}. "
        "Give every row a cell for each column, and put quotes around text that holds the separator."
    )
