"""JSON, as records or as a matrix."""

import struct
from collections.abc import Sequence
from functools import partial
from itertools import starmap
from math import nan
from types import GenericAlias
from typing import cast

import msgspec
import numpy as np
from msgspec.structs import astuple

from eigenwatch.domain.caching import cached
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Flags, Floats, Table, Times
from eigenwatch.tables.formats.text import decode
from eigenwatch.tables.limits import MAX_CELLS, Allowance, check_cells, check_shape
from eigenwatch.tables.names import find_column, quote, shorten, tag_names, tidy_all
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.roles import quality_owners
from eigenwatch.tables.times.stamps import times_from_numbers, times_from_texts

Cell = float | bool | str | None
Stamp = str | float | None
CellRows = Sequence[Sequence[Cell]]


# These types also bound the nesting. A misspelt key is refused, or "time" would make rows without times.
class _Sample(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    values: dict[str, Cell]
    timestamp: Stamp = None


class _Body(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    samples: list[_Sample] | None = None
    tags: tuple[str, ...] | None = None
    timestamps: list[Stamp] | None = None
    rows: list[tuple[Cell, ...]] | None = None


_DECODER = msgspec.json.Decoder(_Body)
_LONG = 20_000  # characters, from which a decoder for the monitor's own tags pays
_FORMS = (
    'Send {"samples": [{"timestamp": …, "values": {"tag": 1.5}}]} or {"tags": […], "timestamps": […], '
    '"rows": [[…]]}, with null for a missing value; JSON has no NaN or Infinity.'
)


def read(body: bytes, parsing: Parsing) -> Table:
    if len(body) > MAX_CELLS:
        check_cells(body.count(b","))
    text = decode(body)
    try:
        sent = (len(text) > _LONG and _decode_for(parsing.known_tags, text)) or _DECODER.decode(text)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidError(f"The JSON cannot be read: {shorten(error, 200)}. {_FORMS}") from None

    match sent:
        case _Body(samples=[_, *_] as samples, tags=None, timestamps=None, rows=None):
            names, rows, delivered = _align(samples, parsing.allowance)
            stamps = [sample.timestamp for sample in samples]
        case _Body(samples=None, tags=tuple(names), rows=[_, *_] as matrix):
            _check_matrix(names, matrix, sent.timestamps)
            rows, stamps, delivered = matrix, sent.timestamps or [], None
        case _Body(samples=[]) | _Body(rows=[]):
            raise InvalidError("The table has no rows. Send at least one.")
        case _:
            raise InvalidError(f"The JSON is neither records nor a matrix. {_FORMS}")
    if not names:
        raise InvalidError("The table has no numeric column. Send a value for at least one tag.")

    times = _read_times(stamps, parsing)
    if parsing.label is None and not _may_have_qualities(names, parsing):
        values = _plain_values(rows, len(names)) if delivered is None else _sparse_values(rows, delivered)
        if values is not None:
            return Table(tag_names(names, parsing.known_tags), values, times, delivered)
    return _read_with_text(names, rows, times, delivered, parsing)


def _may_have_qualities(names: tuple[str, ...], parsing: Parsing) -> bool:
    names = tidy_all(names)
    return not all(parsing.knows(names[at]) for at in quality_owners(names))


def _decode_for(tags: tuple[str, ...], text: str) -> _Body | None:
    """None unless each row has a cell for just these tags. Records become a matrix, sparing a dict each."""
    try:
        sent = _decoder_for(tags).decode(text)
    except (msgspec.DecodeError, ValueError):  # the latter: a name that msgspec does not take as a key
        return None
    match sent:
        case _Body(samples=[*samples], tags=None, timestamps=None, rows=None):
            rows = [astuple(cast(msgspec.Struct, sample.values)) for sample in samples]
            return _Body(tags=tags, timestamps=[sample.timestamp for sample in samples], rows=rows)
    return sent


@cached
def _decoder_for(tags: tuple[str, ...]) -> msgspec.json.Decoder[_Body]:
    define = partial(msgspec.defstruct, forbid_unknown_fields=True, gc=False)
    values = define("Values", [(f"tag{at}", Cell, msgspec.field(name=tag)) for at, tag in enumerate(tags)])
    sample, row = define("Sample", [("values", values)], bases=(_Sample,)), (Cell,) * len(tags)
    items = {"samples": sample, "rows": GenericAlias(tuple, row)}
    fields = [(name, GenericAlias(list, item) | None, None) for name, item in items.items()]
    return msgspec.json.Decoder(cast(type[_Body], define("Body", fields, bases=(_Body,))))


def _align(samples: list[_Sample], allowance: Allowance) -> tuple[tuple[str, ...], CellRows, Flags | None]:
    """Records as rows: their tags, their cells, and which of those they mention."""
    names = tuple(samples[0].values)
    if all(tuple(sample.values) == names for sample in samples[1:]):
        check_shape(len(samples), len(names))
        return names, [tuple(sample.values.values()) for sample in samples], None
    position = {name: at for at, name in enumerate({name: None for each in samples for name in each.values})}
    allowance.check_shape(len(samples), len(position))
    rows, delivered = [], np.zeros((len(samples), len(position)), dtype=np.bool_)
    for mentioned, sample in zip(delivered, samples, strict=True):
        row: list[Cell] = [None] * len(position)
        rows.append(row)
        for name, cell in sample.values.items():
            row[position[name]], mentioned[position[name]] = cell, True
    return tuple(position), rows, None if delivered.all() else delivered


def _check_matrix(names: tuple[str, ...], rows: CellRows, stamps: list[Stamp] | None) -> None:
    check_shape(len(rows), len(names))
    if stamps is not None and len(stamps) != len(rows):
        raise InvalidError(f"There are {len(stamps):,} timestamps for {len(rows):,} rows. Send one per row.")
    if set(map(len, rows)) != {len(names)}:
        at = next(at for at, row in enumerate(rows) if len(row) != len(names))
        raise InvalidError(
            f"Row {at + 1:,} has {len(rows[at]):,} values for {len(names):,} tags. Send one per tag, "
            "with null for a missing one."
        )


def _plain_values(rows: CellRows, width: int) -> Floats | None:
    """The matrix, unless there is text in it."""
    pack = struct.Struct(f"{width}d").pack  # several times faster than NumPy's look at every cell
    try:
        packed = bytearray().join(starmap(pack, rows))
    except struct.error:
        try:
            packed = bytearray().join(pack(*[nan if cell is None else cell for cell in row]) for row in rows)
        except struct.error:
            return None
    return np.frombuffer(packed).reshape(len(rows), width)


def _sparse_values(rows: CellRows, delivered: Flags) -> Floats | None:
    """Likewise, at a cost that goes by the cells that were sent."""
    row_of, column_of = np.nonzero(delivered)
    cells = [rows[row][column] for row, column in zip(row_of.tolist(), column_of.tolist(), strict=True)]
    if (sent := _plain_values([cells], len(cells))) is None:
        return None
    values = np.full(delivered.shape, nan)
    values[row_of, column_of] = sent[0]
    return values


def _read_times(stamps: list[Stamp], parsing: Parsing) -> Times | None:
    kinds = set(map(type, stamps))
    if kinds <= {type(None)}:
        return None
    if str in kinds:
        texts = cast(list[str], stamps) if kinds == {str} else [str(stamp or "") for stamp in stamps]
        if not all(text.replace(".", "", 1).isdecimal() for text in texts):
            return times_from_texts(texts, "timestamp", parsing)
    times = times_from_numbers(np.array(stamps, dtype=np.float64), "timestamp", parsing)
    if times is None:
        raise InvalidError(
            f"The timestamp {quote(stamps[0])} is too small for an epoch time. Send times such as "
            "2024-03-01T00:00:00Z, or leave them out."
        )
    return times


def _read_with_text(
    names: tuple[str, ...], rows: CellRows, times: Times | None, delivered: Flags | None, parsing: Parsing
) -> Table:
    """Text means what it would in a file: a number, a status, a state, a quality or a label."""
    # Imported here, so that a feed of plain samples never loads Arrow.
    from eigenwatch.tables.cells.arrays import from_cells
    from eigenwatch.tables.cells.quality import blank_bad_readings, find_qualities
    from eigenwatch.tables.cells.values import drop_infinities, read_columns
    from eigenwatch.tables.layouts.sheet import read_labels

    columns = dict(enumerate(map(from_cells, zip(*rows, strict=True))))
    if parsing.label is not None:
        at = find_column(parsing.label, names, "label")
        parsing.labels = read_labels(names[at], columns.pop(at))
    qualities = find_qualities(tidy_all(names), columns.get, parsing)
    positions = [at for at in columns if at not in qualities]
    tags = tag_names(tuple(names[at] for at in positions), parsing.known_tags)
    kept, values = read_columns(tags, [columns[at] for at in positions], parsing)
    tags, positions = tuple(tags[at] for at in kept), [positions[at] for at in kept]
    blank_bad_readings(qualities.values(), dict(zip(positions, tags, strict=True)), values, parsing)
    drop_infinities(tags, values, parsing)
    if delivered is not None:
        delivered = delivered.take(positions, axis=1)
    return Table(tags, values, times, None if delivered is None or delivered.all() else delivered)
