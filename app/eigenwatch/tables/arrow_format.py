"""Arrow IPC, as a stream or as a file (Feather)."""

import struct
from functools import lru_cache
from itertools import chain, islice

import pyarrow as pa

from eigenwatch.errors import InvalidError
from eigenwatch.tables.arrays import NUMBER_TYPES
from eigenwatch.tables.arrow_headers import compressed_buffers
from eigenwatch.tables.layouts import read_sheet
from eigenwatch.tables.limits import check_unpacked
from eigenwatch.tables.names import shorten
from eigenwatch.tables.reading import Reading
from eigenwatch.tables.sheet import typed_sheet
from eigenwatch.tables.table import Table
from eigenwatch.tables.usual_layout import find_usual_layout, read_usual

_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)
_MESSAGE_START = b"\xff\xff\xff\xff"
_SCHEMA_BYTES = 500  # for each of the monitor's tags; a longer schema is not remembered


def read(body: bytes, reading: Reading) -> Table:
    buffer, is_file = pa.py_buffer(body), body.startswith(b"ARROW1")
    try:
        stream = pa.BufferReader(buffer.slice(body.index(_MESSAGE_START)) if is_file else buffer)
        messages = pa.ipc.MessageReader.open_stream(stream)
        first = list(islice(messages, 3))
        check_unpacked(sum(map(_unpacked_size, chain(first, messages))))
        if len(first) == 2 and not is_file and (table := _read_usual(first[0], first[1], reading)):
            return table
        open_reader = pa.ipc.open_file if is_file else pa.ipc.open_stream
        columns = open_reader(pa.BufferReader(buffer), options=_ONE_THREAD).read_all()
        columns.validate(full=True)  # Arrow otherwise trusts the offsets that it is sent
        sheet = typed_sheet(columns)
    except MemoryError:  # Arrow's is an ArrowException too, but no fault of the file
        raise
    except (pa.ArrowException, OSError, ValueError, struct.error) as error:
        raise InvalidError(
            f"The body cannot be read as Arrow: {shorten(error, 160)}. Send a whole Arrow IPC stream."
        ) from None
    return read_sheet(sheet, reading)


def _read_usual(head: pa.ipc.Message, rows: pa.ipc.Message, reading: Reading) -> Table | None:
    if head.metadata.size > _SCHEMA_BYTES * (len(reading.known_tags) + 5):
        return None
    if not (found := _usual_schema(head.serialize().to_pybytes())):
        return None
    schema, names, time = found
    if not (layout := find_usual_layout(names, reading)) or layout.time != time:
        return None
    columns = pa.ipc.read_record_batch(rows, schema)
    columns.validate(full=True)
    return read_usual(columns, layout, reading)


@lru_cache(maxsize=1024)  # a feed sends the same schema with every batch
def _usual_schema(message: bytes) -> tuple[pa.Schema, tuple[str, ...], int] | None:
    """The schema, its names and the position of its times, if all the other columns are numbers."""
    schema = pa.ipc.read_schema(pa.py_buffer(message))
    others = [at for at, kind in enumerate(schema.types) if kind.id not in NUMBER_TYPES]
    if len(others) != 1 or not schema.equals(pa.schema(list(schema))):  # the latter: another byte order
        return None
    kind = schema.types[others[0]]
    is_time = pa.types.is_timestamp(kind) or pa.types.is_string(kind)
    return (schema, tuple(schema.names), others[0]) if is_time else None


def _unpacked_size(message: pa.ipc.Message) -> int:
    """What a compressed message will take. Each buffer begins with its full length."""
    if (kind := message.type) not in ("record batch", "dictionary"):
        return 0
    extents = compressed_buffers(message.metadata.to_pybytes(), kind == "dictionary")
    return sum(max(struct.unpack_from("<q", message.body, at)[0], 0) for at, length in extents if length)
