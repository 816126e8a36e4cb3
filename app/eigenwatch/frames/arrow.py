"""Data frames to Arrow, and Arrow to and from bytes."""

from collections.abc import Iterator
from typing import Any

import orjson
import pyarrow as pa

from eigenwatch.domain.errors import InvalidError
from eigenwatch.frames.options import tag_name
from eigenwatch.tables.roles import Role, role_of


def columns_of(table: Any, time_column: Any) -> pa.Table:
    """With a frame's index first."""
    if not hasattr(table, "iloc") and hasattr(table, "__arrow_c_stream__"):
        return pa.table(table)
    if not hasattr(table, "itertuples"):
        raise InvalidError(
            f"A table is a data frame, an Arrow table or a file's path, not a {type(table).__name__}. "
            "One row of a frame is frame.iloc[[row]], and an array needs DataFrame(array, columns=tags)."
        )
    named = [*_index(table.index, time_column), *((tag_name(label), cells) for label, cells in table.items())]
    return pa.table([_array(cells) for _, cells in named], names=[name for name, _ in named])


def time_field(columns: pa.Table, time_column: Any) -> pa.Field | None:
    """The column of timestamps that the service will take, if there is one."""
    dated = [field for field in columns.schema if pa.types.is_timestamp(field.type)]
    dated.sort(key=lambda field: (field.name != tag_name(time_column), role_of(field.name) is not Role.TIME))
    return dated[0] if dated else None


def row_numbers(table: Any) -> Any:
    return table.index if hasattr(table, "iloc") and table.index.dtype.kind in "iuf" else None


def serialised(columns: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, columns.schema) as stream:
        stream.write_table(columns)
    content: bytes = sink.getvalue().to_pybytes()
    return content


def parsed(reply: bytes) -> tuple[pa.Table, dict[str, Any]]:
    """The columns of an Arrow reply, and the JSON that comes with them."""
    columns = pa.ipc.open_stream(reply).read_all()
    return columns, orjson.loads(columns.schema.metadata[b"eigenwatch"])


def _index(index: Any, time_column: Any) -> Iterator[tuple[str, Any]]:
    """Its levels, but for those that only number the rows, which would be taken for tags."""
    for level in map(index.get_level_values, range(index.nlevels)):
        level = level.to_timestamp() if hasattr(level, "to_timestamp") else level
        name = "" if level.name is None else tag_name(level.name)
        if name == tag_name(time_column) or role_of(name) is Role.TIME:
            yield name, level
        elif level.dtype.kind == "M":
            yield "timestamp", level
        elif level.dtype.kind not in "iufb":
            yield name, level


def _array(cells: Any) -> pa.Array:
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):  # such as "Bad Input" among numbers
        return pa.array(cells.astype("string"), pa.string(), from_pandas=True)
