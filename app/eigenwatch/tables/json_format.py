"""JSON, as records or as a matrix."""

import msgspec
import numpy as np

from eigenwatch.errors import InvalidError
from eigenwatch.tables.limits import check_shape
from eigenwatch.tables.names import find_column, shorten, tag_names
from eigenwatch.tables.reading import Reading
from eigenwatch.tables.table import Table
from eigenwatch.tables.utc import parse_rfc_3339

Cell = float | bool | str | None


class _Sample(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    values: dict[str, Cell]
    timestamp: str | None = None


class _Body(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    samples: list[_Sample] = []
    tags: tuple[str, ...] = ()
    timestamps: list[str | None] | None = None
    rows: list[list[Cell]] = []


_DECODER = msgspec.json.Decoder(_Body)


def read(body: bytes, reading: Reading) -> Table:
    try:
        sent = _DECODER.decode(body)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidError(f"The JSON cannot be read: {shorten(error, 200)}.") from None
    names, rows, stamps, delivered = sent.tags, sent.rows, sent.timestamps, None
    if sent.samples:
        names = tuple({name: None for sample in sent.samples for name in sample.values})
        check_shape(len(sent.samples), len(names))
        rows = [[sample.values.get(name) for name in names] for sample in sent.samples]
        stamps = [sample.timestamp for sample in sent.samples]
        if any(len(sample.values) < len(names) for sample in sent.samples):
            delivered = np.array([[name in sample.values for name in names] for sample in sent.samples])
    if not rows or not names or any(len(row) != len(names) for row in rows):
        raise InvalidError("The JSON needs at least one row, with one value per tag.")
    if reading.label is not None:
        at = find_column(reading.label, names, "label")
        reading.labels = np.array([str(row.pop(at)).removesuffix(".0") for row in rows])
        names, delivered = names[:at] + names[at + 1 :], None
    if any(isinstance(cell, str) for row in rows for cell in row):
        raise InvalidError("The JSON has text where a number belongs. Write a missing value as null.")
    times = None
    if stamps and any(stamps):
        times = parse_rfc_3339(stamps)
        if times is None or len(times) != len(rows):
            raise InvalidError("Every row needs a timestamp such as 2024-03-01T00:00:00Z.")
    return Table(tag_names(names, reading.known_tags), np.array(rows, dtype=np.float64), times, delivered)
