"""A look at a table before training on it: how it was read, and each tag's trend."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.monitoring.training.learning import Training
from eigenwatch.tables import format_times
from eigenwatch_models.arrays import Progress

MOST_POINTS = 1_000_000  # over all tags
MOST_LANDMARKS = 5_000


@dataclass(frozen=True)
class Preview:
    training: Training
    points: int

    def __call__(self, _: Progress) -> dict[str, Any]:
        parsed, prepared = self.training.read()
        rows, profile = prepared.rows, self.training.profile(parsed, prepared, {}, [])
        stretch = -(-len(rows) // min(self.points, MOST_POINTS // len(rows.tags)))
        starts = np.arange(0, len(rows), stretch)
        lows, highs = (extreme.reduceat(rows.values, starts).T.copy() for extreme in (np.fmin, np.fmax))
        given = parsed.table.times
        return {
            "rows": len(rows),
            "period": profile.period,
            "tag_reports": profile.model_dump(mode="json")["reports"],
            "ignored": parsed.ignored,
            "warnings": [*parsed.warnings, *prepared.notes],
            "first_rows": starts,
            "timestamps": format_times(rows.times[starts]) if prepared.timed else None,
            "ends_at": clock.rfc3339(rows.times[-1]) if prepared.timed else None,
            "landmarks": None
            if given is None
            else format_times(given[:: -(-len(given) // MOST_LANDMARKS)].copy()),
            "timezone": parsed.dialect.timezone or "UTC",
            "after_gap": np.logical_or.reduceat(prepared.after_gap, starts),
            "trends": {tag: {"min": lows[j], "max": highs[j]} for j, tag in enumerate(rows.tags)},
        }
