"""Arrow IPC, as a stream or as a file (Feather)."""

import struct
from collections.abc import Iterable
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from eigenwatch.domain.caching import cached
from eigenwatch.domain.table import Table
from eigenwatch.tables.cells.arrays import other_than_numbers, to_matrix
from eigenwatch.tables.formats.arrow_metadata import compressed_buffers, message_offsets
from eigenwatch.tables.layouts import read_sheet
from eigenwatch.tables.layouts.feed import MOST_NAME_BYTES, feed_table, find_feed_layout
from eigenwatch.tables.layouts.sheet import refusing_damage, typed_sheet
from eigenwatch.tables.limits import Allowance
from eigenwatch.tables.parsing import Parsing

_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


def read(body: bytes, parsing: Parsing) -> Table:
    buffer, allowance = pa.py_buffer(body), parsing.allowance
    with refusing_damage("Arrow", "Send a whole Arrow IPC stream."):
        if body.startswith(b"ARROW1"):
            messages = (pa.ipc.read_message(buffer.slice(at)) for at in message_offsets(body))
            allowance.check_unpacked(sum(map(_unpacked_size, messages)))
            file = pa.ipc.open_file(buffer, options=_ONE_THREAD)
            columns = _gather(file.schema, map(file.get_batch, range(file.num_record_batches)), allowance)
        else:
            messages = pa.ipc.MessageReader.open_stream(buffer)
            first = list(islice(messages, 3))
            allowance.check_unpacked(sum(map(_unpacked_size, chain(first, messages))))
            if len(first) == 2 and (table := _read_feed(first[0], first[1], parsing)):
                return table
            stream = pa.ipc.open_stream(buffer, options=_ONE_THREAD)
            columns = _gather(stream.schema, stream, allowance)
        sheet = typed_sheet(columns, allowance)
    return read_sheet(sheet, parsing)


def _gather(schema: pa.Schema, batches: Iterable[pa.RecordBatch], allowance: Allowance) -> pa.Table:
    """Measured batch by batch: nulls take no bytes, and rows, columns and batches may all share theirs."""
    others = other_than_numbers(schema)
    gathered, rows, size = [], 0, 0
    for batch in batches:
        batch.validate()
        allowance.check_shape(rows := rows + batch.num_rows, batch.num_columns)
        allowance.check_unpacked(size := size + sum(_spelt_size(batch.column(at)) for at in others))
        batch.validate(full=True)  # Arrow otherwise trusts the offsets that it is sent
        gathered.append(batch)
    return pa.Table.from_batches(gathered, schema)


def _spelt_size(cells: pa.Array) -> int:
    if pa.types.is_dictionary(cells.type):
        return _spelt_size(cells.dictionary)
    if pa.types.is_string_view(cells.type) and len(cells):  # a view is four words, the first its length
        return int(np.frombuffer(cells.buffers()[1], np.uint32, 4 * len(cells))[::4].sum())
    return int(cells.get_total_buffer_size())


def _read_feed(head: pa.ipc.Message, rows: pa.ipc.Message, parsing: Parsing) -> Table | None:
    if head.metadata.size > MOST_NAME_BYTES * (len(parsing.known_tags) + 5):
        return None
    if not (found := _feed_schema(head.serialize().to_pybytes())):
        return None
    schema, names, time = found
    if not (layout := find_feed_layout(names, parsing)) or layout.time != time:
        return None
    columns = pa.ipc.read_record_batch(rows, schema)
    columns.validate(full=True)
    parsing.allowance.check_shape(*columns.shape)
    return feed_table(columns.column(time), to_matrix(columns.remove_column(time)), layout, parsing)


@cached  # a feed sends the same schema with every batch
def _feed_schema(message: bytes) -> tuple[pa.Schema, tuple[str, ...], int] | None:
    """The schema, its names and the position of its times, if all the other columns are numbers."""
    schema = pa.ipc.read_schema(pa.py_buffer(message))
    others = other_than_numbers(schema)
    if len(others) != 1 or not schema.equals(pa.schema(list(schema))):  # the latter: another byte order
        return None
    kind = schema.types[others[0]]
    is_time = pa.types.is_timestamp(kind) or pa.types.is_string(kind)
    return (schema, tuple(schema.names), others[0]) if is_time else None


def _unpacked_size(message: pa.ipc.Message) -> int:
    """What a message will take. Each compressed buffer begins with its full length."""
    if (kind := message.type) not in ("record batch", "dictionary"):
        return 0
    if not (extents := compressed_buffers(message.metadata.to_pybytes(), kind == "dictionary")):
        return message.body.size if message.body else 0
    return sum(max(struct.unpack_from("<q", message.body, at)[0], 0) for at, length in extents if length)
