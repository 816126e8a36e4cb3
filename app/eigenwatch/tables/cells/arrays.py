"""Arrow columns to and from NumPy and Python."""

from collections.abc import Sequence
from datetime import date, time
from itertools import accumulate
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenwatch.domain.table import Flags, Floats, Indices
from eigenwatch.tables.limits import Allowance

Column: TypeAlias = pa.ChunkedArray

_NUMBER_TYPES = frozenset(
    pa.type_for_alias(name).id for name in ["f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
)
_CACHED_ROWS = 4096  # a block of them fits the processor's cache


def is_text(column: Column) -> bool:
    return bool(column.type == pa.string())


def is_number(column: Column) -> bool:
    return column.type.id in _NUMBER_TYPES


def other_than_numbers(schema: pa.Schema) -> tuple[int, ...]:
    return tuple(at for at, kind in enumerate(schema.types) if kind.id not in _NUMBER_TYPES)


def simplify(column: Column, allowance: Allowance) -> Column:
    """The same column as numbers or plain text, if its type is a variety of either."""
    kind, types = column.type, pa.types
    if types.is_dictionary(kind) and not types.is_nested(kind.value_type):
        values = [simplify(pa.chunked_array([chunk.dictionary]), allowance) for chunk in column.chunks]
        allowance.check_unpacked(max(map(_longest, values), default=0) * len(column))
        parts = [each.take(chunk.indices) for each, chunk in zip(values, column.chunks, strict=True)]
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks])
    if types.is_boolean(kind) or types.is_float16(kind) or types.is_null(kind):
        return column.cast(pa.float64())
    if types.is_decimal(kind):  # by way of text, which rounds correctly
        return column.cast(pa.string()).cast(pa.float64())
    if kind in (pa.large_string(), pa.string_view()) or types.is_date(kind) or types.is_time(kind):
        return column.cast(pa.string())
    return column


def _longest(values: Column) -> int:
    if values.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return int(pc.max(pc.binary_length(values)).as_py() or 0)
    return int(values.nbytes // max(len(values), 1))


def to_matrix(columns: pa.Table | pa.RecordBatch) -> Floats:
    """Columns of numbers side by side, with NaN for null."""
    if isinstance(columns, pa.RecordBatch) and 0 < columns.num_rows <= _CACHED_ROWS:
        return np.asarray(columns.to_tensor(null_to_nan=True).to_numpy(), dtype=np.float64)
    table = columns if isinstance(columns, pa.Table) else pa.Table.from_batches([columns])
    batches = table.to_batches(max_chunksize=_CACHED_ROWS)
    if len(batches) == 1 and columns.num_rows:
        return to_matrix(batches[0])
    matrix, row = np.empty(columns.shape), 0
    for batch in filter(len, batches):
        matrix[row : row + len(batch)] = to_matrix(batch)
        row += len(batch)
    return matrix


def to_floats(column: Column) -> Floats:
    return to_matrix(pa.Table.from_arrays([column], names=[""]))[:, 0]


def to_flags(column: Column) -> Flags:
    """True where a column of booleans is; null is false."""
    return np.asarray(to_floats(column.cast(pa.uint8())) == 1)


def to_texts(column: Column) -> list[str]:
    return [text or "" for text in column.to_pylist()]


def factorize(column: Column) -> tuple[list[str], Indices]:
    """The distinct cells as text, in order of appearance, and each row's position among them."""
    encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    cells = [spell(cell).strip() for cell in encoded.dictionary.to_pylist()]
    return cells, np.from_dlpack(encoded.indices).astype(np.intp)


def first_cell(column: Column) -> str:
    """The first cell that holds anything, as text."""
    filled = column.drop_null() if column.null_count else column
    return spell(filled[0].as_py()).strip() if len(filled) else ""


def from_numpy(values: Floats | Indices) -> pa.Array:
    """Not by `pa.array`, which imports pandas wherever that is installed."""
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def from_texts(texts: Sequence[str]) -> pa.Array:
    """Likewise without `pa.array`."""
    data = "".join(texts).encode()
    lengths = map(len, texts if data.isascii() else map(str.encode, texts))
    offsets = np.fromiter(accumulate(lengths, initial=0), np.int32, len(texts) + 1)
    return pa.Array.from_buffers(pa.string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def from_cells(cells: Sequence[object]) -> Column:
    """Cells of a workbook or of JSON: numbers if all are, and text otherwise."""
    if set(map(type, cells)) <= {float, int, type(None)}:
        return pa.chunked_array([pa.array(cells, pa.float64())])
    return pa.chunked_array([pa.array([_spell_plainly(cell) or None for cell in cells], pa.string())])


def spell(cell: object) -> str:
    """A cell as text; the number 4 is "4", never "4.0"."""
    match cell:
        case None:
            return ""
        case float():
            return repr(cell).removesuffix(".0")
        case date() | time():
            return cell.isoformat()
        case _:
            return str(cell)


def _spell_plainly(cell: object) -> str:
    """So that a true number among texts cannot be mistaken for one with thousands: 1.234 is "1.2340"."""
    text = spell(cell)
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text
