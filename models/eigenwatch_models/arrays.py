"""Array types, and the checks on arrays that callers hand in."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import ModelError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# Work on long inputs goes in pieces of about this many numbers, which bounds the memory it takes.
PIECE_CELLS = 250_000


def pieces(rows: Indices, cells_per_row: int) -> list[Indices]:
    step = max(1, PIECE_CELLS // cells_per_row)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def as_values(values: ArrayLike, tags: int) -> Floats:
    try:
        matrix = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError("The values are not a matrix of numbers; use NaN for a missing one.") from error
    if matrix.ndim != 2 or matrix.shape[1] != tags:
        raise ModelError(
            f"The values have shape {matrix.shape}; give a row per sample and {tags} columns, one per tag."
        )
    return matrix


def as_breaks(breaks: ArrayLike | None, rows: int) -> Flags | None:
    if breaks is None:
        return None
    flags = np.asarray(breaks, dtype=np.bool_)
    if flags.shape != (rows,):
        raise ModelError(f"breaks has shape {flags.shape}; give one flag for each of the {rows} rows.")
    return flags


def as_rows(rows: ArrayLike | None, count: int) -> Indices:
    every = np.arange(count)
    if rows is None:
        return every
    picked = np.atleast_1d(rows)
    try:
        return np.ravel(every[picked]) if picked.size else every[:0]
    except IndexError as error:
        raise ModelError(f"rows must be row numbers from 0 to {count - 1}.") from error
