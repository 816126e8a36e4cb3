"""CSV as a feed writes it: a bare header, then rows of a time and numbers, with the monitor's usual marks."""

import pyarrow as pa
from pyarrow import csv as arrow_csv

from eigenwatch.domain.table import Table
from eigenwatch.tables.cells.arrays import from_texts
from eigenwatch.tables.cells.decimals import remembered_mark
from eigenwatch.tables.formats.csv_cells import (
    BLOCK_BYTES,
    DELIMITERS,
    PLAIN_NUMBER,
    parse_rows,
    plain_numbers,
)
from eigenwatch.tables.formats.text import decode
from eigenwatch.tables.layouts.remembered import find_usual_layout, read_usual, usual_table
from eigenwatch.tables.parsing import Parsing

_LONGEST_HEADER = 2**16  # bytes


def read_usual_csv(body: bytes, parsing: Parsing) -> Table | None:
    """None for any other CSV, sound or not."""
    start = body.find(b"\n", 0, _LONGEST_HEADER) + 1
    if not start or len(body) >= BLOCK_BYTES or b'"' in body or b"\0" in body:
        return None
    delimiter, names = _split_header(body[:start])
    layout = find_usual_layout(names, parsing)
    parsing.delimiter = delimiter
    mark = remembered_mark(parsing) or ("point" if delimiter == "," else None)
    if not layout or layout.time or not mark or (delimiter, mark) == (",", "comma"):
        return None

    if body.find(b"\n", start, -1) < 0:
        stamp, *cells = body[start:].decode("latin-1").rstrip("\r\n").split(delimiter)
        is_plain = stamp.isascii() and stamp.isprintable() and all(map(PLAIN_NUMBER[mark].fullmatch, cells))
        if not is_plain or len(cells) != len(layout.tags):
            return None
        return usual_table(from_texts([stamp.strip()]), plain_numbers(cells)[None], layout, parsing)

    rows, numeric = pa.py_buffer(body).slice(start), (False,) + (True,) * len(layout.tags)
    try:
        (batch,) = parse_rows(rows, numeric, mark, arrow_csv.ParseOptions(delimiter=delimiter)).to_batches()
        batch.validate(full=True)  # that the times are UTF-8
    except ValueError:  # which ArrowInvalid is
        return None
    return read_usual(batch, layout, parsing)


def _split_header(line: bytes) -> tuple[str, tuple[str, ...]]:
    """The delimiter and the names; no names if there is a choice of delimiters."""
    text = decode(line).rstrip("\r\n")
    present = [delimiter for delimiter in DELIMITERS if delimiter in text]
    return (present[0], tuple(text.split(present[0]))) if len(present) == 1 and "\r" not in text else ("", ())
