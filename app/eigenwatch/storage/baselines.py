"""A baseline's offsets as they are stored: only at the rows where its course bends."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from eigenwatch.domain.columns import Names
from eigenwatch.domain.table import Floats

_ROUNDING = 1e-6  # of a tag's largest offset: a few times the error of single precision


class Course(Struct, frozen=True):
    tags: Names
    rows: NDArray[np.int32]  # (b,) ascending, with the first and the last
    offsets: NDArray[np.float32]  # (b, len(tags)); it runs straight between them

    @classmethod
    def of(cls, tags: Names, offsets: Floats) -> "Course":
        """From the offsets of n ≥ 1 rows. It bends at most where the detector's blocks end."""
        single, kept = offsets.astype(np.float32), np.ones(len(offsets), np.bool_)
        if len(single) > 2:
            bends = np.abs(np.diff(single, 2, axis=0))
            kept[1:-1] = (bends > _ROUNDING * np.abs(single).max(axis=0)).any(axis=1)
        return cls(tags, np.flatnonzero(kept).astype(np.int32), single[kept])

    def at_every_row(self) -> Floats:
        known = self.offsets.astype(np.float64)
        place = np.interp(np.arange(self.rows[-1] + 1), self.rows, np.arange(len(self.rows)))
        before, slopes = place.astype(np.intp), np.diff(known, axis=0, append=known[-1:])
        offsets: Floats = known[before] + slopes[before] * (place - before)[:, None]
        return offsets
