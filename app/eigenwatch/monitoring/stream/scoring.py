"""Complete, ordered rows → scores, verdicts and findings."""

from itertools import compress

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, select_columns
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.scored import AFTER_GAP, EXCEEDED, IN_ALARM, NO_ROWS, SUPPRESSED, Scored
from eigenwatch.domain.table import Flags, Floats
from eigenwatch.monitoring.stream import episodes, sensors
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.watch.gaps import follows_gap, interruptions, off_pace
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Scores


def score_live(
    watch: Watch, state: StreamState, rows: Rows, timed: bool
) -> tuple[Scored, list[Finding], StreamState]:
    if not len(rows):
        return NO_ROWS, [], state
    period = watch.profile.step
    if timed:
        steps = rows.times - state.newest
        if state.newest == clock.BEGINNING:
            steps[0] = period or 0
        if len(steps) > 1:
            np.subtract(rows.times[1:], rows.times[:-1], out=steps[1:])
    else:
        steps = np.full(len(rows), period or clock.SECOND)
    restarts = after_gap = follows_gap(steps, period, state.step)
    interrupted, unbroken = interruptions(after_gap, watch.policy, state.unbroken)

    suppressed, shutdown = np.zeros(len(rows), np.bool_), None
    if watch.run_rule:
        suppressed, shutdown = watch.run_rule.idle(rows, steps, state.shutdown)
    if watch.out_of_service:
        suppressed[:] = True
    if watch.run_rule or state.suppressed:
        # What the smoothers saw of a shutdown must not raise an alarm after it.
        restarts = after_gap | (np.append(state.suppressed, suppressed[:-1]) & ~suppressed)

    values = in_service(watch, rows)
    checked = sensors.check(watch, state.sensors, rows.times, values, suppressed)
    scores = watch.model.score(checked.values, state.memory, restarts)
    run = episodes.Run(
        rows, checked.values, restarts, interrupted, suppressed, state.memory, _as_evidence(scores, rows)
    )
    in_alarm, findings, episode = episodes.track(watch, state.episode, run)

    state = replace(
        state,
        newest=int(rows.times[-1]),
        step=int(steps[-1]),
        unbroken=unbroken,
        off_pace=off_pace(steps, period, state.off_pace),
        memory=scores.state,
        episode=episode,
        sensors=checked.sensors,
        moved=_moved(watch, state.moved, rows, suppressed),
        shutdown=shutdown,
        suppressed=bool(suppressed[-1]),
    )
    scored = _scored(
        watch, rows, scores, (in_alarm, IN_ALARM), (after_gap, AFTER_GAP), (suppressed, SUPPRESSED)
    )
    if state.run:
        scored = replace(scored, runs=np.full(len(rows), state.run, np.int32))
    if checked.values is not values or len(watch.ignored):
        scored = _with_withheld(scored, watch.model.tags, checked.values)
    return scored, checked.findings + findings, state


def in_service(watch: Watch, rows: Rows) -> Floats:
    """(n, m): the model's columns, missing where the policy has taken a tag out of service."""
    values = select_columns(rows.values, rows.tags, watch.model.tags)
    if len(watch.ignored):
        values = values.copy()
        values[:, watch.ignored] = np.nan
    return values


def _with_withheld(scored: Scored, tags: Names, seen: Floats) -> Scored:
    """Record which readings the model did not see, so that a row can be explained as it was scored."""
    withheld = np.isnan(seen) & ~np.isnan(select_columns(scored.values, scored.tags, tags))
    if not (some := withheld.any(axis=0)).any():
        return scored
    return replace(scored, withheld_tags=tuple(compress(tags, some)), withheld=withheld[:, some])


def _as_evidence(scores: Scores, rows: Rows) -> Scores:
    """A row of held values alone says nothing new, so it neither counts towards an alarm nor clears one."""
    if rows.delivered is None:
        return scores
    fresh = np.any(rows.delivered, axis=1)
    statistics = np.where(fresh[:, None], scores.statistics, np.nan)
    return Scores(statistics, scores.scorable & fresh, scores.exceeded & fresh, scores.state)


def _moved(watch: Watch, reported: Names, rows: Rows, suppressed: Flags) -> Names:
    tags, usual = watch.constants
    if not tags:
        return reported
    # The tolerance lets a historian store the same constant in single precision.
    off = np.abs(select_columns(rows.values, rows.tags, tags)[~suppressed] - usual) > 1e-6 * np.abs(usual)
    return tuple(
        tag for tag, moved in zip(tags, off.any(axis=0).tolist(), strict=True) if moved or tag in reported
    )


def _scored(watch: Watch, rows: Rows, scores: Scores, *marks: tuple[Flags, np.uint8]) -> Scored:
    verdicts = scores.exceeded * EXCEEDED
    for marked, verdict in marks:
        if np.count_nonzero(marked):
            verdicts[marked] |= verdict
    versions = np.full(len(rows), watch.version, np.int32)
    return Scored(
        rows.times,
        versions,
        verdicts,
        watch.statistics,
        scores.statistics,
        rows.tags,
        rows.values,
        watch.model.outputs,
        scores.predictions,
    )
