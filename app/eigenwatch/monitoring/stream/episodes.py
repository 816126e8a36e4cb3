"""Process alarms: from rows over their limits to episodes with a start and an end."""

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain.compiling import Matrix, compiled
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.table import Flags, Floats, Times
from eigenwatch.monitoring.stream.judging.delays import EARLIER, Delays, Extent, Marks, apply_delays
from eigenwatch.monitoring.stream.stages import Detection, Stage, Stretch, follow
from eigenwatch.monitoring.stream.state import Episode
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Explanation

_AT_REST = Delays()
_NOTHING = Explanation(np.empty((0, 0)), np.empty((0, 0)))


def track(
    watch: Watch, before: Episode | None, stretch: Stretch, seen: Detection
) -> tuple[Flags, list[Finding], Episode | None]:
    """For one subject: which rows are in alarm, what that means for its alarms, and the episode left open."""
    calm = _calm(seen.statistics, watch.clearing_levels)
    marks = Marks(seen.scorable, seen.exceeded, calm, stretch.interrupted, stretch.suppressed, seen.severity)
    in_alarm, extents, delays = apply_delays(marks, watch.policy, before.delays if before else _AT_REST)
    if not extents:
        return in_alarm, [], None
    parts = [_stage(before, stretch.times, extent) for extent in extents]

    witnesses = [p.rows.start + seen.exceeded[p.rows].nonzero()[0][: p.episode.rows_wanted] for p in parts]
    rows = np.concatenate(witnesses)
    explained = seen.explain(rows) if len(rows) else _NOTHING

    findings, left_open, done = [], None, 0
    for part, own in zip(parts, witnesses, strict=True):
        at = slice(done, done := done + len(own))
        explanation = Explanation(explained.share[at], explained.expected[at])
        episode, found = follow(watch, stretch, seen, part, own, explanation)
        findings += found
        if part.cleared is None:
            left_open = replace(episode, delays=delays)
    return in_alarm, findings, left_open


@compiled
def _calm(statistics: Matrix, levels: Floats) -> Flags:
    """(n,) where every statistic is at or under its level."""
    calm = np.ones(len(statistics), np.bool_)
    for row in range(len(statistics)):
        for k, level in enumerate(levels):
            calm[row] &= statistics[row, k] <= level
    return calm


def _stage(before: Episode | None, times: Times, extent: Extent) -> Stage:
    began, raised, cleared = extent
    episode = before if before and began == EARLIER else Episode(int(times[began]))
    here = range(len(times))
    rows = slice(max(began, 0), cleared)
    return Stage(episode, rows, raised if raised in here else None, cleared if cleared in here else None)
