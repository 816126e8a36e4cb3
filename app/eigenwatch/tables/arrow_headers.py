"""What an Arrow message's header says of compression. pyarrow tells only once it has unpacked the rows.

The numbers of the fields are those in the format's Message.fbs.
"""

import struct


def compressed_buffers(metadata: bytes | memoryview, is_dictionary: bool = False) -> list[tuple[int, int]]:
    """The offset and length of each buffer in the message's body; none if it is not compressed."""
    batch = _follow(metadata, struct.unpack_from("<I", metadata)[0], 2)  # Message.header
    if is_dictionary:
        batch = _follow(metadata, batch, 1)  # DictionaryBatch.data
    if not _follow(metadata, batch, 3):  # RecordBatch.compression
        return []
    buffers = _follow(metadata, batch, 2)  # RecordBatch.buffers: a count, then offsets and lengths
    (count,) = struct.unpack_from("<I", metadata, buffers)
    return list(struct.iter_unpack("<qq", metadata[buffers + 4 : buffers + 4 + 16 * count]))


def is_compressed_stream(body: bytes) -> bool:
    """By the message after the schema, if that holds rows. Each begins with a marker and its length."""
    try:
        (schema_length,) = struct.unpack_from("<I", body, 4)
        return bool(compressed_buffers(memoryview(body)[schema_length + 16 :]))
    except struct.error:
        return False


def _follow(flatbuffer: bytes | memoryview, table: int, field: int) -> int:
    """The position of what a field of a FlatBuffers table points to, or 0 if it is not set."""
    vtable = table - struct.unpack_from("<i", flatbuffer, table)[0]
    slot = 4 + 2 * field
    if slot >= struct.unpack_from("<H", flatbuffer, vtable)[0]:
        return 0
    (offset,) = struct.unpack_from("<H", flatbuffer, vtable + slot)
    return int(offset and table + offset + struct.unpack_from("<I", flatbuffer, table + offset)[0])
