"""Cells that come as Python objects, in rows or in records, with their times beside them.

Arrow is imported only where there is text, so that a feed of plain samples never loads it.
"""

import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, starmap
from math import nan
from typing import Any, cast

import numpy as np
import simdjson

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Flags, Floats, Table, Times
from eigenwatch.tables.limits import Allowance, check_shape
from eigenwatch.tables.names import find_column, fold_all, quote, tag_names, tidy_all
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.roles import quality_owners
from eigenwatch.tables.times.stamps import times_from_numbers, times_from_texts

Cell = float | bool | str | None
Stamp = str | float | None
Record = dict[str, Cell]
Rows = Sequence[Sequence[Cell]] | Floats

BLANK = b"7e-301"  # stands in for a missing number, of which simdjson makes none; no sensor reads it


def number_rows(written: bytes) -> Floats | None:
    """`[[1.5, 2], [3, 4]]` without a Python object for each number. None for any other text."""
    with suppress(TypeError, ValueError, RuntimeError):
        rows: Any = simdjson.Parser().parse(written)
        (width,) = set(map(len, rows))
        # The buffer would flatten deeper lists.
        if np.count_nonzero(np.frombuffer(written, np.uint8) == ord("[")) == len(rows) + 1:
            values = np.frombuffer(rows.as_buffer(of_type="d")).reshape(len(rows), width)
            values[values == float(BLANK)] = nan
            return values
    return None


def align(records: Sequence[Record], allowance: Allowance) -> tuple[tuple[str, ...], Rows, Flags | None]:
    """Records as rows: their names, their cells, and which of those they mention."""
    names = tuple(records[0]) if records else ()
    if all(tuple(record) == names for record in records[1:]):
        check_shape(len(records), len(names))
        return names, [tuple(record.values()) for record in records], None
    position = {name: at for at, name in enumerate(dict.fromkeys(chain.from_iterable(records)))}
    allowance.check_shape(len(records), len(position))
    rows, delivered = [], np.zeros((len(records), len(position)), dtype=np.bool_)
    for mentioned, record in zip(delivered, records, strict=True):
        row: list[Cell] = [None] * len(position)
        rows.append(row)
        for name, cell in record.items():
            row[position[name]], mentioned[position[name]] = cell, True
    return tuple(position), rows, None if delivered.all() else delivered


def check_rows(names: tuple[str, ...], rows: Rows, stamps: Sequence[Stamp] | None) -> None:
    if not len(rows):
        raise InvalidError("The table has no rows. Send at least one.")
    check_shape(len(rows), len(names))
    if stamps is not None and len(stamps) != len(rows):
        raise InvalidError(f"There are {len(stamps):,} timestamps for {len(rows):,} rows. Send one per row.")
    if set(map(len, rows[:1] if isinstance(rows, np.ndarray) else rows)) != {len(names)}:
        at = next(at for at, row in enumerate(rows) if len(row) != len(names))
        raise InvalidError(
            f"Row {at + 1:,} has {len(rows[at]):,} values for {len(names):,} tags. Send one for each tag, "
            "with null for a missing value."
        )


def read_stamps(stamps: Sequence[Stamp], parsing: Parsing, column: str = "timestamp") -> Times | None:
    kinds = set(map(type, stamps))
    if kinds <= {type(None)}:
        return None
    if str in kinds:
        texts = cast(list[str], stamps) if kinds == {str} else [str(stamp or "") for stamp in stamps]
        if not all(text.replace(".", "", 1).isdecimal() for text in texts):
            return times_from_texts(texts, column, parsing)
    times = times_from_numbers(np.array(stamps, dtype=np.float64), column, parsing)
    if times is None:
        raise InvalidError(
            f"The timestamp {quote(stamps[0])} is too small for an epoch time. Send times such as "
            "2024-03-01T00:00:00Z, or leave them out."
        )
    return times


def read_rows(
    names: tuple[str, ...], rows: Rows, delivered: Flags | None, times: Times | None, parsing: Parsing
) -> Table:
    if not names:
        raise InvalidError("The table has no numeric column. Send a value for at least one tag.")
    if parsing.label is None and not _may_have_qualities(names, parsing):
        values = _plain_values(rows, len(names)) if delivered is None else _sparse_values(rows, delivered)
        if values is not None:
            return Table(tag_names(names, parsing.known_tags), values, times, delivered)
    cells = np.where(np.isnan(rows), np.array(None), rows).tolist() if isinstance(rows, np.ndarray) else rows
    return _read_with_text(names, list(zip(*cells, strict=True)), delivered, times, parsing)


def _may_have_qualities(names: tuple[str, ...], parsing: Parsing) -> bool:
    names = tidy_all(names)
    found = {names[at].casefold() for at in quality_owners(names)}
    return bool(found) and not found <= fold_all(parsing.known_tags)


def _plain_values(rows: Rows, width: int) -> Floats | None:
    """The matrix, unless there is text in it."""
    if isinstance(rows, np.ndarray):
        return rows
    pack = struct.Struct(f"{width}d").pack  # several times faster than NumPy's look at every cell
    try:
        packed = bytearray().join(starmap(pack, rows))
    except struct.error:
        try:
            packed = bytearray().join(pack(*[nan if cell is None else cell for cell in row]) for row in rows)
        except struct.error:
            return None
    return np.frombuffer(packed).reshape(len(rows), width)


def _sparse_values(rows: Rows, delivered: Flags) -> Floats | None:
    """Likewise, at a cost that goes by the cells that were sent."""
    row_of, column_of = np.nonzero(delivered)
    cells = [rows[row][column] for row, column in zip(row_of.tolist(), column_of.tolist(), strict=True)]
    if (sent := _plain_values([cells], len(cells))) is None:
        return None
    values = np.full(delivered.shape, nan)
    values[row_of, column_of] = sent[0]
    return values


def _read_with_text(
    names: tuple[str, ...],
    columns: list[Sequence[Cell]],
    delivered: Flags | None,
    times: Times | None,
    parsing: Parsing,
) -> Table:
    """Text means what it would in a file: a number, a status, a state, a quality or a label."""
    from eigenwatch.tables.cells.arrays import from_cells
    from eigenwatch.tables.cells.decimals import find_mark
    from eigenwatch.tables.cells.quality import blank_bad_readings, find_qualities
    from eigenwatch.tables.cells.values import drop_infinities, no_tags, read_values
    from eigenwatch.tables.layouts.sheet import read_labels

    label = None
    if parsing.label is not None:
        label = find_column(parsing.label, names, "label")
        parsing.labels = read_labels(names[label], from_cells(columns[label]))
    qualities = find_qualities(
        tidy_all(names), lambda at: None if at == label else from_cells(columns[at]), parsing
    )
    positions = [at for at in range(len(names)) if at != label and at not in qualities]
    spelt = tag_names(tuple(names[at] for at in positions), parsing.known_tags)
    tags = dict(zip(positions, spelt, strict=True))
    read = {at: _plain_values([columns[at]], len(columns[at])) for at in tags}
    texts = {at: (tags[at], from_cells(columns[at])) for at in tags if read[at] is None}
    mark = find_mark(list(texts.values()), parsing) if texts else "point"
    for at, (tag, column) in texts.items():
        if (numbers := read_values(tag, column, mark, parsing)) is None:
            del tags[at]
        else:
            read[at] = numbers[np.newaxis]
    if not tags:
        raise no_tags(parsing)
    values = np.concatenate([cast(Floats, read[at]) for at in tags]).T.copy()
    blank_bad_readings(qualities.values(), tags, values, parsing)
    drop_infinities(kept := tuple(tags.values()), values, parsing)
    if delivered is not None:
        delivered = delivered.take(list(tags), axis=1)
    return Table(kept, values, times, None if delivered is None or delivered.all() else delivered)
