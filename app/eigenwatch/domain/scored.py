"""Samples with their scores and verdicts: what a chunk holds, and what history is made of."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from eigenwatch.domain.columns import select_columns, union
from eigenwatch.domain.compiling import Matrix, compiled
from eigenwatch.domain.table import Flags, Floats, Indices, Times

# The bits of `Scored.verdicts`.
EXCEEDED, IN_ALARM, LATE, AFTER_GAP, SUPPRESSED, STOPPED = (np.uint8(1 << bit) for bit in range(6))


class Scored(Struct, frozen=True, omit_defaults=True):
    """n rows of m tags and k statistics."""

    times: Times  # (n,)
    versions: NDArray[np.int32]  # (n,) the model that scored each row
    verdicts: NDArray[np.uint8]  # (n,)
    statistics: tuple[str, ...]
    scores: Floats  # (n, k); NaN where unscorable
    tags: tuple[str, ...]
    values: Floats  # (n, m)
    outputs: tuple[str, ...] = ()
    predicted: Floats | None = None  # (n, len(outputs)), if there are any
    runs: NDArray[np.int32] | None = None  # (n,) how many resets came before each row; None if none did
    withheld_tags: tuple[str, ...] = ()
    withheld: Flags | None = None  # (n, len(withheld_tags)): readings that the model was not shown
    modes: NDArray[np.uint8] | None = None  # (n,) as each row's model numbers them; None if all are 0
    offset_tags: tuple[str, ...] = ()
    offsets: Floats | None = None  # (n, len(offset_tags)) of the baseline, if that moves

    def __len__(self) -> int:
        return len(self.times)

    @property
    def unscorable(self) -> Flags:
        return np.isnan(self.scores[:, 0])  # every model's first statistic is t2

    @property
    def predictions(self) -> Floats:
        return self.scores[:, :0] if self.predicted is None else self.predicted

    @property
    def run_numbers(self) -> NDArray[np.int32]:
        return np.zeros(len(self), np.int32) if self.runs is None else self.runs

    @property
    def mode_numbers(self) -> NDArray[np.uint8]:
        return np.zeros(len(self), np.uint8) if self.modes is None else self.modes

    @property
    def restarts(self) -> Flags:
        """Where the lags and smoothers of consecutive rows started afresh."""
        suppressed = self.has(SUPPRESSED)
        resumed: Flags = np.append(False, suppressed)[:-1] & ~suppressed
        return self.has(AFTER_GAP) | resumed

    def as_seen(self, tags: tuple[str, ...]) -> Floats:
        """The values without the readings that were withheld from the model."""
        return np.where(self.withheld_of(tags), np.nan, select_columns(self.values, self.tags, tags))

    def offsets_of(self, tags: tuple[str, ...]) -> Floats:
        offsets = np.empty((len(self), 0)) if self.offsets is None else self.offsets
        return select_columns(offsets, self.offset_tags, tags, 0.0)

    def withheld_of(self, tags: tuple[str, ...]) -> Flags:
        withheld = np.empty((len(self), 0), np.bool_) if self.withheld is None else self.withheld
        return select_columns(withheld, self.withheld_tags, tags, False)

    def has(self, verdict: np.uint8) -> Flags:
        return (self.verdicts & verdict).astype(np.bool_)

    def take(self, rows: Indices | Flags | slice) -> "Scored":
        return replace(
            self,
            times=self.times[rows],
            versions=self.versions[rows],
            verdicts=self.verdicts[rows],
            scores=self.scores[rows],
            values=self.values[rows],
            predicted=None if self.predicted is None else self.predicted[rows],
            runs=None if self.runs is None else self.runs[rows],
            withheld=None if self.withheld is None else self.withheld[rows],
            modes=None if self.modes is None else self.modes[rows],
            offsets=None if self.offsets is None else self.offsets[rows],
        )

    def of_run(self, run: int | None) -> "Scored":
        """The rows of one run; for None, at each time those of the latest run that has it."""
        if self.runs is None and not run:
            return self
        if run is not None:
            return self.take(self.run_numbers == run)
        times, at = np.unique(self.times, return_inverse=True)
        latest = np.zeros(len(times), np.int32)
        np.maximum.at(latest, at, self.run_numbers)
        return self.take(self.run_numbers == latest[at])

    def between(self, start: int, end: int) -> "Scored":
        """The rows from `start` to `end`, both included, in time order."""
        if np.all(self.times[1:] >= self.times[:-1]):
            return self.take(slice(self.times.searchsorted(start), self.times.searchsorted(end, "right")))
        inside = np.flatnonzero((self.times >= start) & (self.times <= end))
        return self.take(inside[np.argsort(self.times[inside], kind="stable")])

    def without_values(self) -> "Scored":
        return replace(self, tags=(), values=self.values[:, :0], offset_tags=(), offsets=None)

    def thinned(self, points: int) -> "Scored":
        """At most `points` of these time-ordered rows: in equal stretches of time, each statistic's peak."""
        if len(self) <= points:
            return self
        stretches = max(1, points // len(self.statistics))
        elapsed = self.times - self.times[0]
        stretch = elapsed // (elapsed[-1] // stretches + 1)
        return self.peaks(np.flatnonzero(np.diff(stretch, prepend=-1))).take(slice(points))

    def peaks(self, starts: Indices) -> "Scored":
        """In each stretch of rows, those where a statistic is highest; the first, if none has a score."""
        at, verdicts = _peaks(self.scores, self.verdicts, starts)
        return replace(self.take(at), verdicts=verdicts)


@compiled
def _peaks(scores: Matrix, verdicts: NDArray[np.uint8], starts: Indices) -> tuple[Indices, NDArray[np.uint8]]:
    kept = np.zeros(len(scores), np.bool_)
    for stretch, start in enumerate(starts):
        for k in range(scores.shape[1]):
            top, height = start, -1.0
            for row in range(start, starts[stretch + 1] if stretch + 1 < len(starts) else len(scores)):
                if scores[row, k] > height:
                    top, height = row, scores[row, k]
            kept[top] = True
    rows, own, count, gap = np.empty(len(kept), np.intp), np.empty(len(kept), np.uint8), 0, 0
    for row, verdict in enumerate(verdicts):
        gap |= verdict & AFTER_GAP  # among the rows left out, it must still show before the next row kept
        if kept[row]:
            rows[count], own[count], count, gap = row, verdict | gap, count + 1, 0
    return rows[:count], own[:count]


NO_ROWS = Scored(
    np.empty(0, np.int64),
    np.empty(0, np.int32),
    np.empty(0, np.uint8),
    ("t2", "spe"),
    np.empty((0, 2)),
    (),
    np.empty((0, 0)),
)


def concatenate(parts: Sequence[Scored]) -> Scored:
    """The rows of all parts, in order, under the union of their columns."""
    parts = [part for part in parts if part is not NO_ROWS]
    if len(parts) <= 1:
        return parts[0] if parts else NO_ROWS
    statistics, tags = union([part.statistics for part in parts]), union([part.tags for part in parts])
    outputs, predicted = union([part.outputs for part in parts]), None
    if outputs:
        predicted = np.concatenate(
            [select_columns(part.predictions, part.outputs, outputs) for part in parts]
        )
    runs = withheld = modes = offsets = None
    if any(part.runs is not None for part in parts):
        runs = np.concatenate([part.run_numbers for part in parts])
    if withheld_tags := union([part.withheld_tags for part in parts]):
        withheld = np.concatenate([part.withheld_of(withheld_tags) for part in parts])
    if any(part.modes is not None for part in parts):
        modes = np.concatenate([part.mode_numbers for part in parts])
    if offset_tags := union([part.offset_tags for part in parts]):
        offsets = np.concatenate([part.offsets_of(offset_tags) for part in parts])
    return Scored(
        np.concatenate([part.times for part in parts]),
        np.concatenate([part.versions for part in parts]),
        np.concatenate([part.verdicts for part in parts]),
        statistics,
        np.concatenate([select_columns(part.scores, part.statistics, statistics) for part in parts]),
        tags,
        np.concatenate([select_columns(part.values, part.tags, tags) for part in parts]),
        outputs,
        predicted,
        runs,
        withheld_tags,
        withheld,
        modes,
        offset_tags,
        offsets,
    )
