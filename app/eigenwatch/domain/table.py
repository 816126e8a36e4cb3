"""The one shape in which samples travel through the service."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Times = NDArray[np.int64]  # microseconds since 1970, UTC


class Table(Struct, frozen=True):
    """n rows of m tags, in the order given."""

    tags: tuple[str, ...]
    values: Floats  # (n, m); NaN is missing, and nothing is infinite
    times: Times | None = None  # (n,)
    delivered: Flags | None = None  # (n, m); False where a row does not mention the tag. None: all do
    held: bool = False  # made from reports by exception, so that a value which stands still is no fault

    def __len__(self) -> int:
        return len(self.values)
