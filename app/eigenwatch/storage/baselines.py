"""A baseline's offsets as they are stored: only at the rows where its course bends."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from eigenwatch.domain.columns import Names
from eigenwatch.domain.compiling import DenseMatrix, compiled
from eigenwatch.domain.table import Floats, Indices

_ROUNDING = 1e-6  # of a tag's largest offset: a few times the error of single precision


class Course(Struct, frozen=True):
    tags: Names
    rows: NDArray[np.int32]  # (b,) ascending, with the first and the last
    offsets: NDArray[np.float32]  # (b, len(tags)); it runs straight between them

    @classmethod
    def of(cls, tags: Names, offsets: Floats) -> "Course":
        """From the offsets of n ≥ 1 rows. It bends at most where the detector's blocks end."""
        rows = _bends(np.ascontiguousarray(offsets))
        return cls(tags, rows, offsets[rows].astype(np.float32))

    def at(self, rows: Indices | None = None) -> Floats:
        """By default at every row."""
        rows = np.arange(self.rows[-1] + 1) if rows is None else rows
        place = np.interp(rows, self.rows, np.arange(len(self.rows)))
        before = place.astype(np.intp)
        start = self.offsets[before].astype(np.float64)
        end = self.offsets[np.minimum(before + 1, len(self.rows) - 1)]
        offsets: Floats = start + (end - start) * (place - before)[:, None]
        return offsets


@compiled
def _bends(offsets: DenseMatrix) -> NDArray[np.int32]:
    """The first row, the last, and those where some tag's course is not straight."""
    count, width = offsets.shape
    largest, kept = np.zeros(width), np.ones(count, np.bool_)
    for row in range(count):
        for tag in range(width):
            largest[tag] = max(largest[tag], abs(offsets[row, tag]))
    for row in range(1, count - 1):
        bent = 0
        for tag in range(width):
            bend = offsets[row - 1, tag] - 2 * offsets[row, tag] + offsets[row + 1, tag]
            bent += abs(bend) > _ROUNDING * largest[tag]
        kept[row] = bent > 0
    return np.flatnonzero(kept).astype(np.int32)
