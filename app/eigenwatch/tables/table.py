"""The one shape in which samples travel through the service."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Times = NDArray[np.int64]  # microseconds since 1970, UTC


@dataclass(frozen=True, slots=True)
class Table:
    """n rows of m tags, in the order given."""

    tags: tuple[str, ...]
    values: Floats  # (n, m); NaN is missing, and nothing is infinite
    times: Times | None = None  # (n,)
    delivered: Flags | None = None  # (n, m); False where a row does not mention the tag. None: all do

    def __len__(self) -> int:
        return len(self.values)
