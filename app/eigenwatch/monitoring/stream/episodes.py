"""Process alarms: from rows over their limits to episodes with a start and an end."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.table import Flags, Times
from eigenwatch.monitoring.stream.judging.delays import Delays, Marks, apply_delays
from eigenwatch.monitoring.stream.stages import Detection, Stage, Stretch, follow
from eigenwatch.monitoring.stream.state import Episode
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Explanation

_NOTHING = Explanation(np.empty((0, 0)), np.empty((0, 0)))


def track(
    watch: Watch, before: Episode | None, stretch: Stretch, seen: Detection
) -> tuple[Flags, list[Finding], Episode | None]:
    """For one subject: which rows are in alarm, what that means for its alarms, and the episode left open."""
    # The usual case: no streak of exceedances is long enough to alarm, or goes on at the end.
    strays = seen.exceeded[seen.scorable].tobytes()
    if before is None and not strays.endswith(b"\1") and b"\1" * watch.policy.on_delay not in strays:
        return np.zeros(len(seen.exceeded), np.bool_), [], None
    calm = np.all(seen.statistics <= watch.clearing_levels, axis=1)
    marks = Marks(seen.scorable, seen.exceeded, calm, stretch.interrupted, stretch.suppressed, seen.severity)
    in_alarm, streak, delays = apply_delays(marks, watch.policy, before.delays if before else Delays())
    parts = list(_parts(before, stretch.times, seen.exceeded & ~stretch.suppressed, in_alarm, streak))

    witnesses = [p.rows.start + np.flatnonzero(seen.exceeded[p.rows])[: p.episode.rows_wanted] for p in parts]
    rows = np.concatenate([np.empty(0, np.intp), *witnesses])
    explained = seen.explain(rows) if len(rows) else _NOTHING

    findings, left_open = [], None
    for part, own in zip(parts, witnesses, strict=True):
        at = np.searchsorted(rows, own)
        explanation = Explanation(explained.share[at], explained.expected[at])
        episode, found = follow(watch, stretch, seen, part, own, explanation)
        findings += found
        if part.cleared is None:
            left_open = replace(episode, delays=delays)
    return in_alarm, findings, left_open


def _parts(
    before: Episode | None, times: Times, counts: Flags, in_alarm: Flags, streak: Times
) -> Iterator[Stage]:
    """The rows of each episode. `counts` marks those that count towards a streak."""
    n, counted = len(in_alarm), np.flatnonzero(counts)

    def streak_ending_at(row: int) -> tuple[Episode, int]:
        first = np.searchsorted(counted, row, "right") - streak[row]
        if first < 0 and before is not None:
            return before, 0
        return Episode(int(times[counted[first]])), int(counted[first])

    was_in_alarm = before is not None and before.delays.in_alarm
    switches = iter(np.flatnonzero(np.diff(in_alarm, prepend=was_in_alarm)).tolist())
    if before is not None and was_in_alarm:
        cleared = next(switches, None)
        yield Stage(before, slice(0, n if cleared is None else cleared), None, cleared)
    for raised in switches:
        (episode, first), cleared = streak_ending_at(raised), next(switches, None)
        yield Stage(episode, slice(first, n if cleared is None else cleared), raised, cleared)
    if streak[-1] and not in_alarm[-1]:
        episode, first = streak_ending_at(n - 1)
        yield Stage(episode, slice(first, n), None, None)
