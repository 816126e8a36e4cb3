"""Complete, ordered rows → scores, verdicts and findings."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, select_columns
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.scored import AFTER_GAP, EXCEEDED, IN_ALARM, NO_ROWS, STOPPED, SUPPRESSED, Scored
from eigenwatch.domain.table import Flags, Floats
from eigenwatch.monitoring.stream import drifts, episodes, sensors
from eigenwatch.monitoring.stream.judging import further
from eigenwatch.monitoring.stream.stages import Detection, Stretch
from eigenwatch.monitoring.stream.state import Episode, StreamState
from eigenwatch.monitoring.watch.gaps import follows_gap, interruptions, off_pace
from eigenwatch.monitoring.watch.watch import Watch

SUBJECTS = ("", "2", "3")  # of the process alarms: the first, and those of further faults under it
_DOWN = SUPPRESSED | STOPPED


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
        np.subtract(rows.times[1:], rows.times[:-1], out=steps[1:])
    else:
        steps = np.full(len(rows), period or clock.SECOND)
    restarts = after_gap = follows_gap(steps, period, state.step)
    interrupted, unbroken = interruptions(after_gap, watch.policy, state.unbroken)

    given = select_columns(rows.values, rows.tags, watch.tags)
    suppressed, shutdown = np.zeros(len(rows), np.bool_), None
    if watch.run_rule:
        suppressed, shutdown = watch.run_rule.idle(
            given[:, watch.columns.condition[0]], steps, state.shutdown
        )
    if watch.out_of_service:
        suppressed[:] = True
    if watch.run_rule or state.suppressed:
        # What the smoothers saw of a shutdown must not raise an alarm after it.
        restarts = after_gap | (np.append(state.suppressed, suppressed[:-1]) & ~suppressed)

    readings, values = in_service(watch, given)
    trusted, of_sensors, checked = sensors.check(
        watch, state.sensors, rows.times, values, suppressed, state.by_exception
    )
    idle = suppressed if watch.run_rule or watch.out_of_service else None
    scores = watch.model.score(trusted, state.memory, restarts, rows.times if timed else None, idle)
    detections = []
    for depth, subject in enumerate(SUBJECTS):
        if depth <= len(scores.stacked) or subject in state.episodes:
            own = scores.at_depth(depth)
            explain = partial(watch.model.explain, trusted, state.memory, restarts, reference=own.reference)
            detections.append(
                Detection(subject, own.statistics, own.scorable, own.exceeded, own.severity, explain)
            )

    stretch = Stretch(rows.times, readings, trusted, restarts, interrupted, suppressed)
    verdicts = scores.exceeded * EXCEEDED | after_gap * AFTER_GAP | suppressed * SUPPRESSED
    left_open: dict[str, Episode | None] = dict(state.episodes)
    findings: list[Finding] = []
    columns = further.as_columns(watch.model, trusted, state.memory, restarts) if detections[1:] else trusted
    above = None  # the rows in which the next subject is in alarm, and so stands for what is left
    for seen in reversed(detections):
        depth, before = SUBJECTS.index(seen.subject), state.episodes.get(seen.subject)
        if depth:
            seen = _calmed(seen, further.recovering(watch.model, columns, scores, depth), clears=False)
        if above is not None and above.any():
            seen = _calmed(seen, above & further.undone(watch.model, columns, scores, depth), clears=True)
        above, found, left_open[seen.subject] = episodes.track(watch, before, stretch, _fresh(seen, rows))
        verdicts[above] |= IN_ALARM
        findings = found + findings
    if watch.stopped_modes:
        verdicts[np.isin(scores.modes, watch.stopped_modes)] |= STOPPED
    drifting = state.drifts
    if scores.drifts:  # a drift is neither raised nor cleared while the unit is down
        looks = [(int(rows.times[at]), now) for at, now in scores.drifts if not verdicts[at] & _DOWN]
        found, drifting = drifts.track(watch, drifting, looks)
        findings += found

    state = replace(
        state,
        newest=int(rows.times[-1]),
        step=int(steps[-1]),
        unbroken=unbroken,
        off_pace=off_pace(steps, period, state.off_pace),
        memory=scores.state,
        episodes={subject: episode for subject, episode in left_open.items() if episode},
        drifts=drifting,
        sensors=checked,
        moved=_moved(watch, state.moved, given, suppressed),
        shutdown=shutdown,
        suppressed=bool(suppressed[-1]),
    )
    scored = Scored(
        rows.times,
        np.full(len(rows), watch.version, np.int32),
        verdicts,
        watch.statistics,
        scores.statistics,
        rows.tags,
        rows.values,
        watch.model.outputs,
        scores.predictions,
        np.full(len(rows), state.run, np.int32) if state.run else None,
        modes=scores.modes.astype(np.uint8) if np.count_nonzero(scores.modes) else None,
        offset_tags=() if scores.reference.offsets is None else watch.model.columns,
        offsets=scores.reference.offsets,
    )
    if trusted is not values or readings is not given:
        scored = _with_withheld(scored, watch.model.tags, given, trusted)
    return scored, of_sensors + findings, state


def in_service(watch: Watch, given: Floats) -> tuple[Floats, Floats]:
    """Rows under the watch's tags, missing where one is out of service; and the model's columns of them."""
    if len(watch.columns.ignored):
        given = given.copy()
        given[:, watch.columns.ignored] = np.nan
    return given, np.ascontiguousarray(given[:, : len(watch.model.tags)])


def _with_withheld(scored: Scored, tags: Names, given: Floats, seen: Floats) -> Scored:
    """Record which readings the model did not see, so that a row can be explained as it was scored."""
    withheld = np.isnan(seen) & ~np.isnan(given[:, : len(tags)])
    if not len(some := np.flatnonzero(withheld.any(axis=0))):
        return scored
    return replace(scored, withheld_tags=tuple(tags[j] for j in some), withheld=withheld[:, some])


def _calmed(seen: Detection, rows: Flags, *, clears: bool) -> Detection:
    """These rows do not count towards an alarm; with `clears`, they count towards its end."""
    statistics = np.where(rows[:, None], 0.0, seen.statistics) if clears else seen.statistics
    return seen._replace(statistics=statistics, exceeded=seen.exceeded & ~rows)


def _fresh(seen: Detection, rows: Rows) -> Detection:
    """A row of held values alone says nothing new, so it neither counts towards an alarm nor clears one."""
    if rows.delivered is None:
        return seen
    fresh = np.any(rows.delivered, axis=1)
    statistics = np.where(fresh[:, None], seen.statistics, np.nan)
    return seen._replace(
        statistics=statistics, scorable=seen.scorable & fresh, exceeded=seen.exceeded & fresh
    )


def _moved(watch: Watch, reported: Names, given: Floats, suppressed: Flags) -> Names:
    if not watch.constants:
        return reported
    usual, readings = np.array([*watch.constants.values()]), given.take(watch.columns.constants, axis=1)
    # The tolerance lets a historian store the same constant in single precision.
    off = (np.abs(readings[~suppressed] - usual) > 1e-6 * np.abs(usual)).any(axis=0).tolist()
    return tuple(tag for tag, moved in zip(watch.constants, off, strict=True) if moved or tag in reported)
