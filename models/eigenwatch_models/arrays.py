"""Array types, and the checks on arrays that callers hand in."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import ModelError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Times = NDArray[np.datetime64]
Progress = Callable[[float, str], object]  # is told the share done and the stage

# Work on long inputs goes in pieces of about this many numbers, which bounds the memory it takes.
PIECE_CELLS = 250_000


def slices(count: int, cells_per_row: int) -> list[slice]:
    step = max(1, PIECE_CELLS // cells_per_row)
    return [slice(start, start + step) for start in range(0, count, step)]


def pieces(rows: Indices, cells_per_row: int) -> list[Indices]:
    return [rows[piece] for piece in slices(len(rows), cells_per_row)]


def stretches(flags: Flags) -> list[tuple[int, int]]:
    """The half-open ranges in which `flags` is true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def as_values(values: ArrayLike, tags: Sequence[str]) -> Floats:
    """(n, len(tags)). The columns of a data frame are matched by name, and those of an array by position."""
    if type(values) is not np.ndarray and (names := _column_names(values)):
        return _by_name(values, names, tags)
    try:
        matrix = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError("The values are not a matrix of numbers; use NaN for a missing one.") from error
    if matrix.ndim != 2 or matrix.shape[1] != len(tags):
        raise ModelError(
            f"The values have shape {matrix.shape}; "
            f"give a row per sample and {len(tags)} columns, one per tag."
        )
    return matrix


def tags_of(frame: Any) -> list[str]:
    """The names of a data frame's columns, but for those of times."""
    if not (names := _column_names(frame)):
        raise ModelError("The columns have no names; give `tags`, or a data frame.")
    return [str(name) for name in names if not _holds_times(frame[name])]


def _column_names(frame: Any) -> list[Any]:
    """Of a pandas, Polars or Arrow table. Columns that are only numbered from 0 have none."""
    names = list(getattr(frame, "column_names" if hasattr(frame, "num_rows") else "columns", ()))
    return [] if names == list(range(len(names))) else names


def _holds_times(column: Any) -> bool:
    cells = np.asarray(column)
    return cells.dtype.kind == "M" or (cells.size > 0 and isinstance(cells.flat[0], date))


def _by_name(frame: Any, names: list[Any], tags: Sequence[str]) -> Floats:
    name_of, counts = {str(name): name for name in names}, Counter(map(str, names))
    if absent := [tag for tag in tags if tag not in name_of]:
        raise ModelError(
            f"The table lacks {len(absent)} of the tags, such as {absent[0]!r}; columns match by name. "
            "Rename them, or add a column of NaN for a tag that is missing."
        )
    matrix = np.empty((len(frame), len(tags)))
    for at, tag in enumerate(tags):
        if counts[tag] > 1:
            raise ModelError(f"The tag {tag!r} appears more than once; give each column its own name.")
        try:
            matrix[:, at] = np.asarray(frame[name_of[tag]], dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ModelError(
                f"The column {tag!r} holds more than numbers; leave it out, or use NaN for a missing value."
            ) from error
    return matrix


def as_breaks(breaks: ArrayLike | None, rows: int) -> Flags | None:
    return None if breaks is None else _per_row(breaks, "bool", rows, "breaks", "flag")


def as_times(times: ArrayLike | None, rows: int) -> Times | None:
    return None if times is None else _per_row(times, "datetime64[us]", rows, "times", "time")


def _per_row(given: ArrayLike, dtype: str, rows: int, name: str, noun: str) -> NDArray[Any]:
    remedy = f"give one {noun} for each of the {rows} rows."
    try:
        array = np.asarray(given, dtype)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{name} cannot be read; {remedy}") from error
    if array.shape != (rows,):
        raise ModelError(f"{name} has shape {array.shape}; {remedy}")
    return array


def as_rows(rows: ArrayLike | None, count: int) -> Indices:
    every = np.arange(count)
    if rows is None:
        return every
    picked = np.atleast_1d(rows)
    try:
        return np.ravel(every[picked]) if picked.size else every[:0]
    except IndexError as error:
        raise ModelError(f"rows must be row numbers from 0 to {count - 1}.") from error
