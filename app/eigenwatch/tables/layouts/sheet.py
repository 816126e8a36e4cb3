"""Named columns whose parts are not yet known: what every format but JSON is first read into."""

import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenwatch.domain.errors import InvalidError
from eigenwatch.tables.cells.arrays import (
    Column,
    factorize,
    is_number,
    is_text,
    other_than_numbers,
    simplify,
    spell,
)
from eigenwatch.tables.layouts.header import Header
from eigenwatch.tables.limits import Allowance
from eigenwatch.tables.names import check_length, quote, shorten, tidy_all
from eigenwatch.tables.parsing import ENOUGH_ROWS, Labels, Parsing
from eigenwatch.tables.roles import Role, roles_of
from eigenwatch.tables.times.dates import looks_like_date

_LONGEST_FOOTER = 10
_SUMMARY = re.compile(
    r"(?i)(grand )?(totals?|sum|summe|gesamt|average|avg|mean|mittelwert|median|min(imum)?|max(imum)?|count"
    r"|std\.? ?(dev)?|end of \w+)[:.]?"
)
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


@dataclass(frozen=True, slots=True)
class Sheet:
    names: tuple[str, ...]  # may repeat, or be empty
    columns: pa.Table
    others: tuple[int, ...]  # the columns that are not plain numbers
    units: tuple[str, ...] = ()

    @property
    def roles(self) -> Mapping[int, Role]:
        return roles_of(self.names)

    def __getitem__(self, at: int) -> Column:
        return self.columns.column(at)

    def positions(self, names: tuple[str, ...]) -> list[int]:
        """Of these columns if the sheet has them all, and otherwise none."""
        return [self.names.index(name) for name in names] if all(name in self.names for name in names) else []

    def find(self, role: Role) -> list[int]:
        return [at for at, each in self.roles.items() if each is role]


@contextmanager
def refusing_damage(format_name: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too, but no fault of the file
        raise
    except (pa.ArrowException, OSError, EOFError, ValueError, struct.error) as error:
        raise InvalidError(
            f"The body cannot be read as {format_name}: {shorten(error, 160).rstrip('.')}. {remedy}"
        ) from None


def typed_sheet(columns: pa.Table, allowance: Allowance) -> Sheet:
    """From a format that knows the names and types of its columns."""
    _check_size(columns, allowance)
    schema = columns.schema
    simple, size = {}, 0
    for at in other_than_numbers(schema):
        simple[at] = simplify(columns.column(at), allowance)
        allowance.check_unpacked(size := size + simple[at].get_total_buffer_size())
    if any(column.type != schema.field(at).type for at, column in simple.items()):
        merged = [simple.get(at, column) for at, column in enumerate(columns.itercolumns())]
        columns = pa.Table.from_arrays(merged, names=schema.names)
    others = tuple(at for at, column in simple.items() if not is_number(column))
    return Sheet(tidy_all(tuple(schema.names)), columns, others)


def saved_sheet(header: Header, columns: pa.Table, parsing: Parsing) -> Sheet:
    """From a file that people may have edited: less its empty rows, repeated headers and totals."""
    names = (header.names + ("",) * columns.num_columns)[: columns.num_columns]
    others = other_than_numbers(columns.schema)
    _check_size(columns, parsing.allowance)
    if others:
        columns = _without_footer(columns, others[0], parsing)
        if names[others[0]] and len(others) == len(names):
            columns = _without_headers(columns, others[0], names[others[0]])
    _check_size(columns, parsing.allowance)
    return Sheet(names, _without_empty_rows(columns), others, header.units)


def _check_size(columns: pa.Table, allowance: Allowance) -> None:
    if not columns.num_rows or not columns.num_columns:
        raise InvalidError("The table has no rows. Send at least one below the header.")
    allowance.check_shape(*columns.shape)


def _without_empty_rows(columns: pa.Table) -> pa.Table:
    if not all(column.null_count for column in columns.itercolumns()):
        return columns
    filled = reduce(pc.or_, (column.is_valid() for column in columns.itercolumns()))
    # Where nothing else is left, the rows are samples in which every value is missing.
    return columns.filter(filled) if pc.any(filled).as_py() else columns


def _without_footer(columns: pa.Table, at: int, parsing: Parsing) -> pa.Table:
    """Words such as "Total" end a column of dates or numbers. In a column of words they are just words."""
    tail = [spell(cell).strip() for cell in columns.column(at)[-_LONGEST_FOOTER:].to_pylist()]
    # Any word will do below many times or row numbers. Below a few, or below readings, it is a faulty cell.
    first, second = (cell[:18] if cell.isdecimal() else "-9" for cell in (tail[0], tail[:2][-1]))
    counts = at == 0 and (int(second) - int(first) == 1 or len(first) >= len("20240113"))
    any_word = columns.num_rows > ENOUGH_ROWS and (counts or looks_like_date(tail[0]))

    def is_closing(text: str) -> bool:
        return bool(not text or _SUMMARY.fullmatch(text) or (any_word and not re.search(r"\d", text)))

    footer = list(takewhile(is_closing, reversed(tail)))
    while footer and not footer[-1]:
        footer.pop()
    above = next(filter(None, reversed(tail[: len(tail) - len(footer)])), "")
    if not footer or not (above.lstrip("+-")[:1].isdigit() or looks_like_date(above)):
        return columns
    parsing.warn(f"The rows from {quote(footer[-1])} on were left out, as they are no samples.")
    return columns.slice(0, columns.num_rows - len(footer))


def _without_headers(columns: pa.Table, at: int, name: str) -> pa.Table:
    """Exports that were joined end to end bring their headers along."""
    is_header = pc.match_like(columns.column(at), re.sub(r"([%_\\])", r"\\\1", name))
    if not pc.any(is_header).as_py():
        return columns
    return columns.filter(pc.or_kleene(pc.invert(is_header), is_header.is_null()))


def read_labels(name: str, column: Column) -> Labels:
    if not (is_text(column) or is_number(column)):
        raise InvalidError(f"The label column {quote(name)} holds {quote(column.type)}. Use text or numbers.")
    cells, cell_of = factorize(column)
    texts = [check_length(match[1] if (match := _WHOLE_NUMBER.fullmatch(cell)) else cell) for cell in cells]
    return np.array(texts, dtype=np.str_)[cell_of]
