"""Arrow IPC, as a stream or as a file (Feather)."""

import struct

import pyarrow as pa

from eigenwatch.errors import InvalidError
from eigenwatch.tables.layouts import read_sheet
from eigenwatch.tables.limits import check_unpacked
from eigenwatch.tables.names import shorten
from eigenwatch.tables.reading import Reading
from eigenwatch.tables.sheet import typed_sheet
from eigenwatch.tables.table import Table

_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)
_MESSAGE_START = b"\xff\xff\xff\xff"


def read(body: bytes, reading: Reading) -> Table:
    buffer, is_file = pa.py_buffer(body), body.startswith(b"ARROW1")
    try:
        messages = pa.BufferReader(buffer.slice(body.index(_MESSAGE_START)) if is_file else buffer)
        check_unpacked(sum(map(_unpacked_size, pa.ipc.MessageReader.open_stream(messages))))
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


def _unpacked_size(message: pa.ipc.Message) -> int:
    """What a compressed message will take. pyarrow would allocate that much before it tells.

    The numbers of the fields are those in the format's Message.fbs.
    """
    if message.type not in ("record batch", "dictionary"):
        return 0
    metadata = message.metadata.to_pybytes()
    batch = _follow(metadata, struct.unpack_from("<I", metadata)[0], 2)  # Message.header
    if message.type == "dictionary":
        batch = _follow(metadata, batch, 1)  # DictionaryBatch.data
    if not _follow(metadata, batch, 3):  # RecordBatch.compression
        return 0
    buffers = _follow(metadata, batch, 2)  # RecordBatch.buffers: a count, then offsets and lengths
    (count,) = struct.unpack_from("<I", metadata, buffers)
    extents = struct.iter_unpack("<qq", metadata[buffers + 4 : buffers + 4 + 16 * count])
    body = memoryview(message.body)
    return sum(max(struct.unpack_from("<q", body, offset)[0], 0) for offset, length in extents if length)


def _follow(flatbuffer: bytes, table: int, field: int) -> int:
    """The position of what a field of a FlatBuffers table points to, or 0 if it is not set."""
    vtable = table - struct.unpack_from("<i", flatbuffer, table)[0]
    slot = 4 + 2 * field
    if slot >= struct.unpack_from("<H", flatbuffer, vtable)[0]:
        return 0
    (offset,) = struct.unpack_from("<H", flatbuffer, vtable + slot)
    return int(offset and table + offset + struct.unpack_from("<I", flatbuffer, table + offset)[0])
