"""A monitor's newest few rows, which are kept in its own row until there are enough for a chunk.

That row is written with every batch anyway. A chunk for each sample would also change a page of the index
for each monitor, and another page when it is merged.
"""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from eigenwatch.domain.columns import Names
from eigenwatch.domain.scored import Scored

LEAST_BYTES = 3072  # of readings and offsets that a tail has room for; see `room_of`


class Tail(Struct, frozen=True, array_like=True, gc=False):
    """The arrays of a `Scored` as bytes, so that adding rows is joining bytes. One that is None has none."""

    names: tuple[Names, Names, Names, Names, Names, bool, bool]  # see `_names`
    times: bytes = b""
    versions: bytes = b""
    verdicts: bytes = b""
    scores: bytes = b""
    values: bytes = b""
    predicted: bytes = b""
    runs: bytes = b""
    withheld: bytes = b""
    modes: bytes = b""
    offsets: bytes = b""  # in single precision

    @classmethod
    def like(cls, rows: Scored) -> "Tail":
        """An empty one that can take them."""
        return cls(_names(rows))

    @property
    def extent(self) -> tuple[int, int, int]:
        """The first time, the last time, and the number of rows."""
        times = memoryview(self.times).cast("q")
        return times[0], times[-1], len(times)

    def takes(self, rows: Scored) -> bool:
        """Whether the rows have its columns, and come after its own."""
        return self.names == _names(rows) and rows.times.item(0) >= memoryview(self.times).cast("q")[-1]

    def plus(self, rows: Scored) -> "Tail":
        return Tail(
            self.names,
            self.times + rows.times.tobytes(),
            self.versions + rows.versions.tobytes(),
            self.verdicts + rows.verdicts.tobytes(),
            self.scores + rows.scores.tobytes(),
            self.values + rows.values.tobytes(),
            b"" if rows.predicted is None else self.predicted + rows.predicted.tobytes(),
            b"" if rows.runs is None else self.runs + rows.runs.tobytes(),
            b"" if rows.withheld is None else self.withheld + rows.withheld.tobytes(),
            b"" if rows.modes is None else self.modes + rows.modes.tobytes(),
            b"" if rows.offsets is None else self.offsets + rows.offsets.astype(np.float32).tobytes(),
        )

    def rows(self) -> Scored:
        statistics, tags, outputs, withheld_tags, offset_tags, has_runs, has_modes = self.names
        count = len(self.verdicts)

        def table(raw: bytes, columns: Names, kind: type = np.float64) -> NDArray[Any]:
            return np.frombuffer(raw, kind).reshape(count, len(columns))

        return Scored(
            np.frombuffer(self.times, np.int64),
            np.frombuffer(self.versions, np.int32),
            np.frombuffer(self.verdicts, np.uint8),
            statistics,
            table(self.scores, statistics),
            tags,
            table(self.values, tags),
            outputs,
            table(self.predicted, outputs) if outputs else None,
            np.frombuffer(self.runs, np.int32) if has_runs else None,
            withheld_tags,
            table(self.withheld, withheld_tags, np.bool_) if withheld_tags else None,
            np.frombuffer(self.modes, np.uint8) if has_modes else None,
            offset_tags,
            table(self.offsets, offset_tags, np.float32).astype(np.float64) if offset_tags else None,
        )


def room_of(monitor_id: int) -> int:
    """In bytes. It differs among monitors, or all those of a site would add a chunk in the same commit."""
    return LEAST_BYTES + monitor_id * 397 % (LEAST_BYTES // 2)


def _names(rows: Scored) -> tuple[Names, Names, Names, Names, Names, bool, bool]:
    return (
        rows.statistics,
        rows.tags,
        () if rows.predicted is None else rows.outputs,
        () if rows.withheld is None else rows.withheld_tags,
        () if rows.offsets is None else rows.offset_tags,
        rows.runs is not None,
        rows.modes is not None,
    )
