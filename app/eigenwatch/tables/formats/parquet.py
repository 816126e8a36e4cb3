"""Parquet."""

import pyarrow as pa
from pyarrow import parquet

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Table
from eigenwatch.tables.layouts import read_sheet
from eigenwatch.tables.layouts.sheet import refusing_damage, typed_sheet
from eigenwatch.tables.limits import Allowance
from eigenwatch.tables.names import quote
from eigenwatch.tables.parsing import Parsing


def read(body: bytes, parsing: Parsing) -> Table:
    with refusing_damage("Parquet", "Send a whole file."):
        metadata = parquet.read_metadata(pa.BufferReader(body))
        _check_size(metadata, parsing.allowance)
        # Text stays a dictionary until its size is known: a few bytes can repeat a long text many times.
        texts = [at for at, column in enumerate(metadata.schema) if column.physical_type == "BYTE_ARRAY"]
        file = parquet.ParquetFile(
            pa.BufferReader(body), metadata=metadata, read_dictionary=texts, pre_buffer=False
        )
        columns = file.read(use_threads=False)
        columns.validate(full=True)
        sheet = typed_sheet(columns, parsing.allowance)
    return read_sheet(sheet, parsing)


def _check_size(metadata: parquet.FileMetaData, allowance: Allowance) -> None:
    allowance.check_shape(metadata.num_rows, metadata.num_columns)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    allowance.check_shape(sum(group.num_rows for group in groups), metadata.num_columns)
    allowance.check_unpacked(sum(group.total_byte_size for group in groups))
    # That size counts a repeated value once, but one of fixed length is unpacked into every row.
    fixed_bytes = sum(max(column.length, 0) for column in metadata.schema)
    allowance.check_unpacked(fixed_bytes * sum(group.num_rows for group in groups))
    for column in metadata.schema:
        if column.max_repetition_level:  # a list may be of any length
            raise InvalidError(
                f"Column {quote(column.path)} holds lists. Send a column of numbers for each tag."
            )
