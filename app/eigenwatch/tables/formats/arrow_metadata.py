"""What an Arrow message's header says of compression, and a file's footer of its messages.

pyarrow tells only once it has unpacked the rows. The numbers of the fields are those in the format's
Message.fbs and File.fbs.
"""

import struct
from typing import Any


def compressed_buffers(metadata: bytes | memoryview, is_dictionary: bool = False) -> list[tuple[int, int]]:
    """The offset and length of each buffer in the message's body; none if it is not compressed."""
    batch = _follow(metadata, struct.unpack_from("<I", metadata)[0], 2)  # Message.header
    if is_dictionary:
        batch = _follow(metadata, batch, 1)  # DictionaryBatch.data
    if not _follow(metadata, batch, 3):  # RecordBatch.compression
        return []
    return _structs(metadata, _follow(metadata, batch, 2), "<qq")  # RecordBatch.buffers


def is_compressed_stream(body: bytes) -> bool:
    """By the message after the schema, if that holds rows. Each begins with a marker and its length."""
    try:
        (schema_length,) = struct.unpack_from("<I", body, 4)
        return bool(compressed_buffers(memoryview(body)[schema_length + 16 :]))
    except struct.error:
        return False


def message_offsets(file: bytes) -> list[int]:
    """Where the dictionaries and batches of an Arrow file begin. It ends: footer, its length, "ARROW1"."""
    footer = memoryview(file)[-10 - struct.unpack_from("<I", file, len(file) - 10)[0] : -10]
    root = struct.unpack_from("<I", footer)[0]
    lists = [_follow(footer, root, field) for field in (2, 3)]  # Footer.dictionaries, .recordBatches
    return [offset for at in lists if at for (offset,) in _structs(footer, at, "<q16x")]


def _structs(flatbuffer: bytes | memoryview, vector: int, layout: str) -> list[tuple[Any, ...]]:
    """A vector is a count, and then the items."""
    size = struct.unpack_from("<I", flatbuffer, vector)[0] * struct.calcsize(layout)
    return list(struct.iter_unpack(layout, flatbuffer[vector + 4 : vector + 4 + size]))


def _follow(flatbuffer: bytes | memoryview, table: int, field: int) -> int:
    """The position of what a field of a FlatBuffers table points to, or 0 if it is not set."""
    vtable = table - struct.unpack_from("<i", flatbuffer, table)[0]
    slot = 4 + 2 * field
    if slot >= struct.unpack_from("<H", flatbuffer, vtable)[0]:
        return 0
    (offset,) = struct.unpack_from("<H", flatbuffer, vtable + slot)
    return int(offset and table + offset + struct.unpack_from("<I", flatbuffer, table + offset)[0])
